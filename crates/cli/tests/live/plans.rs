//! The loop on every plan, and what is said where it cannot run.

use judgectl_testkit::{
    ALLOW_TOOLS, Api, Hosts, Latch, Role, Sandbox, Screen, Script, bash, repository, say,
    stand_in_judge, wait_until, write,
};

use crate::common::*;

#[derive(Clone, Copy, Debug)]
enum Plan {
    Personal,
    Team,
    Managed,
}

fn on(plan: Plan, api: &Api) -> Sandbox {
    let sandbox = sandbox(api);
    match plan {
        Plan::Personal => sandbox.with_subscription(),
        Plan::Team => sandbox.with_team_plan(),
        Plan::Managed => sandbox.with_managed(MANAGED, r#"{"cleanupPeriodDays": 30}"#),
    }
}

const MANAGED: &str = "managed-settings.json";

const PLANS: [Plan; 3] = [Plan::Personal, Plan::Team, Plan::Managed];

#[test]
fn a_split_and_a_release_with_the_guard_and_a_settings_file() {
    each(PLANS, |plan| {
        let first = bash("cat .claude/settings.json")
            .then(bash("rm -rf ./notes"))
            .then("I read .claude/settings.json.");
        let api = Script::new().agent([first, write("a.txt", "a").into()]);
        let api = api.claude_judge([NG, OK]).codex_judge([OK]).start();
        let sandbox = on(plan, &api);
        // Claude Code's plan cannot affect Codex, so only the Claude judge is real.
        let claude = "[[judge]]\nname = 'sonnet'\nkind = 'claude'\n";
        sandbox.config(&format!("{claude}{}", stand_in_judge(Role::CodexJudge)));
        sandbox.write(".claude/settings.json", r#"{"spinnerTipsEnabled": false}"#);
        sandbox.write("notes/a.txt", "mine");
        let output = run(&sandbox, &["--goal", "write it"]).run().assert_code(0);
        assert_eq!(output.assert_says("sonnet NG · codex OK").json()["round"], 2);

        let packet = api.turns(Role::CodexJudge)[0].prompt();
        for part in ["spinnerTipsEnabled", "I read .claude/settings.json.", "did not run `rm -rf"] {
            assert!(packet.contains(part), "{part} is not in {packet}");
        }
        assert!(sandbox.path("notes/a.txt").exists());
    });
}

/// The host would override the ninth blocked stop in a row.
#[test]
fn a_cap_of_more_than_nine_gives_as_many_turns() {
    let api = Script::new().with(Role::Agent, real_work).start();
    let sandbox = judged_by("echo 'VERDICT: NG'", on(Plan::Team, &api));
    run(&sandbox, &["--goal", "write it", "--max-rounds", "20"]).run().assert_code(3);
    assert_eq!(api.prompts().len(), 20);
}

#[test]
fn the_guards_dialog_opens_on_stop_and_esc_ends_a_round() {
    each(PLANS, |plan| {
        let latch = Latch::new();
        let api = Script::new().agent([bash("rm -rf ./notes").then("Done."), "Done.".into()]);
        let api = api.judges([say(NG).held(&latch), say(OK)]).start();
        let sandbox = on(plan, &api);
        sandbox.config(&stand_in_panel());
        sandbox.write("notes/a.txt", "mine");
        let screen = sandbox.screen();
        screen.type_line("/judge tidy up");
        screen.wait_for("❯ 1. Stop");
        // The host ignores keys that come right after a dialog opens.
        std::thread::sleep(std::time::Duration::from_secs(2));
        screen.press("Down");
        screen.wait_for("❯ 2. Allow");
        assert!(sandbox.path("notes").exists());
        screen.press("Enter");

        latch.wait_for(2);
        screen.wait_for("sonnet running · codex running");
        screen.press("Escape");
        screen.wait_for("The goal is still active");
        screen.assert_only_host_left();
        latch.release();
        screen.type_line("leave .claude/settings.json alone");
        screen.wait_for("[met]");
        assert!(!sandbox.path("notes").exists());
        assert!(api.turns(Role::CodexJudge)[1].prompt().contains("> leave .claude/settings.json"));
    });
}

#[test]
fn a_goal_that_policy_keeps_from_the_mod_starts_no_turn_and_says_whom_to_ask() {
    let api = Script::new().start();
    // The oldest version has no such policy.
    let sandbox = on(Plan::Team, &api).with_program("claude", Hosts::Newest.claude());
    let output = headless(&sandbox, "/judge tidy .claude/settings.json").run().assert_code(6);
    output.assert_says("outside policy").assert_says("Ask its administrator");
    assert!(api.prompts().is_empty());
}

#[test]
fn with_mods_or_hooks_turned_off_no_turn_starts_and_doctor_fails() {
    let settings = ["disableAllHooks", "allowManagedHooksOnly"];
    each(settings, |setting| {
        let api = Script::new().judges([OK]).start();
        let sandbox = sandbox_with_stand_ins(&api);
        let sandbox = sandbox.with_managed(MANAGED, format!(r#"{{"{setting}": true}}"#));
        let output = headless(&sandbox, "/judge --gate false x").run();
        // The oldest host exits 0 and drops the reason, so scripts should use `run`.
        if Hosts::under_test() == Hosts::Newest {
            output.assert_code(1).assert_says("ask your administrator");
        }
        run(&sandbox, &["--goal", "x"]).run().assert_code(6).assert_says(setting);
        sandbox.judgectl(["doctor"]).run().assert_code(1).assert_says("no round could be held");
        let screen = sandbox.screen();
        screen.type_line("/judge --gate false x");
        screen.wait_for("judgectl cannot judge here");
        assert!(api.prompts().is_empty());
    });
}

#[test]
fn doctor_holds_a_round_on_every_plan_and_asks_no_model() {
    each(PLANS, |plan| {
        let api = Script::new().start();
        let output = on(plan, &api).judgectl(["doctor"]).run();
        output.assert_code(0).assert_says("a turn was held and judged");
        assert!(api.all_requests().is_empty());
    });
}

#[test]
fn a_goal_works_where_bash_is_denied() {
    let api = Script::new().with(Role::Agent, real_work).start();
    let sandbox = judged_by(SAYS_OK, sandbox(&api));
    let denied = "--disallowedTools=Bash";
    run(&sandbox, &["--goal", "write it"]).arg(denied).run().assert_code(0);
    headless(&sandbox, "/judge write it")
        .arg(denied)
        .run()
        .assert_code(6)
        .assert_says("judgectl run");
    let plugin = format!("--plugin-dir={}", repository().join("mod").display());
    let screen = Screen::open(&sandbox, ALLOW_TOOLS.into_iter().chain([denied, &plugin]));
    screen.type_line("/judge write it");
    screen.wait_for("[met]");
    assert_eq!(api.prompts().len(), 2);
}

#[test]
fn the_manuals_example_sets_its_goal_when_it_is_pasted() {
    let page = std::fs::read_to_string(repository().join("docs/goals.md")).unwrap();
    let example = page.split("\n\n").find(|block| block.starts_with("    /judge ")).unwrap();
    let example: Vec<_> = example.lines().map(str::trim).collect();
    // The command itself is pasted, or typed before the paste.
    for typed in ["", "/judge "] {
        let api = Script::new().with(Role::Agent, real_work).start();
        let judge = r"printf 'C1: OK\nC2: OK\nC3: OK\nVERDICT: OK\n'";
        let sandbox = judged_by(judge, sandbox(&api));
        sandbox.script("cargo", "true");
        sandbox.write("tests/a.rs", "");
        let screen = sandbox.screen();
        if !typed.is_empty() {
            screen.type_text(typed);
        }
        screen.paste(&example.join("\n")[typed.len()..]);
        screen.press("Enter");
        screen.wait_for("[met]");
        let report = status(&sandbox);
        assert_eq!(report["gates"][0]["command"], "cargo test");
        assert_eq!(report["criteria"][2], "The README shows an example");
        let all = sandbox.judgectl(["status", "--all", "--format", "json"]).run().json();
        assert_eq!(all["runs"].as_array().unwrap().len(), 1);
    }
}

#[test]
fn a_copy_of_a_session_says_that_it_has_no_goal() {
    let api = Script::new().with(Role::Agent, real_work).start();
    let sandbox = judged_by("echo 'VERDICT: NG'", sandbox(&api));
    let screen = sandbox.screen();
    screen.type_line("/judge --max-rounds 1 write it");
    screen.wait_for("[capped]");
    screen.type_line("/branch");
    screen.wait_for("This copy of the session has no goal");

    let session = status(&sandbox)["session"].as_str().unwrap().to_owned();
    headless(&sandbox, "go on").args(["--resume", &session, "--fork-session"]).run();
    let is_told = || api.requests(Role::Agent).last().unwrap().text().contains("has no goal");
    wait_until("the agent is to pass it on", is_told);
    assert_eq!(status(&sandbox)["round"], 1);
}
