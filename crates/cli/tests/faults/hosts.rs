//! What else goes on in the host while a goal runs.

use judgectl_testkit::{Api, Fault, Latch, Role, Sandbox, Script, Turn};
use judgectl_testkit::{background_bash, background_subagent, bash, stand_in_judge, wait_until};
use serde_json::json;

use crate::common::rounds::*;
use crate::common::*;

/// A stand-in for Codex is the only judge, so its turns count the rounds.
fn hosted(script: Script, verdicts: &[&str]) -> (Api, Sandbox) {
    let api = script.codex_judge(verdicts.iter().copied()).start();
    let sandbox = sandbox(&api);
    sandbox.config(&stand_in_judge(Role::CodexJudge));
    (api, sandbox)
}

fn working() -> Script {
    Script::new().with(Role::Agent, real_work)
}

fn rounds(api: &Api) -> usize {
    api.turns(Role::CodexJudge).len()
}

#[test]
fn the_agents_own_api_error_is_not_judged_and_can_be_resumed() {
    let (api, sandbox) = hosted(Script::new().agent([Fault::NoCredit]), &[OK]);
    let output = sandbox.judgectl(["run"]).args(GOAL).run().assert_code(6);
    output.assert_says("Credit balance is too low").assert_says("/judge-resume");
    assert_eq!((api.prompts().len(), rounds(&api)), (1, 0));
    resumed(&sandbox, &status(&sandbox), "/judge-resume").run().assert_code(0);
    sandbox.assert_no_process_left();
}

#[test]
fn a_background_subagent_is_waited_for_and_the_work_judged_once() {
    let latch = Latch::new();
    let script = Script::new()
        .agent([background_subagent("Write it").then("Under way."), "Done.".into()])
        .turns(Role::Subagent, [bash("echo late > late.txt").held(&latch)]);
    let (api, sandbox) = hosted(script, &[OK]);
    let running = run(&sandbox, &GOAL).spawn();
    latch.wait_for(1);
    let ledger = runs(&sandbox)[0].join("ledger.jsonl");
    wait_until("the first turn ends", || sandbox.read(&ledger).contains("put_off"));
    latch.release();
    settled(&sandbox, running.wait(), 0);
    assert_eq!(rounds(&api), 1);
    assert!(api.turns(Role::CodexJudge)[0].prompt().contains("+late"));
}

#[test]
fn a_dev_server_delays_no_round_and_ends_with_run() {
    let agent = [background_bash("sleep 6000").then("Serving."), bash("touch a").into()];
    let (api, sandbox) = hosted(Script::new().agent(agent), &[NG, OK]);
    assert_eq!(settled(&sandbox, run(&sandbox, &GOAL).run(), 0)["round"], 2);
    assert!(api.turns(Role::CodexJudge)[0].prompt().contains("sleep 6000"));
}

#[test]
fn a_dev_server_does_not_hold_run_when_no_turn_will_follow() {
    let rows = [(Turn::from(Fault::NoCredit), "9", 6), ("Done.".into(), "2", 1)];
    each(rows, |(second, turns, code)| {
        let agent = [background_bash("sleep 6000").then("Serving."), second];
        let (_api, sandbox) = hosted(Script::new().agent(agent), &[NG]);
        let report =
            settled(&sandbox, run(&sandbox, &GOAL).args(["--max-turns", turns]).run(), code);
        assert_holds(&report["message"], if code == 6 { "Credit balance" } else { "Not met" });
    });
}

fn add_stop_hook(sandbox: &Sandbox, command: &str) {
    let hooks = json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": command}]}]}});
    sandbox.write(sandbox.home().join(".claude/settings.json"), hooks.to_string());
}

#[test]
fn a_round_that_another_stop_hook_overtakes_is_held_again() {
    let (api, sandbox) = hosted(working(), &[OK, NG]);
    add_stop_hook(&sandbox, "test -e ../blocked && exit; touch ../blocked; echo Go on >&2; exit 2");
    let report = settled(&sandbox, run(&sandbox, &["--max-rounds=1", "--goal=write it"]).run(), 3);
    assert_eq!((api.prompts().len(), rounds(&api), &report["round"]), (2, 2, &1.into()));
    assert!(api.turns(Role::CodexJudge)[1].prompt().contains("draft2.txt"));
}

#[test]
fn what_a_slower_stop_hook_writes_keeps_the_round_from_releasing() {
    let (_api, sandbox) = hosted(working(), &[OK]);
    let is_held = r#"grep -qr '"held"' ~/.local/state/judgectl"#;
    add_stop_hook(&sandbox, &format!("until {is_held}; do sleep 0.1; done; sleep 0.2; touch late"));
    assert_holds(&settled(&sandbox, run(&sandbox, &GOAL).run(), 6)["message"], "(late)");
}

