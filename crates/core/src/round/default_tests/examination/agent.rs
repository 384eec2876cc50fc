//! Decides what the agent's own runs of a test command count for.

use judgectl_evidence::activity::{AgentRun, AgentTests};
use judgectl_evidence::test_report::TestId;
use judgectl_evidence::test_run::{TestResult, TestRun};

use super::Examination;
use crate::round::default_tests::work::AgentAccess;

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

    /// Outside the sandbox, the tests may run stale build output or an installed copy.
    fn is_valid_pass(&self, run: &AgentRun) -> bool {
        run.has_passed
            && self.reports().all(|report| {
                !report.tests.has_installed_copy && (report.build.is_none() || run.follows_build)
            })
    }

    /// Completes `test` as a pass that rests on the agent's `run`.
    pub(super) fn passed_by_agent(&self, test: TestRun, run: &AgentRun) -> TestRun {
        let agent_output = Some(self.excerpt(&run.output));
        TestRun { agent_output, build: test.build, ..TestRun::new(test.run, TestResult::Passed) }
    }

    /// Completes `test` for a command that gave no result in the sandbox.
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

    /// Asks the agent to run the command, unless it was asked in the last round and has neither run it
    /// nor made a change after trying.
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
