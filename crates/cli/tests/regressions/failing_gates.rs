//! A gate that the work cannot affect does not use up the rounds.

use judgectl_testkit::{FakeHost, Script};

use crate::common::{each, run};
use crate::support::*;

/// Fails in the same way until there is a file named `database`.
const NEEDS_DATABASE: &str = "--gate 'test -e database || { echo no database; exit 1; }'";
const COMMENTS: [&str; 3] = ["# run the tests", "  # run the tests", "# first\n# second"];

#[test]
fn the_agent_is_told_that_the_gate_failed_before_the_goal() {
    let sandbox = project();
    let mut host = start(&sandbox, NEEDS_DATABASE);
    let continuation = work(&mut host, "echo one > one.txt").prompt.unwrap();
    assert!(continuation.contains("before"), "{continuation}");
}

#[test]
fn a_gate_that_fails_as_it_did_before_halts_in_the_second_round() {
    let sandbox = project();
    let mut host = start(&sandbox, NEEDS_DATABASE);
    work(&mut host, "echo one > one.txt");
    assert_cause(&sandbox, "work_remains");
    work(&mut host, "echo two > two.txt");
    let report = assert_cause(&sandbox, "gate_already_failing");
    assert_eq!(report["outcome"], "needs_human");
    assert_eq!(report["round"], 2);

    sandbox.write("database", "");
    host.type_line("/judge-resume");
    assert_cause(&sandbox, "released");
}

#[test]
fn a_gate_that_the_agent_fixes_in_the_second_round_releases() {
    let sandbox = project();
    let mut host = start(&sandbox, NEEDS_DATABASE);
    work(&mut host, "echo one > one.txt");
    work(&mut host, "touch database");
    assert_cause(&sandbox, "released");
}

#[test]
fn work_remains_while_a_judge_objects() {
    let sandbox = project();
    set_reply(&sandbox, "C1: NG the database is missing\nC2: OK it is tidy\nVERDICT: NG");
    let mut host = start(&sandbox, NEEDS_DATABASE);
    work(&mut host, "echo one > one.txt");
    work(&mut host, "echo two > two.txt");
    assert_cause(&sandbox, "work_remains");
}

#[test]
fn work_remains_while_the_gate_fails_in_a_new_way() {
    let sandbox = project();
    sandbox.write("todo.txt", "parser\nprinter\nmanual\n");
    let mut host = start(&sandbox, "--gate '! grep . todo.txt'");
    work(&mut host, "sed -i 1d todo.txt");
    work(&mut host, "sed -i 1d todo.txt");
    assert_cause(&sandbox, "work_remains");
}

#[test]
fn work_remains_while_a_gate_fails_that_passed_before() {
    let sandbox = project();
    let mut host = start(&sandbox, GATE);
    work(&mut host, "echo bad > state.txt");
    work(&mut host, "echo two > two.txt");
    assert_cause(&sandbox, "work_remains");
}

#[test]
fn a_comment_is_refused_as_a_gate_in_a_session() {
    each(COMMENTS, |comment| {
        let sandbox = project();
        let mut host = FakeHost::open(&sandbox);
        host.type_line(&format!("/judge --gate '{comment}' {GOAL}")).assert_code(2);
    });
}

#[test]
fn a_comment_is_refused_as_an_added_gate() {
    let sandbox = project();
    let mut host = start(&sandbox, GATE);
    host.escape();
    host.type_line("/judge-amend --gate '# run the linter'").assert_code(2);
}

#[test]
fn a_comment_is_refused_as_a_gate_in_the_shell() {
    let api = Script::new().start();
    let sandbox = project().with_api(&api);
    let flags = ["--goal", GOAL, "--gate", COMMENTS[0]];
    run(&sandbox, &flags).run().assert_code(2);
    sandbox.judgectl(["check", "--base", "HEAD"]).args(flags).run().assert_code(2);
}

#[test]
fn a_comment_is_refused_as_a_gate_in_the_config() {
    let sandbox = project();
    sandbox.write("judgectl.toml", "gates = ['# run the tests']");
    FakeHost::open(&sandbox).type_line(&format!("/judge {GOAL}")).assert_code(2);
}

#[test]
fn a_command_with_a_comment_is_a_gate() {
    each(["sh tests/check.sh # the tests", "# the tests\nsh tests/check.sh"], |gate| {
        let sandbox = project();
        work(&mut start(&sandbox, &format!("--gate '{gate}'")), "echo bad > state.txt");
        assert_cause(&sandbox, "work_remains");
    });
}
