//! Signals, while no real host or judge is at work.

use judgectl_testkit::{Api, Sandbox, Signal, wait_until};

use crate::common::kills::{Stage, Victim, kill_each};
use crate::support::*;

#[test]
fn while_run_freezes_the_goal() {
    let signals = [Signal::INT, Signal::TERM, Signal::KILL];
    // The first is asked for its version, and the second takes the snapshot.
    let rows = ["claude", "git"].into_iter().flat_map(|slow| signals.map(|which| (slow, which)));
    each(rows, |(slow, which)| {
        let sandbox = judged_by(SAYS_OK, bare());
        sandbox.script("claude", "true");
        let hold = r#"touch "$HOME/../held"; while kill -0 $PPID; do sleep 0.1; done"#;
        sandbox.script(slow, hold);
        let running = run(&sandbox, &GOAL).spawn();
        wait_until("the program is held", || sandbox.path("../held").exists());
        running.signal(which);
        running.wait().assert_code(128 + which.as_raw());
        sandbox.assert_no_process_left();
        sandbox.judgectl(["status"]).run().assert_says("no run yet");
    });
}

#[test]
fn while_check_reads_its_transcript() {
    each([Signal::INT, Signal::TERM], |which| {
        let sandbox = judged_by(SAYS_OK, bare());
        sandbox.command("mkfifo").arg("../log.jsonl").run().assert_code(0);
        let running = sandbox.judgectl(["check", "../log.jsonl"]).args(GOAL).spawn();
        let _writer = std::fs::File::create(sandbox.path("../log.jsonl")).unwrap();
        running.signal(which);
        running.wait().assert_code(128 + which.as_raw());
        assert!(runs(&sandbox).is_empty());
    });
}

fn with_fake_host(sandbox: Sandbox, api: &Api) -> Sandbox {
    sandbox.with_api(api).with_fake_claude()
}

/// A host sees no difference between this and the judges' stage, which also runs on the real one.
#[test]
fn during_a_gate() {
    let victims = [Victim::Run, Victim::HostOfRun, Victim::Host, Victim::Round];
    kill_each(with_fake_host, Stage::Gate, &victims);
}

#[test]
fn between_two_verdicts() {
    kill_each(with_fake_host, Stage::Judges, &[Victim::Run, Victim::HostOfRun]);
}
