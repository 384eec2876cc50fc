//! Decides in which order one command's tests run, and how long a round waits for them.
//!
//! The whole suite starts at once, and is looked at now and then while it runs. If it is not done at
//! the first look, the tests nearest to the change run beside it.

mod agent;
mod failures;
mod new_tests;
mod result;
mod unnamed;

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;

use judgectl_evidence::Masked;
use judgectl_evidence::activity::AgentTests;
use judgectl_evidence::test_report::{Selection, TestId, TestReport, TestStatus};
use judgectl_evidence::test_run::TestRun;

use self::failures::{Failure, FailureKind};
use super::work::TestedWork;
use crate::round::test_history::SuiteHistory;
use crate::round::test_step::{Answers, Pending, TestJob, TestedFiles, looks};

/// How long the whole test suite may run before the judges are asked while it continues.
const HEAD_START: Duration = Duration::from_secs(8);

/// The moment at which a round wants the tests' results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::round) enum Deadline {
    /// The judges are about to be asked.
    Judges,
    /// The round is over, and will not release the goal whatever the tests say.
    Now,
    /// The round would release the goal, so it waits for a suite that fits the time limit.
    Release,
}

/// The state of running one test command in one round and comparing its failures with those from
/// before the work.
pub(super) struct Examination<'a> {
    pub command: &'a Masked,
    work: &'a TestedWork<'a>,
    history: &'a SuiteHistory,
    answers: &'a Answers,
    agent_tests: OnceCell<AgentTests>,
    /// The latest test report on each batch of the test files that are nearest to the changed
    /// files.
    batches: Vec<Rc<TestReport>>,
    /// The latest report on the whole suite.
    suite: Option<Rc<TestReport>>,
    /// The failing tests that have been classified by comparison with the files from before the
    /// work.
    failures: BTreeMap<TestId, Failure>,
    /// The exit codes of the test command's runs on the files from before the work, for the runs in
    /// which a test failed.
    exit_codes_at_start: BTreeSet<i32>,
    /// The tests that no longer finish, although they did at the start.
    hanging: Vec<TestId>,
}

/// One run of a test command, with the progress reports that have been received on it so far.
struct Watch {
    job: TestJob,
    reports: Vec<Rc<TestReport>>,
}

impl<'a> Examination<'a> {
    pub fn new(
        command: &'a Masked,
        work: &'a TestedWork<'a>,
        history: &'a SuiteHistory,
        answers: &'a Answers,
    ) -> Self {
        Self {
            command,
            work,
            history,
            answers,
            agent_tests: OnceCell::new(),
            batches: Vec::new(),
            suite: None,
            failures: BTreeMap::new(),
            exit_codes_at_start: history.exit_codes_at_start.clone(),
            hanging: Vec::new(),
        }
    }

    /// Runs the test command, and returns its result as it stands at the `deadline`.
    pub fn run(&mut self, deadline: Deadline) -> Pending<TestRun> {
        let limit = self.work.time_limit;
        let mut suite = Watch { job: TestJob::whole_suite(self.command), reports: Vec::new() };
        let mut times = looks(limit);
        let mut report = self.look(&mut suite, times.next().unwrap_or(limit))?;
        if self.is_open(&report) {
            self.run_nearest()?;
        }
        while self.is_open(&report) && report.run.duration < HEAD_START {
            let Some(time) = times.next() else { break };
            report = self.look(&mut suite, time)?;
        }
        // The judges see what is known by now, so later reports must not change it.
        let passing_before = self.new_tests_passing_before()?;

        if deadline != Deadline::Judges && self.is_open(&report) {
            report = self.look(&mut suite, Duration::ZERO)?;
        }
        while deadline == Deadline::Release && self.is_open(&report) && self.is_awaited(&report) {
            let Some(time) = times.find(|time| *time > report.run.duration) else { break };
            report = self.look(&mut suite, time)?;
        }
        let may_go_on = deadline != Deadline::Release && self.is_open(&report);
        let mut test = TestRun { passing_before, ..self.result(&report, may_go_on)? };
        // A command can exit with 0 although a test failed, or although none ran.
        test.run.passed &= !test.blocks();
        Ok(test)
    }

    /// Adds this round's passed and failed tests, and the overall `result`, to the test command's
    /// `history`.
    pub fn add_to(&self, history: &mut SuiteHistory, result: &TestRun) {
        let of_kind = |kind| self.failures_of_kind(kind).map(|(test, _)| test);
        history.learn(self.reports(), of_kind(FailureKind::Excused), result);
        history.exit_codes_at_start.extend(&self.exit_codes_at_start);
        let files: BTreeSet<_> = of_kind(FailureKind::New).filter_map(TestId::file).collect();
        let masked = files.into_iter().map(|file| self.work.masker.mask(file).to_string());
        history.failing_files = masked.collect();
    }

    /// Returns the test reports on the current files, other than those of retries. The report on
    /// the whole suite is last.
    fn reports(&self) -> impl Iterator<Item = &TestReport> {
        self.batches.iter().chain(&self.suite).map(Rc::as_ref)
    }

