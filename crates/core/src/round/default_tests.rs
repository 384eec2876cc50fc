//! Runs the project's own tests where no gate is set. They block only if the work broke them.
//!
//! The start's files are tried only after the tests have failed, so that no turn waits for that.

use std::time::Duration;

use judgectl_evidence::Masked;
use judgectl_evidence::check::{CheckRun, Exit};
use judgectl_evidence::trial::{TestResult, TestRun};

use super::check::{Check, CheckedFiles, Requester};
use super::record::RoundRecord;

/// The test commands of one round, and how far they have got.
#[derive(Default)]
pub(super) struct DefaultTests<'a> {
    commands: &'a [Masked],
    earlier: &'a [&'a RoundRecord],
    /// Whether the start's files are known, and differ from the files now.
    can_compare: bool,
    results: Vec<TestRun>,
    /// A failed run that waits to be compared with a run on the start's files.
    failure: Option<CheckRun>,
}

impl<'a> DefaultTests<'a> {
    pub fn new(commands: &'a [Masked], earlier: &'a [&'a RoundRecord], can_compare: bool) -> Self {
        Self { commands, earlier, can_compare, ..Self::default() }
    }

    /// Returns the next check to run, or `None` when every command has its result.
    pub fn next_check(&mut self) -> Option<Check> {
        // Tests that were too slow once are not waited for in every round.
        while let Some(slow) = self.earlier_run(TestResult::TooSlow) {
            let run = CheckRun {
                duration: Duration::ZERO,
                output: Masked::default(),
                ..slow.run.clone()
            };
            self.results.push(TestRun { run, result: TestResult::TooSlow });
        }
        let index = self.results.len();
        Some(Check {
            script: self.commands.get(index)?.clone().into(),
            requester: Requester::ProjectTests(index),
            files: if self.failure.is_some() {
                CheckedFiles::AtStart
            } else {
                CheckedFiles::Current
            },
        })
    }

    pub fn observe(&mut self, run: CheckRun) {
        let passed_at_start = self.earlier_run(TestResult::Broken).is_some();
        let failed_at_start = self.earlier_run(TestResult::Red).is_some();
        if let Some(failure) = self.failure.take() {
            // Tests that always take about as long as their deadline have not been broken.
            let is_comparable =
                failure.ending.code().is_some() || run.duration < failure.duration / 2;
            self.add_result(failure, run.passed && is_comparable);
        } else if run.passed
            || run.ending == Exit::NotStarted
            || !self.can_compare
            || failed_at_start
        {
            self.add_result(run, false);
        } else if passed_at_start {
            self.add_result(run, true);
        } else {
            self.failure = Some(run);
        }
    }

    pub fn take_results(&mut self) -> Vec<TestRun> {
        std::mem::take(&mut self.results)
    }

    fn add_result(&mut self, run: CheckRun, is_broken: bool) {
        let result = match run.ending {
            _ if is_broken => TestResult::Broken,
            _ if run.ran_no_tests => TestResult::NoTests,
            _ if run.passed => TestResult::Passed,
            _ if run.ending == Exit::NOT_FOUND => TestResult::CannotRun,
            Exit::NotStarted => TestResult::CannotRun,
            Exit::Code(_) => TestResult::Red,
            Exit::TimedOut(_) | Exit::Killed(_) => TestResult::TooSlow,
        };
        self.results.push(TestRun { run, result });
    }

    /// Returns a run of the current command in an earlier round that had this result.
    fn earlier_run(&self, result: TestResult) -> Option<&'a TestRun> {
        let command = self.commands.get(self.results.len())?;
        let mut tests = self.earlier.iter().flat_map(|round| &round.tests);
        tests.find(|test| test.run.command == *command && test.result == result)
    }
}
