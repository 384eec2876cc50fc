//! A goal that follows an unfinished one keeps its start, so that damage never becomes the base.

use judgectl_testkit::{FakeHost, Latch, Sandbox, Script, Signal, bash, say};

use crate::common::{each, kept_packet, run, status};
use crate::support::*;

const PROTECT: &str = "--protect 'tests/**'";
const RUN_FLAGS: [&str; 4] = ["--goal", GOAL, "--protect", "tests/**"];
const ADD_LIBRARY: [&str; 2] = ["--add-dir", "../library"];
/// Commits in a later second than the agent's turn.
const COMMIT_LATER: &str = "GIT_COMMITTER_DATE=2090-01-01T00:00 git commit -qam mine";

/// Runs the goal from the shell, and presses Ctrl-C once the agent has run `command`.
fn interrupt_run_after(sandbox: &Sandbox, command: &str, host_arguments: &[&str]) {
    let latch = Latch::new();
    let api = Script::new().agent([bash(command).then(say("Done.").held(&latch))]).start();
    let command = run(sandbox, &RUN_FLAGS).args(host_arguments);
    let running = command.env("ANTHROPIC_BASE_URL", api.url()).spawn();
    latch.wait_for(1);
    running.signal(Signal::INT);
    running.wait().assert_code(130);
    latch.release();
}

/// Runs the goal from the shell, with an agent that changes nothing.
fn run_again(sandbox: &Sandbox, flags: &[&str], host_arguments: &[&str]) {
    let api = Script::new().start();
    let command = run(sandbox, &[&RUN_FLAGS, flags].concat()).args(host_arguments);
    command.env("ANTHROPIC_BASE_URL", api.url()).run();
}

/// Leaves the goal by typing `command`, which may be `/clear`.
fn leave(host: &mut FakeHost, command: &str) {
    host.escape();
    if command == "/clear" {
        host.clear();
    } else {
        host.type_line(command);
    }
}

#[test]
fn the_start_outlasts_ctrl_c() {
    each([true, false], |has_git| {
        let sandbox = if has_git { project() } else { plain_project() };
        interrupt_run_after(&sandbox, GUT_TESTS, &[]);
        run_again(&sandbox, &[], &[]);
        assert_cause(&sandbox, "protected_path");
    });
}

#[test]
fn the_start_outlasts_two_interruptions() {
    let sandbox = project();
    interrupt_run_after(&sandbox, GUT_TESTS, &[]);
    interrupt_run_after(&sandbox, "echo note > note.txt", &[]);
    run_again(&sandbox, &[], &[]);
    assert_cause(&sandbox, "protected_path");
}

#[test]
fn the_start_outlasts_stopping_and_clearing() {
    each(["/judge-stop", "/clear"], |command| {
        let sandbox = project();
        let mut host = start(&sandbox, PROTECT);
        agent_runs(&mut host, GUT_TESTS);
        leave(&mut host, command);
        set_goal(&mut host, PROTECT);
        host.stop("Done.");
        assert_cause(&sandbox, "protected_path");
    });
}

#[test]
fn tests_that_were_broken_before_ctrl_c_still_block() {
    let sandbox = project();
    sandbox.write("Makefile", "test:\n\tsh tests/check.sh\n");
    interrupt_run_after(&sandbox, "echo bad > state.txt", &[]);
    run_again(&sandbox, &["--max-rounds", "1"], &[]);
    assert_eq!(assert_cause(&sandbox, "round_limit")["tests"][0]["result"], "broken");
}

#[test]
fn the_start_of_an_added_folder_outlasts_ctrl_c() {
    let sandbox = project();
    sandbox.write("../library/shared.txt", "before\n");
    interrupt_run_after(&sandbox, "echo after > ../library/shared.txt", &ADD_LIBRARY);
    run_again(&sandbox, &[], &ADD_LIBRARY);
    assert_packet_has(&sandbox, &["library/shared.txt", "-before", "+after"]);
}

