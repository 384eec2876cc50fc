//! Starts headless hosts on a goal and follows its ledger, as the core's [`Supervisor`] directs.

use std::ffi::OsString;
use std::pin::{Pin, pin};
use std::time::{Duration, Instant};

use anyhow::Result;
use judgectl_core::agent::Agent;
use judgectl_core::run::Run;
use judgectl_core::run::event::RunEvent;
use judgectl_core::session::supervisor::{
    HostExit, HostPrompt, Instruction, NextStep, OnSignal, Supervisor, SupervisorEvent, Task,
};
use judgectl_messages::{Explain, errors};
use judgectl_sys::environment::Environment;
use judgectl_sys::process::{Ending, Finished, Program};
use judgectl_sys::signal;

use super::confirm_release;
use crate::store::Ledger;
use crate::{clock, secrets, variables};

const POLL_INTERVAL: Duration = Duration::from_millis(50);
const EXPLANATION_BYTES: usize = 1500;

errors! {
    enum SupervisionError {
        CannotStartHost { agent: Agent } =>
            "cannot start {agent}" "{agent} を起動できません",
            hint "Run `judgectl doctor`." "`judgectl doctor` を実行してください。";
    }
}

/// Starts one kind of host in headless mode.
pub trait Launcher {
    fn agent(&self) -> Agent;

    /// Returns the host's command line, with our hooks, ready to read a prompt from standard input.
    /// The host continues the conversation `session`, if one is given.
    fn program(&mut self, args: &[OsString], session: Option<&str>, run: &Run) -> Result<Program>;

    /// Returns the text that gives the command in `prompt` to this host.
    fn input(&self, prompt: &HostPrompt) -> String;

    /// Prepares another way to start the host, after an attempt that left `run` in this state.
    /// Returns whether a retry may help.
    fn prepare_retry(&mut self, _run: &Run) -> bool {
        false
    }

    /// Explains to the person why the host may have exited without having its work judged.
    fn explain_exit(&self, run: &Run, finished: &Finished) -> String;
}

/// The settings with which an agent program is started in headless mode and supervised while it
/// works on one goal.
pub struct Supervision<'a> {
    pub environment: &'a Environment,
    pub launcher: Box<dyn Launcher>,
    /// The person's own arguments for the host.
    pub args: Vec<OsString>,
    pub max_wait: Duration,
    pub on_signal: OnSignal,
    /// The goal as it was typed, which is given to the agent when the goal begins.
    pub typed_goal: &'a str,
    /// The instruction with which the person continues a halted run, for [`Task::Instruct`].
    pub instruction: Option<Instruction>,
    /// The environment variables that the host's process gets in place of the inherited ones of the
    /// same name.
    pub variables: Vec<(&'static str, OsString)>,
    pub watch: &'a dyn Fn(&Run, RunEvent),
}

