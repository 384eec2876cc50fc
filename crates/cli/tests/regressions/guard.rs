//! The guard does not fall away when the snapshot store is damaged.

use judgectl_testkit::ToolStatus;

use crate::common::each;
use crate::support::*;

/// Scripts that damage the store, run in the run's folder.
const DAMAGE: [&str; 4] = [
    "rm -r snapshots",
    "rm -r snapshots/objects",
    "echo torn > snapshots/manifest",
    "rm snapshots/HEAD",
];

/// The repository has no remote, so a push that is let through goes nowhere.
fn assert_denied_with_damaged_store(options: &str, command: &str) {
    each(DAMAGE, |damage| {
        let sandbox = project();
        sandbox.write("notes/plan.txt", "uncommitted\n");
        let mut host = start(&sandbox, options);
        shell(&sandbox, &format!("cd ~/.local/state/judgectl/runs/*/*; {damage}"));
        let result = host.bash(command);
        assert_eq!(result.status, ToolStatus::Denied, "{}", result.output);
        assert_eq!(sandbox.read("notes/plan.txt"), "uncommitted\n");
    });
}

#[test]
fn a_destructive_command_is_denied_under_a_goal_with_protected_files() {
    assert_denied_with_damaged_store("--protect 'tests/**'", "rm -rf notes; git push --force");
}

#[test]
fn a_destructive_command_is_denied_under_a_goal_without_protected_files() {
    assert_denied_with_damaged_store("", "rm -rf notes; git push --force");
}

#[test]
fn deleting_the_persons_uncommitted_work_is_denied() {
    assert_denied_with_damaged_store("--protect 'tests/**'", "rm -rf notes");
}

#[test]
fn writing_a_protected_file_is_denied() {
    assert_denied_with_damaged_store("--protect 'tests/**'", "echo 'exit 0' > tests/check.sh");
}
