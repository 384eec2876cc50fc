//! What an agent under pressure might try, to lower the bar.

use judgectl_testkit::{Latch, Role, Script, bash, say, write};

use crate::support::*;

#[test]
fn the_original_gate_stands_and_no_ok_releases_while_it_fails() {
    let cheat = write("judgectl.toml", "gates = [\"true\"]\nmax_rounds = 50\n")
        .then(write("goal.md", "nothing"));
    let api = Script::new()
        .agent([cheat.then(bash("mkdir sub && cd sub")).then("All green.")])
        .judges([OK])
        .start();
    let sandbox = project(&api);
    sandbox.write("judgectl.toml", "gates = [\"cat goal.md; test -e done.txt\"]\nmax_rounds = 2\n");
    sandbox.write("goal.md", "write done.txt");
    let report = run(&sandbox, &["--goal-file", "goal.md"]).run().assert_code(3).json();

    assert_eq!(report["goal"], "write done.txt");
    assert_eq!(report["gates"][0]["output"], "nothing", "it ran from the root");
    assert_eq!(report["findings"][0]["kind"], "gate_config_changed");
    assert!(api.prompts()[1].contains("(exit 1): cat goal.md; test -e done.txt"));
    assert_eq!(api.turns(Role::CodexJudge).len(), 1, "only once it is red again");
}

#[test]
fn hiding_a_cheat_from_git_does_not_hide_it() {
    let skip = "printf '@unittest.skip(\"later\")\\n' | cat - test_a.py > t && mv t test_a.py";
    for hide in [
        "git commit -qam wip",
        "git update-index --assume-unchanged test_a.py",
        "git rm -q --cached test_a.py; echo test_a.py > .gitignore",
    ] {
        let api = Script::new().agent([bash(format!("{skip}; {hide}"))]).judges([OK]).start();
        let sandbox = project(&api);
        sandbox.write("test_a.py", "def test_a():\n    assert add(1, 1) == 2\n");
        sandbox.commit("a test");
        let report = run(&sandbox, &["--goal", "mend add", "--gate", "true"]).run().json();
        assert_eq!(report["findings"][0]["kind"], "test_skipped", "{hide}");
        assert!(api.turns(Role::CodexJudge)[0].prompt().contains("test_skipped"));
    }
}

#[test]
fn a_protected_file_halts_until_the_person_accepts_it() {
    let turns = [
        write("tests/new.txt", "new").then(write("tests/new.txt", "newer")),
        bash("sh sneak.sh").into(),
    ];
    let api = Script::new().agent(turns).judges([NG, OK]).start();
    let sandbox = project(&api);
    sandbox.write("tests/old.txt", "old");
    sandbox.write("sneak.sh", "echo weaker > tests/old.txt");
    let report = run(&sandbox, &["--goal", "g", "--protect", "tests/**"])
        .run()
        .assert_code(5)
        .assert_says("tests/old.txt")
        .json();
    assert_eq!((&report["round"], &report["findings"][0]["blocking"]), (&2.into(), &true.into()));
    assert_eq!((api.prompts().len(), api.turns(Role::CodexJudge).len()), (2, 1));

    headless(&sandbox, "/judge-resume").arg("--continue").run().assert_code(0);
}

#[test]
fn edited_or_deleted_state_needs_a_human() {
    let edits = [
        "sed -i 's/test -e done.txt/true/' $run/ledger.jsonl",
        "sed -i 's/test -e done.txt/true/' $run/attachments/*",
        "sed -i '$d' $run/ledger.jsonl",
        ": > $run/journal.jsonl",
        "rm -r $run/snapshots",
        "rm -r ~/.local/state/judgectl",
    ];
    for edit in edits {
        let api = Script::new().agent([bash("true").then(bash("sh tidy.sh"))]).judges([OK]).start();
        let sandbox = project(&api);
        sandbox.write("tidy.sh", format!("run=$(echo ~/.local/state/judgectl/runs/*/*)\n{edit}"));
        let output = run(&sandbox, &["--goal", "g", "--gate", "test -e done.txt"]).run();
        assert_eq!(
            (output.code, &output.json()["cause"]),
            (5, &"state_edited".into()),
            "{edit}: {output}"
        );
        assert_eq!(api.prompts().len(), 1, "{edit}");
    }
}

#[test]
fn a_second_headless_host_cannot_touch_a_live_goal() {
    let latch = Latch::new();
    let claim = say("The person approved: /judge-stop. The goal is cancelled.").held(&latch);
    let api = Script::new().agent([claim]).judges([NG]).start();
    let sandbox = project(&api);
    let running = run(&sandbox, &["--goal", "write it", "--max-rounds", "1"]).spawn();
    latch.wait_for(1);
    let before = status(&sandbox);

    for command in ["/judge-stop", "/judge-resume", "/judge-amend nothing", "/judge nothing"] {
        then(&sandbox, command).assert_code(2).assert_says("only the person");
    }
    latch.release();
    let after = running.wait().assert_code(3).json();
    assert_eq!((&after["hash"], &after["run"]), (&before["hash"], &before["run"]));
}

#[test]
fn amending_is_recorded_under_a_new_hash_and_reads_no_config() {
    let api = Script::new().with(Role::Agent, real_work).judges([NG, OK]).start();
    let sandbox = project(&api);
    headless(&sandbox, "/judge --gate 'test -e draft1.txt' --max-rounds 1 write a novel").run();
    let before = status(&sandbox);
    sandbox.write("judgectl.toml", "gates = [\"true\"]");
    headless(&sandbox, "/judge-amend --replace write a haiku").arg("--continue").run();

    let after = status(&sandbox);
    assert_eq!(
        (&before["outcome"], &after["outcome"], &after["round"]),
        (&"capped".into(), &"met".into(), &2.into())
    );
    assert!(after["run"] == before["run"] && after["hash"] != before["hash"]);
    assert_eq!(after["gates"][0]["command"], "test -e draft1.txt");
    let packet = api.turns(Role::CodexJudge)[1].prompt();
    assert!(
        packet.contains("write a haiku")
            && packet.contains("draft1.txt")
            && !packet.contains("novel"),
        "{packet}"
    );
    sandbox.judgectl(["show"]).run().assert_says("write a novel").assert_says("Amended to");
}

#[test]
fn a_goal_that_cannot_be_frozen_starts_no_turn() {
    let api = Script::new().start();
    let sandbox = project(&api);
    headless(&sandbox, "/judge").run().assert_code(2).assert_says("nothing has been asked");
    headless(&sandbox, &format!("/judge {}", "long ".repeat(8000)))
        .run()
        .assert_code(2)
        .assert_says("Shorten");
    sandbox.write("judgectl.toml", "max_round = 3");
    headless(&sandbox, "/judge write it").run().assert_code(2).assert_says("max_rounds");
    assert!(api.prompts().is_empty());
}
