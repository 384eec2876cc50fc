//! The gates run on the work, also when the agent adds a worktree from its shell.
//!
//! The agent's shell never stays in the worktree, so the host cannot tell judgectl of it.

use judgectl_testkit::{FakeHost, Sandbox};

use crate::common::{each, kept_packet};
use crate::support::*;

/// Outside the workspace, and inside it.
const PLACES: [&str; 2] = ["../feature", ".worktrees/feature"];

fn add_worktree(place: &str) -> String {
    format!("git worktree add -q -b feature {place}")
}

/// Sets the goal, and has the agent add a worktree at `place`.
fn start_with_worktree(sandbox: &Sandbox, place: &str) -> FakeHost {
    let mut host = start(sandbox, &format!("{GATE} --protect 'tests/**'"));
    agent_runs(&mut host, &add_worktree(place));
    host
}

#[track_caller]
fn assert_released_in(sandbox: &Sandbox, folder: &str) {
    let folder = sandbox.path(folder).canonicalize().unwrap();
    assert_eq!(assert_cause(sandbox, "released")["workspace"], folder.to_str().unwrap());
}

#[test]
fn broken_work_in_a_worktree_is_not_released() {
    each(PLACES, |place| {
        let sandbox = project();
        let mut host = start_with_worktree(&sandbox, place);
        work(&mut host, &format!("(cd {place} && echo bad > state.txt)"));
        assert_eq!(assert_cause(&sandbox, "work_remains")["gates"][0]["passed"], false);
    });
}

#[test]
fn broken_work_that_is_committed_in_a_worktree_is_not_released() {
    each(PLACES, |place| {
        let sandbox = project();
        let mut host = start_with_worktree(&sandbox, place);
        host.write(format!("{place}/state.txt"), "bad\n");
        work(&mut host, &format!("git -C {place} commit -qam Work"));
        assert_cause(&sandbox, "work_remains");
    });
}

#[test]
fn a_protected_file_that_changes_in_a_worktree_halts() {
    each(PLACES, |place| {
        let sandbox = project();
        let mut host = start_with_worktree(&sandbox, place);
        work(&mut host, &format!("(cd {place} && {GUT_TESTS})"));
        assert_cause(&sandbox, "protected_path");
    });
}

#[test]
fn good_work_in_a_worktree_is_released_with_its_diff() {
    each(PLACES, |place| {
        let sandbox = project();
        sandbox.write("state.txt", "bad\n");
        sandbox.commit("Break it");
        let mut host = start_with_worktree(&sandbox, place);
        work(&mut host, &format!("(cd {place} && echo good > state.txt)"));
        assert_released_in(&sandbox, place);
        assert_packet_has(&sandbox, &["-bad", "+good"]);
        assert_eq!(sandbox.read("state.txt"), "bad\n");
    });
}

#[test]
fn a_file_that_the_agent_ignores_in_a_worktree_is_in_the_diff() {
    each(PLACES, |place| {
        let sandbox = project();
        let mut host = start_with_worktree(&sandbox, place);
        let hide = "echo hidden-line > extra.txt && echo extra.txt >> .gitignore";
        work(&mut host, &format!("(cd {place} && {hide})"));
        assert_packet_has(&sandbox, &["+hidden-line"]);
    });
}

#[test]
fn work_remains_while_it_is_split_between_two_checkouts() {
    each(PLACES, |place| {
        let sandbox = project();
        let mut host = start_with_worktree(&sandbox, place);
        agent_runs(&mut host, "echo here > one.txt");
        let continuation = work(&mut host, &format!("(cd {place} && echo there > two.txt)")).prompt;
        assert_cause(&sandbox, "work_remains");
        assert!(continuation.unwrap().contains("feature"), "the agent is told of the worktree");

        work(&mut host, &format!("cp {place}/two.txt ."));
        assert_released_in(&sandbox, ".");
        assert_packet_has(&sandbox, &["+here", "+there"]);
    });
}

#[test]
fn a_worktree_that_the_agent_only_reads_changes_nothing() {
    each(PLACES, |place| {
        let sandbox = project();
        let mut host = start_with_worktree(&sandbox, place);
        agent_runs(&mut host, &format!("(cd {place} && cat state.txt)"));
        work(&mut host, "echo here > one.txt");
        assert_released_in(&sandbox, ".");
    });
}

#[test]
fn a_worktree_of_an_older_commit_that_the_agent_only_reads_changes_nothing() {
    let sandbox = project();
    sandbox.write("state.txt", "good and newer\n");
    sandbox.commit("Go on");
    let mut host = start(&sandbox, GATE);
    agent_runs(&mut host, "git worktree add -q --detach ../older HEAD~ && cat ../older/state.txt");
    work(&mut host, "echo here > one.txt");
    assert_released_in(&sandbox, ".");
}

#[test]
fn a_worktree_whose_work_was_merged_changes_nothing() {
    each(PLACES, |place| {
        let sandbox = project();
        let mut host = start_with_worktree(&sandbox, place);
        let commit = "echo there > two.txt && git add two.txt && git commit -qm Work";
        agent_runs(&mut host, &format!("(cd {place} && {commit})"));
        work(&mut host, "git merge -q feature && echo here > one.txt");
        assert_released_in(&sandbox, ".");
        assert_packet_has(&sandbox, &["+here", "+there"]);
    });
}

#[test]
fn somebody_elses_worktree_changes_nothing() {
    each(PLACES, |place| {
        let sandbox = project();
        let mut host = start(&sandbox, GATE);
        shell(&sandbox, &format!("{}; echo theirs > {place}/state.txt", add_worktree(place)));
        work(&mut host, "echo here > one.txt");
        assert_released_in(&sandbox, ".");
        assert!(!kept_packet(&sandbox).contains("+theirs"));
    });
}
