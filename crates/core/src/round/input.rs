//! What goes into a round, what it asks for on the way, and what comes out.

use std::rc::Rc;
use std::time::Duration;

use judgectl_evidence::Masked;
use judgectl_evidence::activity::{Remark, WorkSummary};
use judgectl_evidence::check::CheckRun;
use judgectl_evidence::event::LogEvent;
use judgectl_evidence::evidence::Evidence;
use judgectl_evidence::secrets::Masker;

use super::check::Check;
use super::history::Carryover;
use super::record::{Answer, RoundRecord};
use super::snapshot::{Files, Snapshot, SnapshotId};
use super::test_step::{TestAnswer, TestStep};
use crate::goal::terms::Terms;
use crate::time::Timestamp;

/// What is known before a round begins.
pub struct RoundInput<'a> {
    pub terms: &'a Terms,
    pub masker: &'a Masker,
    pub work: Work<'a>,
    pub diff_basis: DiffBasis,
    /// The earlier rounds on this goal.
    pub earlier: &'a [&'a RoundRecord],
    /// The results of the gates on the start's files.
    pub gates_at_start: &'a [CheckRun],
    /// How long a test command may run.
    pub test_time_limit: Duration,
    /// The state that the last round passed on: who changed which files, which tests have passed,
    /// and which trials the judges cited.
    pub history: Carryover,
    /// The changes to protected files that the person has accepted.
    pub accepted: Files,
}

/// The agent's activity that a round judges.
#[derive(Default)]
pub struct Work<'a> {
    pub summary: WorkSummary,
    /// All the session's log events since the goal was set. The list is empty for `judgectl check`.
    pub journal: &'a [LogEvent],
    /// The session's log events since the last round.
    pub turn: &'a [LogEvent],
    /// The commands that are still running in the background.
    pub background: Vec<Masked>,
    pub is_planning: bool,
    /// Whether a counterexample that still fails may send the agent back without a judge. See
    /// [`Run::may_skip_judges`](crate::run::Run::may_skip_judges).
    pub may_skip_judges: bool,
    /// What the person said while the goal was halted.
    pub user_remarks: &'a [Remark],
    /// The present text of each file that the goal names.
    pub goal_files: Vec<Option<Masked>>,
    /// The test commands that the project has gained since the goal was set.
    pub added_tests: Vec<Masked>,
    /// The repository's other checkouts, such as git worktrees, that hold work of the agent's which
    /// the workspace lacks.
    pub other_checkouts: Vec<Masked>,
}

/// What a round can compute a diff from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DiffBasis {
    /// There is no workspace.
    NoFiles,
    /// There is a workspace, but no earlier state to compare it with.
    NoBase,
    /// There is a workspace, and the snapshot that its diff starts from.
    Base,
}

/// The next thing that a round needs the engine to do or observe.
#[derive(Clone, Debug, PartialEq)]
pub enum Need {
    Snapshot,
    /// A snapshot of the files that is taken after waiting this long, while judgectl runs no
    /// command.
    SnapshotAfter(Duration),
    Check(Check),
    Tests(TestStep),
    /// A search for the files that the agent's turn wrote in ignored folders or outside the
    /// workspace, which snapshots do not cover.
    Unseen(Search),
    /// Every judge's answer to the round's record and evidence.
    Answers,
    /// The round is complete.
    Nothing,
}

/// A search for files that were written in ignored folders or outside the workspace.
#[derive(Clone, Debug, PartialEq)]
pub struct Search {
    /// The time at which the turn began. The search looks for files that were written after it.
    pub since: Timestamp,
    /// The paths in ignored folders or outside the workspace that earlier turns wrote.
    pub known: Vec<String>,
}

/// The engine's answer to a [`Need`].
pub enum Observation {
    Snapshot(Rc<Snapshot>),
    Check(CheckRun),
    Tests(TestAnswer),
    Unseen(Files),
    Answers(Vec<Answer>),
}

/// A round that is ready to be decided.
pub struct RoundResult {
    pub round: RoundRecord,
    pub evidence: Evidence,
    pub history: Carryover,
    /// The files that were judged.
    pub snapshot: Option<SnapshotId>,
}
