//! Runs the project's own tests where no gate is set, and compares them with the start by name.
//! `docs/trials.md` states the rules.
//!
//! The rules are plain functions that ask for test runs. A function returns early with a
//! [`TestStep`](super::test_step::TestStep) when it needs a run that has not been observed yet, and it is called again from the
//! top once the engine has answered.

mod examination;
mod probe;
mod work;

use std::time::Duration;

use judgectl_evidence::Masked;
use judgectl_evidence::test_run::TestRun;

pub(super) use self::examination::Deadline;
use self::examination::Examination;
pub use self::probe::Probe;
pub(super) use self::work::TestedWork;
use super::snapshot::SnapshotId;
use super::test_history::TestHistory;
use super::test_step::{Answers, Pending, TestAnswer};

/// How long a test command may take in the sandbox, unless `gate_timeout` is shorter.
pub const MAX_TEST_TIME: Duration = Duration::from_secs(5 * 60);

/// The test commands of one round, and the runs that have been observed for them.
#[derive(Default)]
pub(super) struct DefaultTests {
    commands: Vec<Masked>,
    /// The history of the project's test results as it was when this round's tests began.
    history: TestHistory,
    /// Whether the agent has had a turn since the tests last ran.
    follows_turn: bool,
    answers: Answers,
    /// The history of the project's test results, with this round's latest results added.
    learned: Option<TestHistory>,
}

impl DefaultTests {
    /// Begins a round's run of the project's test commands on the snapshot `files`. `events` is the
    /// number of events in the journal so far.
    pub fn begin(
        commands: Vec<Masked>,
        history: &TestHistory,
        files: &SnapshotId,
        events: usize,
    ) -> Self {
        let follows_turn = events > history.seen_events;
        let mut history = history.clone();
        history.begin_round(files, events);
        Self { commands, history, follows_turn, ..Self::default() }
    }

    /// Returns the result of each of the project's test commands as it stands at the `deadline`.
    pub fn results(&mut self, work: &TestedWork, deadline: Deadline) -> Pending<Vec<TestRun>> {
        let examine = |command| {
            let mut examination =
                Examination::new(command, work, self.history.of(command), &self.answers);
            examination.run(deadline).map(|result| (examination, result))
        };
        let examined: Pending<Vec<_>> = self.commands.iter().map(examine).collect();
        let results = examined.map(|examined| {
            let learned = self.learned.insert(self.history.clone());
            for (examination, result) in &examined {
                examination.add_to(learned.of_mut(examination.command), result);
            }
            examined.into_iter().map(|(_, result)| result).collect()
        });
        results.inspect_err(|step| self.answers.expect(step))
    }

    pub fn observe(&mut self, answer: TestAnswer) {
        self.answers.add(answer);
    }

    /// Replaces the test `history` with one that includes this round's results, if the tests have
    /// run.
    pub fn hand_on(&mut self, history: &mut TestHistory) {
        if let Some(learned) = self.learned.take().filter(|_| !self.commands.is_empty()) {
            *history = learned;
        }
    }
}
