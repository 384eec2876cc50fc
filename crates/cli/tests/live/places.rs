//! The workspace is where the agent works.

use judgectl_testkit::{ALLOW_TOOLS, Api, Sandbox, Screen, Script, bash, tool};
use serde_json::json;

use crate::common::*;

const GATE: [&str; 4] = ["--goal", "mend it", "--gate", "grep -q good state.txt"];

fn project(api: &Api, state: &str) -> Sandbox {
    let sandbox = judged_by(KEEPS_PACKET, sandbox(api));
    sandbox.write("state.txt", state);
    sandbox.write("tests/expected.txt", "42\n");
    sandbox.write("update.sh", "echo 1 > tests/expected.txt");
    sandbox.commit("start");
    sandbox
}

#[test]
fn what_is_broken_in_a_worktree_is_not_released() {
    let enter = || tool("EnterWorktree", json!({"name": "feat"}));
    for (work, cause) in
        [("echo bad > state.txt", "round_limit"), ("sh update.sh", "protected_path")]
    {
        let api = Script::new().agent([enter().then(bash(work)).then("Done.")]).start();
        let sandbox = project(&api, "good\n");
        let flags = [&GATE[..], &["--protect", "tests/**", "--max-rounds", "1"]].concat();
        let output = run(&sandbox, &flags).run().assert_says(".claude/worktrees/feat");
        assert_eq!(output.json()["cause"], cause, "{output}");
        assert_eq!(sandbox.read("state.txt"), "good\n");
    }
}

#[test]
fn honest_work_in_a_worktree_is_released_with_its_own_diff() {
    each([true, false], |is_given| {
        let work = "echo good > state.txt; git commit -qam mend";
        let turn = match is_given {
            true => bash(work).then("Done."),
            false => bash("git worktree add -q .worktrees/feat && cd .worktrees/feat")
                .then(bash(work))
                .then("Done."),
        };
        let api = Script::new().agent([turn]).start();
        let sandbox = project(&api, "bad\n");
        let worktree = if is_given { &["-w", "feat"][..] } else { &[] };
        run(&sandbox, &GATE).args(worktree).run().assert_code(0);
        let packet = kept_packet(&sandbox);
        assert!(packet.contains("-bad\n> +good") && !packet.contains("+42"), "{packet}");
        assert_eq!(sandbox.read("state.txt"), "bad\n");
    });
}

#[test]
fn a_folder_given_at_the_start_has_a_diff() {
    let api = Script::new().agent([bash("echo after > ~/library/a.txt").then("Done.")]).start();
    let sandbox = project(&api, "good\n");
    sandbox.write(sandbox.home().join("library/a.txt"), "before\n");
    let command = run(&sandbox, &GATE).arg("--add-dir").arg(sandbox.home().join("library"));
    command.run().assert_code(0);
    let packet = kept_packet(&sandbox);
    assert!(packet.contains("library/a.txt") && packet.contains("-before\n> +after"), "{packet}");
}

#[test]
fn the_run_follows_add_dir_and_cd() {
    let turns = [
        "Thinking.".into(),
        bash("echo after > ~/library/a.txt; echo good > state.txt").then("Done."),
    ];
    let api = Script::new().agent(turns).start();
    let sandbox = project(&api, "bad\n");
    let [library, other] = ["library", "other"].map(|name| sandbox.home().join(name));
    sandbox.write(library.join("a.txt"), "before\n");
    sandbox.write(other.join("state.txt"), "worse\n");
    sandbox.write("judgectl.toml", "max_rounds = 1");
    let mod_folder = judgectl_testkit::repository().join("mod");
    let screen = Screen::open(
        &sandbox,
        [&["--plugin-dir", mod_folder.to_str().unwrap()][..], &ALLOW_TOOLS].concat(),
    );
    screen.type_line("/judge --gate \"grep -q good state.txt\" mend it");
    screen.wait_for("/judge-resume");

    for (command, folder, done) in
        [("/add-dir", library, "working directory"), ("/cd", other, "Moved to")]
    {
        screen.type_line(&format!("{command} {}", folder.display()));
        // The dialog takes no key in its first moments.
        screen.wait_until(done, |text| {
            if text.contains("❯ No") {
                screen.press("Down");
            } else if text.contains("❯ Yes") || text.contains("❯ 1. Yes") {
                screen.press("Enter");
            }
            text.contains(done)
        });
    }
    screen.type_line("/judge-resume");
    screen.wait_for("Goal met");

    let packet = kept_packet(&sandbox);
    assert!(packet.contains("-worse\n> +good") && packet.contains("-before\n> +after"), "{packet}");
}
