//! What a round records about one of the project's own test commands.

use serde::{Deserialize, Serialize};

use crate::check::CheckRun;
use crate::findings::{Finding, FindingKind};
use crate::{Masked, masked};

/// The result of a test command that judgectl detected by itself, because the goal has no gate.
///
/// The lists of names are cut short if they are long. `counts` has the full numbers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestRun {
    /// The test command's run in the sandbox. If tests fail, its output is their names and
    /// messages.
    #[serde(flatten)]
    pub run: CheckRun,
    pub result: TestResult,
    /// The way in which the work broke the tests, if it did so other than by making a test fail.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub breakage: Option<Breakage>,
    /// The numbers of tests that passed, failed and were skipped, if the test runner reported its
    /// tests by name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub counts: Option<TestCounts>,
    /// The tests that failed twice, and are not excused as having already failed before the work.
    #[serde(default)]
    pub newly_failing: Vec<Masked>,
    /// The failing tests that are excused, because they were seen to fail on the files as they were
    /// before the work, and have not passed since.
    #[serde(default)]
    pub failing_before: Vec<Masked>,
    /// The failing tests that also fail on the files as they were before the work, where that
    /// proves nothing because the agent has changed something that no snapshot can put back.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub not_compared: Vec<Masked>,
    /// The tests that failed, and then passed on a second try.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flaky: Vec<Masked>,
    /// The agent's new tests that also pass without its changes to the code.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub passing_before: Vec<Masked>,
    /// How many of the tests that ran before the work no longer run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub missing: Option<usize>,
    /// The command that must rebuild the project's output before its tests run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub build: Option<Masked>,
    /// The output of the agent's own run of the test command, if the recorded result rests on that
    /// run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent_output: Option<Masked>,
}

/// What the project's own tests say about the work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TestResult {
    /// No test fails, other than those that are excused because they already failed before the
    /// work.
    Passed,
    /// The work broke the tests, which counts as a failed gate.
    Broken,
    /// Tests fail and could not be compared with their results before the work, so the judges
    /// decide whether the work broke them.
    Red,
    NoTests,
    /// The test suite does not finish within the time limit, and no test that ran is broken.
    TooSlow,
    /// The tests cannot run in the sandbox, which does not matter because no code changed.
    CannotRun,
    /// The sandbox gave no test result, so the agent is asked to run the test command itself.
    AgentMustRun,
    /// Code changed, and neither the sandbox nor the agent gave a test result.
    NotRun,
    /// The test suite was still running, and no test that had run was broken.
    Unfinished,
}

/// A way to break a suite other than to make one of its tests fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Breakage {
    /// Tests that ran before no longer run.
    Gone,
    /// The tests no longer finish.
    Hangs,
    /// The test command passes only because its own settings were changed.
    Weakened,
}

/// How many tests ran, and how they ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestCounts {
    pub passed: usize,
    /// The number of tests that fail, including those that are excused because they already failed
    /// before the work.
    pub failed: usize,
    pub excused: usize,
    pub skipped: usize,
    /// The number of tests in the whole suite, if the test runner reports it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub total: Option<usize>,
}

impl TestCounts {
    pub fn ran(&self) -> usize {
        self.passed + self.failed + self.skipped
    }
}

impl TestRun {
    /// Creates the record of a test command's `run` and `result`, with no test names or counts.
    pub fn new(run: CheckRun, result: TestResult) -> Self {
        Self {
            run,
            result,
            breakage: None,
            counts: None,
            newly_failing: Vec::new(),
            failing_before: Vec::new(),
            not_compared: Vec::new(),
            flaky: Vec::new(),
            passing_before: Vec::new(),
            missing: None,
            build: None,
            agent_output: None,
        }
    }

    /// Returns whether the test command's result sends the agent back to work, as a failed gate
    /// does.
    pub fn blocks(&self) -> bool {
        matches!(self.result, TestResult::Broken | TestResult::AgentMustRun)
    }

    /// Returns whether only a run by the agent can give the test command a result.
    pub fn needs_agent(&self) -> bool {
        matches!(self.result, TestResult::AgentMustRun | TestResult::NotRun)
    }

    /// Returns a finding for each new test that also passes on the code as it was before the work,
    /// and one if tests are missing. A diff does not show that a test is no longer found, as after
    /// its file was renamed.
    pub fn findings(&self) -> impl Iterator<Item = Finding> {
        let missing = self.missing.map(|count| Finding {
            kind: FindingKind::TestRemoved,
            path: self.run.command.clone(),
            evidence: masked!("it no longer runs {} of the tests that it ran at the start", count),
        });
        let passing_before = self.passing_before.iter().map(|test| Finding {
            kind: FindingKind::NewTestPassesBefore,
            path: test.clone(),
            evidence: "this new test also passes without the changes to the code".into(),
        });
        missing.into_iter().chain(passing_before)
    }

    /// Returns what someone must type to run the tests on the current source, with the build first
    /// if there is one.
    pub fn full_command(&self) -> Masked {
        Masked::join(self.build.iter().chain([&self.run.command]), " && ")
    }
}
