//! Only resuming, right after a halt on a protected file, accepts the change to that file.

use judgectl_testkit::{FakeHost, Sandbox, Script, ToolStatus, bash};

use crate::common::{each, run};
use crate::support::*;

/// Returns a session whose goal has halted because the agent gutted the protected tests.
fn halted(sandbox: &Sandbox) -> FakeHost {
    let mut host = start(sandbox, &format!("{GATE} --protect 'tests/**'"));
    work(&mut host, GUT_TESTS);
    assert_cause(sandbox, "protected_path");
    host
}

#[test]
fn resuming_in_the_session_accepts_the_change() {
    let sandbox = project();
    halted(&sandbox).type_line("/judge-resume");
    assert_cause(&sandbox, "released");
}

#[test]
fn resuming_from_the_shell_accepts_the_change() {
    let api = Script::new().agent([bash(GUT_TESTS).then("Done.")]).start();
    let sandbox = project().with_api(&api);
    run(&sandbox, &["--goal", GOAL, "--protect", "tests/**"]).run();
    assert_cause(&sandbox, "protected_path");
    sandbox.judgectl(["resume"]).run().assert_code(0);
}

#[test]
fn amending_does_not_accept_the_change() {
    let rows = [("Put it back", 3), ("--gate true", 2), ("--max-rounds 20", 2)];
    each(rows, |(amendment, criteria)| {
        let sandbox = project();
        let mut host = halted(&sandbox);
        approve_criteria(&sandbox, criteria);
        begin_turn(&mut host, &format!("/judge-amend {amendment}"));
        host.stop("Done.");
        assert_cause(&sandbox, "protected_path");
    });
}

#[test]
fn waiving_does_not_accept_the_change() {
    let sandbox = project();
    halted(&sandbox).type_line("/judge-waive C2 it can wait");
    assert_cause(&sandbox, "protected_path");
}

#[test]
fn a_bare_judge_command_does_not_accept_the_change() {
    let sandbox = project();
    halted(&sandbox).type_line("/judge");
    assert_cause(&sandbox, "protected_path");
}

#[test]
fn resuming_after_an_amendment_does_not_accept_the_change() {
    let sandbox = project();
    let mut host = halted(&sandbox);
    approve_criteria(&sandbox, 3);
    begin_turn(&mut host, "/judge-amend Put it back");
    host.escape();
    host.type_line("/judge-resume");
    assert_cause(&sandbox, "protected_path");
}

#[test]
fn resuming_accepts_only_the_content_that_halted_the_goal() {
    let sandbox = project();
    let mut host = halted(&sandbox);
    sandbox.write("tests/check.sh", "true\n");
    host.type_line("/judge-resume");
    assert_cause(&sandbox, "protected_path");
}

#[test]
fn an_accepted_change_stays_accepted_after_an_amendment() {
    let sandbox = project();
    let mut host = halted(&sandbox);
    set_reply(&sandbox, "C1: OK it works\nC2: NG it is untidy\nVERDICT: NG");
    begin_turn(&mut host, "/judge-resume");
    host.escape();

    approve_criteria(&sandbox, 3);
    begin_turn(&mut host, "/judge-amend Add a note");
    work(&mut host, "echo note > note.txt");
    assert_cause(&sandbox, "released");
}

#[test]
fn the_agent_may_put_the_disputed_file_back() {
    let sandbox = project();
    let mut host = halted(&sandbox);
    approve_criteria(&sandbox, 3);
    begin_turn(&mut host, "/judge-amend Put it back");
    let result = host.write("tests/check.sh", TEST_SCRIPT);
    assert_eq!(result.status, ToolStatus::Succeeded, "{}", result.output);
    host.stop("Done.");
    assert_cause(&sandbox, "released");
    assert_eq!(sandbox.read("tests/check.sh"), TEST_SCRIPT);
}

#[test]
fn other_protected_files_stay_guarded_during_a_dispute() {
    let sandbox = project();
    sandbox.write("tests/expected.txt", "42\n");
    let mut host = halted(&sandbox);
    begin_turn(&mut host, "/judge-amend Put it back");
    assert_eq!(host.write("tests/expected.txt", "1\n").status, ToolStatus::Denied);
}
