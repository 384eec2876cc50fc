//! Finds out what has become of a queued goal's branch since its work was committed.

use std::path::PathBuf;

use judgectl_core::run::Run;
use judgectl_snapshot::{commit_of, is_merged};

use super::Repository;

pub struct BranchStatus {
    /// Whether the run's commit is in the history of the person's `HEAD`.
    pub is_merged: bool,
    pub exists: bool,
    /// Whether the tip of the queued goal's branch is no longer the commit that the run recorded.
    pub has_moved: bool,
    /// The goal's worktree, if it is still there.
    pub worktree: Option<PathBuf>,
}

impl Repository {
    /// Returns the status of the branch that `run` has committed to, if it has.
    pub fn branch_status(&self, run: &Run) -> Option<BranchStatus> {
        let commit = run.commit()?.id.as_deref()?;
        let tip = commit_of(&self.top, &format!("refs/heads/{}", run.branch.as_ref()?.name));
        let worktree = self.queue_folder.join(self.queued_name(&run.folders.origin)?);
        Some(BranchStatus {
            // A branch that lacks the work may be empty, and so be in any history.
            is_merged: self.top != worktree
                && run.branch_differences().is_empty()
                && is_merged(&self.top, commit),
            exists: tip.is_some(),
            has_moved: tip.is_some_and(|tip| tip != commit),
            worktree: worktree.exists().then_some(worktree),
        })
    }
}
