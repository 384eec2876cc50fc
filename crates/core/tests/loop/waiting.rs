//! How long a finished round waits for the agent's background jobs.

use judgectl_core::session::EndReason;
use judgectl_core::session::waiting::{JobsSeen, WaitStep, Waiting};

use crate::fake_session::*;
use crate::*;

/// Returns after how many seconds a round stops waiting for jobs that always look like this.
fn seconds_waited(session: &mut FakeSession, seen: JobsSeen) -> Option<u64> {
    session.turn([stop("Waiting.")]);
    let seconds =
        Waiting::begin(session.goal(), false, uptime(session.now)).and_then(|mut waiting| {
            (1..).find(|n| {
                waiting.observe(session.goal(), seen, uptime(session.now + n * 1000))
                    == WaitStep::Decide
            })
        });
    session.send(end(EndReason::Answered, false));
    seconds
}

#[test]
fn a_round_waits_for_a_job_by_what_the_job_does() {
    let idle = JobsSeen::default();
    let (busy, server) =
        (JobsSeen { is_busy: true, ..idle }, JobsSeen { is_listening: true, ..idle });
    let first = |seen| seconds_waited(&mut FakeSession::with_goal(), seen);
    assert_eq!([first(server), first(idle)], [Some(2), Some(30)]);
    assert!(first(busy) > Some(3500), "until the time is up");

    let mut working = FakeSession::with_goal();
    assert_eq!([(); 2].map(|()| seconds_waited(&mut working, idle)), [Some(30), Some(2)]);
    let mut only_waiting = FakeSession { files: Some("same"), ..FakeSession::with_goal() };
    assert!([(); 2].map(|()| seconds_waited(&mut only_waiting, idle))[1] > Some(3500));
}

#[test]
fn a_release_waits_for_a_busy_job_and_stands_only_if_the_job_changed_nothing() {
    let mut session = FakeSession { reply: Some(OK), ..FakeSession::with_goal() };
    session.turn([stop("Done.")]);
    let now = uptime(session.now);
    assert!(
        Waiting::begin(session.goal(), true, now).is_none(),
        "it is confirmed after the host ends"
    );
    let idle = JobsSeen::default();
    let ended = JobsSeen { has_one_ended: true, have_all_ended: true, ..idle };
    for (seen, expected) in [
        (JobsSeen { is_busy: true, ..idle }, WaitStep::KeepWaiting),
        (idle, WaitStep::Decide),
        (ended, WaitStep::Decide),
        (JobsSeen { have_files_changed: true, ..ended }, WaitStep::Defer),
        (JobsSeen { is_prompt_waiting: true, ..idle }, WaitStep::Defer),
    ] {
        let mut waiting = Waiting::begin(session.goal(), false, now).unwrap();
        assert!(waiting.compares_files());
        assert_eq!(
            waiting.observe(session.goal(), seen, now + millis(60_000)),
            expected,
            "{seen:?}"
        );
    }
}
