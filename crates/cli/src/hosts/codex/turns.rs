//! Translates Codex's hook calls into the events of a session.
//!
//! Codex sees a whole goal as one turn, which each continuation extends. judgectl's session ends a
//! turn every time the agent stops.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use judgectl_core::obstacle::Obstacle;
use judgectl_core::run::event::RunEvent;
use judgectl_core::run::{Phase, Run};
use judgectl_core::session::{EndReason, HostEvent, Job, JobKind};
use judgectl_engine::clock;
use judgectl_engine::judges::codex_reset_time;
use judgectl_engine::session::confirm_release;
use judgectl_engine::store::Ledger;
use judgectl_sys::process_info;
use judgectl_transcript::codex_command;

use super::error::CodexError;
use super::hooks::{
    ListedHook, {self},
};
use super::notes::{Notebook, Notes, Subagent};
use super::rollout::{TurnEnding, TurnLog};
use crate::session::{Commands, Connection, Screen, Ticket};

const SUBAGENT_POLL_INTERVAL: Duration = Duration::from_millis(250);

pub struct Turns<'c> {
    pub connection: &'c Connection,
    pub screen: &'c Screen<'c>,
    pub notebook: &'c Notebook,
    pub notes: &'c mut Notes,
}

impl Turns<'_> {
    pub async fn prompted(&mut self, turn: &str, prompt: &str, is_mid_turn: bool) -> Result<()> {
        // A prompt can arrive before the watcher has confirmed the release. Confirm it now, because
        // any later change is one that the person asked for.
        self.confirm_release(true).await?;
        if !is_mid_turn {
            self.handle_for(self.connection.goal()?, HostEvent::Opened).await?;
            self.close_last_turn().await?;
        }
        self.catch_up().await?;
        self.notes.turn = turn.into();

        match codex_command(prompt) {
            Some((name, args)) => self.command(&name, args).await?,
            None => {
                self.handle(HostEvent::Prompted(Some(self.connection.for_journal(prompt)))).await?
            }
        }
        let is_kept_from_agent = self.screen.reply().answer.is_some() && !is_mid_turn;
        if is_kept_from_agent { Ok(()) } else { self.begin_turn().await }
    }

    async fn command(&self, name: &str, args: &str) -> Result<()> {
        let commands = Commands { connection: self.connection, screen: self.screen };
        match self.check_command(name).await {
            Ok(()) => commands.run(name, args).await?,
            Err(error) => commands.refuse(&error, args),
        }
        // `codex exec` does not print a hook's answer, so `judgectl run` must find it in the ledger.
        let refusal = self.screen.reply().answer.as_ref().map(|answer| answer.text.clone());
        match refusal.zip(commands.frozen_by_run()) {
            Some((refusal, ledger)) => {
                let lost = HostEvent::HookLost(self.connection.masker().mask(&refusal));
                self.connection.runner_of(Some(ledger), &|_, _| {}).handle(lost).await
            }
            None => Ok(()),
        }
    }

    /// Fails if the command `name` works only in Claude Code, or if it would start work that could
    /// not be judged in this Codex session.
    async fn check_command(&self, name: &str) -> Result<()> {
        let Connection { environment, folder, host, .. } = self.connection;
        match name {
            "judge" | "judge-amend" | "judge-resume" | "judge-waive" => {}
            "judge-draft" | "judge-review" | "judge-voice" => {
                bail!(CodexError::OnlyInClaudeCode { command: name.into() })
            }
            _ => return Ok(()),
        }
        ensure!(process_info::is_alive(host.pid), CodexError::NoTerminal);
        ensure!(self.notes.rollout.path.is_absolute(), CodexError::NoRollout);
        // If Codex cannot list its hooks, one that does not run is noticed at the end of the turn.
        if let Some(codex) = environment.find("codex").filter(|_| !self.connection.is_under_run())
            && let Ok(listed) = hooks::list(&codex, &[], folder, environment).await
        {
            let skipped = hooks::events_without(&listed, ListedHook::runs);
            // If the hook that is running now is listed as skipped, Codex was told to run every
            // hook.
            let all_run = skipped.is_empty() || skipped.contains(&"UserPromptSubmit");
            ensure!(all_run, CodexError::HooksSkipped { events: skipped.join(", ") });
        }
        Ok(())
    }

    pub async fn stopped(&mut self, turn: &str, answer: &str) -> Result<()> {
        // If a release is pending, another Stop hook has made the agent continue after it.
        self.confirm_release(turn == self.notes.turn).await?;
        self.notes.turn = turn.into();
        // A turn of Codex's own /goal has no prompt.
        self.begin_turn().await?;
        let jobs = self.await_subagents().await?;
        if !self.is_attended() {
            return self.end_turn(EndReason::Interrupted).await;
        }
        let answer = self.connection.for_journal(answer);
        let is_planning = TurnLog::read(&self.notes.rollout.path, turn)?.is_planning;
        let handled = self.handle(HostEvent::AgentStopped { answer, jobs, is_planning }).await;
        // A failure that halted the goal is not returned, because the closing lines show it.
        if self.is_running()? {
            handled?;
        }
        let is_answered = self
            .goal_is(|run| matches!(run.phase(), Phase::RoundPending { .. } | Phase::Deferred))?;
        self.end_turn(if is_answered { EndReason::Answered } else { EndReason::Interrupted })
            .await?;
        let is_sent_back = self.screen.reply().prompt.is_some();
        if is_sent_back { self.begin_turn().await } else { Ok(()) }
    }

    /// Waits for the session's subagents to finish, because Codex starts no new turn when one does.
    /// Returns those that are still running when the goal's time runs out.
    async fn await_subagents(&mut self) -> Result<Vec<Job>> {
        loop {
            self.catch_up().await?;
            let mut working = self.notebook.subagents()?;
            working.retain(Subagent::is_working);
            let has_time =
                |run: &Run| run.is_running() && run.limit_reached(clock::uptime(), None).is_none();
            if working.is_empty() || !self.goal_is(has_time)? || !self.is_attended() {
                let ids = working
                    .iter()
                    .map(|subagent| subagent.rollout.path.to_string_lossy().into_owned());
                return Ok(ids.map(|id| Job { id, kind: JobKind::Subagent }).collect());
            }
            tokio::time::sleep(SUBAGENT_POLL_INTERVAL).await;
        }
    }

    /// Handles the person's interrupting Codex with Esc, which has killed any other running
    /// judgectl hook before it could record anything.
    pub async fn interrupted(&mut self) -> Result<()> {
        // If that hook was setting a goal, the notes do not have it yet.
        let is_open =
            |ledger: &Ledger| self.connection.is_of_session(ledger) && !ledger.run.has_ended();
        let newest = || self.connection.runs_here().find(is_open);
        let goal = self.goal()?.filter(is_open).or_else(newest);
        self.handle_for(goal, HostEvent::HooksKilled).await
    }

    pub async fn closed(&mut self, is_cleared: bool) -> Result<()> {
        self.close_last_turn().await?;
        self.handle(HostEvent::Closed { is_cleared }).await
    }

    pub async fn awaits_permission(&self, tool: &str) -> Result<()> {
        if self.connection.context.headless {
            return Ok(());
        }
        let tool = self.connection.for_journal(tool);
        self.handle(HostEvent::Blocked(Obstacle::Permission { tool })).await
    }

    /// Ends judgectl's turn after Codex's turn is over, if no hook has ended it yet. The reason for
    /// the end is read from Codex's log.
    pub async fn close_last_turn(&mut self) -> Result<()> {
        self.confirm_release(true).await?;
        if !self.goal_is(Run::is_in_turn)? {
            return Ok(());
        }
        self.catch_up().await?;
        match TurnLog::read(&self.notes.rollout.path, &self.notes.turn)?.ending {
            Some(TurnEnding::Failed(message)) => {
                let message = self.connection.for_journal(&message).on_one_line().clip(300);
                let obstacle = match codex_reset_time(&message) {
                    Some(until) => Obstacle::AgentLimit { until },
                    None => Obstacle::ApiError { message },
                };
                self.handle(HostEvent::Blocked(obstacle)).await?;
                self.end_turn(EndReason::Failed).await
            }
            Some(TurnEnding::Completed) => {
                let why = self.connection.for_journal(&self.connection.language().stop_hook_lost());
                let mut runner = self.connection.runner_of(self.goal()?, &|_, _| {});
                runner.handle(HostEvent::HookLost(why)).await?;
                self.end_turn(EndReason::Answered).await
            }
            Some(TurnEnding::Aborted) | None => self.end_turn(EndReason::Interrupted).await,
        }
    }

    /// Withdraws a goal's release if the same turn has changed the files since. That can happen
    /// because Codex runs its Stop hooks in parallel.
    async fn confirm_release(&self, is_its_turn: bool) -> Result<()> {
        let Some(ticket) = self.screen.reply().memo.released.take() else { return Ok(()) };
        let mut goal = ticket.open()?;
        if is_its_turn {
            confirm_release(&mut goal, &self.connection.environment).await?;
        }
        if goal.run.has_ended() {
            goal.tidy();
        } else {
            self.screen.show(&goal, RunEvent::Concluded);
            self.screen.settle(&self.connection.runner_of(Some(goal), &|_, _| {}));
        }
        Ok(())
    }

    /// Journals the tool calls that the agent and its subagents have made since the last time.
    async fn catch_up(&mut self) -> Result<()> {
        let mut steps = self.notes.rollout.take_steps()?;
        for mut subagent in self.notebook.subagents()? {
            steps.extend(subagent.rollout.take_steps()?);
            self.notebook.save_subagent(&subagent)?;
        }
        if steps.is_empty() {
            return Ok(());
        }
        self.handle(self.connection.tools_ran(steps)).await?;
        // Esc can kill this process at any time, and the next must not journal them again.
        self.notebook.save(self.notes)
    }

    async fn begin_turn(&self) -> Result<()> {
        let is_due = self.is_running()? && !self.goal_is(Run::is_in_turn)? && self.is_attended();
        if is_due { self.handle(HostEvent::TurnBegan).await } else { Ok(()) }
    }

    /// Returns whether the person still has the session open. The daemon keeps it running after
    /// `/exit`.
    fn is_attended(&self) -> bool {
        process_info::is_alive(self.connection.host.pid)
    }

    async fn handle(&self, event: HostEvent) -> Result<()> {
        self.handle_for(self.goal()?, event).await
    }

    async fn handle_for(&self, goal: Option<Ledger>, event: HostEvent) -> Result<()> {
        let watch = |ledger: &Ledger, event| self.screen.show(ledger, event);
        let mut runner = self.connection.runner_of(goal, &watch);
        let handled = runner.handle(event).await;
        self.screen.settle(&runner);
        handled
    }

    async fn end_turn(&self, reason: EndReason) -> Result<()> {
        let watch = |ledger: &Ledger, event| self.screen.show(ledger, event);
        let mut runner = self.connection.runner_of(self.goal()?, &watch);
        runner.end_turn(reason, false).await?;
        self.screen.settle(&runner);
        Ok(())
    }

    /// Opens this session's current goal, which a command may have changed since the hook began. A
    /// goal that has moved to another session is left out: the daemon's hooks keep running after
    /// `/exit`, when `judgectl resume` may have taken the goal over.
    fn goal(&self) -> Result<Option<Ledger>> {
        let goal = self.screen.reply().memo.goal.as_ref().map(Ticket::open).transpose()?;
        Ok(goal.filter(|goal| self.connection.is_of_session(goal)))
    }

    fn goal_is(&self, test: impl Fn(&Run) -> bool) -> Result<bool> {
        Ok(self.goal()?.is_some_and(|goal| test(&goal.run)))
    }

    fn is_running(&self) -> Result<bool> {
        self.goal_is(|run| run.is_running())
    }
}
