//! The turns of one session: what each event of a host means for its goal or review.
//!
//! `docs/architecture.md` draws the states.

use std::path::PathBuf;

use judgectl_evidence::Masked;
use judgectl_evidence::activity::Remark;
use judgectl_evidence::event::{LogEvent, Step};

use crate::round::decision::Decision;
use crate::obstacle::Obstacle;
use crate::run::{Entry, Host, Run, Stamped, State, Stop};
use crate::run::event::{Pause, RunEvent};
use crate::session::waiting;

/// How much of the agent's final message a halt shows.
const ANSWER_BYTES: usize = 1500;

/// What happens in a session, in the words of no particular host.
#[derive(Clone, Debug, PartialEq)]
pub enum HostEvent {
    /// A host has opened the session, anew or again.
    Opened,
    /// The person has set or amended the goal, and its turn comes next.
    GoalSet,
    /// The person sent a prompt. `None` for a command, which is no request.
    Prompted(Option<Masked>),
    TurnBegan,
    ToolsRan(Vec<Step<Masked>>),
    /// The agent has no more to do, and the host waits for us. Something else may still send the
    /// agent back to work, so this can come several times in a turn.
    AgentStopped {
        answer: Masked,
        jobs: Vec<Job>,
        /// Whether it was only allowed to plan.
        is_planning: bool,
    },
    /// A dialog has opened, or the agent's request has failed and `TurnEnded` follows.
    Blocked(Obstacle),
    TurnEnded(TurnEnd),
    /// The person asks for the files to be judged as they are, perhaps with a word. `TurnEnded` must follow.
    Resumed(Option<Masked>),
    Closed {
        is_cleared: bool,
    },
}

