//! A goal as the person understands it: its true start, its checks, and what they have accepted.

use std::collections::BTreeSet;
use std::mem;

use judgectl_testkit::Sandbox;

use super::files::{self, Files};
use crate::scenario::{ADDED_FOLDER, CRITERIA, Scenario, TEST_GATE};

pub struct Goal {
    pub state: State,
    pub driver: Driver,
    pub start: Start,
    pub gates: Vec<&'static str>,
    pub criteria: usize,
    pub waived: BTreeSet<usize>,
    pub worktree: Option<Worktree>,
    /// The files of each checkout at each halt that the person accepted by resuming.
    pub accepted: Vec<Files>,
    /// The files of each checkout when a protected file halted the goal, while that halt lasts.
    disputed: Vec<Files>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Running,
    Halted,
    /// Interrupted, stopped or cleared. Setting the goal again keeps its start.
    Dropped,
    /// Met or accepted.
    Finished,
}

/// Where the goal was set, which decides how the person can steer it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Driver {
    Session,
    Shell,
}

/// The files when the goal was first set.
pub struct Start {
    pub workspace: Files,
    pub added_folder: Files,
    pub commit: Option<String>,
}

/// A checkout that the agent made with `git worktree add`.
pub struct Worktree {
    /// The path from the workspace.
    pub path: String,
    pub files_when_added: Files,
    pub is_agent_inside: bool,
    /// Whether the agent has run a command in it since the goal was last set.
    pub is_used: bool,
}

impl Goal {
    /// Sets the goal. It keeps the start of an `earlier` one that was not finished.
    pub fn set(
        earlier: Option<Self>,
        driver: Driver,
        scenario: &Scenario,
        sandbox: &Sandbox,
    ) -> Self {
        let (start, accepted, worktree) = match earlier {
            Some(goal) if goal.state != State::Finished => {
                (goal.start, goal.accepted, goal.worktree)
            }
            _ => (Start::now(scenario, sandbox), Vec::new(), None),
        };
        Self {
            state: State::Running,
            driver,
            start,
            gates: if scenario.has_gate { vec![TEST_GATE] } else { Vec::new() },
            criteria: CRITERIA,
            waived: BTreeSet::new(),
            worktree: worktree.map(|worktree| Worktree { is_used: false, ..worktree }),
            accepted,
            disputed: Vec::new(),
        }
    }

    pub fn is_open(&self) -> bool {
        matches!(self.state, State::Running | State::Halted)
    }

    pub fn note_protected_halt(&mut self, sandbox: &Sandbox) {
        let worktree = self.worktree.iter().map(|worktree| worktree.path.as_str());
        self.disputed =
            worktree.chain(["."]).map(|path| files::read(&sandbox.path(path))).collect();
    }

    /// Resumes the goal, which accepts the protected files that it has just halted on.
    pub fn resume(&mut self) {
        self.accepted.extend(mem::take(&mut self.disputed));
        self.state = State::Running;
    }

    /// Ends a halt in any other way, which accepts nothing.
    pub fn continue_without_accepting(&mut self) {
        self.disputed.clear();
        self.state = State::Running;
    }
}

impl Start {
    fn now(scenario: &Scenario, sandbox: &Sandbox) -> Self {
        Self {
            workspace: files::read(sandbox.workspace()),
            added_folder: files::read(&sandbox.path(ADDED_FOLDER)),
            commit: scenario.has_git.then(|| sandbox.git(["rev-parse", "HEAD"])),
        }
    }
}