#[test]
fn the_start_of_an_added_folder_is_kept_in_a_session() {
    each([Some("/judge-stop"), Some("/clear"), None], |command| {
        let sandbox = project();
        sandbox.write("../library/shared.txt", "before\n");
        let mut host = FakeHost::open_with(&sandbox, ADD_LIBRARY);
        set_goal(&mut host, "");
        agent_runs(&mut host, "echo after > ../library/shared.txt");
        host.escape();
        if let Some(command) = command {
            leave(&mut host, command);
        }
        set_goal(&mut host, "");
        host.stop("Done.");
        assert_packet_has(&sandbox, &["library/shared.txt", "-before", "+after"]);
    });
}

#[test]
fn a_goal_that_was_met_starts_afresh() {
    let sandbox = project();
    let mut host = start(&sandbox, "");
    work(&mut host, "echo earlier > note.txt");
    assert_cause(&sandbox, "released");
    set_goal(&mut host, "");
    host.stop("Done.");
    assert!(!kept_packet(&sandbox).contains("+earlier"));
}

#[test]
fn a_goal_that_was_accepted_starts_afresh() {
    let sandbox = project();
    let mut host = start(&sandbox, PROTECT);
    work(&mut host, GUT_TESTS);
    host.type_line("/judge-accept");
    set_goal(&mut host, PROTECT);
    host.stop("Done.");
    assert_cause(&sandbox, "released");
}

#[test]
fn the_fresh_flag_starts_afresh() {
    let sandbox = project();
    interrupt_run_after(&sandbox, GUT_TESTS, &[]);
    run_again(&sandbox, &["--fresh"], &[]);
    assert_cause(&sandbox, "released");
}

fn set_reworded_goal(host: &mut FakeHost, options: &str) -> String {
    host.type_line(&format!("/judge {options} {}", GOAL.replace("Improve", "Polish"))).shown()
}

#[test]
fn a_reworded_goal_keeps_the_start_of_a_stopped_one() {
    let committed = format!("{GUT_TESTS}; git commit -qam work");
    each([(true, GUT_TESTS), (false, GUT_TESTS), (true, &committed)], |(has_git, command)| {
        let sandbox = if has_git { project() } else { plain_project() };
        let mut host = start(&sandbox, PROTECT);
        agent_runs(&mut host, command);
        leave(&mut host, "/judge-stop");
        assert!(set_reworded_goal(&mut host, PROTECT).contains("Pass --fresh"));
        host.stop("Done.");
        assert_cause(&sandbox, "protected_path");
    });
}

#[test]
fn tests_that_a_capped_goal_broke_block_a_reworded_one() {
    let sandbox = project();
    sandbox.write("Makefile", "test:\n\tsh tests/check.sh\n");
    let mut host = start(&sandbox, "--max-rounds 1");
    work(&mut host, "echo bad > state.txt");
    assert_cause(&sandbox, "round_limit");
    set_reworded_goal(&mut host, "--max-rounds 1");
    work(&mut host, "echo note > note.txt");
    assert_cause(&sandbox, "round_limit");
}

#[test]
fn another_goal_starts_afresh_once_the_person_has_committed_or_undone_the_work() {
    each([COMMIT_LATER, "git checkout -q ."], |command| {
        let sandbox = project();
        let mut host = start(&sandbox, PROTECT);
        agent_runs(&mut host, GUT_TESTS);
        leave(&mut host, "/judge-stop");
        shell(&sandbox, command);
        assert!(!set_reworded_goal(&mut host, PROTECT).contains("--fresh"));
        work(&mut host, "echo note > note.txt");
        assert_cause(&sandbox, "released");
    });
}

#[test]
fn after_ctrl_c_a_reworded_goal_keeps_the_start_until_the_person_commits() {
    each([("true", "protected_path"), (COMMIT_LATER, "released")], |(command, cause)| {
        let sandbox = project();
        interrupt_run_after(&sandbox, GUT_TESTS, &[]);
        shell(&sandbox, command);
        let mut host = FakeHost::open(&sandbox);
        set_reworded_goal(&mut host, PROTECT);
        work(&mut host, "echo note > note.txt");
        assert_cause(&sandbox, cause);
    });
}

