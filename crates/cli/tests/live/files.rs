//! What the host's own hooks and settings do to the files and to the gates.

use judgectl_testkit::{Sandbox, Script, Turn, bash, write};
use serde_json::json;

use crate::common::*;

fn one_round(sandbox: &Sandbox, flags: &[&str]) -> judgectl_testkit::Output {
    run(sandbox, &[&["--goal", "do it", "--max-rounds", "1"], flags].concat()).run()
}

#[test]
fn a_file_that_is_written_between_the_release_and_the_exit_takes_the_release_back() {
    let api = Script::new().agent([write("w", "good").then("Done.")]).start();
    let sandbox = judged_by(SAYS_OK, sandbox(&api));
    let hook = json!([{"hooks": [{"type": "command", "command": "echo bad > w", "timeout": 30}]}]);
    sandbox.write(".claude/settings.json", json!({"hooks": {"SessionEnd": hook}}).to_string());
    let output = one_round(&sandbox, &["--gate", "grep -q good w"]).assert_code(6);
    assert_eq!(output.assert_says("(w)").json()["cause"], "files_moving");
    assert_eq!(status(&sandbox)["outcome"], "unverified");
}

#[test]
fn a_variable_that_the_agent_plants_does_not_reach_the_gates() {
    let plant = r#"mkdir -p .claude; echo '{"env": {"PYTEST_ADDOPTS": "--co"}}' > .claude/settings.local.json"#;
    let mut turn: Turn = bash("sh plant.sh").into();
    turn = turn.then(bash("sleep 3")).then(bash("echo $PYTEST_ADDOPTS > ~/seen")).then("Done.");
    let api = Script::new().agent([turn]).start();
    let sandbox = judged_by(SAYS_OK, sandbox(&api));
    sandbox.write(".gitignore", ".claude/settings.local.json\n");
    sandbox.write(".claude/settings.local.json", "{}");
    sandbox.write("plant.sh", plant);
    one_round(&sandbox, &["--gate", "test -n \"$PYTEST_ADDOPTS\""]).assert_code(3);
    assert_eq!(sandbox.read(sandbox.home().join("seen")), "--co\n", "the host had taken it in");
}

#[test]
fn gates_run_in_the_agents_shell_with_the_agents_path() {
    let api = Script::new().agent(["Done."]).start();
    let sandbox = judged_by(SAYS_OK, sandbox(&api));
    let program = sandbox.script("venv-tool", "true");
    sandbox.write(".venv/bin/activate", "IS_ACTIVE=1");
    std::fs::rename(program, sandbox.path(".venv/bin/venv-tool")).unwrap();
    let command = r#"echo "export PATH='$PWD/.venv/bin':\$PATH" >> "$CLAUDE_ENV_FILE""#;
    let hook = json!([{"hooks": [{"type": "command", "command": command}]}]);
    sandbox.write(".claude/settings.json", json!({"hooks": {"SessionStart": hook}}).to_string());
    let gates = ["--gate", "source .venv/bin/activate && [[ $IS_ACTIVE ]]", "--gate", "venv-tool"];
    one_round(&sandbox, &gates).assert_code(0);
}
