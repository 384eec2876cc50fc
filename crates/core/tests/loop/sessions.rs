//! `Session`, with a host and a ledger that exist only in memory.

use std::path::PathBuf;

use judgectl_core::goal::terms::{Mode, Review};
use judgectl_core::obstacle::Obstacle;
use judgectl_core::round::decision::Decision;
use judgectl_core::run::event::{Pause, RunEvent};
use judgectl_core::run::{Entry, Frozen, Host, PendingRound, Place, Run, Stamped, State, Stop};
use judgectl_core::session::waiting::{JobsSeen, WaitStep, Waiting};
use judgectl_core::session::{
    EndReason, HostEvent, Job, JobKind, RoundTrigger, Session, SessionAction, Situation, Slot,
    TurnEnd,
};
use judgectl_evidence::Masked;
use judgectl_evidence::event::LogEvent;
use proptest::prelude::*;

use crate::*;

struct Desk {
    situation: Situation,
    goal: Option<Run>,
    review: Option<Run>,
    now: u64,
    /// What both judges say in the next round. `None` where the round crashes.
    reply: Option<&'static str>,
    prompts: Vec<Masked>,
    /// What the agent has changed. `None` for something new in every round.
    files: Option<&'static str>,
    /// The folders of the last round.
    judged: Vec<PathBuf>,
}

fn started(terms: Terms) -> Option<Run> {
    let frozen = Frozen { terms, setup: String::new() };
    let entry = Entry::Started { folder: "/example".into(), frozen, base: None, continues: None };
    Run::from_entries([Stamped { at: 0, clock: None, entry }])
}

fn stop(answer: &'static str) -> HostEvent {
    stop_with(answer, "server", JobKind::Command("serve".into()))
}

fn stop_with(answer: &'static str, id: &str, kind: JobKind) -> HostEvent {
    HostEvent::AgentStopped {
        answer: answer.into(),
        jobs: vec![Job { id: id.into(), kind }],
        is_planning: false,
    }
}

fn end(reason: EndReason, is_prompt_waiting: bool) -> HostEvent {
    HostEvent::TurnEnded(TurnEnd { reason, is_prompt_waiting, late_changes: Vec::new() })
}

impl Desk {
    fn with_goal() -> Self {
        let host = Host { agent: Default::default(), session: "s".into(), pid: 1 };
        let situation = Situation {
            host,
            folder: "/example".into(),
            added_folders: Vec::new(),
            meter: None,
            is_reviewing: true,
            is_unattended: false,
        };
        let (goal, prompts) = (started(terms()), Vec::new());
        Self {
            situation,
            goal,
            review: None,
            now: 0,
            reply: Some(NG1),
            prompts,
            files: None,
            judged: Vec::new(),
        }
    }

