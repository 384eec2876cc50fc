//! Keeps the project's tests running in the background while a round takes its other steps.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::sync::OnceLock;
use std::task::Poll;
use std::time::{Duration, Instant};

use anyhow::Result;
use futures_util::future::{LocalBoxFuture, MaybeDone, maybe_done};
use judgectl_core::round::snapshot::Snapshot;
use judgectl_core::round::test_step::{TestAnswer, TestJob, TestStep};
use judgectl_core::run::event::RunEvent;
use judgectl_evidence::test_report::TestReport;

use super::test_runs::TestRunner;
use crate::sandbox::OutputFolder;

/// The test jobs of one round. Dropping them ends their processes.
pub struct TestJobs<'a> {
    runner: TestRunner<'a>,
    /// The snapshot of the workspace's files that the background test jobs run on.
    files: Rc<Snapshot>,
    started: Vec<StartedJob<'a>>,
}

struct StartedJob<'a> {
    job: TestJob,
    began: Instant,
    /// The folder to which a test job writes its test reports. It is set once the job's sandbox has
    /// started.
    reports: Rc<OnceLock<OutputFolder>>,
    run: MaybeDone<LocalBoxFuture<'a, Rc<TestReport>>>,
}

impl<'a> TestJobs<'a> {
    pub fn new(runner: TestRunner<'a>) -> Self {
        Self { runner, files: Rc::default(), started: Vec::new() }
    }

    pub async fn answer(&mut self, step: &TestStep) -> Result<TestAnswer> {
        Ok(match step {
            TestStep::Await { job, until } => TestAnswer::Report(self.report(job, *until).await),
            TestStep::FindNearest { command, failing } => {
                let runner = self.runner;
                TestAnswer::Nearest(self.beside(runner.nearest(command, failing)).await?)
            }
        })
    }

    /// Starts the test `job` unless it has been started, and returns its results when it has ended
    /// or has run for `until`.
    pub async fn report(&mut self, job: &TestJob, until: Duration) -> Rc<TestReport> {
        let index = self.start(job);
        let began = self.started[index].began;
        // At the time limit the sandbox ends the job itself, and its report then has the output too.
        let is_last_look = until.max(began.elapsed()) >= self.runner.time_limit;
        let mut timer = pin!(tokio::time::sleep_until((began + until).into()));
        let finished = poll_fn(|context| {
            self.advance(context);
            match self.started[index].report() {
                Some(report) => Poll::Ready(Some(report)),
                None if is_last_look => Poll::Pending,
                None => timer.as_mut().poll(context).map(|()| None),
            }
        });
        let finished = finished.await;
        let reports = self.started[index].reports.get();
        finished.unwrap_or_else(|| self.runner.so_far(job, reports, began.elapsed()).into())
    }

    /// Runs `work` to its end, while the background test jobs keep running.
    pub async fn beside<T>(&mut self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        poll_fn(|context| {
            self.advance(context);
            work.as_mut().poll(context)
        })
        .await
    }

    /// Starts the test `job` if it is new, and returns its index among the started jobs. Jobs that
    /// ran on an outdated snapshot are ended, and so is any other unfinished job that is not a run
    /// of the whole suite, since it is no longer wanted.
    fn start(&mut self, job: &TestJob) -> usize {
        let files = self.runner.workspace.latest();
        if !files.is_undisturbed_since(&self.files) {
            self.files = files;
            self.started.clear();
        }
        self.started.retain(|other| {
            other.job == *job || other.job.is_whole_suite() || other.report().is_some()
        });
        self.started.iter().position(|other| other.job == *job).unwrap_or_else(|| {
            let round = self.runner.round;
            if let Some(examiner) = round.examiner_of(&job.command).filter(|_| job.is_whole_suite())
            {
                (round.watch)(RunEvent::Began(examiner));
            }
            let reports = Rc::new(OnceLock::new());
            let run = {
                let (runner, job, reports) = (self.runner, job.clone(), reports.clone());
                Box::pin(async move { Rc::new(runner.run(&job, &reports).await) })
            };
            let run = maybe_done(run as LocalBoxFuture<'a, _>);
            self.started.push(StartedJob { job: job.clone(), began: Instant::now(), reports, run });
            self.started.len() - 1
        })
    }

    fn advance(&mut self, context: &mut std::task::Context) {
        for started in &mut self.started {
            _ = Pin::new(&mut started.run).poll(context);
        }
    }
}

impl StartedJob<'_> {
    fn report(&self) -> Option<Rc<TestReport>> {
        match &self.run {
            MaybeDone::Done(report) => Some(report.clone()),
            MaybeDone::Future(_) | MaybeDone::Gone => None,
        }
    }
}
