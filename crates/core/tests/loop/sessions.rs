//! What each event of a host means for a goal or a review.

use judgectl_core::obstacle::Obstacle;
use judgectl_core::run::State;
use judgectl_core::run::event::{Pause, RunEvent};
use judgectl_core::session::{EndReason, HostEvent, JobKind, Steering, TurnEnd};
use proptest::prelude::*;

use crate::fake_session::*;
use crate::*;

#[test]
fn work_that_remains_is_sent_back_and_two_oks_release() {
    let mut session = FakeSession::with_goal();
    assert_eq!(session.whole_turn(NG1), [RunEvent::RoundDecided, RunEvent::Continued]);
    assert_eq!(session.whole_turn(OK), [RunEvent::RoundDecided, RunEvent::Concluded]);
    assert_eq!((session.goal().decision(), session.goal().turns_judged()), (Decision::Released, 2));
    assert_eq!(session.whole_turn(OK), []);
}

#[test]
fn a_round_counts_only_when_its_turn_ends_and_a_later_one_takes_its_place() {
    let mut session = FakeSession { reply: Some(OK), ..FakeSession::with_goal() };
    session.turn([stop("Done.")]);
    assert_eq!(session.goal().state(), State::Running);
    session.reply = Some(NG1);
    session.send(stop("Done again."));
    session.send(end(EndReason::Answered, false));
    assert_eq!(
        (session.goal().decision(), session.goal().turns_judged()),
        (Decision::WorkRemains, 1)
    );
    assert_eq!(session.goal().total_spent().usd, 0.5, "both rounds were paid for");
}

#[test]
fn a_turn_that_is_cut_short_is_not_judged_and_keeps_the_goal() {
    for reason in [EndReason::Interrupted, EndReason::Failed, EndReason::Silent] {
        for before in [None, Some(stop("Done."))] {
            let mut session = FakeSession { reply: Some(OK), ..FakeSession::with_goal() };
            let told = session.turn(before.into_iter().chain([end(reason, false)]));
            assert_eq!(told, [RunEvent::Paused(Pause::EndedEarly)], "{reason:?}");
            assert!(session.goal().state() == State::Running && !session.goal().is_in_turn());
        }
    }
}

#[test]
fn an_agent_that_stops_without_a_word_is_judged() {
    let told = FakeSession::with_goal().turn([stop(""), end(EndReason::Silent, false)]);
    assert_eq!(told, [RunEvent::RoundDecided, RunEvent::Continued]);
}

#[test]
fn a_turn_with_no_round_or_no_prompt_to_follow_is_unverified() {
    let mut crashed = FakeSession { reply: None, ..FakeSession::with_goal() };
    assert_eq!(
        crashed.turn([stop("Done."), end(EndReason::Answered, false)]),
        [RunEvent::Concluded]
    );
    let mut unattended = FakeSession::with_goal();
    unattended.situation.is_unattended = true;
    assert_eq!(unattended.turn([end(EndReason::Failed, false)]), [RunEvent::Concluded]);
    for session in [crashed, unattended] {
        assert_eq!(
            (session.goal().state(), session.goal().decision()),
            (State::Halted, Decision::NotJudged)
        );
    }
}

#[test]
fn the_persons_prompt_goes_first_and_reaches_the_judges() {
    let prompt = HostEvent::Prompted(Some("be brief".into()));
    let mut session = FakeSession::with_goal();
    let told = session.turn([stop("Done."), prompt, end(EndReason::Answered, true)]);
    assert_eq!(told, [RunEvent::RoundDecided, RunEvent::Paused(Pause::PersonFirst)]);
    assert!(session.prompts == ["be brief"] && session.review.is_none());
}

#[test]
fn a_background_subagent_defers_the_round() {
    let stop = stop_with("Soon.", "a", JobKind::Subagent);
    let told = FakeSession::with_goal().turn([stop, end(EndReason::Answered, false)]);
    assert_eq!(told, [RunEvent::Paused(Pause::BackgroundWork)]);
}

#[test]
fn an_agent_that_always_starts_another_subagent_is_judged_all_the_same() {
    let mut session = FakeSession::with_goal();
    for turn in 1..=8 {
        session.turn([
            stop_with("Soon.", &turn.to_string(), JobKind::Subagent),
            end(EndReason::Answered, false),
        ]);
        assert_eq!(session.goal().turns_judged(), turn / 4);
    }
}

#[test]
fn waiting_for_a_subagent_is_in_turn_time() {
    let mut session = FakeSession::with_goal();
    let turn = [stop_with("Soon.", "a", JobKind::Subagent), end(EndReason::Answered, false)];
    session.turn(turn.clone());
    session.now += 3_600_000;
    assert_eq!(session.turn(turn), [RunEvent::Concluded]);
    assert_eq!(session.goal().decision(), Decision::TimeLimit);
}

#[test]
fn a_file_that_changed_after_the_round_keeps_it_from_releasing() {
    let mut session = FakeSession { reply: Some(OK), ..FakeSession::with_goal() };
    session.turn([stop("Done.")]);
    assert_eq!(
        [0, 500].map(|late| session.goal().snapshot_to_confirm(uptime(session.now + late))),
        [None, Some(&snapshot_id("tree"))]
    );
    let (reason, late_changes) = (EndReason::Answered, vec!["a.txt".into()]);
    session.send(HostEvent::TurnEnded(TurnEnd { reason, is_prompt_waiting: false, late_changes }));
    assert_eq!(session.goal().decision(), Decision::FilesMoving);
}

