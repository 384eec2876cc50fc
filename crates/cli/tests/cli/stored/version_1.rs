//! Ledger 1, recording 1 and snapshot manifest 1, as version 0.1 wrote them.

use judgectl_testkit::{Sandbox, Script};

use super::fixtures::*;
use crate::common::{JUDGECTL, kept_packet, status};
use crate::support::{Court, assert_holds, assert_lacks};

const OUTCOMES: [&str; 3] = ["not_met", "not_met", "met"];

/// What the story of `v1/run` and `v1/recording.json` must contain.
const STORY: [&str; 12] = [
    "Greet the reader",
    "a.txt exists",
    "it says hello",
    "make test",
    "sonnet",
    "codex",
    "All tests pass.",
    "[Makefile:2: test] Error 1",
    "@pytest.mark.skip",
    "it says helo",
    "mend the typo",
    "a test is skipped",
];

/// The goal began with `notes.txt` untracked. Its one turn fixed `a.txt`, removed `gone.txt` and
/// wrote an ignored log. Then the gate `test -e ../mended` failed, and it reached its round limit.
fn halted() -> Sandbox {
    halted_run(
        "v1/halted",
        "echo helo > a.txt; echo farewell > gone.txt; echo '*.log' > .gitignore",
        "echo hello > a.txt; rm gone.txt; echo noise > before.log; echo draft > notes.txt",
    )
}

#[track_caller]
fn assert_met_with_its_diff_and_journal(sandbox: &Sandbox) {
    assert_eq!(status(sandbox)["outcome"], "met");
    let packet = kept_packet(sandbox);
    assert_holds(&packet, &["-helo", "+hello", "-farewell", "-draft", "+final", "rm gone.txt"]);
    assert_lacks(&packet, &["+noise", "+*.log"]);
    assert_eq!(outcomes(&export(sandbox)), ["capped", "met"]);
}

#[test]
fn a_halted_goal_opens() {
    let sandbox = halted();
    let report = sandbox.judgectl(["status", "--format", "json"]).run().assert_code(3).json();
    assert_eq!(report["state"], "halted");
    assert_eq!(report["cause"], "round_limit");
    assert_eq!(report["gates"][0]["ending"], "exit 1");
    assert_holds(&output_of(&sandbox, &["show"]), &["Greet the reader", "test -e ../mended"]);
}

#[test]
fn a_halted_goal_resumes_in_its_session() {
    let sandbox = halted();
    shell(&sandbox, "echo final > notes.txt; touch ../mended");
    resume_in_session(&sandbox).assert_code(0);
    assert_met_with_its_diff_and_journal(&sandbox);
}

#[test]
fn a_halted_goal_resumes_from_the_shell() {
    let api = Script::new().start();
    let sandbox = halted().with_api(&api).with_fake_claude();
    shell(&sandbox, "echo final > notes.txt; touch ../mended");
    sandbox.judgectl(["resume"]).run().assert_code(0);
    assert_met_with_its_diff_and_journal(&sandbox);
}

/// Version 0.1 kept no checkpoint for a round, so only the start is listed.
#[test]
fn the_start_of_a_halted_goal_is_a_checkpoint() {
    let sandbox = halted();
    assert_eq!(output_of(&sandbox, &["checkpoints"]).lines().count(), 1);

    output_of(&sandbox, &["restore", "--round", "0"]);
    assert_eq!(sandbox.read("a.txt"), "helo\n");
    assert_eq!(sandbox.read("gone.txt"), "farewell\n");
    assert_eq!(sandbox.read("before.log"), "noise\n");

    let checkpoints = output_of(&sandbox, &["checkpoints"]);
    let before_restore = checkpoints.lines().last().unwrap().split_whitespace().next().unwrap();
    let patch = output_of(&sandbox, &["diff", "--checkpoint", before_restore]);
    assert_holds(&patch, &["-helo\n+hello", "-farewell"]);

    output_of(&sandbox, &["restore", "--undo"]);
    assert_eq!(sandbox.read("a.txt"), "hello\n");
}

#[test]
fn a_recording_replays_shows_and_reports() {
    let sandbox = Sandbox::new(JUDGECTL);
    let path = fixture("v1/recording.json");
    let open = |command| output_of(&sandbox, &[command, path.to_str().unwrap()]);
    assert_holds(&open("replay"), &[&OUTCOMES.join(", ")]);
    assert_holds(&open("show"), &STORY);
    assert_holds(&open("report"), &["+helo", "mend the typo"]);
}

#[test]
fn a_finished_run_opens_and_exports() {
    let sandbox = Sandbox::new(JUDGECTL);
    install_run(&sandbox, "v1/run");
    let report = status(&sandbox);
    assert_eq!(report["outcome"], "met");
    assert_eq!(report["round"], 3);
    assert_holds(&output_of(&sandbox, &["show"]), &STORY);
    assert_holds(&output_of(&sandbox, &["report"]), &["+helo", "mend the typo"]);

    let recording = export(&sandbox);
    assert_eq!(outcomes(&recording), OUTCOMES);
    assert_holds(&recording.to_string(), &["+helo", "test_skipped", "a.txt says hello."]);
    output_of(&sandbox, &["replay", "../home/exported.json"]);
}

#[test]
fn a_newer_run_is_refused_and_left_as_it_is() {
    let court = Court::new();
    let ledger = install_run(&court, "v1/run").join("ledger.jsonl");
    let newer = court.read(&ledger).replace(r#"{"version":1,"#, r#"{"version":99,"#);
    court.write(&ledger, &newer);
    court.judgectl(["status"]).run().assert_code(2).assert_says("99");
    court.check(&[]).run().assert_code(0);
    assert_eq!(court.read(&ledger), newer);
}
