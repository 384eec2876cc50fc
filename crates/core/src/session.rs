//! The turns of one session: what each event of a host means for its goal or review.

pub mod checkouts;
mod event;
pub mod queue;
mod steering;
pub mod supervisor;
pub mod waiting;

use std::path::PathBuf;

use judgectl_evidence::Masked;
use judgectl_evidence::activity::Remark;
use judgectl_evidence::event::LogEvent;

pub use self::event::*;
pub use self::steering::Steering;
use crate::obstacle::Obstacle;
use crate::round::decision::Decision;
use crate::run::event::{Pause, RunEvent};
use crate::run::{Entry, Phase, PriorWork, Run, Stamped, State, Stop, Transition};
use crate::time::{Timestamp, Uptime};

/// The maximum number of bytes of the agent's final message that are shown when a run halts.
const MAX_ANSWER_BYTES: usize = 1500;

/// Turns one [`HostEvent`] into actions. Each event arrives in a new process, so a `Session` is built
/// for each, from the runs that this host may drive.
pub struct Session {
    situation: Situation,
    goal: Option<Run>,
    review: Option<Run>,
    now: Uptime,
    actions: Vec<(Slot, SessionAction)>,
}

impl Session {
    pub fn new(situation: Situation, goal: Option<Run>, review: Option<Run>, now: Uptime) -> Self {
        Self { situation, goal, review, now, actions: Vec::new() }
    }

    pub fn handle(mut self, event: HostEvent) -> Vec<(Slot, SessionAction)> {
        match event {
            HostEvent::Opened => self.take_over(Slot::Goal),
            HostEvent::GoalSet => self.prepare_goal(),
            HostEvent::Steered(steering) => self.steer(steering),
            HostEvent::Prompted(request) => self.take_prompt(request),
            HostEvent::TurnBegan => self.begin_turn(),
            HostEvent::ToolsRan(steps) => {
                self.close_dialog();
                self.journal(steps.into_iter().map(LogEvent::Step).collect());
                self.follow_folders();
            }
            HostEvent::AgentStopped { answer, jobs, is_planning } => {
                self.close_dialog();
                self.agent_stopped(answer, jobs, is_planning)
            }
            HostEvent::Blocked(obstacle) => {
                if self.is_running(Slot::Goal) {
                    self.record(Slot::Goal, Entry::Blocked(obstacle.clone()));
                    self.tell(Slot::Goal, RunEvent::Blocked(obstacle));
                }
            }
            HostEvent::TurnEnded(end) => self.end_turn(end),
            HostEvent::HooksKilled => self.hooks_killed(),
            HostEvent::HookLost(detail) => {
                if self.is_running(Slot::Goal) {
                    let decision = Decision::NotJudged;
                    self.record(Slot::Goal, Entry::Halted { decision, detail });
                }
            }
            HostEvent::Closed { is_cleared } => self.close(is_cleared),
        }
        self.actions
    }

    fn steer(&mut self, steering: Steering) {
        let Some(goal) = self.goal.as_ref().filter(|goal| !goal.has_ended()) else { return };
        match steering {
            Steering::Resume { remark } => {
                let resumption = goal.resumption();
                remark.into_iter().for_each(|remark| self.keep_remark(remark));
                self.record_all(resumption);
                self.judge_now();
            }
            Steering::Rejudge => {
                self.record(Slot::Goal, Entry::Resumed);
                self.judge_now();
            }
            Steering::Amend { frozen, listing_cost_usd } => {
                self.record_all(Run::amendment(*frozen, listing_cost_usd));
                self.tell(Slot::Goal, RunEvent::Amended);
                self.prepare_goal();
            }
            Steering::Waive(frozen) => {
                self.record(Slot::Goal, Entry::Amended(*frozen));
                self.tell(Slot::Goal, RunEvent::Amended);
                self.judge_now();
            }
            Steering::Accept { reason } => {
                let decision = Decision::Accepted;
                self.record(Slot::Goal, Entry::Halted { decision, detail: reason });
            }
            Steering::Stop => self.halt(Slot::Goal, Decision::Stopped),
            Steering::Replace => self.halt(Slot::Goal, Decision::Replaced),
        }
    }

