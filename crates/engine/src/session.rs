//! Carries out what a [`Session`] makes of each event of its host.

use std::path::PathBuf;
use std::time::Duration;

use crate::secrets;
use crate::variables;
use judgectl_sys::environment::Environment;
use judgectl_sys::process_info;
use judgectl_sys::signal;
use anyhow::{Context, Result};
use judgectl_core::round::decision::Decision;
use judgectl_core::obstacle::DEFAULT_MAX_WAIT;
use judgectl_core::round::{RoundResult, Work};
use judgectl_core::run::{Entry, State};
use judgectl_core::run::event::RunEvent;
use judgectl_core::session::{
    EndReason, HostEvent, RoundTrigger, Session, SessionAction, Situation, Slot, TurnEnd,
};
use judgectl_core::session::waiting::{WaitStep, Waiting};
use judgectl_evidence::activity::Digest;
use judgectl_evidence::event::LogEvent;
use judgectl_evidence::secrets::Masker;

use crate::config::{Config, Project};
use crate::goal::contract::Contract;
use crate::goal::gate_shell::GateShell;
use judgectl_sys::jobs::Jobs;
use crate::judges::Panel;
use crate::store::{Damaged, Ledger, RunStore};
use crate::{places};
use crate::round::{Past, RoundRunner, Workspace};

/// How often a round looks whether it is still wanted.
const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// How often background jobs are looked at.
const JOB_POLL_INTERVAL: Duration = Duration::from_millis(500);

pub struct SessionRunner<'a> {
    pub environment: &'a Environment,
    pub situation: Situation,
    /// The scripts that the agent's shell reads before each command.
    pub shell_scripts: Vec<PathBuf>,
    /// The processes of its background commands, at a stop that has any.
    pub jobs: Option<Jobs>,
    /// The runs that this host may drive.
    pub goal: Option<Ledger>,
    pub review: Option<Ledger>,
    pub watch: &'a dyn Fn(&Ledger, RunEvent),
}

