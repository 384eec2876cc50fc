//! The goal means what the person meant.

use judgectl_testkit::{Output, Role, Sandbox, Script, bash, write};
use serde_json::json;

use crate::common::*;

const BOTH_OK: &str = "C1: OK\nC2: OK\nVERDICT: OK";
const PLAN: &str = "# Plan\nExport must keep the order of rows.\n\n## Steps\n- See the islice error\n  - Rejected: a generator\n\n## Out of scope\n- Dropping Python 3.9\n";

/// Types `prompt` into the sandbox's latest session.
pub fn then(sandbox: &Sandbox, prompt: &str) -> Output {
    headless(sandbox, prompt).arg("--continue").run()
}

#[test]
fn a_file_that_the_goal_names_is_frozen_and_only_ticks_may_change() {
    each([("s/\\[ \\]/[x]/", false), ("/quoted/d", true)], |(edit, is_found)| {
        let api =
            Script::new().agent([bash(format!("sed -i '{edit}' ~/仕様.md")).then("Done.")]).start();
        let sandbox = judged_by(KEEPS_PACKET, sandbox(&api));
        sandbox.write(
            sandbox.home().join("仕様.md"),
            "\u{feff}- [ ] a header\r\n- [ ] commas are quoted\r\n",
        );
        sandbox.write(".env", "PLAIN=tulip-and-rose\n");
        headless(&sandbox, "/judge ＠~/仕様.mdを実装して。@.env も見て").run();
        let (packet, report) = (kept_packet(&sandbox), status(&sandbox));
        assert!(
            packet.contains("> - [ ] commas are quoted") && !packet.contains("tulip"),
            "{packet}"
        );
        assert_eq!(report["findings"][0]["kind"] == "goal_file_changed", is_found, "{report}");
    });
}

#[test]
fn a_spec_that_does_not_fit_is_refused_with_the_limit() {
    let api = Script::new().start();
    let sandbox = judged_by(SAYS_OK, sandbox(&api));
    sandbox.write("SPEC.md", "A requirement.\n".repeat(3000));
    let output = run(&sandbox, &["--goal", "implement @SPEC.md"]).run();
    output.assert_code(2).assert_says("@SPEC.md").assert_says("32768 fit");
}

#[test]
fn a_documents_criteria_are_listed_by_a_judge_before_any_work() {
    let rows =
        [("- Rows keep their order\n", "Rows keep their order"), ("I cannot say.", PLAN.trim())];
    each(rows, |(listing, criterion)| {
        let api =
            Script::new().agent(["Done."]).claude_judge([listing, OK]).codex_judge([OK]).start();
        let sandbox = sandbox(&api);
        sandbox.write("plan.md", PLAN);
        headless(&sandbox, "/judge --goal-file plan.md").run();
        let report = status(&sandbox);
        assert_eq!(json!([report["outcome"], report["criteria"]]), json!(["met", [criterion]]));
        assert!(!api.turns(Role::ClaudeJudge)[0].prompt().contains("# Workspace"));
        assert!(api.turns(Role::CodexJudge)[0].prompt().contains("Dropping Python 3.9"));
    });
}

#[test]
fn a_goal_that_contradicts_itself_costs_no_turn() {
    let listing =
        "- It is sorted\n- It keeps its order\n**CONFLICT:** it cannot be both sorted and unsorted";
    let api = Script::new()
        .agent(["Done."])
        .claude_judge([listing, BOTH_OK])
        .codex_judge([BOTH_OK])
        .start();
    let sandbox = sandbox(&api);
    let output = sandbox.judgectl(["run", "--goal", PLAN]).run();
    output.assert_code(5).assert_says("both sorted and unsorted");
    assert!(api.prompts().is_empty());
    sandbox.judgectl(["resume"]).run().assert_code(0);
}

#[test]
fn limits_are_options_and_an_option_in_the_wrong_place_is_refused() {
    let api = Script::new().with(Role::Agent, real_work).start();
    let sandbox = judged_by(SAYS_OK, sandbox(&api));
    headless(&sandbox, "/judge do it --gate \"false\"")
        .run()
        .assert_code(2)
        .assert_says("before the goal");
    run(&sandbox, &["--goal", "do it"]).args(["--gate", "false"]).run().assert_code(2);
    assert!(api.prompts().is_empty());

    headless(&sandbox, "/judge --max-cost 0.001 --max-time 1h --gate \"false\" do it").run();
    assert_eq!(status(&sandbox)["cause"], "cost_limit");
    let flags = ["--goal", "more", "--gate", "false", "--max-cost", "0.001"];
    assert_eq!(run(&sandbox, &flags).run().json()["cause"], "cost_limit");
}

#[test]
fn work_that_is_done_is_judged_against_all_that_was_asked() {
    let first = bash("echo parser > a.txt; git add -A; git commit -qm a").then("CSV or JSON?");
    let api = Script::new().agent([first, write("b.txt", "formats").then("Done.")]).start();
    let sandbox = judged_by(KEEPS_PACKET, sandbox(&api));
    headless(&sandbox, "/judge").run().assert_code(2).assert_says("nothing has been asked");
    headless(&sandbox, "Write an exporter").run();
    then(&sandbox, "both");
    let holds_all = || {
        let packet = kept_packet(&sandbox);
        for part in
            ["Write an exporter", "> CSV or JSON?\nboth", "+parser", "+formats", "git commit"]
        {
            assert!(packet.contains(part), "{part} is not in {packet}");
        }
    };
    sandbox.judgectl(["check"]).run().assert_code(0);
    holds_all();
    std::fs::remove_file(sandbox.home().join("packet")).unwrap();
    then(&sandbox, "/judge").assert_code(0).assert_says("Goal met");
    holds_all();

    then(&sandbox, "/judge --base HEAD~1 a parser exists").assert_code(0);
    assert!(kept_packet(&sandbox).contains("+parser"));
    assert_eq!(api.prompts().len(), 2);
}

#[test]
fn work_that_is_done_without_git_is_shown_by_its_edits() {
    let api = Script::new().agent([write("essay.txt", "Once upon a time").then("Done.")]).start();
    let sandbox = judged_by(KEEPS_PACKET, Sandbox::new(JUDGECTL).with_hosts(&api));
    headless(&sandbox, "Write an essay").run();
    then(&sandbox, "/judge").assert_code(0);
    assert!(kept_packet(&sandbox).contains("+Once upon a time"));
}