    /// Gets the goal ready for a turn in this host.
    fn prepare_goal(&mut self) {
        self.take_over(Slot::Goal);
        self.follow_folders();
        self.prepare_gates();
    }

    fn prepare_gates(&mut self) {
        let Some(goal) = self.goal.as_ref().filter(|goal| goal.is_running()) else { return };
        if goal.start.preparation.is_none() {
            // The gates say something about the start only while the files are still those of the start.
            let tries_gates = !goal.turns.has_begun
                && goal.start.predecessor.is_none()
                && goal.start.prior_work == PriorWork::None;
            self.act(Slot::Goal, SessionAction::Prepare { tries_gates });
        }
    }

    /// Runs a round on the files as they are, with no turn of the agent before it.
    fn judge_now(&mut self) {
        self.prepare_gates();
        self.begin_turn();
        if self.is_running(Slot::Goal) {
            self.act(Slot::Goal, SessionAction::RunRound(RoundTrigger::Command));
        }
    }

    /// Records a remark of the person's, so that the judges see it.
    fn keep_remark(&mut self, text: Masked) {
        let Some(goal) = &self.goal else { return };
        let remark = Remark::new(text, || goal.turns.last_answer.clone());
        self.record(Slot::Goal, Entry::Said(remark));
    }

    fn halted_goal(&self) -> Option<&Run> {
        self.goal.as_ref().filter(|goal| goal.state() == State::Halted)
    }

    fn take_prompt(&mut self, request: Option<Masked>) {
        let is_being_answered = |review: &Run| {
            review.is_in_turn() && review.host.as_ref() == Some(&self.situation.host)
        };
        if !self.review.as_ref().is_some_and(is_being_answered) {
            self.drop_review();
        }
        let Some(request) = request.filter(|text| !text.trim().is_empty()) else { return };
        if let Some(decision) = self.halted_goal().map(Run::decision) {
            self.keep_remark(request.clone());
            if decision == Decision::Asked {
                self.record(Slot::Goal, Entry::Resumed);
                self.tell(Slot::Goal, RunEvent::QuestionAnswered);
            }
        }
        if self.running_slot().is_some() {
            self.journal(vec![LogEvent::Prompt(request)]);
        } else if self.situation.is_reviewing {
            self.act(Slot::Review, SessionAction::BeginReview(request));
        }
    }

    fn begin_turn(&mut self) {
        if self.is_running(Slot::Goal) {
            self.drop_review();
        } else {
            // A goal that halted under a host which was then killed is still in its turn.
            self.leave_turn(Slot::Goal);
        }
        if let Some(slot) = self.running_slot() {
            self.take_over(slot);
            self.follow_folders();
            self.act(slot, SessionAction::BeginTurn);
        }
    }

    /// Records that the goal no longer waits for the person to answer a dialog, such as a
    /// permission prompt. No host reports the answer itself, only the work that follows it.
    fn close_dialog(&mut self) {
        if self.goal.iter().flat_map(|goal| &goal.obstacle).any(Obstacle::is_dialog) {
            self.record(Slot::Goal, Entry::Unblocked);
        }
    }

    /// Makes the goal follow the session to another folder, and take in any folder that was added.
    fn follow_folders(&mut self) {
        let Situation { folder, added_folders, .. } = &self.situation;
        let Some(goal) = self.goal.as_ref().filter(|goal| goal.is_running()) else { return };
        let is_new = |added: &&PathBuf| {
            !added.starts_with(folder)
                && goal.folders.extra.iter().all(|place| place.folder != **added)
        };
        let moves = (goal.folders.session != *folder).then_some(SessionAction::Move);
        let additions = added_folders.iter().filter(is_new).cloned().map(SessionAction::AddFolder);
        self.actions.extend(moves.into_iter().chain(additions).map(|action| (Slot::Goal, action)));
    }

