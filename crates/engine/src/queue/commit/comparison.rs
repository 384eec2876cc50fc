//! Observes how a goal's commit compares with the files that were judged.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result};
use judgectl_core::round::difference::{BranchFacts, Difference, DifferenceKind};
use judgectl_core::round::history::steps_that_ran;
use judgectl_core::run::CommitRecord;
use judgectl_evidence::Masked;
use judgectl_evidence::paths::{is_rebuildable, is_runnable};
use judgectl_evidence::secrets::Masker;
use judgectl_snapshot::{Owner, Store, TreeId};

use crate::guard;
use crate::queue::GoalWorktree;
use crate::secrets;
use crate::store::Ledger;

const MAX_PATHS: usize = 30;
const MAX_OUTPUT_BYTES: usize = 2000;

/// The agent's work in a queued goal's worktree, captured before it is committed so that the commit
/// can be compared with it. Paths are from the top of the worktree.
pub struct Comparison<'a> {
    worktree: &'a GoalWorktree<'a>,
    ledger: &'a Ledger,
    snapshots: Store,
    masker: Masker,
    /// The files that the work has added or changed.
    changed: BTreeSet<String>,
}

impl<'a> Comparison<'a> {
    pub fn begin(worktree: &'a GoalWorktree<'a>, ledger: &'a Ledger) -> Result<Self> {
        let snapshots = ledger.snapshots()?;
        let masker = secrets::masker(&worktree.repository.environment, [ledger.run.workspace()]);
        let mut comparison = Self { worktree, ledger, snapshots, masker, changed: BTreeSet::new() };
        comparison.changed =
            comparison.changes_since(ledger.run.base().context("the run has no base")?, false)?;
        Ok(comparison)
    }

    pub fn has_changed(&self, path: &str) -> bool {
        self.changed.contains(path)
    }

    /// Returns the record of how the checked-out commit `id` differs from the judged files. They
    /// are compared only if the goal was released. The `private` paths hold the person's private
    /// content.
    pub async fn finish(self, id: String, private: BTreeSet<String>) -> Result<CommitRecord> {
        let committed = self.worktree.paths(&["ls-tree", "-r", "-z", "--name-only", &id]).await?;
        let ignored = self.ignored_writes()?;
        let absent: BTreeSet<_> = self
            .changed
            .union(&ignored)
            .filter(|path| !committed.contains(*path))
            .cloned()
            .collect();
        let is_machines = |path: &str| {
            let file = self.worktree.top.join(path);
            let mut above = file.ancestors().take_while(|part| *part != self.worktree.top);
            is_rebuildable(path)
                || ignored.contains(path)
                    && above.any(|part| Owner::of_ignored(&file, part) == Owner::Machine)
        };
        let left_out: BTreeSet<_> =
            absent.iter().filter(|path| !is_machines(path)).cloned().collect();

        let run = &self.ledger.run;
        let mut record = CommitRecord {
            id: Some(id.clone()),
            left_out: self.masked(&left_out),
            differences: Vec::new(),
        };
        let judged = run.released_snapshot().and_then(|id| id.0.first());
        let Some((judged, last)) = judged.zip(run.deciding_round()) else { return Ok(record) };

        let worktree = self.worktree;
        let written_by_setup = worktree.setup_record().written;
        let on_branch = self.on_branch().await?;
        let empty = self.new_empty_folders(&on_branch).await?;
        let own = &(&self.changed & &committed) - &written_by_setup;
        let uncommitted = ["diff", "-z", "--name-only", "--ignore-submodules", "HEAD"];
        let facts = BranchFacts {
            changed: self.changed.clone(),
            tracked: worktree.paths(&["ls-files", "-z"]).await?,
            rewritten: &self.changes_since(judged, true)? | &worktree.paths(&uncommitted).await?,
            altered_by_checkout: worktree.altered_by_checkout(&own).await?,
            possibly_needed: &empty | &self.code_written_by_name(&absent)?,
            nested_repositories: self.nested_repositories(&on_branch),
            on_branch,
            written_by_setup,
            left_out,
            private,
        };
        for (kind, paths) in facts.differences(&last.round.gates, &last.round.tests) {
            let detail = Masked::join(&self.masked(&paths), "\n");
            record.differences.push(Difference { kind, detail });
        }
        if record.differences.is_empty()
            && !(absent.is_empty() && empty.is_empty())
            && let Err(error) = worktree.run_gates_afresh(self.ledger, &id).await
        {
            let detail = self.masker.mask(&format!("{error:#}")).excerpt(MAX_OUTPUT_BYTES);
            record.differences.push(Difference { kind: DifferenceKind::CheckFails, detail });
        }
        Ok(record)
    }

