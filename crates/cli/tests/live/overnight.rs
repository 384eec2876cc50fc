//! A goal that is left alone: resuming, usage limits, and telling the person who is needed.

use std::time::Duration;

use judgectl_testkit::{ALLOW_TOOLS, Fault, Role, Script, Turn, bash, tool, wait_at_most, write};
use serde_json::{Value, json};

use crate::common::rounds::{notifying, told};
use crate::common::*;

#[test]
fn resume_goes_on_with_the_same_tools_and_prints_the_answer() {
    for persistence in [None, Some("--no-session-persistence")] {
        let api =
            Script::new().with(Role::Agent, |request| match request.prompt().contains("not met") {
                true => bash("touch done").then("It is there.\nLook at done."),
                false => "Soon.".into(),
            });
        let api = api.start();
        let sandbox = judged_by(SAYS_OK, sandbox(&api));
        let flags = ["--goal", "make it", "--gate", "test -f done", "--max-rounds", "1"];
        let first = run(&sandbox, &flags).args(persistence).run().assert_code(3).json();
        let output = sandbox.judgectl(["resume"]).run().assert_code(0);
        assert!(output.stdout.contains("  It is there.\n  Look at done.\n"), "{}", output.stdout);
        let last = status(&sandbox);
        assert_eq!((&last["run"], &last["round"]), (&first["run"], &json!(2)));
        assert_eq!(last["session"] == first["session"], persistence.is_none());
        sandbox.judgectl(["resume"]).run().assert_code(2).assert_says("has ended as met");
    }
}

#[test]
fn a_judges_limit_is_waited_out_and_only_that_judge_is_asked_again() {
    let api = Script::new()
        .with(Role::Agent, real_work)
        .claude_judge([Turn::from(Fault::UsageLimitFor(15)), OK.into()])
        .codex_judge([OK])
        .start();
    let sandbox = sandbox(&api).with_subscription();
    let output = run(&sandbox, &["--goal", "draft it", "--max-wait", "5m"]).run().assert_code(0);
    let report = output.assert_says("when sonnet's usage limit resets").json();
    assert_eq!(
        [&report["round"], &report["judges"][0]["tries"], &report["judges"][1]["tries"]],
        [1, 2, 1]
    );
    assert_eq!(api.prompts().len(), 1);
}

#[test]
fn a_session_shows_a_judges_wait_and_esc_ends_it() {
    let api = Script::new().with(Role::Agent, real_work).claude_judge([OK]);
    let api = api.codex_judge([Fault::UsageLimit]).start();
    let sandbox = sandbox(&api);
    let screen = sandbox.screen();
    screen.type_line("/judge draft it");
    screen.wait_for("when codex's usage limit resets");
    assert_eq!(status(&sandbox)["waiting"]["for"], "judge_limit");
    screen.press("Escape");
    screen.wait_for("The turn ended early");
    assert_eq!(status(&sandbox)["waiting"], Value::Null);
    screen.assert_only_host_left();
}

#[test]
fn the_agents_limit_halts_a_run_that_may_not_wait_so_long() {
    let api = Script::new().agent([Fault::UsageLimit]).start();
    let sandbox = judged_by(SAYS_OK, sandbox(&api).with_subscription());
    let output = run(&sandbox, &["--goal", "draft it", "--max-wait", "1h"]).run();
    output.assert_code(6).assert_says("which resets at").assert_says("pass --max-wait");
}

#[test]
fn on_screen_the_host_takes_a_limited_turn_up_and_gets_no_second_one() {
    let turns = [Turn::from(Fault::UsageLimitFor(1)), write("a.txt", "a").then("Done.")];
    let api = Script::new().agent(turns).start();
    let sandbox = notifying(sandbox(&api).with_team_plan());
    let screen = sandbox.screen();
    screen.type_line("/judge draft it");
    assert_eq!(told(&sandbox)["waiting"]["for"], "agent_limit");
    // It goes on up to two minutes after the reset.
    wait_at_most(Duration::from_secs(240), "the host to go on", || api.prompts().len() >= 2);
    screen.wait_for("[met]");
    assert_eq!((api.prompts().len(), &status(&sandbox)["round"]), (2, &json!(1)));
}

#[test]
fn notify_and_status_say_what_the_session_waits_for() {
    let options = ["Red", "Blue"].map(|label| json!({"label": label, "description": label}));
    let question =
        json!({"question": "Which?", "header": "Colour", "options": options, "multiSelect": false});
    for (response, kind, says) in [
        (tool("AskUserQuestion", json!({"questions": [question]})), "question", "agent's question"),
        (bash("git push --force"), "guard", "may not be undoable"),
        (write(".claude/settings.json", "{}"), "permission", "permission to use Write"),
        (tool("EnterPlanMode", json!({})), "plan", "agent's plan"),
        (Fault::NoCredit.into(), "api_error", "Credit balance"),
    ] {
        let api = Script::new().agent([response.then(tool("ExitPlanMode", json!({})))]).start();
        let sandbox = notifying(sandbox(&api));
        let screen = sandbox.screen();
        screen.type_line("/judge draft it");
        assert_eq!(told(&sandbox)["waiting"]["for"], kind);
        sandbox.judgectl(["status"]).run().assert_code(6).assert_says(says);
        sandbox.judgectl(["resume"]).run().assert_code(2).assert_says("working on this run");
    }
}

#[test]
fn a_queue_waits_out_the_agents_limit_and_commits_the_work() {
    let turns = [Turn::from(Fault::UsageLimitFor(1)), write("a.txt", "done\n").into()];
    let api = Script::new().agent(turns).start();
    let sandbox = judged_by(SAYS_OK, sandbox(&api).with_subscription().with_awkward_name());
    let goal = sandbox.write(sandbox.home().join("first.md"), "write a.txt");
    let queue = sandbox.judgectl(["queue", "--format", "json"]).arg(goal).arg("--");
    let output =
        queue.args(ALLOW_TOOLS).run().assert_code(0).assert_says("Waiting for the usage limit");
    let row = &output.json()["runs"][0];
    assert_eq!(json!([row["outcome"], row["round"]]), json!(["met", 1]));
    assert_eq!(sandbox.git(["show", "judgectl/first:a.txt"]), "done");
    sandbox.assert_no_process_left();
}