/// Something that the agent left running in the background.
#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    pub id: String,
    pub kind: JobKind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum JobKind {
    Command(Masked),
    Subagent,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TurnEnd {
    pub reason: EndReason,
    /// Whether a prompt is queued that no turn has taken in yet.
    pub is_prompt_waiting: bool,
    /// The files that have changed since the held round last looked.
    pub late_changes: Vec<Masked>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EndReason {
    Answered,
    /// The agent said nothing, or the person dismissed a dialog. Hosts report the two alike.
    Silent,
    Interrupted,
    Failed,
}

/// Which of a session's two runs is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    Goal,
    Review,
}

/// What is to be done with one run, in the order given.
#[derive(Clone, Debug, PartialEq)]
pub enum SessionAction {
    Record(Box<Entry>),
    /// Find the workspace for the session's folder, and record the move.
    Move,
    /// Take a first snapshot of this folder, and record it as added.
    AddFolder(PathBuf),
    /// Freeze the gates' shell and, if the files are still those of the base, try the gates.
    Prepare {
        tries_gates: bool,
    },
    /// Record that a turn begins where the journal now ends.
    StartClock,
    Journal(Vec<LogEvent<Masked>>),
    /// Hold a round and record it as held. Then see whether it should [wait](crate::session::waiting).
    HoldRound(RoundTrigger),
    /// Start a review in this slot, of the answer to this request.
    BeginReview(Masked),
    /// The same, for the last prompt in the journal of the review that is there now.
    ReviewLastPrompt,
    Tell(RunEvent),
}

/// Why a round is held.
#[derive(Clone, Debug, PartialEq)]
pub enum RoundTrigger {
    Turn { stop: Stop, background: Vec<Masked>, is_planning: bool },
    Resuming,
}

/// How things are in the host when an event comes.
#[derive(Clone, Debug)]
pub struct Situation {
    pub host: Host,
    /// Where the agent works, and the further folders that it was given.
    pub folder: PathBuf,
    pub added_folders: Vec<PathBuf>,
    /// What the session has cost so far, in dollars, where the host says.
    pub meter: Option<f64>,
    /// Whether answers outside a goal are reviewed.
    pub is_reviewing: bool,
    /// Whether no prompt can follow but our own, as under `judgectl run`.
    pub is_unattended: bool,
}

/// Takes one event. It is built anew for each, from the runs that this host may drive.
pub struct Session {
    situation: Situation,
    goal: Option<Run>,
    review: Option<Run>,
    /// On the clock that working time is measured on.
    now: u64,
    actions: Vec<(Slot, SessionAction)>,
}

impl Session {
    pub fn new(situation: Situation, goal: Option<Run>, review: Option<Run>, now: u64) -> Self {
        Self { situation, goal, review, now, actions: Vec::new() }
    }

    pub fn handle(mut self, event: HostEvent) -> Vec<(Slot, SessionAction)> {
        match event {
            HostEvent::Opened => self.take_over(Slot::Goal),
            HostEvent::GoalSet => self.goal_set(),
            HostEvent::Prompted(request) => self.prompted(request),
            HostEvent::TurnBegan => self.begin_turn(),
            HostEvent::ToolsRan(steps) => {
                self.close_dialog();
                self.journal(steps.into_iter().map(LogEvent::Step).collect());
                self.follow();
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
            HostEvent::Resumed(word) => {
                word.into_iter().for_each(|word| self.hear(word));
                self.record(Slot::Goal, Entry::Resumed);
                self.begin_turn();
                if self.is_running(Slot::Goal) {
                    self.act(Slot::Goal, SessionAction::HoldRound(RoundTrigger::Resuming));
                }
            }
            HostEvent::Closed { is_cleared } => self.close(is_cleared),
        }
        self.actions
    }

    fn goal_set(&mut self) {
        self.take_over(Slot::Goal);
        self.follow();
        let Some(goal) = &self.goal else { return };
        let tries_gates = !goal.has_begun() && goal.continues.is_none() && !goal.is_adopted;
        // Whoever resumed the goal has heard of its conflict.
        let is_resumed = matches!(goal.legs(), [.., before, last] if before.frozen == last.frozen);
        let conflict = goal.terms().goal.conflict.clone().filter(|_| !is_resumed);
        if goal.preparation.is_none() {
            self.act(Slot::Goal, SessionAction::Prepare { tries_gates });
        }
        if let Some(detail) = conflict {
            self.record(Slot::Goal, Entry::Halted { decision: Decision::Contradictory, detail });
        }
    }

    /// Keeps the person's word for the judges.
    fn hear(&mut self, word: Masked) {
        let Some(goal) = &self.goal else { return };
        let remark = Remark::new(word, || goal.last_answer.clone());
        self.record(Slot::Goal, Entry::Said(remark));
    }

    fn halted_goal(&self) -> Option<&Run> {
        self.goal.as_ref().filter(|goal| goal.state() == State::Halted)
    }

    fn prompted(&mut self, request: Option<Masked>) {
        let is_being_answered = |review: &Run| {
            review.is_working() && review.host.as_ref() == Some(&self.situation.host)
        };
        if !self.review.as_ref().is_some_and(is_being_answered) {
            self.drop_review();
        }
        let Some(request) = request.filter(|text| !text.trim().is_empty()) else { return };
        if let Some(decision) = self.halted_goal().map(Run::decision) {
            self.hear(request.clone());
            if decision == Decision::Asked {
                self.record(Slot::Goal, Entry::Resumed);
                self.tell(Slot::Goal, RunEvent::TakenUp);
            }
        }
        if self.running().is_some() {
            self.journal(vec![LogEvent::Prompt(request)]);
        } else if self.situation.is_reviewing {
            self.act(Slot::Review, SessionAction::BeginReview(request));
        }
    }

    fn begin_turn(&mut self) {
        if self.is_running(Slot::Goal) {
            self.drop_review();
        } else {
            // A goal that halted under a host that was killed still has its clock on.
            self.stop_clock(Slot::Goal);
        }
        if let Some(slot) = self.running() {
            self.take_over(slot);
            self.follow();
            self.act(slot, SessionAction::StartClock);
        }
    }

    /// No host tells of the answer to a dialog, only of the work that follows it.
    fn close_dialog(&mut self) {
        if self.goal.iter().flat_map(|goal| &goal.obstacle).any(Obstacle::is_dialog) {
            self.record(Slot::Goal, Entry::Unblocked);
        }
    }

    /// The workspace is where the agent works.
    fn follow(&mut self) {
        let Situation { folder, added_folders, .. } = &self.situation;
        let Some(goal) = self.goal.as_ref().filter(|goal| goal.state() == State::Running) else {
            return;
        };
        let is_new = |added: &&PathBuf| {
            !added.starts_with(folder) && goal.beside.iter().all(|place| place.folder != **added)
        };
        let moves = (goal.session_folder != *folder).then_some(SessionAction::Move);
        let additions = added_folders.iter().filter(is_new).cloned().map(SessionAction::AddFolder);
        self.actions.extend(moves.into_iter().chain(additions).map(|action| (Slot::Goal, action)));
    }

    fn agent_stopped(&mut self, answer: Masked, jobs: Vec<Job>, is_planning: bool) {
        let Some((slot, run)) = self.first(|run| run.state() == State::Running) else {
            return self.journal(vec![LogEvent::Message(answer)]);
        };
        let ids = jobs.iter().map(|job| job.id.clone()).collect();
        let stop = Stop { answer: answer.trimmed().excerpt(ANSWER_BYTES), jobs: ids };
        // A subagent's end starts another turn, and the work is judged then.
        if jobs.iter().any(|job| job.kind == JobKind::Subagent) && waiting::may_put_off(run, &stop)
        {
            return self.record(slot, Entry::PutOff(stop));
        }
        let background = jobs.into_iter().map(|job| match job.kind {
            JobKind::Command(command) => command,
            JobKind::Subagent => "a subagent".into(),
        });
        let occasion = RoundTrigger::Turn { stop, background: background.collect(), is_planning };
        self.follow();
        self.journal(vec![LogEvent::Message(answer)]);
        self.act(slot, SessionAction::HoldRound(occasion));
    }

    fn end_turn(&mut self, TurnEnd { reason, is_prompt_waiting, late_changes }: TurnEnd) {
        // A run that halted during the turn has yet to say so.
        let is_concerned = |run: &Run| run.state() == State::Running || run.is_working();
        let Some((slot, run)) = self.first(is_concerned) else { return };
        let is_whole = match reason {
            EndReason::Answered => true,
            EndReason::Silent => {
                (run.held().is_some() || run.is_put_off()) && run.last_answer.is_empty()
            }
            EndReason::Interrupted | EndReason::Failed => false,
        };
        let meter = self.situation.meter;
        let decision = run.rule(self.now, meter, &late_changes).filter(|_| is_whole);
        let is_put_off = is_whole && run.is_put_off();
        // Whoever started the host may wait for the reset, and start another.
        let is_limited = matches!(run.obstacle, Some(Obstacle::AgentLimit { .. }));
        let is_abandoned = self.situation.is_unattended
            && !is_limited
            && matches!(reason, EndReason::Failed | EndReason::Silent);
        let halt = if is_put_off {
            run.limit_reached(self.now, meter)
        } else {
            (is_whole || is_abandoned).then_some(Decision::NotJudged)
        };

        if let Some(decision) = decision {
            self.record(slot, Entry::Decided { decision, meter, late_changes });
            self.tell(slot, RunEvent::RoundDecided);
        } else if let Some(halt) = halt.filter(|_| self.is_running(slot)) {
            self.halt(slot, halt);
        }

        let event = match (decision, is_prompt_waiting) {
            _ if !self.is_running(slot) => RunEvent::Concluded,
            (Some(_), false) => RunEvent::Continued,
            (Some(_), true) => RunEvent::Paused(Pause::PersonFirst),
            (None, _) if is_put_off => RunEvent::Paused(Pause::BackgroundWork),
            (None, _) if is_limited => RunEvent::Paused(Pause::UsageLimit),
            (None, _) => RunEvent::Paused(Pause::EndedEarly),
        };
        match event {
            // A review is of one answer, and the person has moved on from it.
            RunEvent::Paused(Pause::PersonFirst | Pause::EndedEarly) if slot == Slot::Review => {
                self.drop_review();
            }
            event => self.tell(slot, event),
        }
        if !(is_put_off && self.is_running(slot)) {
            self.stop_clock(slot);
        }
        if slot == Slot::Review && is_prompt_waiting && !self.is_running(slot) {
            self.act(slot, SessionAction::ReviewLastPrompt);
        }
    }

    fn close(&mut self, is_cleared: bool) {
        for slot in [Slot::Goal, Slot::Review] {
            self.stop_clock(slot);
            if is_cleared && self.run(slot).is_some_and(|run| run.state() != State::Ended) {
                self.halt(slot, Decision::Cleared);
                self.tell(slot, RunEvent::Dropped);
            }
        }
    }

    /// What is done during a halt is judged later, so it is kept too.
    fn journal(&mut self, events: Vec<LogEvent<Masked>>) {
        if self.halted_goal().is_some() {
            self.act(Slot::Goal, SessionAction::Journal(events.clone()));
        }
        if let Some(slot) = self.running() {
            self.act(slot, SessionAction::Journal(events));
        }
    }

    fn take_over(&mut self, slot: Slot) {
        let host = &self.situation.host;
        if self.run(slot).is_some_and(|run| run.host.as_ref() != Some(host)) {
            self.record(slot, Entry::Hosted(host.clone()));
        }
    }

    fn stop_clock(&mut self, slot: Slot) {
        if self.run(slot).is_some_and(Run::is_working) {
            self.record(slot, Entry::Paused { meter: self.situation.meter });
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

    /// Applies the entry here too, so that what follows goes by the state that it leads to.
    fn record(&mut self, slot: Slot, entry: Entry) {
        let run = match slot {
            Slot::Goal => &mut self.goal,
            Slot::Review => &mut self.review,
        };
        if let Some(run) = run {
            run.apply(Stamped { at: self.now, clock: None, entry: entry.clone() });
            self.act(slot, SessionAction::Record(Box::new(entry)));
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
        self.run(slot).is_some_and(|run| run.state() == State::Running)
    }

    /// The run that the session's turns belong to.
    fn running(&self) -> Option<Slot> {
        self.first(|run| run.state() == State::Running).map(|(slot, _)| slot)
    }

    /// The goal goes before the review.
    fn first(&self, is_wanted: impl Fn(&Run) -> bool) -> Option<(Slot, &Run)> {
        let runs = [Slot::Goal, Slot::Review].map(|slot| Some((slot, self.run(slot)?)));
        runs.into_iter().flatten().find(|(_, run)| is_wanted(run))
    }
}