    /// Returns the folders of the work that have a `.git` of their own, and are not submodules.
    fn nested_repositories(&self, on_branch: &BTreeSet<String>) -> BTreeSet<String> {
        let top = &self.worktree.top;
        let submodules = std::fs::read_to_string(top.join(".gitmodules")).unwrap_or_default();
        let is_repository = |folder: &&Path| {
            !folder.as_os_str().is_empty() && top.join(folder).join(".git").exists()
        };
        let repositories = self.changed.iter().chain(on_branch).filter_map(|path| {
            let folder = Path::new(path).ancestors().find(is_repository)?.to_string_lossy();
            (!submodules.contains(&*folder)).then(|| folder.into_owned())
        });
        repositories.collect()
    }

    /// Returns the files that the branch has added, changed or removed.
    async fn on_branch(&self) -> Result<BTreeSet<String>> {
        let fork = self.worktree.setup_record().fork.unwrap_or("HEAD".into());
        self.worktree.paths(&["diff", "-z", "--name-only", "--no-renames", &fork, "HEAD"]).await
    }

    /// Returns the empty folders that the work has made, which no commit can hold.
    async fn new_empty_folders(&self, on_branch: &BTreeSet<String>) -> Result<BTreeSet<String>> {
        let mut folders =
            &self.worktree.empty_folders().await? - &self.worktree.setup_record().written;
        folders.retain(|folder| !on_branch.iter().any(|path| path.starts_with(folder)));
        Ok(folders)
    }

    /// Returns the code files among `paths` that one of the agent's tool calls named and wrote.
    /// Such a file is not generated output, whatever its folder is called.
    fn code_written_by_name(&self, paths: &BTreeSet<String>) -> Result<BTreeSet<String>> {
        let (environment, folder) =
            (&self.worktree.repository.environment, self.ledger.run.workspace());
        let events = self.ledger.journal().events()?;
        let writes = steps_that_ran(&events)
            .flat_map(|step| guard::read(&step.action, environment, folder, folder).writes);
        let names = writes.filter_map(|path| self.name_from_top(&path));
        Ok(names.filter(|name| paths.contains(name) && is_runnable(name)).collect())
    }

    /// Returns the files that differ from those in the snapshot `tree`.
    fn changes_since(&self, tree: &TreeId, includes_removed: bool) -> Result<BTreeSet<String>> {
        let entries = self.snapshots.entries(tree, &self.snapshots.snapshot()?)?.into_iter();
        let entries = entries.filter(|entry| includes_removed || entry.blob.is_some());
        Ok(entries
            .filter_map(|entry| self.name_from_top(&self.snapshots.workspace().join(entry.path)))
            .collect())
    }

    /// Returns the ignored files that the agent wrote, and that are still there. A folder in which
    /// it wrote many files is listed instead of them, with a trailing slash.
    fn ignored_writes(&self) -> Result<BTreeSet<String>> {
        let written = self.ledger.carryover()?.elsewhere.into_keys();
        let name = |name: String| {
            let path =
                self.name_from_top(&self.ledger.run.workspace().join(&name).canonicalize().ok()?)?;
            Some(if name.ends_with('/') { path + "/" } else { path })
        };
        Ok(written.filter_map(name).collect())
    }

    fn name_from_top(&self, path: &Path) -> Option<String> {
        Some(path.strip_prefix(&self.worktree.top).ok()?.to_string_lossy().into())
    }

    fn masked(&self, paths: &BTreeSet<String>) -> Vec<Masked> {
        paths.iter().take(MAX_PATHS).map(|path| self.masker.mask(path)).collect()
    }
}
