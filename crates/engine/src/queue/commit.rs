//! Commits a run's work to its goal's branch.

mod comparison;

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use judgectl_core::prose;
use judgectl_core::round::decision::Decision;
use judgectl_core::round::difference::{Difference, DifferenceKind};
use judgectl_core::run::{CommitRecord, Fact, Run};
use judgectl_messages::describe;

use self::comparison::Comparison;
use super::error::QueueError;
use super::{GoalWorktree, without_hint};
use crate::secrets::{self, PrivateFiles};
use crate::store::Ledger;

const SUBJECT_CHARACTERS: usize = 72;
const MAX_ERROR_BYTES: usize = 1500;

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

    /// Commits, and compares the commit with the judged files. If it makes a commit, it puts the id
    /// into `own_commit`, whatever happens afterwards.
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
        self.stage(run, comparison.as_ref().ok()).await?;
        if !self.git(["diff", "--cached", "--name-only"]).await?.is_empty() {
            self.git(["commit", "--quiet", "--message", &message(run)]).await?;
            *own_commit = Some(self.git(["rev-parse", "HEAD"]).await?);
        }
        let id = self.git(["rev-parse", "HEAD"]).await?;
        match comparison {
            // The work of a run whose snapshots are damaged is still worth having.
            Err(_) if run.decision() != Decision::Released => {
                Ok(CommitRecord { id: Some(id), ..CommitRecord::default() })
            }
            comparison => comparison?.finish(id).await,
        }
    }

    /// Stages the work. A new file is left out if it is the person's, if `worktree_setup` wrote it,
    /// or if no snapshot has shown it.
    async fn stage(&self, run: &Run, comparison: Option<&Comparison<'_>>) -> Result<()> {
        let mut unwanted = self.setup_record().written;
        let private = PrivateFiles::current(&self.repository.environment, run.workspace());
        let private: BTreeSet<_> = private.hidden().collect();
        let staged = self
            .paths(&["diff", "--cached", "-z", "--name-only", "--no-renames", "--diff-filter=A"])
            .await?;
        let new = self.paths(&["ls-files", "-z", "--others", "--exclude-standard"]).await?;
        unwanted.extend(
            staged.union(&new).filter(|path| private.contains(&self.top.join(path))).cloned(),
        );

        // A nested repository is listed as a folder.
        let is_shown = |path: &&String| {
            !path.ends_with('/') && comparison.is_none_or(|seen| seen.has_changed(path))
        };
        self.git(["add", "--update"]).await?;
        self.update_index("--force-remove", staged.intersection(&unwanted)).await?;
        self.update_index("--add", new.difference(&unwanted).filter(is_shown)).await
    }

    async fn update_index(&self, option: &str, paths: impl Iterator<Item = &String>) -> Result<()> {
        let input: String = paths.map(|path| format!("{path}\0")).collect();
        let args = ["update-index", "-z", option, "--stdin"];
        self.repository.git_with_input(&self.top, args, &input).await.map(drop)
    }
}

fn message(run: &Run) -> String {
    let headline = prose::headline(&run.terms().goal.text);
    let subject: String = headline.chars().take(SUBJECT_CHARACTERS).collect();
    format!("{subject}\n\njudgectl: {}, run {}", run.decision().outcome(), run.id)
}
