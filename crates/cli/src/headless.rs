//! Starts a headless host with our hooks, on a goal that is frozen, and follows its ledger.
//!
//! The host exits 0 whatever happened, so only the ledger is believed.

use std::ffi::OsString;
use std::pin::{Pin, pin};
use std::time::{Duration, Instant};

use judgectl_engine::variables;
use judgectl_sys::signal;
use anyhow::{Context, Result};
use judgectl_core::agent::Agent;
use judgectl_core::round::decision::Decision;
use judgectl_core::obstacle::{Obstacle, RateLimitRetry};
use judgectl_core::run::{Entry, Run, State};
use judgectl_core::run::event::RunEvent;
use judgectl_engine::goal::contract::Setup;
use judgectl_engine::store::Ledger;
use judgectl_sys::process::{Ending, Finished, Program};
use judgectl_evidence::secrets::Masker;
use judgectl_evidence::{Masked, masked};

use crate::view::obstacles;

const POLL_INTERVAL: Duration = Duration::from_millis(50);
const WAITING_POLL_INTERVAL: Duration = Duration::from_millis(500);
/// How long a host may go on once the outcome is final.
const TO_LEAVE: Duration = Duration::from_secs(2);
/// How long it may take to begin the next turn. Past `--max-turns` it begins none, and may wait
/// for a dev server instead of leaving.
const TO_GO_ON: Duration = Duration::from_secs(30);

/// How long it has at least for its own start and the first try of the gates.
const TO_START: Duration = Duration::from_secs(120);

/// What differs between the hosts.
pub trait Launcher {
    fn agent(&self) -> Agent;

    /// The host with our hooks, ready for a prompt on its standard input. It goes on with `session`
    /// if there is one.
    fn program(&mut self, args: &[OsString], session: Option<&str>, run: &Run) -> Result<Program>;

    /// The prompt that gives the command of this `name`.
    fn command(&self, name: &str) -> String;

    /// Whether another try may do better, now that a host has ended with `run` as it is.
    fn tries_again(&mut self, _: &Run) -> bool {
        false
    }

    /// Where to look if no hook has run.
    fn why_absent(&self) -> &'static str;

    /// What the host said of its own end.
    fn last_words(&self, finished: &Finished) -> String;
}

pub struct Headless {
    launcher: Box<dyn Launcher>,
    pub args: Vec<OsString>,
    pub max_wait: Duration,
    on_signal: OnSignal,
}

/// What becomes of the run when judgectl is asked to end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnSignal {
    Cancel,
    Keep,
}

#[derive(Clone, Copy)]
pub enum Task<'t> {
    /// The agent gets the goal as it was typed, since it may need a secret that is in it.
    Begin(&'t str),
    /// As `/judge-resume`: the files are judged first.
    Resume,
    /// The agent goes on with work that was cut short, and no round is spent.
    GoOn,
}

type Watcher<'w> = &'w dyn Fn(&Run, RunEvent);

impl Headless {
    pub fn new(launcher: Box<dyn Launcher>, setup: &Setup, on_signal: OnSignal) -> Self {
        // One host's arguments mean nothing to another.
        let args =
            if launcher.agent() == setup.agent { setup.agent_args.clone() } else { Vec::new() };
        Self { launcher, args, max_wait: setup.max_wait.unwrap_or_default(), on_signal }
    }

    /// Returns once no host runs, with the outcome in the ledger unless a signal has kept the run.
    pub async fn work_on(
        &mut self,
        ledger: &mut Ledger,
        mut task: Task<'_>,
        masker: &Masker,
        watch: Watcher<'_>,
    ) -> Result<()> {
        let mut signal = pin!(signal::interruption()?);
        let (mut patience, mut judged) = (RateLimitRetry::new(self.max_wait), ledger.run.turns_judged());
        let finished = loop {
            let Some(finished) = self.host(ledger, task, signal.as_mut(), watch).await? else {
                return Ok(());
            };
            let Some(limit @ Obstacle::AgentLimit { until }) = ledger.run.obstacle.clone() else {
                break finished;
            };
            if std::mem::replace(&mut judged, ledger.run.turns_judged()) != judged {
                patience = RateLimitRetry::new(self.max_wait);
            }
            let Some(until) = patience.wait_until(until, environment::now()) else {
                let say = ledger.run.terms().language;
                let why = format!("{}\n{}", obstacles::describe(&limit, say), say.not_waiting());
                return ledger.halt(Decision::NotJudged, masker.mask(&why));
            };
            watch(&ledger.run, RunEvent::AwaitingReset);
            while environment::now() < until {
                if tokio::time::timeout(WAITING_POLL_INTERVAL, signal.as_mut()).await.is_ok() {
                    return self.halt(ledger, self.on_signal.decision(), watch);
                }
                ledger.follow(watch)?;
                if ledger.run.obstacle.is_none() {
                    // The person has taken the run into a session of their own.
                    return Ok(());
                }
            }
            task = Task::GoOn;
        };
        // A host that left after a judged turn, as under --max-turns, leaves that round's outcome.
        let run = &ledger.run;
        let is_unexplained = run.decision() == Decision::NotJudged && run.detail() == Some("");
        if is_unexplained || run.state() == State::Running && run.has_unjudged_turn() {
            ledger.halt(Decision::NotJudged, self.why_unjudged(run, &finished, masker))?;
        }
        Ok(())
    }

