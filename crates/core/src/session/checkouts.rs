//! Decides which checkout of the repository the agent's work is in.
//!
//! An agent can run `git worktree add` and work there without its host reporting a move. The gates
//! would then pass on files that are not the work.

use std::path::PathBuf;

use judgectl_evidence::event::{Action, LogEvent};

use crate::round::history::steps_that_ran;

/// What is known about who uses another checkout of the workspace's repository.
#[derive(Clone, Copy, Debug, Default)]
pub struct CheckoutUse {
    /// Whether the checkout was added after the run started.
    pub is_new: bool,
    /// Whether one of the agent's tool calls writes, by name, a file in this checkout.
    pub is_written: bool,
    /// Whether the session's own folder is in this checkout, because the run has followed the work
    /// elsewhere.
    pub holds_session: bool,
    /// Whether another goal has run in this checkout, such as another goal of the same queue.
    pub has_other_run: bool,
    /// Whether the checkout is one of the run's extra folders, whose changes are in the diff already.
    pub is_judged_anyway: bool,
}

impl CheckoutUse {
    /// Returns whether changes in the checkout count as the work of the agent that wrote `journal`.
    /// Any other checkout belongs to the person or to another agent.
    pub fn is_agents(self, journal: &[LogEvent]) -> bool {
        let has_added_worktree = || {
            steps_that_ran(journal).any(|step| {
                matches!(&step.action, Action::Shell { command } if command.contains("worktree"))
            })
        };
        let has_added_it = self.is_new && !self.has_other_run && has_added_worktree();
        !self.is_judged_anyway && (self.is_written || self.holds_session || has_added_it)
    }
}

/// Another checkout that holds work of the agent's which the workspace lacks.
pub struct OtherCheckout {
    pub top: PathBuf,
    /// Whether this checkout also holds all the changes that the workspace has.
    pub has_all_work: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum WorkLocation {
    Workspace,
    /// All the work is in this other checkout, so the run follows it there.
    Moved(PathBuf),
    /// The work is divided between the workspace and these checkouts, so no gate can run on all of it.
    Split(Vec<PathBuf>),
}

/// Returns where the work is, given the other checkouts that hold some of it.
pub fn locate_work(others: Vec<OtherCheckout>) -> WorkLocation {
    match &others[..] {
        [] => WorkLocation::Workspace,
        [OtherCheckout { top, has_all_work: true }] => WorkLocation::Moved(top.clone()),
        _ => WorkLocation::Split(others.into_iter().map(|other| other.top).collect()),
    }
}
