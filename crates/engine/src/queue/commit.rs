//! Commits a run's work to its goal's branch.

mod comparison;
mod fresh_checkout;
mod private_work;

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use judgectl_core::prose;
use judgectl_core::round::decision::Decision;
use judgectl_core::round::difference::{Difference, DifferenceKind};
use judgectl_core::run::{CommitRecord, Fact, Run};
use judgectl_messages::describe;

use self::comparison::Comparison;
use self::private_work::PrivateWork;
use super::error::QueueError;
use super::{GoalWorktree, without_hint};
use crate::secrets;
use crate::store::Ledger;

const SUBJECT_CHARACTERS: usize = 72;
const MAX_ERROR_BYTES: usize = 1500;
/// The arguments with which git lists the staged paths.
const STAGED: [&str; 5] = ["diff", "--cached", "-z", "--name-only", "--no-renames"];

impl GoalWorktree<'_> {
    /// Commits the run's work, and records the result. If the commit is not what was released, the
    /// release is withdrawn.
    pub(super) async fn commit(&self, ledger: &mut Ledger) -> Result<()> {
        let was_released = ledger.run.decision() == Decision::Released;
        let mut own_commit = None;
        let record = self.try_to_commit(ledger, &mut own_commit).await.unwrap_or_else(|error| {
            let masker = secrets::masker(&self.repository.environment, [self.top.as_path()]);
            let cause = describe(&without_hint(error), ledger.run.terms().language);
            let detail = masker.mask(&cause).excerpt(MAX_ERROR_BYTES);
            let differences = vec![Difference { kind: DifferenceKind::NotCommitted, detail }];
            CommitRecord { differences, ..CommitRecord::default() }
        });
        ledger.report(Fact::Committed(record))?;
        if was_released && ledger.run.decision() != Decision::Released {
            // That commit's message says `met`.
            if let Some(id) = own_commit {
                self.git(["reset", "--quiet", "--soft", &format!("{id}^")]).await?;
            }
            if !ledger.run.is_running() {
                Box::pin(self.commit(ledger)).await?;
            }
        }
        Ok(())
    }

    /// Commits the run's work to the goal's branch, and compares the commit with the judged files.
    /// If it makes a commit, it puts the id into `own_commit`, whatever happens afterwards.
    async fn try_to_commit(
        &self,
        ledger: &Ledger,
        own_commit: &mut Option<String>,
    ) -> Result<CommitRecord> {
        let run = &ledger.run;
        ensure!(
            run.workspace().starts_with(&self.top)
                && self.git(["branch", "--show-current"]).await? == self.branch,
            QueueError::AgentLeftBranch {
                branch: self.branch.clone(),
                folder: run.workspace().display().to_string()
            }
        );
        let comparison = Comparison::begin(self, ledger);
        let private = PrivateWork::find(self, run.workspace()).await?;
        let unwanted = self.stage(&private, comparison.as_ref().ok()).await?;
        let staged = self.paths(&STAGED).await?;
        if !staged.is_empty() {
            self.git(["commit", "--quiet", "--message", &message(run)]).await?;
            let is_private = |path: &String| {
                self.top.join(path).ancestors().any(|part| private.hidden.contains(part))
            };
            let is_unwanted = |path: &String| {
                unwanted.contains(path) || !staged.contains(path) && is_private(path)
            };
            self.undo_commit_with(is_unwanted).await?;
            *own_commit = Some(self.git(["rev-parse", "HEAD"]).await?);
        }
        let id = self.git(["rev-parse", "HEAD"]).await?;
        match comparison {
            // The work of a run whose snapshots are damaged is still worth having.
            Err(_) if run.decision() != Decision::Released => {
                Ok(CommitRecord { id: Some(id), ..CommitRecord::default() })
            }
            comparison => comparison?.finish(id, private.to_report).await,
        }
    }

    /// Stages the work, and returns the paths that it leaves out on purpose: the `private` ones, and
    /// those that `worktree_setup` wrote. A new file that no snapshot has shown is left out too.
    async fn stage(
        &self,
        private: &PrivateWork,
        comparison: Option<&Comparison<'_>>,
    ) -> Result<BTreeSet<String>> {
        let unwanted = &self.setup_record().written | &private.to_leave_out;
        let is_shown = |path: &&String| comparison.is_none_or(|seen| seen.has_changed(path));

        self.git(["add", "--update"]).await?;
        // No flag in the index, and no setting, may keep git from seeing a change that was judged.
        let tracked = self.paths(&["ls-files", "-z"]).await?;
        let edited =
            || tracked.difference(&unwanted).filter(is_shown).filter(|_| comparison.is_some());
        for option in ["--no-skip-worktree", "--no-assume-unchanged"] {
            self.update_index(option, edited()).await?;
        }
        self.update_index("--add", edited()).await?;

        let staged = self.paths(&STAGED).await?;
        self.unstage(staged.intersection(&unwanted)).await?;
        // A nested repository is listed as a folder.
        let new = self.paths(&["ls-files", "-z", "--others", "--exclude-standard"]).await?;
        let new = new.difference(&unwanted).filter(is_shown).filter(|path| !path.ends_with('/'));
        self.update_index("--add", new).await?;
        Ok(unwanted)
    }

    /// Undoes the last commit and returns an error, if a git commit hook has put an unwanted path
    /// into that commit.
    async fn undo_commit_with(&self, is_unwanted: impl Fn(&String) -> bool) -> Result<()> {
        let changed =
            self.paths(&["diff", "-z", "--name-only", "--no-renames", "HEAD^", "HEAD"]).await?;
        let added: Vec<_> = changed.into_iter().filter(is_unwanted).collect();
        if added.is_empty() {
            return Ok(());
        }
        self.git(["reset", "--quiet", "--soft", "HEAD^"]).await?;
        self.unstage(added.iter()).await?;
        bail!(QueueError::HookAddedFiles { paths: added.join(", ") })
    }

    async fn unstage(&self, paths: impl Iterator<Item = &String>) -> Result<()> {
        let args = [
            "--literal-pathspecs",
            "reset",
            "--quiet",
            "--pathspec-from-file=-",
            "--pathspec-file-nul",
        ];
        self.git_on(&args, paths).await
    }

    pub(super) async fn update_index(
        &self,
        option: &str,
        paths: impl Iterator<Item = &String>,
    ) -> Result<()> {
        self.git_on(&["-c", "core.fileMode=true", "update-index", "-z", option, "--stdin"], paths)
            .await
    }

    /// Runs a git command that reads these `paths` from its input, unless there are none.
    async fn git_on(&self, args: &[&str], paths: impl Iterator<Item = &String>) -> Result<()> {
        let input: String = paths.map(|path| format!("{path}\0")).collect();
        if !input.is_empty() {
            self.repository.git_with_input(&self.top, args, &input).await?;
        }
        Ok(())
    }
}

fn message(run: &Run) -> String {
    let headline = prose::headline(&run.terms().goal.text);
    let subject: String = headline.chars().take(SUBJECT_CHARACTERS).collect();
    format!("{subject}\n\njudgectl: {}, run {}", run.decision().outcome(), run.id)
}
