//! Signals, while a real host or a real judge is at work.

use judgectl_testkit::{Latch, Sandbox, Script, Signal, say};

use crate::common::kills::{Stage, Victim, kill_each};
use crate::common::rounds::*;
use crate::common::*;

#[test]
fn during_a_turn() {
    kill_each(Sandbox::with_hosts, Stage::Turn, &[Victim::Run, Victim::HostOfRun, Victim::Host]);
}

#[test]
fn between_two_verdicts() {
    kill_each(Sandbox::with_hosts, Stage::Judges, &[Victim::Host, Victim::Round]);
}

#[test]
fn while_check_waits_for_real_judges() {
    each([(Signal::INT, 130), (Signal::TERM, 130), (Signal::KILL, 137)], |(which, code)| {
        let latch = Latch::new();
        let api = Script::new().judges([say(OK).held(&latch)]).start();
        let sandbox = sandbox(&api);
        let running = check(&sandbox).spawn();
        latch.wait_for(2);
        running.signal(which);
        running.wait().assert_code(code);
        sandbox.assert_no_process_left();
        assert_eq!(
            status(&sandbox)["outcome"],
            if code == 130 { "cancelled" } else { "unverified" }
        );
    });
}