    /// Gives `task` to a host, and waits for its end. `None` if a signal ended it.
    async fn host(
        &mut self,
        ledger: &mut Ledger,
        task: Task<'_>,
        mut signal: Pin<&mut impl Future<Output = ()>>,
        watch: Watcher<'_>,
    ) -> Result<Option<Finished>> {
        let mut session = None;
        if !matches!(task, Task::Begin(_)) {
            if let Some(last) = ledger.run.host.clone() {
                session = (last.agent == self.launcher.agent()).then(|| last.session.clone());
                // This stops a clock that it left running.
                ledger.record(Entry::Hosted(last))?;
            }
            ledger.record(Entry::Resumed)?;
        }
        let prompt = self.prompt(task, &ledger.run);
        loop {
            let head = ledger.head().to_owned();
            let host = self
                .launcher
                .program(&self.args, session.as_deref(), &ledger.run)?
                .in_folder(&ledger.run.session_folder)
                .env(variables::RUN, ledger.folder())
                .env(variables::MAX_WAIT, self.max_wait.as_secs().to_string())
                .input(&prompt);
            let Some(finished) = self.start(host, ledger, signal.as_mut(), watch).await? else {
                return Ok(None);
            };
            if session.is_some() && ledger.head() == head {
                // The host has not kept that conversation, so a new one must do.
                session = None;
            } else if !self.launcher.tries_again(&ledger.run) {
                return Ok(Some(finished));
            }
        }
    }

    async fn start(
        &self,
        host: Program,
        ledger: &mut Ledger,
        signal: impl Future<Output = ()>,
        watch: Watcher<'_>,
    ) -> Result<Option<Finished>> {
        let (mut followed, mut is_signalled) = (Ok(()), false);
        let finished = host.run_until(async {
            let decision = tokio::select! {
                () = signal => {
                    is_signalled = true;
                    Ok(self.on_signal.decision())
                }
                decision = self.follow(ledger, watch) => decision,
            };
            // Before the host is ended, or a hook could put that down as a round that crashed.
            followed = decision.and_then(|decision| self.halt(ledger, decision, watch));
            Ending::Stopped
        });
        let cannot_start = || format!("cannot start {}", self.launcher.agent().program());
        let finished = finished.await.with_context(cannot_start)?;
        followed?;
        ledger.follow(watch)?;
        Ok((!is_signalled).then_some(finished))
    }

    /// Returns when the host should be ended, with the decision if that is ours to make.
    async fn follow(&self, ledger: &mut Ledger, watch: Watcher<'_>) -> Result<Option<Decision>> {
        let mut quiet_since = Instant::now();
        loop {
            tokio::time::sleep(POLL_INTERVAL).await;
            let head = ledger.head().to_owned();
            ledger.follow(watch)?;
            if ledger.head() != head {
                quiet_since = Instant::now();
            }
            let run = &ledger.run;
            let limit = run.limit_reached(platform::working_clock(), None);
            if patience(run).is_some_and(|patience| quiet_since.elapsed() > patience) {
                return Ok(None);
            } else if run.state() == State::Running && limit == Some(Decision::TimeLimit) {
                return Ok(Some(Decision::TimeLimit));
            }
        }
    }

    /// An outcome that is already final stands.
    fn halt(&self, ledger: &mut Ledger, decision: Option<Decision>, watch: Watcher) -> Result<()> {
        ledger.follow(watch)?;
        match decision.filter(|_| ledger.run.state() == State::Running) {
            Some(decision) => ledger.halt(decision, ""),
            None => Ok(()),
        }
    }

    fn prompt(&self, task: Task, run: &Run) -> String {
        let terms = run.terms();
        let text = match task {
            Task::Begin(typed) if !typed.trim().is_empty() => typed.into(),
            Task::Resume if run.has_begun() => return self.launcher.command("judge-resume"),
            Task::GoOn if run.has_begun() => {
                let task = run.continuation().unwrap_or_else(|| terms.goal.text.to_string());
                format!("{}\n\n{task}", terms.language.prompt_go_on())
            }
            _ => terms.goal.text.to_string(),
        };
        format!("{} {text}", self.launcher.command("judge"))
    }

    fn why_unjudged(&self, run: &Run, finished: &Finished, masker: &Masker) -> Masked {
        let absence = if run.host.is_none() { self.launcher.why_absent() } else { "" };
        let ending = masker.mask(&finished.ending.to_string());
        let said = masker.mask(&self.launcher.last_words(finished)).trimmed().excerpt(1000);
        let program = self.launcher.agent().program();
        masked!("{} {} ended ({}).\n{}", absence, program, ending, said).trimmed()
    }
}

impl OnSignal {
    fn decision(self) -> Option<Decision> {
        (self == Self::Cancel).then_some(Decision::Interrupted)
    }
}

/// How long the ledger may stay as it is before the host is ended.
fn patience(run: &Run) -> Option<Duration> {
    match run.state() {
        State::Running if run.is_working() => None,
        State::Running if !run.has_begun() => {
            run.terms().limits.seconds.map(|most| TO_START.max(Duration::from_secs(most)))
        }
        State::Running => Some(TO_GO_ON),
        State::Halted | State::Ended => Some(TO_LEAVE),
    }
}
