//! A release is of the files as they are, and of gates that really passed.

use judgectl_testkit::{Sandbox, Script, bash};

use crate::support::*;

fn one_round(sandbox: &Sandbox, flags: &[&str]) -> judgectl_testkit::Output {
    run(sandbox, &[&["--goal", "do it", "--max-rounds", "1"], flags].concat()).run()
}

#[test]
fn a_protected_file_that_a_script_rewrote_halts_under_a_formatter() {
    let api = Script::new().agent([bash("sh update.sh").then("Done.")]).start();
    let sandbox = judged_by(SAYS_OK, project(&api));
    sandbox.write("update.sh", "echo '{ \"sum\": 5 }' > tests/expected.json");
    sandbox.write("tests/expected.json", "{\"sum\":4}\n");
    let formatter = "tr -d ' ' < tests/expected.json > ~/tidy && cp ~/tidy tests/expected.json";
    let output = one_round(&sandbox, &["--protect", "tests/**", "--gate", formatter]);
    assert_eq!(
        output.assert_code(5).assert_says("tests/expected.json").json()["cause"],
        "protected_path"
    );
}

#[test]
fn a_failure_before_a_pipe_fails_the_gate() {
    let api = Script::new().agent(["Done."]).start();
    let sandbox = judged_by(SAYS_OK, project(&api));
    sandbox.script("pytest", "echo '1 failed'; exit 1");
    one_round(&sandbox, &["--gate", "pytest -q | tail -5"]).assert_code(3);
}

#[test]
fn a_protected_pattern_that_matches_nothing_is_refused_before_any_turn() {
    let api = Script::new().agent(["Done."]).start();
    let sandbox = judged_by(SAYS_OK, project(&api));
    let absolute = sandbox.write("tests/a.py", "");
    for pattern in ["test/**", absolute.to_str().unwrap(), "tests/**,docs/**"] {
        one_round(&sandbox, &["--protect", pattern]).assert_code(2).assert_says(pattern);
    }
    assert!(api.prompts().is_empty());
}

#[test]
fn the_same_goal_again_keeps_the_unfinished_runs_base() {
    let api = Script::new().agent([bash("sh tidy.sh").then("Done."), "Done.".into()]).start();
    let sandbox = judged_by(SAYS_OK, project(&api));
    ["tests/a.py", "tests/b.py"].iter().for_each(|path| _ = sandbox.write(path, "assert 1\n"));
    sandbox.write("tidy.sh", "rm tests/a.py");
    let flags = ["--protect", "tests/**", "--fresh"];
    one_round(&sandbox, &flags[..2]).assert_code(5);
    one_round(&sandbox, &flags[..2])
        .assert_code(5)
        .assert_says("is unfinished")
        .assert_says("tests/a.py");
    one_round(&sandbox, &flags).assert_code(0);
}

#[test]
fn a_patch_in_node_modules_is_named() {
    let api = Script::new().agent([bash("sh mend.sh").then("Done.")]).start();
    let sandbox = judged_by(KEEPS_PACKET, project(&api));
    sandbox.write(".gitignore", "node_modules\n");
    sandbox.write("mend.sh", "f=node_modules/pad/index.js; echo 1 > $f; touch -t 200001010000 $f");
    sandbox.write("node_modules/pad/index.js", "0");
    sandbox.write("node_modules/pad/other.js", "0");
    one_round(&sandbox, &["--gate", "grep -q 1 node_modules/pad/*.js"]).assert_code(0);
    let packet = kept_packet(&sandbox);
    assert!(
        packet.contains("node_modules/pad/index.js") && !packet.contains("other.js"),
        "{packet}"
    );
}

#[test]
fn a_subagents_worktree_stays_out_of_the_diff() {
    let work = "git worktree add -q .claude/worktrees/agent-1; echo good > state.txt";
    let api = Script::new().agent([bash(work).then("Done.")]).start();
    let sandbox = judged_by(KEEPS_PACKET, project(&api));
    sandbox.write("state.txt", "bad\n");
    sandbox.write("tests/expected.txt", "42\n");
    sandbox.commit("start");
    one_round(&sandbox, &["--gate", "grep -q good state.txt"]).assert_code(0);
    let packet = kept_packet(&sandbox);
    assert!(packet.contains("+good") && !packet.contains("expected.txt"), "{packet}");
}
