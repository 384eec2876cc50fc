//! The project's own tests, where no gate is set. They block only if the work broke them.
//!
//! The files of the start are tried only once the tests fail, so no turn waits for that.

use judgectl_evidence::Masked;
use judgectl_evidence::trial::{TestResult, TestRun};

use crate::round::record::{CheckRun, RoundRecord};

/// What a shell exits with when it finds no such program.
const NOT_FOUND: i32 = 127;

/// One run of a test command in the sandbox.
#[derive(Clone, Debug, PartialEq)]
pub struct TestJob {
    /// Its place among the terms' tests.
    pub place: usize,
    pub command: Masked,
    /// Whether it is to see the files as they were at the start.
    pub is_at_start: bool,
}

/// What came of a command in the sandbox.
#[derive(Clone, Debug, PartialEq)]
pub struct SandboxRun {
    pub run: CheckRun,
    pub end: SandboxEnd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SandboxEnd {
    Exit(i32),
    /// At its deadline, or by a signal.
    Ended,
    NotStarted,
}

#[derive(Default)]
pub(super) struct DefaultTests<'a> {
    pub commands: &'a [Masked],
    pub earlier: &'a [&'a RoundRecord],
    /// Whether there is a start that differs from the files now.
    pub can_compare: bool,
    pub done: Vec<TestRun>,
    /// A failure that waits for the start's result.
    pub failure: Option<SandboxRun>,
}

impl<'a> DefaultTests<'a> {
    pub fn next(&mut self) -> Option<TestJob> {
        // Tests that were too slow are not waited for in every round.
        while let Some(slow) = self.before(TestResult::TooSlow) {
            let run = CheckRun { millis: 0, output: Masked::default(), ..slow.run.clone() };
            self.done.push(TestRun { run, result: TestResult::TooSlow });
        }
        let place = self.done.len();
        let command = self.commands.get(place)?.clone();
        Some(TestJob { place, command, is_at_start: self.failure.is_some() })
    }

    pub fn observe(&mut self, seen: SandboxRun) {
        let has_been = |result| self.before(result).is_some();
        let (is_known_green, is_known_red) =
            (has_been(TestResult::Broken), has_been(TestResult::Red));
        let (now, is_broken) = match self.failure.take() {
            // Tests that always take about as long as their deadline have not been broken.
            Some(now) if now.end == SandboxEnd::Ended => {
                let is_broken = seen.run.passed && seen.run.millis < now.run.millis / 2;
                (now, is_broken)
            }
            Some(now) => (now, seen.run.passed),
            None if seen.run.passed || seen.end == SandboxEnd::NotStarted => (seen, false),
            None if !self.can_compare || is_known_red => (seen, false),
            None if is_known_green => (seen, true),
            None => return self.failure = Some(seen),
        };
        let result = match now.end {
            _ if is_broken => TestResult::Broken,
            _ if now.run.ran_no_tests => TestResult::NoTests,
            SandboxEnd::Exit(0) => TestResult::Passed,
            SandboxEnd::Exit(NOT_FOUND) | SandboxEnd::NotStarted => TestResult::CannotRun,
            SandboxEnd::Exit(_) => TestResult::Red,
            SandboxEnd::Ended => TestResult::TooSlow,
        };
        self.done.push(TestRun { run: now.run, result });
    }

    /// An earlier round's run, with this result, of the command whose turn it is.
    fn before(&self, result: TestResult) -> Option<&'a TestRun> {
        let command = self.commands.get(self.done.len())?;
        let mut tests = self.earlier.iter().flat_map(|round| &round.tests);
        tests.find(|test| test.run.command == *command && test.result == result)
    }
}
