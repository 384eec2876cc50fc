//! Killing each process of a goal, and resuming the goal afterwards.

use judgectl_testkit::{
    Api, Latch, Role, Sandbox, Script, Signal, say, signal, stand_in_judge, wait_until, write,
};

use super::rounds::*;
use super::*;

/// What is under way when the signal comes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    Turn,
    Gate,
    /// One has said OK, and the other is still reading.
    Judges,
}

/// The process that gets the signal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Victim {
    Run,
    HostOfRun,
    /// With no `judgectl run` above it to clear up.
    Host,
    /// The `judgectl` that holds the round.
    Round,
}

/// Puts the real hosts or the fake one into a sandbox.
pub type WithHosts = fn(Sandbox, &Api) -> Sandbox;

const HOLD: &str = "touch ../held; sleep 600";

fn wait_for_hold(sandbox: &Sandbox) {
    wait_until("the stage is reached", || sandbox.path("../held").exists());
}

/// Round 1 fails its gate, and the signal comes in the second turn or its round.
fn kill_and_resume(with_hosts: WithHosts, stage: Stage, victim: Victim, which: Signal) {
    let latch = Latch::new();
    let at = |here, text| if stage == here { say(text).held(&latch) } else { say(text) };
    let second = write("done.txt", "words").then(at(Stage::Turn, "Done."));
    let api = Script::new().agent(["Soon.".into(), second]).codex_judge([at(Stage::Judges, OK)]);
    let api = api.start();
    let sandbox = with_hosts(bare(), &api);
    let counted = format!("echo >> \"$HOME/asked\"; {SAYS_OK}");
    // Only a judge that is at work when the signal comes needs to be the real program.
    let is_real = stage == Stage::Judges && sandbox.bin().join("codex").exists();
    let slow = if is_real { seat("codex", "3m") } else { stand_in_judge(Role::CodexJudge) };
    sandbox.config(&(scripted_seat("quick", &counted, "3m") + &slow));
    let asked = || std::fs::read(sandbox.home().join("asked")).map_or(0, |lines| lines.len());
    let hold = if stage == Stage::Gate { HOLD } else { "true" };
    let gate = format!("test -e done.txt || exit; test -e ../held && exit; {hold}");
    sandbox.write("judgectl.toml", format!("gates = ['{gate}']"));

    let running = match victim {
        Victim::Host => headless(&sandbox, "/judge write it").spawn(),
        _ => run(&sandbox, &GOAL).spawn(),
    };
    match stage {
        Stage::Gate => wait_for_hold(&sandbox),
        _ => latch.wait_for(1),
    }
    let before = usize::from(stage == Stage::Judges);
    wait_until("the quick judge has answered", || asked() == before);
    let find = |part| sandbox.processes().into_iter().find(|it| it.command.contains(part));
    let (pid, code) = match victim {
        Victim::Run if which == Signal::TERM => (running.pid, 130),
        Victim::Run | Victim::Host => (running.pid, 128 + which.as_raw()),
        Victim::HostOfRun => (find("--plugin-dir").unwrap().pid, 6),
        Victim::Round => (find("judgectl hook").unwrap().pid, 6),
    };
    signal(pid, which);
    let output = running.wait().assert_code(code);
    sandbox.assert_no_process_left();
    let report = status(&sandbox);
    assert!(report["outcome"] != "met" && report["round"] == 1, "{report}");
    if code == 130 {
        return assert_eq!(output.json()["outcome"], "cancelled");
    } else if code == 6 {
        assert_holds(&output.json()["message"], "NOT verified");
    }

    latch.release();
    std::fs::remove_file(sandbox.path("done.txt")).unwrap();
    resumed(&sandbox, &report, "/judge-resume").run();
    let report = status(&sandbox);
    assert!(report["outcome"] == "met" && report["round"] == 2, "{report}");
    // Once behind the gate that is red again, and once for the release.
    assert_eq!([asked(), api.turns(Role::CodexJudge).len()], [before + 2; 2]);
    sandbox.assert_no_process_left();
}

/// Sends each victim SIGTERM, and in another run SIGKILL.
pub fn kill_each(with_hosts: WithHosts, stage: Stage, victims: &[Victim]) {
    for which in [Signal::TERM, Signal::KILL] {
        each(victims.iter().map(|&victim| (victim, which)), |(victim, which)| {
            kill_and_resume(with_hosts, stage, victim, which);
        });
    }
}
