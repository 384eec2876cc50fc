//! What the rules for the project's tests ask of the engine, and the answers so far.

use std::rc::Rc;
use std::time::Duration;

use judgectl_evidence::Masked;
use judgectl_evidence::test_report::{Selection, TestReport};

/// One thing that the engine must do for the project's tests.
#[derive(Clone, Debug, PartialEq)]
pub enum TestStep {
    /// Start the test job unless it is running, and report on it when it has ended or has run for
    /// `until`. A job that has not ended is reported as timed out, with the test results so far.
    Await { job: TestJob, until: Duration },
    /// Find the test files that are nearest to the change. The `failing` ones come first.
    FindNearest { command: Masked, failing: Vec<String> },
}

/// One run of a test command in the sandbox.
#[derive(Clone, Debug, PartialEq)]
pub struct TestJob {
    pub command: Masked,
    pub selection: Selection,
    pub files: TestedFiles,
    /// Whether this test run is a retry, which distinguishes it from an earlier run of the same
    /// tests.
    pub is_retry: bool,
}

/// The state of the files that a test job runs on.
#[derive(Clone, Debug, PartialEq)]
pub enum TestedFiles {
    Current,
    AtStart,
    /// The files at these paths are as they were at the start, and the others are current.
    Reverted(Vec<String>),
}

/// The engine's answer to a [`TestStep`].
pub enum TestAnswer {
    Report(Rc<TestReport>),
    /// Batches of test files, those nearest to the changed files first.
    Nearest(Vec<Vec<String>>),
}

/// A value, or the test step that the engine must carry out before the value can be computed.
pub(super) type Pending<T> = Result<T, Box<TestStep>>;

/// The test steps that the engine has carried out in this round, with their results.
#[derive(Default)]
pub(super) struct Answers {
    known: Vec<(TestStep, TestAnswer)>,
    expected: Option<TestStep>,
}

impl TestJob {
    /// Returns the job that runs all of a command's tests on the current files.
    pub fn whole_suite(command: &Masked) -> Self {
        Self {
            command: command.clone(),
            selection: Selection::All,
            files: TestedFiles::Current,
            is_retry: false,
        }
    }

    /// Returns whether this job is the first run of the whole test suite on the current files,
    /// which continues in the background while other test steps are taken.
    pub fn is_whole_suite(&self) -> bool {
        *self == Self::whole_suite(&self.command)
    }
}

impl Answers {
    pub fn expect(&mut self, step: &TestStep) {
        self.expected = Some(step.clone());
    }

    pub fn add(&mut self, answer: TestAnswer) {
        self.known.extend(self.expected.take().map(|step| (step, answer)));
    }

    pub fn report(&self, job: &TestJob, until: Duration) -> Pending<Rc<TestReport>> {
        let step = TestStep::Await { job: job.clone(), until };
        match self.answer(&step) {
            Some(TestAnswer::Report(report)) => Ok(report.clone()),
            _ => Err(step.into()),
        }
    }

    pub fn nearest(&self, command: &Masked, failing: &[String]) -> Pending<&[Vec<String>]> {
        let step = TestStep::FindNearest { command: command.clone(), failing: failing.into() };
        match self.answer(&step) {
            Some(TestAnswer::Nearest(batches)) => Ok(batches),
            _ => Err(step.into()),
        }
    }

    fn answer(&self, step: &TestStep) -> Option<&TestAnswer> {
        self.known.iter().find(|(known, _)| known == step).map(|(_, answer)| answer)
    }
}

/// Returns the elapsed times at which to check on a running test job. Each is twice the one before,
/// and the last is the time `limit`.
pub(super) fn looks(limit: Duration) -> impl Iterator<Item = Duration> {
    let earlier = (1..8).rev().map(move |halvings| limit / (1 << halvings));
    earlier.filter(|time| *time >= Duration::from_secs(1)).chain([limit])
}
