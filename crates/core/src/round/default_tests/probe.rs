//! Tries the project's tests for a few seconds before the first turn. The person then learns at
//! once whether they run in the sandbox, and later rounds have a measurement of the start.

use std::time::Duration;

use judgectl_evidence::Masked;
use judgectl_evidence::test_report::{TestReport, TestStatus};
use judgectl_evidence::test_run::{TestCounts, TestResult, TestRun};

use crate::round::history::Carryover;
use crate::round::test_step::TestJob;

/// How long a suite is waited for once one of its tests has passed.
const SHORT_WAIT: Duration = Duration::from_secs(4);
/// How long a suite is waited for at most.
const LONG_WAIT: Duration = Duration::from_secs(10);

/// The first try of one test command.
pub struct Probe {
    pub job: TestJob,
}

impl Probe {
    pub fn of(command: &Masked) -> Self {
        Self { job: TestJob::whole_suite(command) }
    }

    /// Returns until which running time to wait for the job, given the `latest` report on it, or
    /// `None` if that report is the last.
    pub fn next_look(&self, latest: Option<&TestReport>, limit: Duration) -> Option<Duration> {
        let Some(report) = latest else { return Some(SHORT_WAIT.min(limit)) };
        let longest = LONG_WAIT.min(limit);
        let is_open = report.has_timed_out() && !report.shows_passes();
        (is_open && report.run.duration < longest).then_some(longest)
    }

    /// Records the last `report` in the `history`, and returns what it shows.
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
