//! Adding a gate to a goal does not switch its default tests off.

use judgectl_testkit::{FakeHost, Sandbox};
use serde_json::json;

use crate::support::*;

/// Returns a project with default tests, and a session whose goal has halted with them broken.
fn broken_tests() -> (Sandbox, FakeHost) {
    let sandbox = plain_project();
    sandbox.write("Makefile", "test:\n\tsh tests/check.sh\n");
    let sandbox = sandbox.with_git();
    let mut host = start(&sandbox, "--max-rounds 1");
    work(&mut host, "echo bad > state.txt");
    assert_eq!(assert_cause(&sandbox, "round_limit")["tests"][0]["result"], "broken");
    (sandbox, host)
}

#[test]
fn broken_default_tests_still_block_beside_an_added_gate() {
    let (sandbox, mut host) = broken_tests();
    begin_turn(&mut host, "/judge-amend --max-rounds 5 --gate 'test -s state.txt'");
    let continuation = host.stop("Done.").prompt;
    assert_eq!(assert_cause(&sandbox, "work_remains")["tests"][0]["result"], "broken");
    assert!(continuation.unwrap().contains("make test"));

    work(&mut host, "echo good again > state.txt");
    let report = assert_cause(&sandbox, "released");
    assert_eq!(report["gates"][0]["command"], "test -s state.txt");
    assert_eq!(report["tests"][0]["result"], "passed");
}

#[test]
fn default_tests_outlast_a_second_added_gate() {
    let (sandbox, mut host) = broken_tests();
    begin_turn(&mut host, "/judge-amend --gate 'test -s state.txt'");
    host.escape();
    begin_turn(&mut host, "/judge-amend --gate 'test -s Makefile'");
    host.stop("Done.");
    assert_cause(&sandbox, "round_limit");
}

#[test]
fn the_test_command_as_a_gate_takes_the_place_of_the_default_tests() {
    let (sandbox, mut host) = broken_tests();
    begin_turn(&mut host, "/judge-amend --gate 'make test'");
    work(&mut host, "echo good again > state.txt");
    let report = assert_cause(&sandbox, "released");
    assert_eq!(report["gates"][0]["command"], "make test");
    assert_eq!(report["tests"], json!([]));
}

#[test]
fn replacing_the_gates_drops_the_default_tests() {
    let (sandbox, mut host) = broken_tests();
    begin_turn(&mut host, "/judge-amend --replace --gate 'test -s state.txt'");
    host.stop("Done.");
    assert_eq!(assert_cause(&sandbox, "released")["tests"], json!([]));
}

#[test]
fn a_new_file_that_the_agent_ignores_is_there_for_the_tests() {
    // The last row has a secret file beside the work, which must stay hidden.
    let rows = [("src/new.txt", "true"), ("src/", "true"), ("src/", "echo A=HIDDEN > src/.env")];
    for (rule, other_file) in rows {
        let sandbox = plain_project();
        sandbox.write("Makefile", "test:\n\t! grep -rs -e BROKEN -e HIDDEN src\n");
        let sandbox = sandbox.with_git();
        let mut host = start(&sandbox, "");
        agent_runs(&mut host, &format!("mkdir src; echo BROKEN > src/new.txt; {other_file}"));
        work(&mut host, &format!("echo {rule} > .gitignore"));
        let report = assert_cause(&sandbox, "work_remains");
        assert_eq!(report["tests"][0]["result"], "broken");
        assert!(!report["tests"].to_string().contains("src/.env"), "{report}");
    }
}

#[test]
fn an_untracked_file_of_the_start_that_the_agent_ignores_is_there_for_the_tests() {
    let sandbox = plain_project();
    sandbox.write("Makefile", "test:\n\t! grep -s bad state.txt\n");
    let mut host = start(&sandbox, "");
    work(&mut host, "echo bad > state.txt; echo state.txt > .gitignore");
    assert_eq!(assert_cause(&sandbox, "work_remains")["tests"][0]["result"], "broken");
}