#[test]
fn a_halted_goal_judges_nothing_until_it_is_resumed_and_clearing_ends_it() {
    let mut session = FakeSession::with_goal();
    session.whole_turn(ASK);
    assert_eq!(session.whole_turn(NG1), []);
    session.send(HostEvent::Steered(Steering::Resume { remark: None }));
    assert_eq!(session.send(end(EndReason::Answered, false))[1], RunEvent::Continued);
    assert_eq!(session.goal().turns_judged(), 1);
    assert_eq!(session.send(HostEvent::Closed { is_cleared: true }), [RunEvent::Dropped]);
    assert_eq!(session.goal().decision(), Decision::Cleared);
}

#[test]
fn each_request_outside_a_goal_gets_a_review_of_its_own() {
    let mut session = FakeSession { goal: None, ..FakeSession::with_goal() };
    let request =
        |session: &FakeSession| session.review.as_ref().unwrap().terms().goal.text.clone();
    session.send(HostEvent::Prompted(Some("first".into())));
    assert_eq!(session.whole_turn(NG1)[1], RunEvent::Continued);
    session.send(HostEvent::Prompted(Some("second".into())));
    assert_eq!(request(&session), "second");

    let typed = HostEvent::Prompted(Some("third".into()));
    let told = session.turn([stop("Done."), typed, end(EndReason::Answered, true)]);
    assert!(told == [RunEvent::RoundDecided] && request(&session) == "third");
}

fn any_event() -> impl Strategy<Value = (HostEvent, Option<&'static str>)> {
    use EndReason::*;
    let mut events = vec![
        HostEvent::TurnBegan,
        HostEvent::Opened,
        HostEvent::Steered(Steering::Resume { remark: None }),
    ];
    events.extend([stop("Done."), stop(""), HostEvent::Prompted(Some("go".into()))]);
    events
        .extend([Answered, Answered, Silent, Interrupted, Failed].map(|reason| end(reason, false)));
    events.extend([end(Answered, true), HostEvent::Closed { is_cleared: false }]);
    let reply = prop::option::weighted(0.9, prop::sample::select(&[OK, NG1, NG1, UNREADABLE][..]));
    (prop::sample::select(events), reply)
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn every_round_is_run_where_the_agent_works(
        steps in prop::collection::vec((any_event(), prop::sample::select(&["/example", "/tree", "/other"][..]), any::<bool>()), 1..30)
    ) {
        let mut session = FakeSession::with_goal();
        session.situation.is_reviewing = false;
        for ((event, _), folder, has_more) in steps {
            session.situation.folder = folder.into();
            session.situation.added_folders = Vec::from_iter(has_more.then(|| "/added".into()));
            session.judged.clear();
            session.send(event);
            if let [workspace, extra @ ..] = &session.judged[..] {
                prop_assert_eq!(workspace, &session.situation.folder);
                prop_assert!(session.situation.added_folders.iter().all(|added| extra.contains(added)));
            }
        }
    }

    #[test]
    fn only_the_whole_end_of_a_turn_whose_last_round_said_ok_releases(events in prop::collection::vec(any_event(), 1..40)) {
        let mut session = FakeSession::with_goal();
        session.situation.is_reviewing = false;
        for (event, reply) in events {
            let was_ended = session.goal().state() == State::Ended;
            let said_ok = session.goal().pending_round().is_some_and(|pending| pending.round.answers[1].attempts == round("", &[OK]).answers[0].attempts);
            let is_whole = [EndReason::Answered, EndReason::Silent].iter().any(|&reason| event == end(reason, false) || event == end(reason, true));
            let is_waiting = event == end(EndReason::Answered, true);
            session.reply = reply;
            let told = session.send(event);
            prop_assert!(was_ended || session.goal().decision() != Decision::Released || said_ok && is_whole);
            prop_assert!(!told.contains(&RunEvent::Continued) || is_whole && !is_waiting && session.goal().state() == State::Running);
        }
    }
}

#[test]
fn no_working_time_passes_behind_an_obstacle() {
    let mut session = FakeSession::with_goal();
    session.send(HostEvent::TurnBegan);
    session.send(HostEvent::Blocked(Obstacle::Question));
    session.now += 9_000_000;
    session.send(HostEvent::ToolsRan(Vec::new()));
    session.send(HostEvent::Blocked(Obstacle::AgentLimit { until: date(1) }));
    session.situation.is_unattended = true;
    assert_eq!(session.send(end(EndReason::Failed, false)), [RunEvent::Paused(Pause::UsageLimit)]);
    let goal = session.goal.as_ref().unwrap();
    assert_eq!((goal.state(), goal.total_spent().time), (State::Running, millis(2000)));
    assert!(goal.obstacle.is_some());
    session.send(HostEvent::TurnBegan);
    assert_eq!(session.goal.unwrap().obstacle, None);
}
