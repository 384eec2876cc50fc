//! A host and a ledger that exist only in memory, and drive a `Session` as the engine does.

use std::path::PathBuf;

use judgectl_core::goal::terms::Review;
use judgectl_core::run::event::RunEvent;
use judgectl_core::run::{AttachmentId, Fact, Host, Place, Stop};
use judgectl_core::session::{
    EndReason, HostEvent, Job, JobKind, RoundTrigger, Session, SessionAction, Situation, Slot,
    TurnEnd,
};
use judgectl_evidence::Masked;
use judgectl_evidence::event::LogEvent;

use crate::*;

pub struct FakeSession {
    pub situation: Situation,
    pub goal: Option<Run>,
    pub review: Option<Run>,
    pub now: u64,
    /// What both judges say in the next round. `None` where the round crashes.
    pub reply: Option<&'static str>,
    pub prompts: Vec<Masked>,
    pub findings: Vec<Finding>,
    /// What the agent has changed. `None` for something new in every round.
    pub files: Option<&'static str>,
    /// The folders of the last round.
    pub judged: Vec<PathBuf>,
}

pub fn stop(answer: &'static str) -> HostEvent {
    stop_with(answer, "server", JobKind::Command("serve".into()))
}

pub fn stop_with(answer: &'static str, id: &str, kind: JobKind) -> HostEvent {
    HostEvent::AgentStopped {
        answer: answer.into(),
        jobs: vec![Job { id: id.into(), kind }],
        is_planning: false,
    }
}

pub fn end(reason: EndReason, is_prompt_waiting: bool) -> HostEvent {
    HostEvent::TurnEnded(TurnEnd { reason, is_prompt_waiting, late_changes: Vec::new() })
}

impl FakeSession {
    pub fn with_goal() -> Self {
        let host = Host { agent: Default::default(), session: "s".into(), pid: 1 };
        let situation = Situation {
            host,
            folder: "/example".into(),
            added_folders: Vec::new(),
            session_cost_usd: None,
            is_reviewing: true,
            is_unattended: false,
        };
        Self {
            situation,
            goal: Some(new_run(terms())),
            review: None,
            now: 0,
            reply: Some(NG1),
            prompts: Vec::new(),
            findings: Vec::new(),
            files: None,
            judged: Vec::new(),
        }
    }

    /// Carries out the actions as the engine does, and returns what the views were told.
    pub fn send(&mut self, event: HostEvent) -> Vec<RunEvent> {
        self.now += 1000;
        let at = self.now;
        let mut told = Vec::new();
        let session = Session::new(
            self.situation.clone(),
            self.goal.clone(),
            self.review.clone(),
            uptime(at),
        );
        for (slot, action) in session.handle(event) {
            let run = if slot == Slot::Goal { &mut self.goal } else { &mut self.review };
            let legs = run.as_ref().map_or(0, |run| run.legs().len());
            let mut report = |fact| {
                let run = run.as_mut().unwrap();
                if let Some(transition) = run.react(fact, uptime(at)) {
                    run.apply(stamped(at, transition.into_entry()));
                }
            };
            let review = |request| {
                let mode = Mode::Review(Review::default());
                Some(new_run(Terms { goal: Goal::new(request, &[]), mode, ..terms() }))
            };
            match action {
                SessionAction::Record(transition) => {
                    run.as_mut().unwrap().apply(stamped(at, transition.into_entry()))
                }
                SessionAction::Move => {
                    let folder = self.situation.folder.clone();
                    let to = Place { folder: folder.clone(), base: None };
                    report(Fact::Moved { session_folder: folder, to, keeps_last: false });
                }
                SessionAction::AddFolder(folder) => {
                    report(Fact::FolderAdded(Place { folder, base: None }))
                }
                SessionAction::Prepare { .. } => {}
                SessionAction::BeginTurn => {
                    report(Fact::TurnBegan { session_cost_usd: None, journal_length: 0 })
                }
                SessionAction::RunRound(trigger) => {
                    let Some(reply) = self.reply else { continue };
                    let mut round = round(self.files.unwrap_or(&at.to_string()), &[reply, reply]);
                    round.answers[0].usage.usd = Some(0.25);
                    round.findings = self.findings.clone();
                    let round = Box::new(PendingRound {
                        follows_turn: trigger != RoundTrigger::Command,
                        stop: match trigger {
                            RoundTrigger::Turn { stop, .. } => stop,
                            RoundTrigger::Command => Stop::default(),
                        },
                        history: AttachmentId(at.to_string()),
                        ..pending(round)
                    });
                    report(Fact::RoundFinished { round, legs });
                    let folders = &run.as_ref().unwrap().folders;
                    self.judged = vec![folders.workspace.folder.clone()];
                    self.judged.extend(folders.extra.iter().map(|place| place.folder.clone()));
                }
                SessionAction::Journal(events) => {
                    self.prompts.extend(events.into_iter().filter_map(|event| match event {
                        LogEvent::Prompt(text) => Some(text),
                        _ => None,
                    }));
                }
                SessionAction::BeginReview(request) => *run = review(request),
                SessionAction::ReviewLastPrompt => *run = review(self.prompts.pop().unwrap()),
                SessionAction::Tell(event) => told.push(event),
            }
        }
        told
    }

    /// Plays a turn with these events in it.
    pub fn turn(&mut self, events: impl IntoIterator<Item = HostEvent>) -> Vec<RunEvent> {
        let events = [HostEvent::TurnBegan].into_iter().chain(events);
        events.flat_map(|event| self.send(event)).collect()
    }

    pub fn whole_turn(&mut self, reply: &'static str) -> Vec<RunEvent> {
        self.reply = Some(reply);
        self.turn([stop("Done."), end(EndReason::Answered, false)])
    }

    pub fn goal(&self) -> &Run {
        self.goal.as_ref().unwrap()
    }
}