    fn agent_stopped(&mut self, answer: Masked, jobs: Vec<Job>, is_planning: bool) {
        let Some((slot, run)) = self.first_run(Run::is_running) else {
            return self.journal(vec![LogEvent::Message(answer)]);
        };
        let ids = jobs.iter().map(|job| job.id.clone()).collect();
        let stop = Stop { answer: answer.trimmed().excerpt(MAX_ANSWER_BYTES), jobs: ids };
        // A subagent's end starts another turn, and the work is judged then.
        if jobs.iter().any(|job| job.kind == JobKind::Subagent) && waiting::may_defer(run, &stop) {
            return self.record(slot, Entry::Deferred(stop));
        }
        let background = jobs.into_iter().map(|job| match job.kind {
            JobKind::Command(command) => command,
            JobKind::Subagent => "a subagent".into(),
        });
        let trigger = RoundTrigger::Turn { stop, background: background.collect(), is_planning };
        self.follow_folders();
        self.journal(vec![LogEvent::Message(answer)]);
        self.act(slot, SessionAction::RunRound(trigger));
    }

    fn end_turn(&mut self, TurnEnd { reason, is_prompt_waiting, late_changes }: TurnEnd) {
        // A run that halted during the turn has not told the person yet.
        let Some((slot, run)) = self.first_run(|run| run.is_running() || run.is_in_turn()) else {
            return;
        };
        let has_stopped = matches!(run.phase(), Phase::RoundPending { .. } | Phase::Deferred);
        let is_complete = match reason {
            EndReason::Answered => true,
            EndReason::Silent => has_stopped && run.turns.last_answer.is_empty(),
            EndReason::Interrupted | EndReason::Failed => false,
        };
        let session_cost_usd = self.situation.session_cost_usd;
        let decision =
            run.decide_pending(self.now, session_cost_usd, &late_changes).filter(|_| is_complete);
        let is_deferred = is_complete && matches!(run.phase(), Phase::Deferred);
        // Whoever started the host may wait for the limit to reset, and then start another host.
        let is_limited = matches!(run.obstacle, Some(Obstacle::AgentLimit { .. }));
        let is_abandoned = self.situation.is_unattended
            && !is_limited
            && matches!(reason, EndReason::Failed | EndReason::Silent);
        let halt = if is_deferred {
            run.limit_reached(self.now, session_cost_usd)
        } else {
            (is_complete || is_abandoned).then_some(Decision::NotJudged)
        };

        if let Some(decision) = decision {
            self.record(slot, Entry::Decided { decision, session_cost_usd, late_changes });
            self.tell(slot, RunEvent::RoundDecided);
        } else if let Some(halt) = halt.filter(|_| self.is_running(slot)) {
            self.halt(slot, halt);
        }

        let event = match (decision, is_prompt_waiting) {
            _ if !self.is_running(slot) => RunEvent::Concluded,
            (Some(_), false) => RunEvent::Continued,
            (Some(_), true) => RunEvent::Paused(Pause::PersonFirst),
            (None, _) if is_deferred => RunEvent::Paused(Pause::BackgroundWork),
            (None, _) if is_limited => RunEvent::Paused(Pause::UsageLimit),
            (None, _) => RunEvent::Paused(Pause::EndedEarly),
        };
        match event {
            // A review is of one answer, and the person has moved on from that answer.
            RunEvent::Paused(Pause::PersonFirst | Pause::EndedEarly) if slot == Slot::Review => {
                self.drop_review();
            }
            event => self.tell(slot, event),
        }
        if !(is_deferred && self.is_running(slot)) {
            self.leave_turn(slot);
        }
        if slot == Slot::Review && is_prompt_waiting && !self.is_running(slot) {
            self.act(slot, SessionAction::ReviewLastPrompt);
        }
    }