    /// Runs the tests in `selection` on these `files` until they finish or reach the time limit.
    fn run_to_end(&self, selection: &Selection, files: TestedFiles) -> Pending<Rc<TestReport>> {
        self.run_until(selection, files, self.work.time_limit)
    }

    fn run_until(
        &self,
        selection: &Selection,
        files: TestedFiles,
        until: Duration,
    ) -> Pending<Rc<TestReport>> {
        let is_retry = files == TestedFiles::Current;
        let selection = selection.clone();
        let job = TestJob { command: self.command.clone(), selection, files, is_retry };
        self.answers.report(&job, until)
    }

    /// Runs the tests that are nearest to the changed files, until one of them is found to be
    /// broken.
    fn run_nearest(&mut self) -> Pending<()> {
        for files in self.answers.nearest(self.command, &self.history.failing_files)? {
            let selection = Selection::Files(files.clone());
            let job = TestJob { selection, ..TestJob::whole_suite(self.command) };
            let mut batch = Watch { job, reports: Vec::new() };
            for time in looks(self.work.time_limit / 4) {
                let report = self.look(&mut batch, time)?;
                if !self.is_open(&report) {
                    break;
                }
            }
            let last = batch.reports.pop();
            let has_ended = last.as_ref().is_some_and(|report| !report.has_timed_out());
            self.batches.extend(last);
            if self.is_broken() || !has_ended {
                break;
            }
        }
        Ok(())
    }

    /// Gets the report on a test run once it has ended or has run for `time`, and compares its new
    /// failures with the results from before the work.
    fn look(&mut self, watch: &mut Watch, time: Duration) -> Pending<Rc<TestReport>> {
        let report = self.answers.report(&watch.job, time)?;
        if watch.job.is_whole_suite() {
            self.suite = Some(report.clone());
        }
        self.compare_failures(&report, &watch.job.selection)?;
        self.find_hanging(&report, &watch.reports)?;
        watch.reports.push(report.clone());
        Ok(report)
    }

    /// Records tests as hanging if they have been running for most of the test run's time and for a
    /// good part of the time limit, but end much sooner on the files from before the work.
    fn find_hanging(&mut self, report: &TestReport, earlier: &[Rc<TestReport>]) -> Pending<()> {
        let elapsed = report.run.duration;
        let has_stood_still = earlier.iter().any(|before| {
            before.run.duration <= elapsed / 3
                && before.tests.cases.len() == report.tests.cases.len()
        });
        let running = report.with_status(TestStatus::Unfinished).map(|case| case.id.clone());
        let running: Vec<_> = running.collect();
        let is_stuck = report.has_timed_out()
            && has_stood_still
            && elapsed >= self.work.time_limit / 4
            && !running.is_empty();
        if is_stuck
            && !self.is_broken()
            && self.ends_at_start(Selection::of(running.clone()), elapsed / 3)?
        {
            self.hanging = running;
        }
        Ok(())
    }

    /// Returns whether the tests in `selection` finish within `time` on the files from before the
    /// work.
    fn ends_at_start(&self, selection: Selection, time: Duration) -> Pending<bool> {
        if !self.has_other_start() {
            return Ok(false);
        }
        let at_start = self.run_until(&selection, TestedFiles::AtStart, time)?;
        Ok(at_start.run.ending.code().is_some())
    }

    /// Returns whether the start's files are known, and differ from the current ones.
    fn has_other_start(&self) -> bool {
        self.work.changes.is_some() && !self.work.is_unchanged()
    }

    /// Returns whether a test run is still going, and its remaining results still matter: it is
    /// within the time limit, and no test has been found broken.
    fn is_open(&self, report: &TestReport) -> bool {
        report.has_timed_out() && report.run.duration < self.work.time_limit && !self.is_broken()
    }

    /// Returns whether a release waits for the suite that is running. It does not if the agent has
    /// already run it, or if at its pace it would take several times the time limit. The margin is
    /// wide, because the tests of one suite differ greatly in length.
    fn is_awaited(&self, report: &TestReport) -> bool {
        let limit = self.work.time_limit;
        let elapsed = report.run.duration;
        let is_hopeless = report.tests.total.is_some_and(|total| {
            let share = report.tests.cases.len() as f64 / total.max(1) as f64;
            total > 0 && elapsed >= limit / 2 && elapsed > (4 * limit).mul_f64(share)
        });
        // A suite in which nothing has passed yet shows nothing, however slow it is.
        let has_passes = self.reports().any(TestReport::shows_passes);
        !(has_passes && (is_hopeless || self.history.is_too_slow)) && self.agent_pass().is_none()
    }

    /// Returns whether a test newly fails or hangs, and has not been seen to pass in one of the
    /// agent's own test runs.
    fn is_broken(&self) -> bool {
        let new = self.failures_of_kind(FailureKind::New).map(|(test, _)| test);
        new.chain(&self.hanging).any(|test| self.agent_pass_of(test).is_none())
    }
}