impl Supervision<'_> {
    /// Works on the goal until no host is running. The outcome is then in the ledger, unless a
    /// signal has stopped the work and the run is kept.
    pub async fn work_on(&mut self, ledger: &mut Ledger, task: Task) -> Result<()> {
        let mut signal = pin!(signal::interruption()?);
        let mut supervisor = Supervisor::new(self.launcher.agent(), self.on_signal, self.max_wait);
        if let Some(instruction) = self.instruction.take() {
            supervisor.instruct(&ledger.run, instruction);
        }
        let mut event = SupervisorEvent::Started(task);
        loop {
            event = match self.send(&mut supervisor, ledger, event)? {
                NextStep::Launch { task, session } => {
                    let host = self.host(ledger, task, session.as_deref())?;
                    self.run_host(host, &mut supervisor, ledger, signal.as_mut()).await?
                }
                NextStep::AwaitReset => {
                    (self.watch)(&ledger.run, RunEvent::AwaitingReset);
                    next_event(signal.as_mut(), Instant::now()).await
                }
                NextStep::Watch => next_event(signal.as_mut(), Instant::now()).await,
                NextStep::StopHost | NextStep::Finish => break,
            };
        }
        // Only now is nothing left running that could still write a file.
        confirm_release(ledger, self.environment).await
    }

    /// Gives the supervisor an event with the run as it now stands, and writes what the supervisor
    /// decides to the ledger.
    fn send(
        &self,
        supervisor: &mut Supervisor,
        ledger: &mut Ledger,
        event: SupervisorEvent,
    ) -> Result<NextStep> {
        ledger.follow(self.watch)?;
        let now = clock::uptime();
        let response = supervisor.handle(&ledger.run, event, clock::now(), now);
        if response.next != NextStep::Watch {
            tracing::debug!(next = ?response.next, "supervising the host");
        }
        for transition in response.transitions {
            ledger.commit(transition, now)?;
        }
        Ok(response.next)
    }

    fn host(&mut self, ledger: &Ledger, task: Task, session: Option<&str>) -> Result<Program> {
        let input = self.launcher.input(&task.prompt(&ledger.run, self.typed_goal));
        let program = self.launcher.program(&self.args, session, &ledger.run)?;
        Ok((self.variables.iter().fold(program, |program, (name, value)| program.env(name, value)))
            .in_folder(&ledger.run.folders.session)
            .env(variables::RUN, ledger.folder())
            .env(variables::MAX_WAIT, self.max_wait.as_secs().to_string())
            .input(input))
    }

    /// Runs the host until it exits or the supervisor stops it, and returns the event of its exit.
    async fn run_host(
        &mut self,
        host: Program,
        supervisor: &mut Supervisor,
        ledger: &mut Ledger,
        signal: Pin<&mut impl Future<Output = ()>>,
    ) -> Result<SupervisorEvent> {
        let head = ledger.head().to_owned();
        let mut watched = Ok(());
        let finished = host.run_until(async {
            // The outcome is recorded before the host is ended, or a hook could take that for a
            // crash.
            watched = self.watch_host(supervisor, ledger, signal).await;
            Ending::Stopped
        });
        let finished = finished.await;
        let finished = finished
            .explain(|| SupervisionError::CannotStartHost { agent: self.launcher.agent() })?;
        watched?;
        ledger.follow(self.watch)?;

        let run = &ledger.run;
        let masker = secrets::masker(self.environment, [run.workspace()]);
        let explanation = masker.mask(&self.launcher.explain_exit(run, &finished));
        Ok(SupervisorEvent::HostExited(HostExit {
            has_written: ledger.head() != head,
            can_retry: self.launcher.prepare_retry(run),
            explanation: explanation.trimmed().excerpt(EXPLANATION_BYTES),
        }))
    }

    /// Follows the ledger until the supervisor says that the host must be stopped.
    async fn watch_host(
        &self,
        supervisor: &mut Supervisor,
        ledger: &mut Ledger,
        mut signal: Pin<&mut impl Future<Output = ()>>,
    ) -> Result<()> {
        let mut quiet_since = Instant::now();
        loop {
            let mut event = next_event(signal.as_mut(), quiet_since).await;
            let head = ledger.head().to_owned();
            ledger.follow(self.watch)?;
            if let SupervisorEvent::Tick { quiet_for } = &mut event
                && ledger.head() != head
            {
                quiet_since = Instant::now();
                *quiet_for = Duration::ZERO;
            }
            if self.send(supervisor, ledger, event)? != NextStep::Watch {
                return Ok(());
            }
        }
    }
}

/// Waits for an interrupt signal or for the end of the polling interval, and returns the matching
/// event for the host's supervisor.
async fn next_event(
    signal: Pin<&mut impl Future<Output = ()>>,
    quiet_since: Instant,
) -> SupervisorEvent {
    match tokio::time::timeout(POLL_INTERVAL, signal).await {
        Ok(()) => SupervisorEvent::Signalled,
        Err(_) => SupervisorEvent::Tick { quiet_for: quiet_since.elapsed() },
    }
}
