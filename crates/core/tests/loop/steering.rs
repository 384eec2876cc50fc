//! The commands by which the person changes, resumes or ends a goal.

use judgectl_core::session::{EndReason, HostEvent, Steering};

use crate::fake_session::*;
use crate::*;

fn amend(terms: Terms) -> Steering {
    Steering::Amend { frozen: Box::new(frozen(terms)), listing_cost_usd: 0.0 }
}

#[test]
fn only_resuming_after_a_protected_path_halt_accepts_the_change() {
    let resume = Steering::Resume { remark: None };
    let waive = Steering::waive(&new_run(terms()), 1, &"later".into()).unwrap();
    for steering in [resume.clone(), Steering::Rejudge, amend(terms()), waive, Steering::Stop] {
        for is_protected in [true, false] {
            let mut session = FakeSession::with_goal();
            session.findings.extend(is_protected.then(protected_finding));
            session.whole_turn(ASK);
            session.send(HostEvent::Steered(steering.clone()));
            let accepts = is_protected && steering == resume;
            assert_eq!(session.goal().accepted_changes().is_some(), accepts, "{steering:?}");
            assert_eq!(session.goal().is_disputed("tests/a.rs"), is_protected && !accepts);
        }
    }
}

#[test]
fn resuming_after_an_amendment_does_not_accept_the_earlier_change() {
    let mut session =
        FakeSession { findings: vec![protected_finding()], ..FakeSession::with_goal() };
    session.whole_turn(OK);
    session.send(HostEvent::Steered(amend(terms())));
    session.send(HostEvent::Steered(Steering::Resume { remark: None }));
    session.send(end(EndReason::Answered, false));
    assert_eq!(session.goal().accepted_changes(), None);
    assert_eq!(session.goal().decision(), Decision::ProtectedPath);
}

#[test]
fn a_command_that_ends_the_goal_is_final() {
    for (steering, decision) in [
        (Steering::accept(&"good enough".into()), Decision::Accepted),
        (Steering::Stop, Decision::Stopped),
        (Steering::Replace, Decision::Replaced),
    ] {
        let mut session = FakeSession::with_goal();
        session.send(HostEvent::Steered(steering));
        assert_eq!(session.send(HostEvent::Steered(amend(terms()))), []);
        assert!(session.goal().has_ended() && session.goal().decision() == decision);
    }
}

#[test]
fn an_amendment_that_contradicts_itself_halts() {
    let mut contradictory = terms();
    contradictory.goal.conflict = Some("both on and off".into());
    let mut session = FakeSession::with_goal();
    session.send(HostEvent::Steered(amend(contradictory)));
    assert_eq!(session.goal().decision(), Decision::Contradictory);
}