    /// Carries out the actions as the engine does, and returns what the views were told.
    fn send(&mut self, event: HostEvent) -> Vec<RunEvent> {
        self.now += 1000;
        let (at, mut told) = (self.now, Vec::new());
        let session =
            Session::new(self.situation.clone(), self.goal.clone(), self.review.clone(), at);
        for (slot, action) in session.handle(event) {
            let run = if slot == Slot::Goal { &mut self.goal } else { &mut self.review };
            let mut record =
                |entry| run.as_mut().unwrap().apply(Stamped { at, clock: None, entry });
            let review = |request| {
                let mode = Mode::Review(Review::default());
                started(Terms { goal: Goal::new(request, &[]), mode, ..terms() })
            };
            match action {
                SessionAction::Record(entry) => record(*entry),
                SessionAction::Move => {
                    let folder = self.situation.folder.clone();
                    let to = Place { folder: folder.clone(), base: None };
                    record(Entry::Moved { session_folder: folder, to, keeps_last: false });
                }
                SessionAction::AddFolder(folder) => {
                    record(Entry::Added(Place { folder, base: None }))
                }
                SessionAction::Prepare { .. } => {}
                SessionAction::StartClock => record(Entry::Working { meter: None, events: 0 }),
                SessionAction::HoldRound(occasion) => {
                    let Some(reply) = self.reply else { continue };
                    let mut round = round(self.files.unwrap_or(&at.to_string()), &[reply, reply]);
                    round.answers[0].usage.usd = Some(0.25);
                    record(Entry::Held(PendingRound {
                        round,
                        is_turn: occasion != RoundTrigger::Resuming,
                        stop: match occasion {
                            RoundTrigger::Turn { stop, .. } => stop,
                            RoundTrigger::Resuming => Stop::default(),
                        },
                        tree: Some("tree".into()),
                        evidence: String::new(),
                        traces: String::new(),
                    }));
                    let run = run.as_ref().unwrap();
                    self.judged = vec![run.folder.clone()];
                    self.judged.extend(run.beside.iter().map(|place| place.folder.clone()));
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

    /// A turn with these events in it.
    fn turn(&mut self, events: impl IntoIterator<Item = HostEvent>) -> Vec<RunEvent> {
        let events = [HostEvent::TurnBegan].into_iter().chain(events);
        events.flat_map(|event| self.send(event)).collect()
    }

    fn whole_turn(&mut self, reply: &'static str) -> Vec<RunEvent> {
        self.reply = Some(reply);
        self.turn([stop("Done."), end(EndReason::Answered, false)])
    }

    fn goal(&self) -> &Run {
        self.goal.as_ref().unwrap()
    }
}

#[test]
fn work_that_remains_is_sent_back_and_two_oks_release() {
    let mut desk = Desk::with_goal();
    assert_eq!(desk.whole_turn(NG1), [RunEvent::RoundDecided, RunEvent::Continued]);
    assert_eq!(desk.whole_turn(OK), [RunEvent::RoundDecided, RunEvent::Concluded]);
    assert_eq!((desk.goal().decision(), desk.goal().turns_judged()), (Decision::Released, 2));
    assert_eq!(desk.whole_turn(OK), []);
}

#[test]
fn a_round_counts_only_when_its_turn_ends_and_a_later_one_takes_its_place() {
    let mut desk = Desk { reply: Some(OK), ..Desk::with_goal() };
    desk.turn([stop("Done.")]);
    assert_eq!(desk.goal().state(), State::Running);
    desk.reply = Some(NG1);
    desk.send(stop("Done again."));
    desk.send(end(EndReason::Answered, false));
    assert_eq!((desk.goal().decision(), desk.goal().turns_judged()), (Decision::WorkRemains, 1));
    assert_eq!(desk.goal().total().1, 0.5, "both rounds were paid for");
}

#[test]
fn a_turn_that_is_cut_short_is_not_judged_and_keeps_the_goal() {
    for reason in [EndReason::Interrupted, EndReason::Failed, EndReason::Silent] {
        for before in [None, Some(stop("Done."))] {
            let mut desk = Desk { reply: Some(OK), ..Desk::with_goal() };
            let told = desk.turn(before.into_iter().chain([end(reason, false)]));
            assert_eq!(told, [RunEvent::Paused(Pause::EndedEarly)], "{reason:?}");
            assert!(desk.goal().state() == State::Running && !desk.goal().is_working());
        }
    }
}

#[test]
fn an_agent_that_stops_without_a_word_is_judged() {
    let told = Desk::with_goal().turn([stop(""), end(EndReason::Silent, false)]);
    assert_eq!(told, [RunEvent::RoundDecided, RunEvent::Continued]);
}

#[test]
fn a_turn_with_no_round_or_no_prompt_to_follow_is_unverified() {
    let mut crashed = Desk { reply: None, ..Desk::with_goal() };
    assert_eq!(
        crashed.turn([stop("Done."), end(EndReason::Answered, false)]),
        [RunEvent::Concluded]
    );
    let mut unattended = Desk::with_goal();
    unattended.situation.is_unattended = true;
    assert_eq!(unattended.turn([end(EndReason::Failed, false)]), [RunEvent::Concluded]);
    for desk in [crashed, unattended] {
        assert_eq!(
            (desk.goal().state(), desk.goal().decision()),
            (State::Halted, Decision::NotJudged)
        );
    }
}

#[test]
fn the_persons_prompt_goes_first_and_reaches_the_judges() {
    let prompt = HostEvent::Prompted(Some("be brief".into()));
    let mut desk = Desk::with_goal();
    let told = desk.turn([stop("Done."), prompt, end(EndReason::Answered, true)]);
    assert_eq!(told, [RunEvent::RoundDecided, RunEvent::Paused(Pause::PersonFirst)]);
    assert!(desk.prompts == ["be brief"] && desk.review.is_none());
}

#[test]
fn a_background_subagent_puts_the_round_off() {
    let stop = stop_with("Soon.", "a", JobKind::Subagent);
    let told = Desk::with_goal().turn([stop, end(EndReason::Answered, false)]);
    assert_eq!(told, [RunEvent::Paused(Pause::BackgroundWork)]);
}

#[test]
fn an_agent_that_always_starts_another_subagent_is_judged_all_the_same() {
    let mut desk = Desk::with_goal();
    for turn in 1..=8 {
        desk.turn([
            stop_with("Soon.", &turn.to_string(), JobKind::Subagent),
            end(EndReason::Answered, false),
        ]);
        assert_eq!(desk.goal().turns_judged(), turn / 4);
    }
}

#[test]
fn waiting_for_a_subagent_is_working_time() {
    let mut desk = Desk::with_goal();
    let turn = [stop_with("Soon.", "a", JobKind::Subagent), end(EndReason::Answered, false)];
    desk.turn(turn.clone());
    desk.now += 3_600_000;
    assert_eq!(desk.turn(turn), [RunEvent::Concluded]);
    assert_eq!(desk.goal().decision(), Decision::TimeLimit);
}

/// After how many seconds a round stops waiting for jobs that always look like this.
fn patience(desk: &mut Desk, seen: JobsSeen) -> Option<u64> {
    desk.turn([stop("Waiting.")]);
    let seconds = Waiting::begin(desk.goal(), desk.now).and_then(|mut waiting| {
        (1..).find(|n| waiting.observe(desk.goal(), seen, desk.now + n * 1000) == WaitStep::Decide)
    });
    desk.send(end(EndReason::Answered, false));
    seconds
}

#[test]
fn a_round_waits_for_a_job_by_what_the_job_does() {
    let idle = JobsSeen::default();
    let (busy, server) =
        (JobsSeen { is_busy: true, ..idle }, JobsSeen { is_listening: true, ..idle });
    let first = |seen| patience(&mut Desk::with_goal(), seen);
    assert_eq!([first(server), first(idle)], [Some(2), Some(30)]);
    assert!(first(busy) > Some(3500), "until the time is up");
    assert_eq!(patience(&mut Desk { reply: Some(OK), ..Desk::with_goal() }, busy), None);

    let mut working = Desk::with_goal();
    assert_eq!([(); 2].map(|()| patience(&mut working, idle)), [Some(30), Some(2)]);
    let mut only_waiting = Desk { files: Some("same"), ..Desk::with_goal() };
    assert!([(); 2].map(|()| patience(&mut only_waiting, idle))[1] > Some(3500));
}

#[test]
fn a_file_that_changed_after_the_round_keeps_it_from_releasing() {
    let mut desk = Desk { reply: Some(OK), ..Desk::with_goal() };
    desk.turn([stop("Done.")]);
    assert_eq!(
        [0, 500].map(|late| desk.goal().tree_to_confirm(desk.now + late)),
        [None, Some("tree")]
    );
    let (reason, late_changes) = (EndReason::Answered, vec!["a.txt".into()]);
    desk.send(HostEvent::TurnEnded(TurnEnd { reason, is_prompt_waiting: false, late_changes }));
    assert_eq!(desk.goal().decision(), Decision::FilesMoving);
}

#[test]
fn a_halted_goal_judges_nothing_until_it_is_resumed_and_clearing_ends_it() {
    let mut desk = Desk::with_goal();
    desk.whole_turn(ASK);
    assert_eq!(desk.whole_turn(NG1), []);
    desk.send(HostEvent::Resumed(None));
    assert_eq!(desk.send(end(EndReason::Answered, false))[1], RunEvent::Continued);
    assert_eq!(desk.goal().turns_judged(), 1);
    assert_eq!(desk.send(HostEvent::Closed { is_cleared: true }), [RunEvent::Dropped]);
    assert_eq!(desk.goal().decision(), Decision::Cleared);
}

#[test]
fn each_request_outside_a_goal_gets_a_review_of_its_own() {
    let mut desk = Desk { goal: None, ..Desk::with_goal() };
    let request = |desk: &Desk| desk.review.as_ref().unwrap().terms().goal.text.clone();
    desk.send(HostEvent::Prompted(Some("first".into())));
    assert_eq!(desk.whole_turn(NG1)[1], RunEvent::Continued);
    desk.send(HostEvent::Prompted(Some("second".into())));
    assert_eq!(request(&desk), "second");

    let typed = HostEvent::Prompted(Some("third".into()));
    let told = desk.turn([stop("Done."), typed, end(EndReason::Answered, true)]);
    assert!(told == [RunEvent::RoundDecided] && request(&desk) == "third");
}

fn any_event() -> impl Strategy<Value = (HostEvent, Option<&'static str>)> {
    use EndReason::*;
    let mut events = vec![HostEvent::TurnBegan, HostEvent::Opened, HostEvent::Resumed(None)];
    events.extend([stop("Done."), stop(""), HostEvent::Prompted(Some("go".into()))]);
    events.extend([Answered, Answered, Silent, Interrupted, Failed].map(|it| end(it, false)));
    events.extend([end(Answered, true), HostEvent::Closed { is_cleared: false }]);
    let reply = prop::option::weighted(0.9, prop::sample::select(&[OK, NG1, NG1, UNREADABLE][..]));
    (prop::sample::select(events), reply)
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn every_round_is_held_where_the_agent_works(
        steps in prop::collection::vec((any_event(), prop::sample::select(&["/example", "/tree", "/other"][..]), any::<bool>()), 1..30)
    ) {
        let mut desk = Desk::with_goal();
        desk.situation.is_reviewing = false;
        for ((event, _), folder, has_more) in steps {
            desk.situation.folder = folder.into();
            desk.situation.added_folders = Vec::from_iter(has_more.then(|| "/added".into()));
            desk.judged.clear();
            desk.send(event);
            if let [workspace, beside @ ..] = &desk.judged[..] {
                prop_assert_eq!(workspace, &desk.situation.folder);
                prop_assert!(desk.situation.added_folders.iter().all(|it| beside.contains(it)));
            }
        }
    }

    #[test]
    fn only_the_whole_end_of_a_turn_whose_last_round_said_ok_releases(events in prop::collection::vec(any_event(), 1..40)) {
        let mut desk = Desk::with_goal();
        desk.situation.is_reviewing = false;
        for (event, reply) in events {
            let was_ended = desk.goal().state() == State::Ended;
            let said_ok = desk.goal().held().is_some_and(|held| held.round.answers[1].attempts == round("", &[OK]).answers[0].attempts);
            let is_whole = [EndReason::Answered, EndReason::Silent].iter().any(|&it| event == end(it, false) || event == end(it, true));
            let is_waiting = event == end(EndReason::Answered, true);
            desk.reply = reply;
            let told = desk.send(event);
            prop_assert!(was_ended || desk.goal().decision() != Decision::Released || said_ok && is_whole);
            prop_assert!(!told.contains(&RunEvent::Continued) || is_whole && !is_waiting && desk.goal().state() == State::Running);
        }
    }
}

#[test]
fn no_working_time_passes_behind_an_obstacle() {
    let mut desk = Desk::with_goal();
    desk.send(HostEvent::TurnBegan);
    desk.send(HostEvent::Blocked(Obstacle::Question));
    desk.now += 9_000_000;
    desk.send(HostEvent::ToolsRan(Vec::new()));
    desk.send(HostEvent::Blocked(Obstacle::AgentLimit { until: 1 }));
    desk.situation.is_unattended = true;
    assert_eq!(desk.send(end(EndReason::Failed, false)), [RunEvent::Paused(Pause::UsageLimit)]);
    let goal = desk.goal.as_ref().unwrap();
    assert_eq!((goal.state(), goal.total().0), (State::Running, 2000));
    assert!(goal.obstacle.is_some());
    desk.send(HostEvent::TurnBegan);
    assert_eq!(desk.goal.unwrap().obstacle, None);
}
