//! Carries out what a [`Session`] makes of each event of its host.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use judgectl_core::decision::Decision;
use judgectl_core::round::{RoundResult, Work};
use judgectl_core::run::{Entry, State};
use judgectl_core::run_event::RunEvent;
use judgectl_core::session::{
    EndReason, HostEvent, Occasion, Session, SessionAction, Situation, Slot, TurnEnd,
};
use judgectl_evidence::activity::Digest;
use judgectl_evidence::event::LogEvent;
use judgectl_evidence::secrets::Masker;
use judgectl_snapshot::Tree;

use crate::config::{Config, Project};
use crate::environment::{Environment, now};
use crate::freeze::Contract;
use crate::judges::Panel;
use crate::ledger::{Damaged, Ledger, RunStore};
use crate::platform;
use crate::round::{Past, RoundRunner, Workspace};

/// How often a round looks whether it is still wanted.
const GLANCE: Duration = Duration::from_millis(100);

pub struct SessionRunner<'a> {
    pub environment: &'a Environment,
    /// The folder that the session works in.
    pub root: &'a Path,
    pub situation: Situation,
    /// The runs that this host may drive.
    pub goal: Option<Ledger>,
    pub review: Option<Ledger>,
    pub watch: &'a dyn Fn(&Ledger, RunEvent),
}

impl SessionRunner<'_> {
    pub async fn handle(&mut self, event: HostEvent) -> Result<()> {
        let [goal, review] = [&self.goal, &self.review].map(|it| Some(it.as_ref()?.run.clone()));
        for (slot, action) in
            Session::new(self.situation.clone(), goal, review, now()).handle(event)
        {
            if let Err(error) = self.carry_out(slot, action).await {
                return Err(self.leave_unjudged(slot, error));
            }
        }
        Ok(())
    }

    /// Handles the end of a turn, after another look at the files if a release needs one.
    pub async fn end_turn(&mut self, reason: EndReason, is_prompt_waiting: bool) -> Result<()> {
        let mut late_changes = Vec::new();
        if let Some(goal) = &self.goal
            && let Some(tree) = goal.run.tree_to_confirm(now())
            && let Some(workspace) = workspace_of(goal)?
        {
            let changed = workspace.changed_since(tree).await?;
            let masker = self.environment.quick_masker(self.root);
            late_changes.extend(changed.iter().take(100).map(|path| masker.mask(path)));
        }
        self.handle(HostEvent::TurnEnded(TurnEnd { reason, is_prompt_waiting, late_changes })).await
    }

    async fn carry_out(&mut self, slot: Slot, action: SessionAction) -> Result<()> {
        let (watch, meter) = (self.watch, self.situation.meter);
        match action {
            SessionAction::Record(stamped) => self.ledger(slot)?.record_stamped(*stamped)?,
            SessionAction::StartClock => {
                let ledger = self.ledger(slot)?;
                let events = ledger.journal().append(&[])?;
                ledger.record(Entry::Working { meter, events })?;
                watch(ledger, RunEvent::Worked { calls: 0 });
            }
            SessionAction::Journal(events) => {
                let ledger = self.ledger(slot)?;
                let calls = ledger.journal().append(&events)?.saturating_sub(ledger.run.turn_began);
                if matches!(events.first(), Some(LogEvent::Step(_))) {
                    watch(ledger, RunEvent::Worked { calls });
                }
            }
            SessionAction::HoldRound(occasion) => self.judge(slot, occasion).await?,
            SessionAction::BeginReview(request) => self.begin_review(&request)?,
            SessionAction::ReviewLastPrompt => {
                let journal = self.ledger(slot)?.journal().events()?;
                if let Some(LogEvent::Prompt(request)) =
                    journal.iter().rfind(|event| matches!(event, LogEvent::Prompt(_)))
                {
                    self.begin_review(request)?;
                }
            }
            SessionAction::Tell(event) => watch(self.ledger(slot)?, event),
        }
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

    /// Holds a round and records it, unless the person or the host's end cuts it short.
    async fn judge(&mut self, slot: Slot, occasion: Occasion) -> Result<()> {
        let (interruption, ledger) = (platform::interruption()?, self.ledger(slot)?.clone());
        let result = tokio::select! {
            biased;
            () = interruption => None,
            unwanted = self.until_unwanted(ledger.clone()) => unwanted.map(|()| None)?,
            result = self.hold(&ledger, &occasion) => Some(result?),
        };
        match result {
            Some(result) => self.ledger(slot)?.hold(result, &occasion),
            None => self.ledger(slot)?.refresh(),
        }
    }

    /// A killed host signals nobody, and `/judge-stop` runs in a process of its own.
    async fn until_unwanted(&self, mut ledger: Ledger) -> Result<()> {
        loop {
            tokio::time::sleep(GLANCE).await;
            ledger.refresh()?;
            if platform::parent() != self.situation.host.pid || ledger.run.state() != State::Running
            {
                return Ok(());
            }
        }
    }

    async fn hold(&self, ledger: &Ledger, occasion: &Occasion) -> Result<RoundResult> {
        let _alone = ledger.exclusive().await?;
        ledger.verify()?;
        let (run, journal, masker) = (&ledger.run, ledger.journal().events()?, self.masker());
        let mut digest = Digest::new(&masker);
        journal.iter().for_each(|event| digest.push(event.clone()));
        let mut summary = digest.finish();
        // Edit calls say what was written once, and the snapshots show what is there now.
        summary.edits.clear();
        let (is_turn, background) = match occasion {
            Occasion::Turn { background, .. } => (true, background.clone()),
            Occasion::Resuming => (false, Vec::new()),
        };

        let runner = RoundRunner {
            environment: self.environment,
            contract: &ledger.contract()?,
            masker: &masker,
            workspace: workspace_of(ledger)?,
            earlier: &run.rounds_on_this_goal(),
            watch: &|event| (self.watch)(ledger, event),
        };
        (runner.watch)(RunEvent::RoundBegan { number: run.round_number(is_turn) });
        let turn = journal.get(run.turn_began..).unwrap_or_default();
        let past = Past { traces: ledger.traces()?, accepted: ledger.accepted()? };
        runner.hold(Work { summary, journal: &journal, turn, background }, past).await
    }

    fn begin_review(&mut self, request: &str) -> Result<()> {
        self.review = None;
        let config = Config::load(self.environment, None, Project::None)?;
        let panel = Panel::for_review(&config)?.located(self.environment)?;
        let contract = Contract::for_review(request, &config, &panel, &self.masker())?;
        let review = RunStore::new(self.environment).start(self.root, &contract, false)?;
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
        self.environment.masker(Some(self.root))
    }
}

/// A review has none.
fn workspace_of(ledger: &Ledger) -> Result<Option<Workspace>> {
    let Some(base) = ledger.run.base.clone() else { return Ok(None) };
    Ok(Some(Workspace::new(ledger.run.folder.clone(), ledger.snapshots()?, Some(Tree(base)))))
}
