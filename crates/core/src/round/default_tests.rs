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
    /// What was known about the tests when they began.
    history: TestHistory,
    /// Whether the agent has had a turn since the tests last ran.
    follows_turn: bool,
    answers: Answers,
    /// What is known once the latest results have been added to the history.
    learned: Option<TestHistory>,
}

impl DefaultTests {
    /// Begins the tests of these `files`, when the journal has this many `events`.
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

    /// Returns the result of each command as it stands at the `deadline`.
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

    /// Replaces `history` with what is known now, if the tests have run.
    pub fn hand_on(&mut self, history: &mut TestHistory) {
        if let Some(learned) = self.learned.take().filter(|_| !self.commands.is_empty()) {
            *history = learned;
        }
    }
}