#[test]
fn the_built_in_goals_ok_releases_nothing() {
    let rulings = [false, true].map(|ok| json!({"ok": ok, "reason": "so I say"}).to_string());
    let (api, sandbox) = hosted(working().turns(Role::BuiltInGoal, rulings), &[NG, OK, NG, OK]);
    // --max-turns leaves our goal running, for a session that then sets the other.
    let report = run(&sandbox, &GOAL).args(["--max-turns", "2"]).run().assert_code(1).json();
    resumed(&sandbox, &report, "/goal write more").run();
    assert_eq!((status(&sandbox)["outcome"].as_str(), rounds(&api)), (Some("met"), 4));
    // One turn before it was set, one that it sent back, and one for each later round.
    assert_eq!(api.prompts().len(), 4);
    sandbox.assert_no_process_left();
}

#[test]
fn max_turns_leaves_the_last_rounds_outcome_or_none() {
    each([("1", 6, 0), ("2", 1, 1)], |(turns, code, judged)| {
        let (api, sandbox) = hosted(working(), &[NG]);
        settled(&sandbox, run(&sandbox, &GOAL).args(["--max-turns", turns]).run(), code);
        assert_eq!(rounds(&api), judged);
    });
}

#[test]
fn the_hosts_output_and_session_flags_change_no_outcome() {
    let rows: [&[&str]; 3] = [
        &["--output-format", "stream-json", "--verbose", "--include-partial-messages"],
        &["--output-format", "json"],
        &["--no-session-persistence"],
    ];
    each(rows, |flags| {
        let (_api, sandbox) = hosted(working(), &[NG, OK]);
        assert_eq!(settled(&sandbox, run(&sandbox, &GOAL).args(flags).run(), 0)["round"], 2);
    });
}

#[test]
fn a_flag_that_the_host_refuses_is_reported_in_its_words() {
    let rows = [
        (["--output-format", "stream-json"], "--verbose"),
        (["--resume", "00000000-0000-4000-8000-000000000000"], "No conversation found"),
    ];
    each(rows, |(flags, words)| {
        let (_api, sandbox) = hosted(working(), &[OK]);
        let report = settled(&sandbox, run(&sandbox, &GOAL).args(flags).run(), 6);
        assert_holds(&report["message"], words);
    });
}

#[test]
fn run_in_an_earlier_session_judges_the_new_goal_from_round_one() {
    each(["--resume", "--continue"], |flag| {
        let (api, sandbox) = hosted(working(), &[NG, OK]);
        let first = run(&sandbox, &["--goal", "the old goal", "--max-rounds", "1"]).run().json();
        let session = first["session"].as_str().filter(|_| flag == "--resume");
        let second = settled(&sandbox, run(&sandbox, &GOAL).arg(flag).args(session).run(), 0);
        assert_eq!((&second["session"], &second["round"]), (&first["session"], &1.into()));
        assert!(!api.turns(Role::CodexJudge)[1].prompt().contains("the old goal"));
        let old = sandbox.judgectl(["status", "--format=json", first["run"].as_str().unwrap()]);
        assert_eq!(old.run().json()["cause"], "replaced");
    });
}

#[test]
fn max_time_ends_a_turn_that_never_would() {
    each([Turn::from(Fault::Hang), bash("sleep 6000").into()], |turn| {
        let (api, sandbox) = hosted(Script::new().agent([turn]), &[OK]);
        sandbox.write("judgectl.toml", "max_time = '8s'");
        assert_eq!(settled(&sandbox, run(&sandbox, &GOAL).run(), 3)["cause"], "time_limit");
        assert_eq!(rounds(&api), 0);
    });
}

#[test]
fn a_goal_outlives_compact_and_resume_but_not_clear() {
    each([("/compact", "met", 2), ("/clear", "cancelled", 1)], |(command, outcome, judged)| {
        let (api, sandbox) = hosted(working(), &[NG, OK]);
        let report = run(&sandbox, &GOAL).args(["--max-turns", "2"]).run().assert_code(1).json();
        resumed(&sandbox, &report, command).run();
        resumed(&sandbox, &report, "Go on").run();
        let report = status(&sandbox);
        assert_eq!((&report["outcome"], &report["round"]), (&outcome.into(), &judged.into()));
        assert_eq!(rounds(&api), judged);
    });
}