    /// Drops a goal that was still being set, and pauses one whose turn was under way.
    fn hooks_killed(&mut self) {
        let Some(goal) = &self.goal else { return };
        if goal.is_in_turn() {
            self.end_turn(TurnEnd {
                reason: EndReason::Interrupted,
                is_prompt_waiting: false,
                late_changes: Vec::new(),
            });
        } else if goal.is_running() && !goal.turns.has_begun {
            self.halt(Slot::Goal, Decision::Interrupted);
            self.tell(Slot::Goal, RunEvent::Dropped);
        }
    }

    fn close(&mut self, is_cleared: bool) {
        for slot in [Slot::Goal, Slot::Review] {
            self.leave_turn(slot);
            if is_cleared && self.run(slot).is_some_and(|run| !run.has_ended()) {
                self.halt(slot, Decision::Cleared);
                self.tell(slot, RunEvent::Dropped);
            }
        }
    }

    /// Adds the events to the journal. What is done during a halt is judged later, so it is kept too.
    fn journal(&mut self, events: Vec<LogEvent<Masked>>) {
        if self.halted_goal().is_some() {
            self.act(Slot::Goal, SessionAction::Journal(events.clone()));
        }
        if let Some(slot) = self.running_slot() {
            self.act(slot, SessionAction::Journal(events));
        }
    }

    fn take_over(&mut self, slot: Slot) {
        let host = &self.situation.host;
        if self.run(slot).is_some_and(|run| run.host.as_ref() != Some(host)) {
            self.record(slot, Entry::Hosted(host.clone()));
        }
    }

    fn leave_turn(&mut self, slot: Slot) {
        if self.run(slot).is_some_and(Run::is_in_turn) {
            self.record(slot, Entry::Paused { session_cost_usd: self.situation.session_cost_usd });
        }
    }

    fn drop_review(&mut self) {
        if self.is_running(Slot::Review) {
            self.halt(Slot::Review, Decision::Replaced);
        }
    }

    fn halt(&mut self, slot: Slot, decision: Decision) {
        self.record(slot, Entry::Halted { decision, detail: Masked::default() });
    }

    fn record_all(&mut self, entries: Vec<Entry>) {
        entries.into_iter().for_each(|entry| self.record(Slot::Goal, entry));
    }

    /// Asks the engine to write `entry` to the ledger, and applies it to the session's copy of the
    /// run, so that the rest of the host's event is handled in the resulting state.
    fn record(&mut self, slot: Slot, entry: Entry) {
        let run = match slot {
            Slot::Goal => &mut self.goal,
            Slot::Review => &mut self.review,
        };
        if let Some(run) = run {
            // No rule of a session depends on the date.
            let at = Timestamp::default();
            run.apply(Stamped { at, uptime: Some(self.now), entry: entry.clone() });
            self.act(slot, SessionAction::Record(Transition::new(entry)));
        }
    }

    fn tell(&mut self, slot: Slot, event: RunEvent) {
        self.act(slot, SessionAction::Tell(event));
    }

    fn act(&mut self, slot: Slot, action: SessionAction) {
        self.actions.push((slot, action));
    }

    fn run(&self, slot: Slot) -> Option<&Run> {
        match slot {
            Slot::Goal => self.goal.as_ref(),
            Slot::Review => self.review.as_ref(),
        }
    }

    fn is_running(&self, slot: Slot) -> bool {
        self.run(slot).is_some_and(Run::is_running)
    }

    /// Returns whether the session's turns belong to its goal or to its review, or `None` if
    /// neither is running.
    fn running_slot(&self) -> Option<Slot> {
        self.first_run(Run::is_running).map(|(slot, _)| slot)
    }

    /// Returns the goal's run if it satisfies `is_wanted`, and otherwise the review's run if that
    /// does.
    fn first_run(&self, is_wanted: impl Fn(&Run) -> bool) -> Option<(Slot, &Run)> {
        let runs = [Slot::Goal, Slot::Review].map(|slot| Some((slot, self.run(slot)?)));
        runs.into_iter().flatten().find(|(_, run)| is_wanted(run))
    }
}
