//! The goal means what the person meant.

use judgectl_testkit::{Role, Script, bash};

use crate::support::*;

const BOTH_OK: &str = "C1: OK\nC2: OK\nVERDICT: OK";

#[test]
fn a_file_that_the_goal_names_is_frozen_and_only_ticks_may_change() {
    each([("s/\\[ \\]/[x]/", false), ("/quoted/d", true)], |(edit, is_found)| {
        let api =
            Script::new().agent([bash(format!("sed -i '{edit}' ~/仕様.md")).then("Done.")]).start();
        let sandbox = judged_by(KEEPS_PACKET, project(&api));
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
    let sandbox = judged_by(SAYS_OK, project(&api));
    sandbox.write("SPEC.md", "A requirement.\n".repeat(3000));
    let output = run(&sandbox, &["--goal", "implement @SPEC.md"]).run();
    output.assert_code(2).assert_says("@SPEC.md").assert_says("32768 fit");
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
    let sandbox = project(&api);
    let output = sandbox.judgectl(["run", "--goal", PLAN]).run();
    output.assert_code(5).assert_says("both sorted and unsorted");
    assert!(api.prompts().is_empty());
    sandbox.judgectl(["resume"]).run().assert_code(0);
}

#[test]
fn limits_are_options_and_an_option_in_the_wrong_place_is_refused() {
    let api = Script::new().with(Role::Agent, real_work).start();
    let sandbox = judged_by(SAYS_OK, project(&api));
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
