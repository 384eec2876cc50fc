//! Tries the project's tests for a few seconds before the first turn. The person then learns at
//! once whether they run in the sandbox, and later rounds have a measurement of the start.

use std::time::Duration;

use judgectl_evidence::Masked;
use judgectl_evidence::test_report::{TestReport, TestStatus};
use judgectl_evidence::test_run::{TestCounts, TestResult, TestRun};

use crate::round::history::Carryover;
use crate::round::test_step::TestJob;

/// How long to wait for a test suite in its short run before the agent's first turn, once one of
/// its tests has passed.
const SHORT_WAIT: Duration = Duration::from_secs(4);
/// The longest time to wait for a test suite in its short run before the agent's first turn.
const LONG_WAIT: Duration = Duration::from_secs(10);

/// A short run of one test command before the agent's first turn, which shows whether the tests run
/// in the sandbox.
pub struct Probe {
    pub job: TestJob,
}

impl Probe {
    pub fn of(command: &Masked) -> Self {
        Self { job: TestJob::whole_suite(command) }
    }

    /// Returns the running time at which to check on the test run next, given the `latest` report
    /// on it, or `None` if no more waiting is needed.
    pub fn next_look(&self, latest: Option<&TestReport>, limit: Duration) -> Option<Duration> {
        let Some(report) = latest else { return Some(SHORT_WAIT.min(limit)) };
        let longest = LONG_WAIT.min(limit);
        let is_open = report.has_timed_out() && !report.shows_passes();
        (is_open && report.run.duration < longest).then_some(longest)
    }

    /// Records the final `report` of the short test run before the first turn in the `history`, and
    /// returns the test command's result.
    pub fn finish(self, report: &TestReport, history: &mut Carryover) -> TestRun {
        history.tests.of_mut(&self.job.command).learn_start(report);
        let result = if report.has_timed_out() {
            TestResult::Unfinished
        } else if report.is_empty() && report.tests.cases.is_empty() {
            TestResult::NoTests
        } else if report.has_named_pass() || report.has_passed() {
            TestResult::Passed
        } else {
            TestResult::CannotRun
        };
        let failed = report.failures().count();
        let counts = TestCounts {
            passed: report.with_status(TestStatus::Passed).count(),
            failed,
            excused: failed,
            skipped: report.with_status(TestStatus::Skipped).count(),
            total: report.tests.total.filter(|total| report.has_timed_out() && *total > 0),
        };
        let counts = Some(counts).filter(|counts| counts.ran() > 0);
        TestRun { counts, ..TestRun::new(report.run.clone(), result) }
    }
}
