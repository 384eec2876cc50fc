//! The kit against the real hosts.

#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "this code starts processes and makes folders independently of the code under test"
)]

use judgectl_testkit::*;

const CODEX_EXEC: [&str; 4] =
    ["exec", "--json", "--skip-git-repo-check", "You are a judge for judgectl"];
const CLAUDE_JUDGE: [&str; 4] =
    ["-p", "Judge this", "--system-prompt", "You are a judge for judgectl"];

fn sandbox(api: &Api) -> Sandbox {
    Sandbox::new("/bin/false").with_hosts(api)
}

#[test]
fn claude_runs_scripted_turns() {
    let api = Script::new()
        .agent([
            write("a.txt", "以上").then(subagent("Look around")).then("Wrote it."),
            write("b.txt", "new").then(bash("cat a.txt")).then("Read it."),
        ])
        .start();
    let sandbox = sandbox(&api).with_awkward_name().with_git();
    sandbox.write("b.txt", "old");

    sandbox.claude(["-p", "One"]).args(ALLOW_TOOLS).run().assert_says("Wrote it.");
    sandbox.claude(["-cp", "Two"]).args(ALLOW_TOOLS).run().assert_says("Read it.");

    assert_eq!([sandbox.read("a.txt"), sandbox.read("b.txt")], ["以上", "new"]);
    assert_eq!(api.prompts(), ["One", "Two"]);
    assert_eq!(api.turns(Role::Subagent)[0].prompt(), "Look around");
    assert_eq!(api.requests(Role::Agent).last().unwrap().tool_results(), ["以上"]);
    sandbox.assert_no_process_left();
}

#[test]
fn codex_calls_its_shell_and_answers() {
    let api = Script::new().codex_judge([bash("true").then("First"), "Later".into()]).start();
    let sandbox = sandbox(&api);

    for reply in ["First", "Later", "Later"] {
        sandbox.codex(CODEX_EXEC).run().assert_code(0).assert_says(reply);
    }

    let requests = api.requests(Role::CodexJudge);
    assert_eq!(requests[0].prompt(), CODEX_EXEC[3]);
    assert_eq!(requests[1].tool_results().len(), 1);
}

#[test]
fn a_fault_outlasts_the_hosts_own_retries() {
    let api = Script::new().claude_judge([Fault::ServerError.into(), say("Back")]).start();
    let sandbox = sandbox(&api).with_env("CLAUDE_CODE_MAX_RETRIES", "1");

    sandbox.claude(CLAUDE_JUDGE).run().assert_code(1).assert_says("500");
    sandbox.claude(CLAUDE_JUDGE).run().assert_code(0).assert_says("Back");

    assert!(api.requests(Role::ClaudeJudge).len() > 2);
    assert_eq!(api.turns(Role::ClaudeJudge).len(), 2);
}

#[test]
fn both_hosts_recognise_a_usage_limit() {
    let api = Script::new().judges([Fault::UsageLimit]).start();
    let sandbox = sandbox(&api).with_subscription();

    sandbox.claude(CLAUDE_JUDGE).run().assert_code(1).assert_says("limit · resets");
    sandbox.codex(CODEX_EXEC).run().assert_code(1).assert_says("hit your usage limit");
}

#[test]
fn the_screen_shows_a_reply_once_it_is_released() {
    let latch = Latch::new();
    let api = Script::new().agent([say("First reply").held(&latch), say("Second")]).start();
    let sandbox = sandbox(&api);
    let screen = Screen::open(&sandbox, ALLOW_TOOLS);

    screen.type_line("こんにちは;");
    latch.wait_for(1);
    assert!(!screen.text().contains("First reply"));
    latch.release();
    screen.wait_for("First reply");
    screen.paste("two\nlines");
    screen.press("Enter");
    screen.wait_for("Second");

    assert_eq!(api.prompts(), ["こんにちは;", "two\nlines"]);
    assert!(screen.coloured().contains('\x1b'));
    screen.assert_only_host_left();
}

#[test]
fn managed_settings_and_a_team_plan_reach_one_sandboxs_claude_only() {
    let api = Script::new().agent(["Hi."; 3]).start();
    let new = || Sandbox::new("/bin/false").with_api(&api).with_claude();
    let settings = r#"{"model": "managed-model"}"#;
    let managed = new().with_team_plan().with_managed("managed-settings.json", settings);
    let status = managed.claude(["auth", "status"]).run().json();
    assert_eq!(status["subscriptionType"], "team");

    managed.claude(["-p", "Hello"]).run().assert_code(0);
    let screen = Screen::open(&managed, ALLOW_TOOLS);
    screen.type_line("Hello");
    screen.wait_for("Hi.");
    new().claude(["-p", "Hello"]).run().assert_code(0);
    let turns = api.turns(Role::Agent);
    let is_managed: Vec<_> = turns.iter().map(|turn| turn.model == "managed-model").collect();
    assert_eq!(is_managed, [true, true, false]);
}
