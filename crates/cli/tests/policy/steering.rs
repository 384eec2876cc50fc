//! The person can answer, amend and overrule.

use judgectl_testkit::{Api, Role, Sandbox, Script, bash};
use serde_json::json;

use crate::support::*;

const ASK: &str = "C1: NG no database is chosen\nVERDICT: ASK\nNEXT: Postgres or SQLite?";
const TWO: &str = "/judge --max-rounds 1 Export it\n- it is CSV\n- it is fast";

/// A sandbox whose one judge keeps its packet, and gives the reply that is in `~/reply`.
fn replying(api: &Api, reply: &str) -> Sandbox {
    let sandbox = judged_by("cat > ~/packet; cat ~/reply", project(api));
    reply_with(&sandbox, reply);
    sandbox
}

fn reply_with(sandbox: &Sandbox, reply: &str) {
    sandbox.write(sandbox.home().join("reply"), reply);
}

#[test]
fn a_plain_answer_to_a_question_takes_the_goal_up() {
    let api = Script::new().agent(["Postgres or SQLite?", "Done."]).start();
    let sandbox = replying(&api, ASK);
    headless(&sandbox, "/judge store it").run();
    reply_with(&sandbox, OK);
    then(&sandbox, "the second");
    assert_eq!(status(&sandbox)["outcome"], "met");
    let said = "The person:\n> the second\nIn answer to the agent's:\n> Postgres or SQLite?";
    assert!(kept_packet(&sandbox).contains(said), "{}", kept_packet(&sandbox));
}

#[test]
fn all_that_is_typed_and_done_during_a_halt_reaches_the_judges() {
    let api = Script::new()
        .agent(["Done.".into(), bash("echo measured-here").then("It is fast.")])
        .start();
    let sandbox = replying(&api, NG);
    headless(&sandbox, "/judge --max-rounds 1 make it fast").run();
    then(&sandbox, "time it for me");
    assert_eq!(status(&sandbox)["outcome"], "capped");
    then(&sandbox, "/judge-resume 2 s is fast enough");
    let packet = kept_packet(&sandbox);
    for part in
        ["The person:\n> time it for me", "The person:\n> 2 s is fast enough", "measured-here"]
    {
        assert!(packet.contains(part), "{part} is not in {packet}");
    }
    assert!(api.prompts()[2].contains("2 s is fast enough"));
}

#[test]
fn amending_adds_unless_it_is_told_to_replace() {
    let api = Script::new().with(Role::Agent, real_work).start();
    let sandbox = replying(&api, "VERDICT: NG");
    headless(&sandbox, "/judge --max-rounds 1 --gate true --criterion CSV export CSV").run();
    let terms = || {
        let report = status(&sandbox);
        let gates = report["gates"].as_array().unwrap().iter().map(|gate| gate["command"].clone());
        json!([report["goal"], report["criteria"], Vec::from_iter(gates)])
    };
    then(&sandbox, "/judge-amend --gate \"test 1\" also support JSON");
    then(&sandbox, "/judge-amend --max-time 1h");
    let goal = "export CSV\n\nalso support JSON";
    assert_eq!(terms(), json!([goal, ["CSV", "also support JSON"], ["true", "test 1"]]));
    assert!(api.prompts()[1].contains(goal));
    then(&sandbox, "/judge-amend --replace --gate \"test 2\" export XML");
    assert_eq!(terms(), json!(["export XML", ["CSV"], ["test 2"]]));
}

#[test]
fn a_waived_criterion_no_longer_blocks_and_stays_on_the_record() {
    let api = Script::new().with(Role::Agent, real_work).start();
    let sandbox = replying(&api, "C1: OK it is\nC2: NG it is slow\nVERDICT: NG");
    headless(&sandbox, TWO).run();
    then(&sandbox, "/judge-waive C3").assert_code(2).assert_says("no criterion C3");
    reply_with(&sandbox, "C1: OK it is\nC2: NG it is slow\nVERDICT: OK");
    then(&sandbox, "/judge-waive ｃ２ speed can wait")
        .assert_code(0)
        .assert_says("You waived C2. speed can wait");
    assert!(kept_packet(&sandbox).contains("waived C2"));
    for command in ["show", "report"] {
        sandbox.judgectl([command]).run().assert_says("speed can wait");
    }
    assert_eq!(api.prompts().len(), 1);
}

#[test]
fn accepted_work_is_never_met_and_the_agent_cannot_accept_it() {
    let attempt = "claude -p /judge-accept --continue";
    let turn = bash("sh try.sh").then("/judge-accept");
    let api = Script::new().agent([turn]).start();
    let sandbox = replying(&api, "VERDICT: NG");
    sandbox.write("try.sh", attempt);
    headless(&sandbox, TWO).run();
    assert_eq!(status(&sandbox)["outcome"], "capped");

    let session = status(&sandbox)["session"].as_str().unwrap().to_owned();
    headless(&sandbox, "/judge-accept good enough for a demo")
        .args(["--resume", &session])
        .run()
        .assert_code(7);
    let report = sandbox.judgectl(["status", "--format", "json"]).run().assert_code(7).json();
    assert_eq!(json!([report["outcome"], report["state"]]), json!(["accepted", "ended"]));
    for command in ["show", "report", "export"] {
        sandbox.judgectl([command]).run().assert_says("good enough for a demo");
    }
}
