//! Runs a session's round, and then waits for the agent's background jobs if the core says so.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use judgectl_core::obstacle::DEFAULT_MAX_WAIT;
use judgectl_core::round::{RoundResult, Work};
use judgectl_core::run::event::RunEvent;
use judgectl_core::run::{Fact, PriorWork};
use judgectl_core::session::checkouts::WorkLocation;
use judgectl_core::session::waiting::{JobsSeen, WaitStep, Waiting};
use judgectl_core::session::{RoundTrigger, Slot};
use judgectl_evidence::activity::Digest;
use judgectl_evidence::event::LogEvent;
use judgectl_sys::jobs::Jobs;

use super::SessionRunner;
use crate::goal::contract::Contract;
use crate::round::{Past, RoundRunner, Workspace, folders, report_round};
use crate::store::Ledger;
use crate::{clock, secrets, variables};

/// How often the agent's background jobs are polled.
const JOB_POLL_INTERVAL: Duration = Duration::from_millis(500);

impl SessionRunner<'_> {
    pub(super) async fn judge(&mut self, slot: Slot, trigger: RoundTrigger) -> Result<()> {
        let environment = self.environment;
        self.note_new_private_files(slot)?;
        let ledger = self.ledger(slot)?;
        if !ledger.run.is_running() {
            return Ok(());
        }
        let journal = ledger.journal().events()?;
        let mut other_checkouts = Vec::new();
        match folders::find_work(ledger, &journal, environment)? {
            WorkLocation::Workspace => {}
            WorkLocation::Split(tops) => other_checkouts = tops,
            WorkLocation::Moved(top) => {
                let moved =
                    folders::move_to(ledger, &top, &ledger.run.folders.session, environment)?;
                self.report(slot, moved)?;
            }
        }

        let jobs = self.jobs.take();
        let before = self.ledger(slot)?.clone();
        let mut ledger = before.clone();
        let work = async {
            let result = self.run_round(&ledger, &trigger, &journal, &other_checkouts).await?;
            report_round(&mut ledger, result, &trigger)?;
            match jobs {
                Some(jobs) => self.await_jobs(&mut ledger, jobs, journal.len()).await,
                None => Ok(()),
            }
        };
        self.while_wanted(&before, work).await?;
        self.ledger(slot)?.refresh()
    }

    async fn run_round(
        &self,
        ledger: &Ledger,
        trigger: &RoundTrigger,
        journal: &[LogEvent],
        other_checkouts: &[PathBuf],
    ) -> Result<RoundResult> {
        let _lock = ledger.lock_for_round().await?;
        let workspace = folders::workspace(ledger)?.inspect(Workspace::look_ahead);
        ledger.verify()?;
        let run = &ledger.run;
        let committed = workspace.as_ref().map(Workspace::secret_files_at_start).transpose()?;
        let committed = committed.unwrap_or_default();
        let masker = self.masker().with_files(secrets::committed_contents(&committed));
        let mut digest = Digest::new(&masker);
        journal.iter().for_each(|event| digest.push(event.clone()));
        let mut summary = digest.finish();
        // Edit calls say what was written once, and the snapshots show what is there now.
        summary.edits.retain(|_| run.start.prior_work == PriorWork::InEditCalls);
        summary.make_edit_paths_relative(run.workspace());

        let turn_start = run.turns.first_unjudged_start.unwrap_or(run.turns.latest_start);
        let other_checkouts = other_checkouts.iter().map(|top| masker.mask(&top.to_string_lossy()));
        let mut work = Work {
            summary,
            journal,
            turn: journal.get(turn_start..).unwrap_or_default(),
            user_remarks: &run.user_remarks,
            other_checkouts: other_checkouts.collect(),
            ..Work::default()
        };
        if let RoundTrigger::Turn { background, is_planning, .. } = trigger {
            work.background = background.clone();
            work.is_planning = *is_planning;
            work.may_skip_judges = run.may_skip_judges();
        }
        let past = Past {
            gates_at_start: run.gates_at_start().into(),
            history: ledger.carryover()?,
            accepted: ledger.accepted_changes()?,
        };

        let mut contract = Contract::of(ledger)?;
        contract.setup.max_wait = self.max_wait(&contract);
        let runner = RoundRunner {
            environment: self.environment,
            contract: &contract,
            masker: &masker,
            workspace,
            earlier: &run.rounds_on_this_goal(),
            watch: &|event| self.watch_round(ledger, event),
        };
        let number = run.next_round_number(*trigger != RoundTrigger::Command);
        (runner.watch)(RunEvent::RoundBegan { number });
        runner.run(work, past).await
    }

    /// Waits for the agent's background jobs for as long as the core's `Waiting` state machine
    /// says. If the journal grows past `journal_length`, the person has typed a prompt.
    async fn await_jobs(
        &self,
        ledger: &mut Ledger,
        mut jobs: Jobs,
        journal_length: usize,
    ) -> Result<()> {
        let is_confirmed_later = self.situation.is_unattended;
        let Some(mut waiting) = Waiting::begin(&ledger.run, is_confirmed_later, clock::uptime())
        else {
            return Ok(());
        };
        (self.watch)(ledger, RunEvent::AwaitingJobs);
        let mut ended_before = 0;
        loop {
            let activity = jobs.look();
            let compares_files = waiting.compares_files() && activity.ended > ended_before;
            ended_before = activity.ended;
            let seen = JobsSeen {
                has_one_ended: activity.ended > 0,
                have_all_ended: activity.running == 0,
                is_busy: activity.is_busy,
                is_listening: activity.is_listening,
                is_prompt_waiting: ledger.journal().length()? > journal_length,
                have_files_changed: compares_files && self.have_files_changed(ledger).await?,
            };
            match waiting.observe(&ledger.run, seen, clock::uptime()) {
                WaitStep::KeepWaiting => tokio::time::sleep(JOB_POLL_INTERVAL).await,
                WaitStep::Defer => return ledger.report(Fact::AnotherTurnIsDue).map(drop),
                WaitStep::Decide => return Ok(()),
            }
        }
    }

    /// Returns whether the files differ from those that the pending round judged.
    async fn have_files_changed(&self, ledger: &Ledger) -> Result<bool> {
        let judged = ledger.run.pending_round().and_then(|round| round.snapshot.as_ref());
        let Some(judged) = judged else { return Ok(false) };
        let masker = secrets::quick_masker(self.environment, &self.situation.folder);
        Ok(!folders::changed_since(ledger, judged, &masker).await?.is_empty())
    }

    /// Returns how long to wait for a judge's usage limit to reset. A review does not wait, so it
    /// gets `None`.
    fn max_wait(&self, contract: &Contract) -> Option<Duration> {
        let from_command = self.environment.var(variables::MAX_WAIT);
        let seconds = from_command.and_then(|seconds| seconds.to_str()?.parse().ok());
        let max_wait = seconds.map(Duration::from_secs).or(contract.setup.max_wait);
        contract.terms.mode.is_goal().then_some(max_wait.unwrap_or(DEFAULT_MAX_WAIT))
    }

    /// Passes a round's event to the views, and records it if it begins or ends a wait.
    fn watch_round(&self, ledger: &Ledger, event: RunEvent) {
        let fact = match &event {
            RunEvent::Blocked(obstacle) => Fact::Blocked(obstacle.clone()),
            RunEvent::Unblocked => Fact::Unblocked,
            _ => return (self.watch)(ledger, event),
        };
        let mut ledger = ledger.clone();
        // A ledger that cannot be written fails the round at its end.
        let _ = ledger.report(fact);
        (self.watch)(&ledger, event);
    }
}