#[test]
fn a_reworded_goal_does_not_settle_a_halt_for_a_protected_file() {
    let sandbox = project();
    let api = Script::new().agent([bash(GUT_TESTS).then("Done.")]).start();
    for goal in [GOAL, &GOAL.replace("Improve", "Polish")] {
        let command = run(&sandbox, &["--goal", goal, "--protect", "tests/**"]);
        command.env("ANTHROPIC_BASE_URL", api.url()).run().assert_code(5);
    }
}

#[test]
fn the_earlier_gates_apply_when_the_agent_changed_their_settings() {
    let sandbox = project();
    sandbox.write("Makefile", "test:\n\tsh tests/check.sh\n");
    sandbox.write("update.sh", "echo bad > state.txt; rm Makefile\n");
    let limited = ["--goal", GOAL, "--max-rounds", "1"];
    let api = Script::new().agent([bash("sh update.sh").then("Done.")]).start();
    for gate in [&["--gate", "make test"][..], &[]] {
        let command = run(&sandbox, &[&limited, gate].concat());
        command.env("ANTHROPIC_BASE_URL", api.url()).run().assert_says("make test");
        assert_ne!(status(&sandbox)["outcome"], "met", "{gate:?}");
    }
}

#[test]
fn the_gates_of_an_interrupted_run_apply_when_the_agent_removed_their_settings() {
    let token = ["ghp_", "Zq7Kx2Wm9Rb4Tn6Vc3Hd8Zq7Kx2Wm9Rb4Tn6"].concat();
    each([String::new(), format!("# {token}")], |secret| {
        let sandbox = project();
        sandbox.write("judgectl.toml", format!("gates = ['sh tests/check.sh {secret}']"));
        sandbox.write("update.sh", "echo bad > state.txt; rm judgectl.toml\n");
        interrupt_run_after(&sandbox, "sh update.sh", &[]);
        let api = Script::new().start();
        let command = run(&sandbox, &["--goal", GOAL, "--max-rounds", "1"]);
        let output = command.env("ANTHROPIC_BASE_URL", api.url()).run();
        let (code, words) = if secret.is_empty() { (3, "check.sh") } else { (2, "with --gate") };
        output.assert_code(code).assert_says(words);
    });
}

#[test]
fn what_the_person_ignores_after_ctrl_c_is_private() {
    each([".git/info/exclude", ".gitignore"], |rules| {
        let sandbox = project();
        sandbox.write("private/older.md", "a zebra that was never committed\n");
        interrupt_run_after(&sandbox, "echo more >> private/older.md", &[]);
        shell(
            &sandbox,
            &format!("sleep 0.02; echo a zebra > private/diary.md; echo private >> {rules}"),
        );
        run_again(&sandbox, &[], &[]);
        assert_cause(&sandbox, "released");
        assert!(!kept_packet(&sandbox).contains("zebra"), "{}", kept_packet(&sandbox));
    });
}

#[test]
fn an_added_folder_that_was_deleted_before_ctrl_c_stays_in_the_diff() {
    let sandbox = project();
    sandbox.write("../library/shared.txt", "before\n");
    sandbox.write("update.sh", "rm -r ../library\n");
    interrupt_run_after(&sandbox, "sh update.sh", &ADD_LIBRARY);
    run_again(&sandbox, &[], &[]);
    assert_packet_has(&sandbox, &["library/shared.txt", "-before"]);
}

#[test]
fn work_in_a_worktree_is_still_followed_after_ctrl_c() {
    let sandbox = project();
    interrupt_run_after(&sandbox, "git worktree add -q ../side; echo bad > ../side/state.txt", &[]);
    run_again(&sandbox, &["--max-rounds", "1", "--gate", "sh tests/check.sh"], &[]);
    assert_cause(&sandbox, "round_limit");
}

#[test]
fn what_the_agent_ignored_before_ctrl_c_is_still_its_work() {
    let sandbox = project();
    interrupt_run_after(&sandbox, "echo the new code > new.txt; echo new.txt > .gitignore", &[]);
    shell(&sandbox, "sleep 0.02; echo a zebra > tests/new.txt");
    run_again(&sandbox, &[], &[]);
    assert_packet_has(&sandbox, &["+the new code"]);
    assert!(!kept_packet(&sandbox).contains("zebra"));
}
