//! Carries out the actions that a [`Session`] returns for each event of its host.

mod judging;
pub mod notify;
pub mod supervision;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use judgectl_core::run::event::RunEvent;
use judgectl_core::run::{Fact, Preparation};
use judgectl_core::session::{
    EndReason, HostEvent, Session, SessionAction, Situation, Slot, TurnEnd,
};
use judgectl_core::time::Uptime;
use judgectl_evidence::event::LogEvent;
use judgectl_evidence::secrets::Masker;
use judgectl_messages::describe;
use judgectl_sys::environment::Environment;
use judgectl_sys::jobs::Jobs;
use judgectl_sys::{process_info, signal};

use crate::config::{Config, Project};
use crate::goal::contract::Contract;
use crate::goal::gate_shell::GateShell;
use crate::goal::request::GoalRequest;
use crate::goal::{GoalContext, GoalDraft};
use crate::judges::Panel;
use crate::round::{RoundRunner, folders};
use crate::secrets::PrivateFiles;
use crate::store::{Ledger, RunStore, is_damage};
use crate::{clock, secrets};

/// How often a round in progress checks whether its host has exited or its run has stopped, either
/// of which cancels the round.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Drives the goal and the review of one session through the events of its host.
pub struct SessionRunner<'a> {
    pub environment: &'a Environment,
    pub situation: Situation,
    /// The scripts that the agent's shell reads before each command.
    pub shell_scripts: Vec<PathBuf>,
    /// The processes of the agent's background commands, if it has stopped with any running.
    pub jobs: Option<Jobs>,
    /// The ledger of the goal's run that this agent session may work on, if there is one.
    pub goal: Option<Ledger>,
    /// The ledger of the run that reviews this agent session's answer, if there is one that the
    /// session may advance.
    pub review: Option<Ledger>,
    pub watch: &'a dyn Fn(&Ledger, RunEvent),
}

