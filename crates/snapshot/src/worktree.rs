//! Git worktrees, and moving a run's diff from one to another.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::PoisonError;

use bstr::ByteSlice;
use judgectl_evidence::findings::Protected;

use crate::ignore_rules::Rules;
use crate::manifest::Manifest;
use crate::omissions::InitialOmissions;
use crate::repository::Repository;
use crate::stamp::Stamp;
use crate::tree_edits::TreeEntry;
use crate::{SnapshotError, Store, TreeId, first_snapshot, git};

/// Returns the folder that corresponds to `workspace` in the checkout that contains `folder`.
/// Returns `None` unless that is a different checkout of the same repository.
pub fn same_folder_in_checkout(
    workspace: &Path,
    folder: &Path,
) -> Result<Option<PathBuf>, SnapshotError> {
    let Some((own, other)) = Repository::find(workspace)?.zip(Repository::find(folder)?) else {
        return Ok(None);
    };
    let is_other_checkout = own.common_dir == other.common_dir && own.top != other.top;
    let part = other.top.join(&own.prefix).canonicalize().unwrap_or(other.top);
    Ok(is_other_checkout.then_some(part))
}

/// One of a repository's worktrees.
pub struct Worktree {
    pub top: PathBuf,
    pub branch: Option<String>,
}

/// Returns the worktrees of the repository that contains `folder`, the main one first. The list is
/// empty outside a repository.
pub fn worktrees(folder: &Path) -> Result<Vec<Worktree>, SnapshotError> {
    let listing = git::Git::User(folder).line_if_success(&["worktree", "list", "--porcelain"])?;
    let worktree = |record: &str| {
        let field = |name| record.lines().find_map(|line| line.strip_prefix(name));
        let top = Path::new(field("worktree ")?);
        let branch = field("branch refs/heads/").map(String::from);
        Some(Worktree { top: top.canonicalize().unwrap_or(top.into()), branch })
    };
    let mut all: Vec<_> = listing.unwrap_or_default().split("\n\n").filter_map(worktree).collect();
    // For a submodule, git lists its git directory in place of the folder that holds its files.
    if let Some(main) = all.first_mut().filter(|main| !main.top.join(".git").exists())
        && let Some(repository) = Repository::find(&main.top)?
    {
        main.top = repository.top;
    }
    Ok(all)
}

impl Store {
    /// Returns the base for this store's diffs when a run moves here from another checkout, whose
    /// store is `other` and whose base was `base`. The result is the commit that both checkouts
    /// share, with the protected files taken from `base`, because this checkout may lack some of
    /// them.
    ///
    /// From now on, this store also goes by the ignore rules that `other` froze.
    pub fn continue_from_other_checkout(
        &self,
        other: &Self,
        base: &TreeId,
    ) -> Result<TreeId, SnapshotError> {
        self.inherit_exclusions(other)?;
        let commit = fs::read_to_string(other.dir.join(first_snapshot::START_COMMIT_FILE))
            .unwrap_or("HEAD".into());
        fs::write(self.dir.join(first_snapshot::START_COMMIT_FILE), &commit)
            .map_err(SnapshotError::io(&self.dir))?;
        self.forget_secret_files_at_start()?;
        let mut edits = self.edits_to(&commit)?;
        first_snapshot::borrow_objects(&self.dir, &other.dir)?;

        let protected = Protected::new(&Manifest::load(&self.dir)?.protected_patterns)?;
        let listing =
            other.read(&["ls-tree", "-r", "-z", "--end-of-options", &base.0], git::read_all)?;
        for (fields, path) in
            listing.split_str("\0").filter_map(|record| record.split_once_str("\t"))
        {
            if let [mode, _, id] = fields.to_str_lossy().split(' ').collect::<Vec<_>>()[..]
                && protected.matches(&self.name_of(&path.to_str_lossy()))
            {
                let path = git::path(path).to_owned();
                edits.copy.retain(|copied| *copied != path);
                edits.link.push(TreeEntry { path, mode: mode.into(), id: id.into() });
            }
        }
        edits.apply(self, None)
    }

    /// Replaces this store's ignore rules with those of `other`, and takes over its start time. The
    /// agent may have worked here before the store was created, and the files that it added to the
    /// ignore rules must not vanish from the diff.
    fn inherit_exclusions(&self, other: &Self) -> Result<(), SnapshotError> {
        let own_top = Repository::containing(&self.workspace)?.top;
        let other_top = Repository::containing(&other.workspace)?.top;
        let moved =
            Manifest::load(&other.dir)?.rules.0.into_iter().filter_map(|(folder, rules)| {
                Some((own_top.join(folder.strip_prefix(&other_top).ok()?), rules))
            });

        let mut manifest = Manifest::load(&self.dir)?;
        manifest.rules = Rules(moved.collect());
        for folder in manifest.folders.values_mut().filter(|folder| !folder.skipped.is_empty()) {
            folder.stamp = Stamp::UNKNOWN;
        }
        manifest.save(&self.dir)?;
        *self.manifest.lock().unwrap_or_else(PoisonError::into_inner) = Some(manifest);
        InitialOmissions::load(&self.dir).dated_like(&other.dir).write(&self.dir)
    }
}
