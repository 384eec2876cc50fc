//! Turns what an examination has seen into the command's result.

use std::collections::BTreeMap;

use judgectl_evidence::check::Exit;
use judgectl_evidence::findings::count_renamed_tests;
use judgectl_evidence::test_report::{TestId, TestReport, TestStatus};
use judgectl_evidence::test_run::{Breakage, TestCounts, TestResult, TestRun};
use judgectl_evidence::{Masked, masked};

use super::Examination;
use super::failures::FailureKind;
use super::unnamed::SuiteState;
use crate::round::test_step::Pending;

/// The maximum number of test names in each list of a test command's result, such as the list of
/// newly failing tests.
const MAX_NAMES: usize = 50;
const MAX_NAME_BYTES: usize = 300;
/// The most failing tests whose messages are kept.
const MAX_MESSAGES: usize = 6;
const MAX_OUTPUT_BYTES: usize = 6000;

impl Examination<'_> {
    /// Returns the test command's result, given the latest report on the whole `suite`. If
    /// `may_go_on` is true, the suite is still running, and a later report can follow.
    pub(super) fn result(&self, suite: &TestReport, may_go_on: bool) -> Pending<TestRun> {
        let test = self.record(suite);
        if self.is_broken() {
            let breakage = (!self.hanging.is_empty()).then_some(Breakage::Hangs);
            return Ok(broken(test, breakage));
        } else if may_go_on {
            return Ok(test);
        }

        let state = self.state_of(suite)?;
        let new = self.failures_of_kind(FailureKind::New).map(|(test, _)| test);
        let covering_run = new.chain(&self.hanging).find_map(|test| self.agent_pass_of(test));
        let is_hindered = self.has_hindered_test(suite);
        let is_in_doubt = covering_run.is_some()
            || is_hindered
            || !test.not_compared.is_empty()
            || !matches!(state, SuiteState::Sound | SuiteState::Flaky);
        Ok(match (state, self.agent_pass().filter(|_| is_in_doubt)) {
            // The agent's run is as empty or as weak as the sandbox's.
            (SuiteState::Broken(breakage @ Some(Breakage::Gone | Breakage::Weakened)), _) => {
                broken(test, breakage)
            }
            (SuiteState::NoTests, _) => TestRun { result: TestResult::NoTests, ..test },
            (_, Some(run)) => self.passed_by_agent(test, run),
            (SuiteState::Broken(breakage), None) => broken(test, breakage),
            (SuiteState::Unknown, None) => self.without_sandbox(test),
            (_, None) if is_hindered => self.after_hindrance(test),
            (_, None) if !test.not_compared.is_empty() => {
                TestRun { result: TestResult::Red, ..test }
            }
            (_, None) => TestRun {
                result: match state {
                    SuiteState::TooSlow => TestResult::TooSlow,
                    _ => TestResult::Passed,
                },
                newly_failing: Vec::new(),
                flaky: match state {
                    SuiteState::Flaky => vec![self.command.clone()],
                    _ => test.flaky,
                },
                agent_output: covering_run.map(|run| self.excerpt(&run.output)),
                ..test
            },
        })
    }

    /// Returns a record of the test command's run with the failing tests' names, the test counts
    /// and the output. Its overall result is not decided yet.
    fn record(&self, suite: &TestReport) -> TestRun {
        let mut statuses = BTreeMap::new();
        let cases = self.reports().flat_map(|report| &report.tests.cases);
        for case in cases.filter(|case| case.status != TestStatus::Unfinished) {
            statuses.insert(&case.id, case.status);
        }
        // A test that fails among the nearest ones, at the start too, may pass in the whole suite.
        let of_kind = |kind| {
            let tests = self.failures_of_kind(kind).map(|(test, _)| test);
            let is_failing = |test: &&TestId| {
                kind != FailureKind::Excused || statuses.get(test) != Some(&TestStatus::Passed)
            };
            tests.filter(is_failing).collect::<Vec<_>>()
        };
        let [excused, not_compared, flaky, mut new] =
            [FailureKind::Excused, FailureKind::NotCompared, FailureKind::Flaky, FailureKind::New]
                .map(of_kind);
        new.extend(&self.hanging);
        let (passed_by_agent, new): (Vec<_>, Vec<_>) =
            new.into_iter().partition(|test| self.agent_pass_of(test).is_some());
        statuses
            .extend(flaky.iter().chain(&passed_by_agent).map(|test| (*test, TestStatus::Passed)));
        let failing = excused.iter().chain(&not_compared).chain(&new);
        statuses.extend(failing.map(|test| (*test, TestStatus::Failed)));

        let count = |wanted| statuses.values().filter(|status| **status == wanted).count();
        let counts = TestCounts {
            passed: count(TestStatus::Passed),
            failed: count(TestStatus::Failed),
            excused: excused.len(),
            skipped: count(TestStatus::Skipped),
            total: suite
                .tests
                .total
                .filter(|total| suite.has_timed_out() && *total >= statuses.len()),
        };
        // A suite that is broken or unfinished may not have come to all its tests.
        let is_whole = !suite.has_timed_out() && new.is_empty() && !statuses.is_empty();
        let missing = is_whole.then(|| self.count_missing(suite)).filter(|&count| count > 0);
        let mut run = suite.run.clone();
        if suite.has_timed_out() && run.duration < self.work.time_limit {
            run.ending = Exit::Killed("not finished".into());
        }
        let unexplained = if new.is_empty() { &not_compared } else { &new };
        if !unexplained.is_empty() {
            run.output = self.messages(unexplained, &run.output);
        }
        TestRun {
            counts: (!statuses.is_empty()).then_some(counts),
            newly_failing: self.names(new),
            failing_before: self.names(excused),
            not_compared: self.names(not_compared),
            flaky: self.names(flaky),
            missing,
            build: suite.build.clone(),
            ..TestRun::new(run, TestResult::Unfinished)
        }
    }

    /// Returns how many of the start's tests the `suite` lacks, other than those that were renamed.
    fn count_missing(&self, suite: &TestReport) -> usize {
        match self.history.count_missing(suite) {
            0 => 0,
            count => count.saturating_sub(count_renamed_tests(self.work.changes())),
        }
    }

    /// Returns the test runner's messages for the first few of these failing `tests`, or the test
    /// command's `output` if the runner gave no messages.
    fn messages(&self, tests: &[&TestId], output: &Masked) -> Masked {
        let with_message = tests.iter().filter_map(|test| {
            let message = self.failures.get(test)?.message.trim();
            (!message.is_empty()).then_some((test, message))
        });
        let shown: Vec<_> = with_message.take(MAX_MESSAGES).collect();
        let share = MAX_OUTPUT_BYTES / shown.len().max(1);
        let mask = |text: &str| self.work.masker.mask(text);
        let sections = shown.iter().map(|(test, message)| {
            masked!("--- {}\n{}", mask(&test.to_string()), mask(message).excerpt(share))
        });
        let sections: Vec<_> = sections.collect();
        if sections.is_empty() { output.clone() } else { Masked::join(&sections, "\n") }
    }

    pub(super) fn names<'t>(&self, tests: impl IntoIterator<Item = &'t TestId>) -> Vec<Masked> {
        let name = |test: &TestId| self.work.masker.mask(&test.to_string()).on_one_line();
        tests.into_iter().take(MAX_NAMES).map(|test| name(test).clip(MAX_NAME_BYTES)).collect()
    }

    pub(super) fn excerpt(&self, output: &str) -> Masked {
        self.work.masker.mask(output).excerpt(MAX_OUTPUT_BYTES)
    }
}

fn broken(test: TestRun, breakage: Option<Breakage>) -> TestRun {
    TestRun { result: TestResult::Broken, breakage, ..test }
}
