//! Chooses the project's test commands for a round, and tries them before the first turn.

use std::time::Duration;

use anyhow::Result;
use judgectl_core::goal::terms::Trials;
use judgectl_core::judge::reply::Verdict;
use judgectl_core::round::default_tests::{MAX_TEST_TIME, Probe};
use judgectl_core::round::history::Carryover;
use judgectl_core::run::event::RunEvent;
use judgectl_evidence::Masked;
use judgectl_evidence::test_run::{TestResult, TestRun};

use super::test_jobs::TestJobs;
use super::test_runs::TestRunner;
use super::{RoundRunner, Workspace};
use crate::goal::detect;

impl RoundRunner<'_> {
    /// Tries the project's tests for a few seconds before any work, and records in `history` what
    /// passes and what fails.
    pub(crate) async fn try_tests(&self, history: &mut Carryover) -> Result<Vec<TestRun>> {
        let terms = &self.contract.terms;
        let can_try = terms.trials == Trials::On && !terms.default_tests().is_empty();
        let Some(workspace) = self.workspace.as_ref().filter(|_| can_try) else {
            return Ok(Vec::new());
        };
        if !workspace.snapshot(self.masker, self.environment).await?.changes.is_empty() {
            return Ok(Vec::new());
        }
        let mut jobs = self.test_jobs(workspace);
        let probes: Vec<_> = terms.default_tests().iter().map(Probe::of).collect();
        for probe in &probes {
            jobs.report(&probe.job, Duration::ZERO).await;
        }
        let mut results = Vec::new();
        for probe in probes {
            let mut latest = None;
            while let Some(until) = probe.next_look(latest.as_deref(), self.test_time_limit()) {
                latest = Some(jobs.report(&probe.job, until).await);
            }
            results.extend(latest.map(|report| probe.finish(&report, history)));
        }
        Ok(results)
    }

    pub(super) fn test_time_limit(&self) -> Duration {
        self.contract.setup.gate_timeout.min(MAX_TEST_TIME)
    }

    pub(super) fn test_jobs<'r>(&'r self, workspace: &'r Workspace) -> TestJobs<'r> {
        TestJobs::new(TestRunner { round: self, workspace, time_limit: self.test_time_limit() })
    }

    /// Returns the test commands that the project has gained since the goal was set. A command that
    /// an earlier round has run stays in the list, so that it cannot be removed unnoticed.
    pub(super) fn added_tests(&self) -> Vec<Masked> {
        let terms = &self.contract.terms;
        let Some(workspace) = self.workspace.as_ref().filter(|_| terms.looks_for_tests()) else {
            return Vec::new();
        };
        let of_last_round = self.earlier.last().into_iter().flat_map(|round| &round.tests);
        let mut commands = terms.default_tests().to_vec();
        detect::add_new_kinds(&mut commands, of_last_round.map(|test| test.run.command.clone()));
        detect::add_new_kinds(&mut commands, detect::tests(&workspace.project(&[])));
        commands.split_off(terms.default_tests().len())
    }

    /// Tells the views the result of each test command that has one.
    pub(super) fn show_tests(&self, tests: &[TestRun]) {
        for test in tests.iter().filter(|test| test.result != TestResult::Unfinished) {
            let verdict = match test.result {
                TestResult::Passed | TestResult::TooSlow => Verdict::Ok,
                TestResult::Broken => Verdict::Ng,
                _ => Verdict::Unproven,
            };
            if let Some(examiner) = self.examiner_of(&test.run.command) {
                (self.watch)(RunEvent::Answered(examiner, verdict));
            }
        }
    }
}
