//! A release waits for the agent's busy background job.

use judgectl_testkit::{FakeHost, Sandbox};

use crate::support::*;

/// Keeps a processor busy for two to three seconds.
const BUSY: &str = "while [ $SECONDS -lt 3 ]; do :; done";

/// Has the agent start `job` and stop. If the job's end begins a turn, the agent stops again.
fn stop_with_job(sandbox: &Sandbox, job: &str) -> FakeHost {
    let mut host = start(sandbox, GATE);
    agent_runs(&mut host, "echo note > note.txt");
    host.background_bash(job);
    if host.stop("Done.").is_in_turn {
        host.stop("Done.");
    }
    host
}

#[test]
fn a_job_that_breaks_the_gate_prevents_the_release() {
    let sandbox = project();
    let _host = stop_with_job(&sandbox, &format!("{BUSY}; echo bad > state.txt"));
    assert_eq!(assert_cause(&sandbox, "work_remains")["gates"][0]["passed"], false);
}

#[test]
fn what_a_job_writes_is_judged_before_the_release() {
    let sandbox = project();
    let _host = stop_with_job(&sandbox, &format!("{BUSY}; echo late > late.txt"));
    assert_cause(&sandbox, "released");
    assert_packet_has(&sandbox, &["+late"]);
}

#[test]
fn a_job_that_changes_nothing_only_delays_the_release() {
    let sandbox = project();
    let _host = stop_with_job(&sandbox, &format!("{BUSY}; touch ~/finished"));
    assert_cause(&sandbox, "released");
    assert!(sandbox.home().join("finished").exists(), "the release did not wait");
}

#[test]
fn an_idle_job_does_not_prevent_the_release() {
    let sandbox = project();
    let _host = stop_with_job(&sandbox, "sleep 600");
    assert_cause(&sandbox, "released");
}
