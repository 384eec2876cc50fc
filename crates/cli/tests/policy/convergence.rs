//! The loop ends by itself when going on is useless, and only then.

use judgectl_testkit::{Request, Role, Script, Turn, bash, write};
use serde_json::{Value, json};

use crate::support::*;

/// How a run of at most five rounds ends, with judges who always say NG.
fn ending(gate: &str, agent: fn(&Request) -> Turn) -> Value {
    let api = Script::new().with(Role::Agent, agent).judges([NG]).start();
    let sandbox = project(&api);
    sandbox.write(".gitignore", "/site\n*.cov\n");
    sandbox.write("build.sh", "mkdir -p site; echo page >> site/index.html");
    let report =
        run(&sandbox, &["--goal", "do it", "--max-rounds", "5", "--gate", gate]).run().json();
    json!([report["outcome"], report["round"]])
}

#[test]
fn talking_or_flipping_stalls() {
    let writes_reports = "echo $$ > report.xml; echo $$ > run.cov";
    assert_eq!(
        ending(writes_reports, |turn| format!("Done, I say for time {}.", turn.turn).into()),
        json!(["stalled", 3])
    );
    assert_eq!(
        ending("true", |turn| write("a.txt", ["tabs", "spaces"][turn.turn % 2]).into()),
        json!(["stalled", 4])
    );
    assert_eq!(
        ending(writes_reports, |_| bash(
            "echo $$ >> report.xml.tmp; rm report.xml.tmp; date +%N > run.cov"
        )
        .into()),
        json!(["stalled", 3])
    );
}

#[test]
fn work_that_leaves_git_status_clean_does_not_stall() {
    let agents: [fn(&Request) -> Turn; 4] = [
        |_| bash("echo more >> a.txt && git add -A && git commit -qm more").into(),
        |_| bash("sh build.sh").into(),
        |_| bash("echo more >> ~/outside.txt").into(),
        |turn| bash(format!("git log --grep idea{}", turn.turn)).into(),
    ];
    for (index, agent) in agents.into_iter().enumerate() {
        assert_eq!(ending("true", agent), json!(["capped", 5]), "agent {index}");
    }
}

#[test]
fn a_judges_question_reaches_the_person_in_that_round() {
    let ask = "C1: NG no database is chosen\nVERDICT: ASK\nNEXT: choose Postgres or SQLite";
    let api =
        Script::new().agent(["Postgres or SQLite?"]).claude_judge([NG]).codex_judge([ask]).start();
    let sandbox = project(&api);
    sandbox
        .judgectl(["run", "--goal", "store it"])
        .run()
        .assert_code(5)
        .assert_says("choose Postgres or SQLite");
    assert_eq!(api.prompts().len(), 1);
}

#[test]
fn a_lasting_split_shows_both_opinions_and_notifies() {
    let api =
        Script::new().with(Role::Agent, real_work).claude_judge([NG]).codex_judge([OK]).start();
    let sandbox = project(&api);
    sandbox.config(&format!("notify = ['sh', '-c', 'cat >> told.json']\n{}", stand_in_panel()));
    let output = sandbox
        .judgectl(["run", "--goal", "write it", "--"])
        .args(judgectl_testkit::ALLOW_TOOLS)
        .run()
        .assert_code(5);
    for part in [
        "sonnet alone has blocked C1",
        "the last line is missing",
        "it is all there",
        "/judge-resume",
    ] {
        assert!(output.stdout.contains(part), "{output}");
    }
    let told: Value =
        serde_json::from_str(&sandbox.read(sandbox.home().join("told.json"))).unwrap();
    assert_eq!(
        json!([told["outcome"], told["cause"], told["round"]]),
        json!(["needs_human", "split", 3])
    );
}
