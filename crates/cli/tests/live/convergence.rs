//! Halts that depend on what the real hosts report.

use judgectl_testkit::{Role, Script, bash, write};
use serde_json::json;

use crate::common::*;

#[test]
fn an_agent_without_permission_needs_a_human_at_once() {
    for (turn, tools) in [(write("a.txt", "a"), "Edit,Write"), (bash("python3 build.py"), "Bash")] {
        let api = Script::new().agent([turn.then("I may not.")]).judges([NG]).start();
        let sandbox = sandbox_with_stand_ins(&api);
        let command = sandbox.judgectl([
            "run",
            "--goal",
            "write a.txt",
            "--",
            "--permission-mode",
            "default",
        ]);
        command.run().assert_code(5).assert_says(&format!("--allowedTools {tools}"));
        assert_eq!(api.prompts().len(), 1);
    }
}

#[test]
fn the_spend_that_the_hosts_report_is_capped() {
    let api = Script::new().with(Role::Agent, real_work).judges([NG]).start();
    let sandbox = sandbox(&api);
    sandbox.write("judgectl.toml", "max_cost = 0.02");
    let report = run(&sandbox, &["--goal", "write it"]).run().assert_code(3).json();
    assert_eq!(json!([report["cause"], report["round"]]), json!(["cost_limit", 2]), "{report}");
}
