//! Goals that come from a real judge's listing, or from the host's transcript.

use judgectl_testkit::{Role, Sandbox, Script, bash, write};
use serde_json::json;

use crate::common::rounds::{PLAN, then};
use crate::common::*;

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
