//! Decides what the agent's own runs of a test command count for.

use judgectl_evidence::activity::{AgentRun, AgentTests};
use judgectl_evidence::test_report::{TestId, TestReport};
use judgectl_evidence::test_run::{TestResult, TestRun};

use super::Examination;
use super::failures::FailureKind;
use crate::round::default_tests::work::AgentAccess;

/// The words with which runtimes report a system call that the sandbox refused.
const REFUSALS: &[&str] = &[
    "permission denied",
    "operation not permitted",
    "read-only file system",
    "eacces",
    "eperm",
    "erofs",
];

impl Examination<'_> {
    fn agent_tests(&self) -> &AgentTests {
        self.agent_tests.get_or_init(|| AgentTests::find(self.work.events, self.command))
    }

    /// Returns the agent's run of the whole suite, if it passed on the current source.
    pub(super) fn agent_pass(&self) -> Option<&AgentRun> {
        self.agent_tests().whole_run().filter(|run| self.is_valid_pass(run))
    }

    /// Returns the agent's run that included `test`, if it passed on the current source.
    pub(super) fn agent_pass_of(&self, test: &TestId) -> Option<&AgentRun> {
        self.agent_tests().run_of(&test.to_string()).filter(|run| self.is_valid_pass(run))
    }

    /// Returns whether the agent's own test `run` passed and can be trusted to have tested the
    /// current source. Outside the sandbox, the tests may run stale build output or an installed
    /// copy.
    fn is_valid_pass(&self, run: &AgentRun) -> bool {
        run.has_passed
            && self.reports().all(|report| {
                !report.tests.has_installed_copy && (report.build.is_none() || run.follows_build)
            })
    }

    /// Returns the test command's record `test`, marked as passed on the evidence of the agent's
    /// own `run` of the tests.
    pub(super) fn passed_by_agent(&self, test: TestRun, run: &AgentRun) -> TestRun {
        let agent_output = Some(self.excerpt(&run.output));
        TestRun { agent_output, build: test.build, ..TestRun::new(test.run, TestResult::Passed) }
    }

    /// Returns whether a test that was excused for also failing before the work fails on a file
    /// that the sandbox hides or a system call that it refuses, and has not been seen to pass for
    /// the agent. Such a test may well have passed outside the sandbox before the work.
    pub(super) fn has_hindered_test(&self, suite: &TestReport) -> bool {
        let hidden = suite
            .run
            .hidden
            .iter()
            .filter_map(|path| path.trim_end_matches('/').rsplit('/').next());
        let signs: Vec<_> = hidden.chain(REFUSALS.iter().copied()).map(str::to_lowercase).collect();
        let mut excused = self.failures_of_kind(FailureKind::Excused);
        self.work.may_change_behaviour()
            && excused.any(|(test, failure)| {
                let message = failure.message.to_lowercase();
                signs.iter().any(|sign| message.contains(sign))
                    && self.agent_pass_of(test).is_none()
            })
    }

    /// Fills in the result of `test` for a suite in which the sandbox may have
    /// [hindered](Self::has_hindered_test) a test, and that test has not been seen to pass for the
    /// agent.
    pub(super) fn after_hindrance(&self, test: TestRun) -> TestRun {
        let agent_output = self.agent_tests().whole_run().map(|run| self.excerpt(&run.output));
        let result = if agent_output.is_some() { TestResult::Red } else { self.ask_agent() };
        TestRun { result, agent_output, ..test }
    }

    /// Fills in the result of `test` for a test command that gave no result in the sandbox, using
    /// the agent's own runs of that command if there are any.
    pub(super) fn without_sandbox(&self, test: TestRun) -> TestRun {
        if let Some(run) = self.agent_pass() {
            return self.passed_by_agent(test, run);
        }
        let is_missing =
            |run: &AgentRun| run.output.contains("not found") && test.run.could_not_start();
        let failure =
            self.agent_tests().whole_run().filter(|run| !run.has_passed && !is_missing(run));
        let has_failed = test.run.ending.code().is_some_and(|code| code != 0);
        let result = match failure {
            Some(_) if self.history.has_passed || self.history.is_broken => TestResult::Broken,
            Some(_) => TestResult::Red,
            None if self.work.may_change_behaviour() || self.history.is_broken => self.ask_agent(),
            None if has_failed && !test.run.could_not_start() => TestResult::Red,
            None => TestResult::CannotRun,
        };
        TestRun { result, agent_output: failure.map(|run| self.excerpt(&run.output)), ..test }
    }

    /// Returns the result that asks the agent to run the test command. Returns `NotRun` if there is
    /// no agent, or if it was asked in the last round and has neither run the command nor made a
    /// change after trying.
    fn ask_agent(&self) -> TestResult {
        let can_ask = match self.work.agent {
            AgentAccess::None => false,
            AgentAccess::NotAskedYet => true,
            AgentAccess::Answered { round, turn, has_changed_files } => {
                let is_request =
                    |test: &TestRun| test.run.command == *self.command && test.needs_agent();
                !round.tests.iter().any(is_request)
                    || has_changed_files && AgentTests::find(turn, self.command).has_tried
            }
        };
        if can_ask { TestResult::AgentMustRun } else { TestResult::NotRun }
    }
}