impl SessionRunner<'_> {
    pub async fn handle(&mut self, event: HostEvent) -> Result<()> {
        let [goal, review] = [&self.goal, &self.review].map(|it| Some(it.as_ref()?.run.clone()));
        let now = working_clock();
        for (slot, action) in Session::new(self.situation.clone(), goal, review, now).handle(event)
        {
            if let Err(error) = self.carry_out(slot, action, now).await {
                return Err(self.leave_unjudged(slot, error));
            }
        }
        Ok(())
    }

    /// Handles the end of a turn, after another look at the files if a release needs one.
    pub async fn end_turn(&mut self, reason: EndReason, is_prompt_waiting: bool) -> Result<()> {
        let mut late_changes = Vec::new();
        if let Some(goal) = &self.goal
            && let Some(tree) = goal.run.tree_to_confirm(working_clock())
        {
            let masker = secrets::quick_masker(&self.environment, &self.situation.folder);
            late_changes = places::changed_since(goal, tree, &masker).await?;
        }
        self.handle(HostEvent::TurnEnded(TurnEnd { reason, is_prompt_waiting, late_changes })).await
    }

    async fn carry_out(&mut self, slot: Slot, action: SessionAction, now: u64) -> Result<()> {
        let (watch, environment, meter) = (self.watch, self.environment, self.situation.meter);
        match action {
            SessionAction::Record(entry) => self.ledger(slot)?.record_at(now, *entry)?,
            SessionAction::Move => {
                let folder = self.situation.folder.clone();
                let entry = places::moved(self.ledger(slot)?, &folder, environment)?;
                self.record_and_tell(slot, entry)?;
            }
            SessionAction::AddFolder(folder) => {
                let entry = places::added(self.ledger(slot)?, &folder);
                self.record_and_tell(slot, entry)?;
            }
            SessionAction::Prepare { tries_gates } => self.prepare(slot, tries_gates).await?,
            SessionAction::StartClock => {
                let events = self.ledger(slot)?.journal().append(&[])?;
                self.record_and_tell(slot, Entry::Working { meter, events })?;
            }
            SessionAction::Journal(events) => {
                let ledger = self.ledger(slot)?;
                let calls = ledger.journal().append(&events)?.saturating_sub(ledger.run.turn_began);
                if matches!(events.first(), Some(LogEvent::Step(_))) && ledger.run.is_working() {
                    watch(ledger, RunEvent::Worked { calls });
                }
            }
            SessionAction::HoldRound(occasion) => self.judge(slot, occasion).await?,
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

    fn record_and_tell(&mut self, slot: Slot, entry: Entry) -> Result<()> {
        let (watch, event, ledger) = (self.watch, entry.event(), self.ledger(slot)?);
        ledger.record(entry)?;
        event.into_iter().for_each(|event| watch(ledger, event));
        Ok(())
    }

    /// Records `error` as the reason where it can, so that `run` and `status` give it too.
    fn leave_unjudged(&mut self, slot: Slot, error: anyhow::Error) -> anyhow::Error {
        let decision =
            if Damaged::explains(&error) { Decision::StateEdited } else { Decision::NotJudged };
        let detail = self.masker().mask(&format!("{error:#}")).excerpt(2000);
        let _ = self.ledger(slot).and_then(|ledger| ledger.halt(decision, detail));
        error
    }

    /// Freezes the gates' shell, and tries them. A goal that is cut short in this is dropped.
    async fn prepare(&mut self, slot: Slot, tries_gates: bool) -> Result<()> {
        let (ledger, masker) = (self.ledger(slot)?.clone(), self.masker());
        let (mut contract, mut traces) = (ledger.contract()?, ledger.traces()?);
        contract.setup.shell =
            GateShell::freeze(&self.shell_scripts, &ledger.run.folder, &masker).await;
        let runner = RoundRunner {
            environment: self.environment,
            contract: &contract,
            masker: &masker,
            workspace: if tries_gates { places::workspace(&ledger)? } else { None },
            earlier: &[],
            watch: &|_| {},
        };
        let gates = self.while_wanted(&ledger, runner.try_gates(&mut traces)).await?;
        let (watch, ledger) = (self.watch, self.ledger(slot)?);
        let Some(gates) = gates else { return ledger.halt(Decision::Interrupted, "") };
        ledger.prepare(&contract.setup.shell, gates, &traces)?;
        watch(ledger, RunEvent::GatesTried);
        Ok(())
    }

    /// Holds a round and records it, and then waits for background jobs if it should.
    async fn judge(&mut self, slot: Slot, occasion: RoundTrigger) -> Result<()> {
        let (mut ledger, jobs) = (self.ledger(slot)?.clone(), self.jobs.take());
        let before = ledger.clone();
        let work = async {
            let events = ledger.journal().append(&[])?;
            let result = self.hold(&ledger, &occasion).await?;
            ledger.hold(result, &occasion)?;
            match jobs {
                Some(jobs) => self.await_jobs(&mut ledger, jobs, events).await,
                None => Ok(()),
            }
        };
        self.while_wanted(&before, work).await?;
        self.ledger(slot)?.refresh()
    }

    /// If the journal grows past `events` meanwhile, the person has typed a prompt.
    async fn await_jobs(&self, ledger: &mut Ledger, mut jobs: Jobs, events: usize) -> Result<()> {
        let Some(mut waiting) = Waiting::begin(&ledger.run, working_clock()) else { return Ok(()) };
        (self.watch)(ledger, RunEvent::AwaitingJobs);
        loop {
            let mut seen = jobs.look();
            seen.is_turn_due |= ledger.journal().append(&[])? > events;
            match (waiting.observe(&ledger.run, seen, working_clock()), ledger.run.held()) {
                (WaitStep::LookAgain, _) => tokio::time::sleep(JOB_POLL_INTERVAL).await,
                (WaitStep::PutOff, Some(held)) => {
                    return ledger.record(Entry::PutOff(held.stop.clone()));
                }
                _ => return Ok(()),
            }
        }
    }

    /// `None` if the person or the host's end cuts `work` short.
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

    /// A killed host signals nobody, and `/judge-stop` runs in a process of its own.
    async fn until_unwanted(&self, mut ledger: Ledger) -> Result<()> {
        loop {
            tokio::time::sleep(POLL_INTERVAL).await;
            ledger.refresh()?;
            if !process_info::is_alive(self.situation.host.pid) || ledger.run.state() != State::Running
            {
                return Ok(());
            }
        }
    }

    async fn hold(&self, ledger: &Ledger, occasion: &RoundTrigger) -> Result<RoundResult> {
        let _alone = ledger.exclusive().await?;
        let workspace = places::workspace(ledger)?.inspect(Workspace::look_ahead);
        ledger.verify()?;
        let (run, journal, masker) = (&ledger.run, ledger.journal().events()?, self.masker());
        let mut digest = Digest::new(&masker);
        journal.iter().for_each(|event| digest.push(event.clone()));
        let mut summary = digest.finish();
        // Edit calls say what was written once, and the snapshots show what is there now.
        summary.edits.retain(|_| run.is_base_late);
        summary.relate_edits_to(&run.folder);
        let (is_turn, background, is_planning) = match occasion {
            RoundTrigger::Turn { background, is_planning, .. } => {
                (true, background.clone(), *is_planning)
            }
            RoundTrigger::Resuming => (false, Vec::new(), false),
        };

        let mut contract = ledger.contract()?;
        contract.setup.max_wait = self.max_wait(&contract);
        let runner = RoundRunner {
            environment: self.environment,
            contract: &contract,
            masker: &masker,
            workspace,
            earlier: &run.rounds_on_this_goal(),
            watch: &|event| self.watch_round(ledger, event),
        };
        (runner.watch)(RunEvent::RoundBegan { number: run.round_number(is_turn) });
        let turn = journal.get(run.work_began.unwrap_or(run.turn_began)..).unwrap_or_default();
        let past = Past {
            gates_before: run.gates_before().into(),
            traces: ledger.traces()?,
            accepted: ledger.accepted()?,
        };
        let work = Work {
            summary,
            journal: &journal,
            turn,
            background,
            is_planning,
            said: &run.said,
            ..Work::default()
        };
        runner.hold(work, past).await
    }

    /// Nobody is kept waiting for a review.
    fn max_wait(&self, contract: &Contract) -> Option<Duration> {
        let told =
            self.environment.var(variables::MAX_WAIT).and_then(|it| it.to_str()?.parse().ok());
        let max_wait = told.map(Duration::from_secs).or(contract.setup.max_wait);
        contract.terms.mode.is_goal().then_some(max_wait.unwrap_or(DEFAULT_MAX_WAIT))
    }

    /// Records the round's waits. A ledger that cannot be written fails the round at its end.
    fn watch_round(&self, ledger: &Ledger, event: RunEvent) {
        let entry = match &event {
            RunEvent::Blocked(obstacle) => Entry::Blocked(obstacle.clone()),
            RunEvent::Unblocked => Entry::Unblocked,
            _ => return (self.watch)(ledger, event),
        };
        let mut ledger = ledger.clone();
        let _ = ledger.record(entry);
        (self.watch)(&ledger, event);
    }

    async fn begin_review(&mut self, request: &str) -> Result<()> {
        self.review = None;
        let config = Config::load(self.environment, None, Project::None)?;
        let panel = Panel::for_review(&config)?.ready(self.environment).await?;
        let contract = Contract::for_review(request, &config, &panel, &self.masker())?;
        let review = RunStore::new(self.environment).start(&self.situation.folder, &contract)?;
        self.review.insert(review).record(Entry::Hosted(self.situation.host.clone()))
    }

    fn ledger(&mut self, slot: Slot) -> Result<&mut Ledger> {
        let ledger = match slot {
            Slot::Goal => &mut self.goal,
            Slot::Review => &mut self.review,
        };
        ledger.as_mut().context("the session has no such run")
    }

    fn masker(&self) -> Masker {
        secrets::masker(&self.environment, Some(&self.situation.folder))
    }
}
