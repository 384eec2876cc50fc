//! What the person and the agent can do in an interactive session.

use judgectl_testkit::{FakeHost, Script, ToolStatus, wait_until, write};

use crate::support::*;

#[test]
fn a_failing_gate_starts_another_turn_and_a_passing_one_releases() {
    let sandbox = judged_by(SAYS_OK, bare());
    let mut host = FakeHost::open(&sandbox);
    let start = host.type_line("/judge --gate 'test -f a.txt' write a.txt");
    assert!(start.prompt.unwrap().contains("write a.txt"));
    assert!(host.stop("Done.").prompt.unwrap().contains("test -f a.txt"));
    assert_eq!(host.bash("cat a.txt").status, ToolStatus::Failed);
    assert_eq!(host.write("a.txt", "a").status, ToolStatus::Succeeded);
    assert!(!host.stop("Done.").is_in_turn);
    assert_eq!(status(&sandbox)["outcome"], "met");
}

#[test]
fn only_the_person_lets_a_command_past_the_guard() {
    let sandbox = judged_by(SAYS_OK, bare());
    sandbox.write("notes/a.txt", "mine");
    let mut host = FakeHost::open(&sandbox);
    host.type_line("/judge tidy up");
    assert_eq!(host.bash("rm -rf notes").status, ToolStatus::Denied);
    assert!(sandbox.path("notes").exists());
    assert_eq!(host.bash_approved("rm -rf notes").status, ToolStatus::Succeeded);
    assert!(!sandbox.path("notes").exists());
}

#[test]
fn a_goal_outlives_esc_in_a_round_and_a_restart() {
    let sandbox =
        judged_by("test -e ~/asked && echo 'VERDICT: OK' || { touch ~/asked; sleep 600; }", bare());
    let mut host = FakeHost::open(&sandbox);
    host.type_line("/judge write it");
    host.begin_stop("Done.");
    wait_until("the judge is asked", || sandbox.home().join("asked").exists());
    assert!(!host.escape().is_in_turn);
    let session = host.close().session;
    sandbox.assert_no_process_left();
    assert_eq!(status(&sandbox)["state"], "running");

    let mut host = FakeHost::resume(&sandbox, &session);
    host.type_line("go on");
    host.stop("Done.");
    assert_eq!(status(&sandbox)["outcome"], "met");
}

#[test]
fn clear_ends_the_goal() {
    let sandbox = judged_by(SAYS_OK, bare());
    let mut host = FakeHost::open(&sandbox);
    let before = host.type_line("/judge write it").session;
    assert_ne!(host.clear().session, before);
    let report = status(&sandbox);
    assert!(report["state"] == "ended" && report["outcome"] != "met", "{report}");
}

#[test]
fn run_drives_the_fake_host() {
    let api = Script::new().agent(["Soon.".into(), write("a.txt", "a").then("Done.")]).start();
    let sandbox = judged_by(SAYS_OK, project(&api));
    let flags = ["--goal", "write it", "--gate", "test -f a.txt", "--max-rounds", "1"];
    run(&sandbox, &flags).run().assert_code(3);
    sandbox.judgectl(["resume"]).run().assert_code(0);
}
