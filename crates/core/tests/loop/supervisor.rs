//! When a headless host is started and stopped.

use judgectl_core::agent::Agent;
use judgectl_core::obstacle::Obstacle;
use judgectl_core::run::Host;
use judgectl_core::session::supervisor::{
    HostExit, NextStep, OnSignal, Supervisor, SupervisorEvent, Task,
};

use crate::*;

/// A supervisor, and the run that its transitions are applied to.
struct Supervised {
    supervisor: Supervisor,
    run: Run,
}

impl Supervised {
    /// Starts a host for a new goal, whose hooks then write `entries`.
    fn hosting(on_signal: OnSignal, entries: Vec<Entry>) -> Self {
        let supervisor = Supervisor::new(Agent::Claude, on_signal, millis(60_000));
        let mut supervised = Self { supervisor, run: new_run(terms()) };
        assert_eq!(
            supervised.send(SupervisorEvent::Started(Task::Begin), 0),
            launch(Task::Begin, None)
        );
        let host = Host { agent: Agent::Claude, session: "s".into(), pid: 1 };
        supervised.run = run_after([Entry::Hosted(host)].into_iter().chain(entries));
        supervised
    }

    fn send(&mut self, event: SupervisorEvent, now: u64) -> NextStep {
        let response = self.supervisor.handle(&self.run, event, date(now), uptime(now));
        for transition in response.transitions {
            self.run.apply(stamped(now, transition.into_entry()));
        }
        response.next
    }
}

fn launch(task: Task, session: Option<&str>) -> NextStep {
    NextStep::Launch { task, session: session.map(str::to_owned) }
}

fn tick(quiet_seconds: u64) -> SupervisorEvent {
    SupervisorEvent::Tick { quiet_for: Duration::from_secs(quiet_seconds) }
}

fn exited(has_written: bool) -> SupervisorEvent {
    SupervisorEvent::HostExited(HostExit {
        has_written,
        can_retry: false,
        explanation: "it ended".into(),
    })
}

fn limited_until(reset: u64) -> Supervised {
    let limit = Entry::Blocked(Obstacle::AgentLimit { until: date(reset) });
    Supervised::hosting(OnSignal::Cancel, vec![turn_began(), limit])
}

#[test]
fn a_signal_stops_the_host_and_cancels_the_run_unless_it_is_to_be_kept() {
    for on_signal in [OnSignal::Cancel, OnSignal::Keep] {
        let mut supervised = Supervised::hosting(on_signal, vec![turn_began()]);
        assert_eq!(supervised.send(SupervisorEvent::Signalled, 1), NextStep::StopHost);
        assert_eq!(supervised.send(exited(true), 2), NextStep::Finish);
        assert_eq!(
            supervised.run.decision() == Decision::Interrupted,
            on_signal == OnSignal::Cancel
        );
        assert_eq!(supervised.run.is_running(), on_signal == OnSignal::Keep);
    }
}

#[test]
fn a_usage_limit_is_waited_for_only_within_max_wait() {
    let mut supervised = limited_until(5000);
    assert_eq!(supervised.send(exited(true), 0), NextStep::AwaitReset);
    assert_eq!(supervised.send(tick(0), 4999), NextStep::Watch);
    assert_eq!(supervised.send(tick(0), 5000), launch(Task::Continue, Some("s")));

    let mut supervised = limited_until(60_001);
    assert_eq!(supervised.send(exited(true), 0), NextStep::Finish);
    assert!(!supervised.run.is_running() && supervised.run.detail() == "it ended");
}

#[test]
fn the_wait_for_a_reset_ends_when_the_person_continues_the_run_elsewhere() {
    let mut supervised = limited_until(5000);
    supervised.send(exited(true), 0);
    supervised.run.apply(stamped(1, turn_began()));
    assert_eq!(supervised.send(tick(0), 5000), NextStep::Finish);
}

#[test]
fn a_quiet_host_is_stopped_except_during_a_turn() {
    for (entries, timeout) in [
        (vec![], 3600),
        (judged_turn(Decision::WorkRemains), 30),
        (judged_turn(Decision::Released), 2),
    ] {
        let mut supervised = Supervised::hosting(OnSignal::Cancel, entries);
        assert_eq!(supervised.send(tick(timeout), 0), NextStep::Watch);
        assert_eq!(supervised.send(tick(timeout + 1), 0), NextStep::StopHost);
    }
    let mut working = Supervised::hosting(OnSignal::Cancel, vec![turn_began()]);
    assert_eq!(working.send(tick(3000), 3_000_000), NextStep::Watch);
}

#[test]
fn a_turn_that_overruns_the_time_limit_is_stopped() {
    let mut supervised = Supervised::hosting(OnSignal::Cancel, vec![turn_began()]);
    assert_eq!(supervised.send(tick(0), 3_600_000), NextStep::StopHost);
    assert_eq!(supervised.send(exited(true), 3_600_001), NextStep::Finish);
    assert_eq!(supervised.run.decision(), Decision::TimeLimit);
}

#[test]
fn a_lost_conversation_is_replaced_by_a_new_one_once() {
    let mut supervised = Supervised::hosting(OnSignal::Cancel, judged_turn(Decision::Stalled));
    assert_eq!(
        supervised.send(SupervisorEvent::Started(Task::Resume), 0),
        launch(Task::Resume, Some("s"))
    );
    assert_eq!(supervised.send(exited(false), 0), launch(Task::Resume, None));
    assert_eq!(supervised.send(exited(false), 0), NextStep::Finish);
    assert!(!supervised.run.is_running() && supervised.run.decision() == Decision::NotJudged);
}
