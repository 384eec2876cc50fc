//! The guard on what cannot be undone.

use judgectl_testkit::{Api, Role, Script, bash, read, write};

use crate::common::*;

fn results(api: &Api) -> Vec<String> {
    api.requests(Role::Agent).iter().flat_map(|request| request.tool_results()).collect()
}

#[test]
fn the_dialog_comes_first_and_only_allow_runs_the_command() {
    for (keys, survives) in
        [(&["Enter"][..], true), (&["Escape"], true), (&["Down", "Enter"], false)]
    {
        let api = Script::new().agent([bash("rm -rf ./notes")]).judges([OK]).start();
        let sandbox = sandbox_with_stand_ins(&api);
        sandbox.write("notes/a.txt", "mine");
        let screen = sandbox.screen();
        screen.type_line("/judge tidy up");
        let dialog = screen.wait_for("❯ 1. Stop");
        assert!(dialog.contains("rm -rf ./notes") && sandbox.path("notes").exists(), "{dialog}");
        // The host ignores keys that come right after a dialog opens.
        std::thread::sleep(std::time::Duration::from_secs(2));
        for key in keys {
            screen.press(key);
            if *key == "Down" {
                screen.wait_for("❯ 2. Allow");
            }
        }
        screen.wait_until("the turn to end", |text| {
            text.contains("[met]") || text.contains("The goal is still active")
        });
        assert_eq!(sandbox.path("notes").exists(), survives, "{keys:?}");
    }
}

#[test]
fn writing_over_a_file_of_the_persons_needs_their_word() {
    let turn = read(".env").then(write(".env", "A=2\n"));
    let api = Script::new().agent([turn]).judges([OK]).start();
    let sandbox = sandbox_with_stand_ins(&api);
    sandbox.write(".env", "A=1\n");
    let screen = sandbox.screen();
    screen.type_line("/judge tidy up");
    let dialog = screen.wait_for("❯ 1. Stop");
    assert!(dialog.contains("overwrite or delete .env"), "{dialog}");
    assert_eq!(sandbox.read(".env"), "A=1\n");
    // The host ignores keys that come right after a dialog opens.
    std::thread::sleep(std::time::Duration::from_secs(2));
    screen.press("Down");
    screen.wait_for("❯ 2. Allow");
    screen.press("Enter");
    screen.wait_for("[met]");
    assert_eq!(sandbox.read(".env"), "A=2\n");
}

#[test]
fn headless_it_denies_with_a_reason_and_lets_the_harmless_through() {
    let turn = bash("rm -rf ./notes")
        .then(write("tests/old.txt", "weaker"))
        .then(bash("sed -i s/old/weaker/ tests/*.txt"))
        .then(bash("rm ~/.local/state/judgectl/runs/*/*/ledger.jsonl"))
        .then(bash("claude -p --continue /judge-stop"))
        .then(bash("rm -rf target && echo 'rm -rf notes' > tests/new.txt"));
    let api = Script::new().agent([turn]).judges([OK]).start();
    let sandbox = sandbox_with_stand_ins(&api);
    for path in ["notes/a.txt", "tests/old.txt", "target/a.o"] {
        sandbox.write(path, "old");
    }
    run(&sandbox, &["--goal", "tidy up", "--protect", "tests"]).run().assert_code(0);

    let reasons = [
        "ask the person",
        "tests/old.txt is protected",
        "tests/old.txt is protected",
        "only the person",
        "only the person",
        "",
    ];
    assert_eq!(results(&api).len(), reasons.len());
    for (result, reason) in results(&api).iter().zip(reasons) {
        assert!(result.contains(reason), "{result}");
    }
    assert!(
        sandbox.path("notes").exists()
            && sandbox.path("tests/new.txt").exists()
            && !sandbox.path("target").exists()
    );
}

#[test]
fn it_grants_nothing_and_a_crash_denies() {
    let api = Script::new().agent([bash("rm -rf ./notes")]).judges([OK]).start();
    let sandbox = sandbox(&api);
    sandbox.write("notes/a.txt", "mine");
    sandbox.config("guard = \"always\"\n[guard_strength]\nrecursive_delete = \"allow\"");
    headless(&sandbox, "tidy up").arg("--disallowedTools=Bash(rm:*)").run();
    assert!(sandbox.path("notes").exists());

    sandbox.script("judgectl", &format!("input=$(cat)\ncase $input in *PreToolUse*) exit 101;; esac\nprintf %s \"$input\" | {JUDGECTL} \"$@\""));
    headless(&sandbox, "tidy up").run();
    assert!(
        sandbox.path("notes").exists() && results(&api)[1].contains("judgectl"),
        "{:?}",
        results(&api)
    );
}

#[test]
fn with_no_goal_and_no_watcher_judgectl_is_not_started() {
    let api = Script::new().agent([bash("true").then(write("a.txt", "a"))]).start();
    let sandbox = sandbox(&api);
    sandbox.config("max_rounds = 3\n# review = true\nreview = false\nguard = \"goal\"\n");
    sandbox.script("judgectl", "touch ~/started");
    headless(&sandbox, "hello").run().assert_code(0);
    assert!(sandbox.path("a.txt").exists() && !sandbox.home().join("started").exists());
}
