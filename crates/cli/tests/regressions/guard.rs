//! The guard protects the person's files, even when the snapshot store is damaged.

use judgectl_testkit::{Script, ToolStatus, bash};

use crate::common::{each, run};
use crate::restore::kept_folder;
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

#[test]
fn the_persons_ignored_files_get_a_question_or_a_copy() {
    let sandbox = plain_project();
    sandbox.write(".gitignore", "/secrets\n*.tfvars\n.env\n");
    let sandbox = sandbox.with_git();
    let files = ["secrets/pass", "prod.tfvars", ".env"];
    files.iter().for_each(|file| drop(sandbox.write(file, "mine\n")));
    let mut host = start(&sandbox, "");

    for command in ["git clean -fdx", "rm -rf secrets", "cp state.txt prod.tfvars"] {
        assert_eq!(host.bash(command).status, ToolStatus::Denied, "{command}");
    }
    for file in files {
        let result = host.write(file, "theirs\n");
        assert_eq!(result.status, ToolStatus::Denied, "{file}");
        assert!(
            result.output.contains(&format!("overwrite or delete {file}")),
            "{}",
            result.output
        );
        assert_eq!(sandbox.read(file), "mine\n");
    }

    for text in ["first\n", "second\n"] {
        assert_eq!(host.write("own.tfvars", text).status, ToolStatus::Succeeded);
    }
    assert_eq!(host.bash("sed -i s/mine/edited/ .env").status, ToolStatus::Succeeded);
    assert_eq!(host.bash("sed -i s/edited/again/ .env").status, ToolStatus::Succeeded);
    let listing = sandbox.judgectl(["checkpoints"]).run();
    let kept = kept_folder(&listing.stderr);
    let copies = ["version-1/.env", "version-2/.env", "version-1/own.tfvars"];
    assert_eq!(copies.map(|copy| sandbox.read(kept.join(copy))), ["mine\n", "edited\n", "first\n"]);
}

#[test]
fn files_that_an_archive_or_an_unseen_source_may_replace_are_kept() {
    let commands = [
        "mkdir new && echo theirs > new/note && cp new/* notes/",
        "mkdir new && echo theirs > new/note && cp -r new/. notes/",
        "echo theirs > tests/note && mv tests/* notes/",
        "echo theirs > note && tar cf ../a.tar note && tar xf ../a.tar -C notes",
    ];
    each(commands, |command| {
        let sandbox = plain_project();
        sandbox.write(".gitignore", "/notes\n");
        sandbox.write("notes/note", "mine\n");
        let sandbox = sandbox.with_git();
        assert_eq!(start(&sandbox, "").bash(command).status, ToolStatus::Succeeded);
        assert_eq!(sandbox.read("notes/note"), "theirs\n");
        let kept = kept_folder(&sandbox.judgectl(["checkpoints"]).run().stderr);
        assert_eq!(sandbox.read(kept.join("version-1/notes/note")), "mine\n");
    });
}

#[test]
fn an_unchanged_file_is_kept_once_however_often_git_may_replace_it() {
    let sandbox = project();
    sandbox.write(".env", "mine\n");
    let mut host = start(&sandbox, "");
    for _ in 0..2 {
        agent_runs(&mut host, "git checkout -q $(git branch --show-current)");
    }
    let kept = kept_folder(&sandbox.judgectl(["checkpoints"]).run().stderr);
    assert_eq!(sandbox.read(kept.join("version-1/.env")), "mine\n");
    assert!(!kept.join("version-2").exists());
}

#[test]
fn a_headless_run_says_where_its_copies_are() {
    let sandbox = project();
    sandbox.write(".env", "mine\n");
    let api = Script::new().agent([bash("sed -i s/mine/theirs/ .env").then("Done.")]).start();
    let output = run(&sandbox, &["--goal", GOAL]).env("ANTHROPIC_BASE_URL", api.url()).run();
    assert_eq!(sandbox.read(kept_folder(&output.stderr).join("version-1/.env")), "mine\n");
}
