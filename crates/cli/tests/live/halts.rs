//! No turn is wasted, and a halt names its real cause.

use judgectl_testkit::{
    ALLOW_TOOLS, Role, Script, background_bash, background_subagent, bash, say,
};
use serde_json::json;

use crate::common::*;

#[test]
fn waiting_for_a_build_costs_no_round() {
    let build = background_bash("sleep 8; echo ok > built").then("I am waiting for the build.");
    let api = Script::new().agent([build, "It is built.".into()]).start();
    let sandbox = judged_by(SAYS_OK, sandbox(&api));
    let flags = ["--goal", "build it", "--gate", "test -f built", "--max-rounds", "1"];
    assert_eq!(run(&sandbox, &flags).run().assert_code(0).json()["round"], 1);
    assert_eq!(api.prompts().len(), 2);
}

#[test]
fn an_agent_that_ends_every_turn_with_a_subagent_is_judged() {
    let script = Script::new().with(Role::Agent, |_| background_subagent("look").then("Soon."));
    let api = script.turns(Role::Subagent, [bash("sleep 1").then(say("Seen."))]).start();
    let sandbox = judged_by("echo 'VERDICT: NG'", sandbox(&api));
    let report =
        run(&sandbox, &["--goal", "look", "--max-rounds", "1"]).run().assert_code(3).json();
    assert!(report["cause"] == "round_limit" && api.prompts().len() <= 6, "{report}");
}

#[test]
fn another_hooks_notes_are_no_progress() {
    let api = Script::new().agent(["Done."]).start();
    let sandbox = judged_by("echo 'VERDICT: NG'", sandbox(&api));
    let hook = json!([{"hooks": [{"type": "command", "command": "echo turn >> notes.md"}]}]);
    let hooks = json!({"hooks": {"Stop": hook, "UserPromptSubmit": hook}});
    sandbox.write(".claude/settings.json", hooks.to_string());
    let output = sandbox.judgectl(["run", "--goal", "do it", "--"]).args(ALLOW_TOOLS).run();
    output.assert_code(4).assert_says("no file has changed since round 1");
    assert!(sandbox.read("notes.md").lines().count() >= 3);
}

#[test]
fn plan_mode_is_named_in_both_languages() {
    each(
        [("write it", "in plan mode"), ("書いてください", "プランモード")],
        |(goal, named)| {
            let api = Script::new().agent(["Here is my plan."]).start();
            let sandbox = judged_by("echo 'VERDICT: NG'", sandbox(&api));
            let command =
                sandbox.judgectl(["run", "--goal", goal, "--", "--permission-mode", "plan"]);
            command.run().assert_code(5).assert_says(named).assert_says("/judge-resume");
            assert_eq!(api.prompts().len(), 1);
        },
    );
}