impl SessionRunner<'_> {
    pub async fn handle(&mut self, event: HostEvent) -> Result<()> {
        let run_of = |ledger: &Option<Ledger>| ledger.as_ref().map(|ledger| ledger.run.clone());
        let now = clock::uptime();
        tracing::debug!(event = event.name(), session = self.situation.host.session, "host event");
        let session =
            Session::new(self.situation.clone(), run_of(&self.goal), run_of(&self.review), now);
        for (slot, action) in session.handle(event) {
            if let Err(error) = self.carry_out(slot, action, now).await {
                self.report_failure(slot, &error);
                return Err(error);
            }
        }
        Ok(())
    }

    /// Handles the end of a turn. If a release is pending, it first checks that the files have not
    /// changed since they were judged.
    pub async fn end_turn(&mut self, reason: EndReason, is_prompt_waiting: bool) -> Result<()> {
        let mut late_changes = Vec::new();
        if let Some(goal) = &self.goal
            && let Some(judged) = goal.run.snapshot_to_confirm(clock::uptime())
        {
            let masker = secrets::quick_masker(self.environment, &self.situation.folder);
            late_changes = folders::changed_since(goal, judged, &masker).await?;
        }
        self.handle(HostEvent::TurnEnded(TurnEnd { reason, is_prompt_waiting, late_changes })).await
    }

    async fn carry_out(&mut self, slot: Slot, action: SessionAction, now: Uptime) -> Result<()> {
        let watch = self.watch;
        match action {
            SessionAction::Record(transition) => self.ledger(slot)?.commit(transition, now)?,
            SessionAction::Move => {
                let folder = self.situation.folder.clone();
                let environment = self.environment;
                let moved = folders::move_to(self.ledger(slot)?, &folder, &folder, environment)?;
                self.report(slot, moved)?;
            }
            SessionAction::AddFolder(folder) => {
                let environment = self.environment;
                let added = folders::add(self.ledger(slot)?, &folder, environment)?;
                self.report(slot, added)?;
            }
            SessionAction::Prepare { tries_gates } => self.prepare(slot, tries_gates).await?,
            SessionAction::BeginTurn => {
                self.note_new_private_files(slot)?;
                let session_cost_usd = self.situation.session_cost_usd;
                let journal_length = self.ledger(slot)?.journal().length()?;
                self.report(slot, Fact::TurnBegan { session_cost_usd, journal_length })?;
            }
            SessionAction::Journal(events) => {
                let ledger = self.ledger(slot)?;
                let length = ledger.journal().append(&events)?;
                if matches!(events.first(), Some(LogEvent::Step(_))) && ledger.run.is_in_turn() {
                    let calls = length.saturating_sub(ledger.run.turns.latest_start);
                    watch(ledger, RunEvent::Worked { calls });
                }
            }
            SessionAction::RunRound(trigger) => self.judge(slot, trigger).await?,
            SessionAction::BeginReview(request) => self.begin_review(&request).await?,
            SessionAction::ReviewLastPrompt => {
                let journal = self.ledger(slot)?.journal().events()?;
                if let Some(LogEvent::Prompt(request)) =
                    journal.iter().rfind(|event| matches!(event, LogEvent::Prompt(_)))
                {
                    self.begin_review(request).await?;
                }
            }
            SessionAction::Tell(event) => watch(self.ledger(slot)?, event),
        }
        Ok(())
    }

    /// Records the private files that the person has added while the run was halted or paused.
    fn note_new_private_files(&mut self, slot: Slot) -> Result<()> {
        let environment = self.environment;
        let ledger = self.ledger(slot)?;
        // Damaged snapshots are the round's to report.
        let stopped_at = ledger.run.stopped_at.filter(|_| !ledger.run.has_ended());
        match stopped_at.and_then(|since| Some((since, ledger.snapshots().ok()?))) {
            Some((since, snapshots)) => {
                PrivateFiles::record_added_since(environment, &snapshots, since.into())
            }
            None => Ok(()),
        }
    }

    /// Reports a fact about the run in `slot` to the core, and passes any resulting event to the
    /// views.
    fn report(&mut self, slot: Slot, fact: Fact) -> Result<()> {
        let watch = self.watch;
        let ledger = self.ledger(slot)?;
        if let Some(event) = ledger.report(fact)? {
            watch(ledger, event);
        }
        Ok(())
    }

    /// Tries to record `error` as the reason for a halt, so that `run` and `status` show it too.
    fn report_failure(&mut self, slot: Slot, error: &anyhow::Error) {
        let masker = self.masker();
        if let Ok(ledger) = self.ledger(slot) {
            let detail = masker.mask(&describe(error, ledger.run.terms().language)).excerpt(2000);
            let fact = if is_damage(error) { Fact::Damaged(detail) } else { Fact::Failed(detail) };
            let _ = ledger.report(fact);
        }
    }

    /// Freezes the gates' shell, and tries the gates and the tests before any work. A goal that
    /// is interrupted during this step is dropped.
    async fn prepare(&mut self, slot: Slot, tries_gates: bool) -> Result<()> {
        let ledger = self.ledger(slot)?.clone();
        let masker = self.masker();
        let mut history = ledger.carryover()?;
        let mut contract = Contract::of(&ledger)?;
        contract.setup.shell =
            GateShell::freeze(&self.shell_scripts, ledger.run.workspace(), &masker).await;
        let runner = RoundRunner {
            environment: self.environment,
            contract: &contract,
            masker: &masker,
            workspace: if tries_gates { folders::workspace(&ledger)? } else { None },
            earlier: &[],
            watch: &|_| {},
        };
        let tries = async {
            Ok((runner.try_gates(&mut history).await?, runner.try_tests(&mut history).await?))
        };
        let fact = match self.while_wanted(&ledger, tries).await? {
            Some((gates, tests)) => Fact::Prepared(Preparation {
                gates,
                tests,
                shell: ledger.attach(&contract.setup.shell)?,
                history: ledger.attach(&history)?,
            }),
            None => Fact::Interrupted,
        };
        self.report(slot, fact)
    }

    /// Runs `work` to its end, or returns `None` if the person or the host's exit cuts it short.
    async fn while_wanted<T>(
        &self,
        ledger: &Ledger,
        work: impl Future<Output = Result<T>>,
    ) -> Result<Option<T>> {
        let interruption = signal::interruption()?;
        tokio::select! {
            biased;
            () = interruption => Ok(None),
            unwanted = self.until_unwanted(ledger.clone()) => unwanted.map(|()| None),
            done = work => done.map(Some),
        }
    }

    /// Waits until the host has exited or the run has stopped. It polls, because neither sends a
    /// signal: a host may be killed, and `/judge-stop` runs in a process of its own.
    async fn until_unwanted(&self, mut ledger: Ledger) -> Result<()> {
        loop {
            tokio::time::sleep(POLL_INTERVAL).await;
            ledger.refresh()?;
            if !process_info::is_alive(self.situation.host.pid) || !ledger.run.is_running() {
                return Ok(());
            }
        }
    }

    async fn begin_review(&mut self, request: &str) -> Result<()> {
        self.review = None;
        let environment = self.environment;
        let config = Config::load(environment, None, Project::None)?;
        let context = GoalContext {
            environment,
            config: &config,
            panel: &Panel::for_review(&config)?.ready(environment).await?,
            masker: &self.masker(),
            folder: &self.situation.folder,
        };
        let request = GoalRequest { text: request.into(), ..GoalRequest::default() };
        let draft = GoalDraft::for_review(&request, context)?;
        self.review = Some(draft.start_without_snapshots(&RunStore::new(environment))?);
        self.report(Slot::Review, Fact::Hosted(self.situation.host.clone()))
    }

    fn ledger(&mut self, slot: Slot) -> Result<&mut Ledger> {
        let ledger = match slot {
            Slot::Goal => &mut self.goal,
            Slot::Review => &mut self.review,
        };
        ledger.as_mut().context("the session has no such run")
    }

    /// Returns a masker for the session's folder, and for the goal's other folders.
    fn masker(&self) -> Masker {
        let session = self.situation.folder.as_path();
        let folders = self.goal.iter().flat_map(|goal| goal.run.folders.snapshotted());
        let elsewhere = folders.filter(|folder| *folder != session);
        secrets::masker(self.environment, [session].into_iter().chain(elsewhere))
    }
}

/// Withdraws a goal's release if the files have changed since they were judged. Call it when the
/// agent's processes have ended.
pub async fn confirm_release(ledger: &mut Ledger, environment: &Environment) -> Result<()> {
    let Some(released) = ledger.run.released_snapshot() else { return Ok(()) };
    let masker = secrets::quick_masker(environment, ledger.run.workspace());
    let late_changes = folders::changed_since(ledger, released, &masker).await?;
    ledger.report(Fact::ChangedAfterRelease(late_changes)).map(drop)
}
