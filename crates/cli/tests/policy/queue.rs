//! `judgectl queue`, and the morning after it.

use std::sync::atomic::{AtomicBool, Ordering};

use judgectl_testkit::{
    ALLOW_TOOLS, Command, Fault, Latch, Role, Sandbox, Script, Signal, Turn, bash, say, wait_until,
};
use serde_json::{Value, json};

use crate::support::*;

/// It goes by a word in the goal.
const JUDGE: &str = r#"case "$(cat)" in
  *endless*) echo 'VERDICT: NG';;
  *unclear*) printf 'VERDICT: ASK\nNEXT: choose a colour\n';;
  *) echo 'VERDICT: OK';;
esac"#;

fn configure(sandbox: &Sandbox, setup: &str) {
    sandbox
        .config(&format!("worktree_setup = '{setup}'\n{}", scripted_seat("script", JUDGE, "3m")));
}

/// Each goal's file is named after it, and lies outside the repository.
fn queue(sandbox: &Sandbox, names: &[&str], flags: &[&str]) -> Command {
    let file = |name: &&str| {
        sandbox.write(sandbox.home().join(format!("{name}.md")), format!("The {name} task\n"))
    };
    sandbox
        .judgectl(["queue", "--format", "json"])
        .args(names.iter().map(file))
        .args(flags)
        .arg("--")
        .args(ALLOW_TOOLS)
}

fn column(table: &Value, field: &str) -> Value {
    table["runs"].as_array().unwrap().iter().map(|row| row[field].clone()).collect()
}

fn files_on(sandbox: &Sandbox, name: &str) -> String {
    sandbox
        .git(["diff", "--name-only", "main", &format!("judgectl/{name}")])
        .trim()
        .replace('\n', " ")
}

#[test]
fn five_goals_outlast_a_usage_limit_and_a_kill() {
    const NAMES: [&str; 5] = ["easy", "endless", "unclear", "killed", "limited"];
    let (latch, is_limited) = (Latch::new(), AtomicBool::new(true));
    let held = latch.clone();
    let script = Script::new().with(Role::Agent, move |request| -> Turn {
        let name = NAMES
            .iter()
            .find(|name| request.prompt().contains(&format!("The {name} task")))
            .unwrap();
        let work = bash(format!("echo work > {name}{}.txt; echo KEY=k >> .env", request.turn));
        match (*name, request.prompt().contains("cut short")) {
            ("killed", false) => bash("echo half > before.txt").then(say("Never.").held(&held)),
            ("killed", true) => bash("echo whole > after.txt").into(),
            ("limited", _) if is_limited.swap(false, Ordering::SeqCst) => {
                Fault::UsageLimitFor(1).into()
            }
            ("limited", _) => bash("echo work > late.txt").into(),
            _ => work.into(),
        }
    });
    let api = script.start();
    let sandbox = project(&api).with_awkward_name();
    sandbox.write(".gitignore", "prepared\n");
    sandbox.commit("Ignore");
    sandbox.write("mine.txt", "not committed");
    configure(&sandbox, r#"cp "$JUDGECTL_CHECKOUT/mine.txt" prepared"#);
    let checkout =
        || [sandbox.git(["status", "--porcelain", "--branch"]), sandbox.git(["rev-parse", "HEAD"])];
    let before = checkout();
    let flags = ["--max-rounds", "2", "--gate", "test -f prepared", "--jobs"];
    let start = |names, jobs| queue(&sandbox, names, &[&flags[..], &[jobs]].concat());

    let first = start(&NAMES[..4], "2").spawn();
    for requests in 1..=10 {
        wait_until("the next request", || api.requests(Role::Agent).len() >= requests);
    }
    let commits = || sandbox.git(["rev-list", "--count", "--branches", "^main"]);
    wait_until("three goals to be committed", || commits().trim() == "3");
    latch.wait_for(1);
    first.signal(Signal::KILL);
    first.wait();
    sandbox.assert_no_process_left();
    latch.release();
    sandbox.judgectl(["status", "--all"]).run().assert_says("paused");

    let output =
        start(&NAMES, "2").run().assert_code(1).assert_says("limited: Waiting for the usage limit");
    let table = output.json();
    sandbox.assert_no_process_left();
    assert_eq!(
        column(&table, "outcome"),
        json!(["met", "capped", "needs_human", "met", "met"]),
        "{table}"
    );
    assert_eq!(column(&table, "round"), json!([1, 2, 1, 1, 1]));
    assert_eq!(column(&table, "files"), json!([2, 3, 2, 2, 1]));
    assert_eq!(column(&table, "branch"), json!(NAMES.map(|name| format!("judgectl/{name}"))));
    assert_eq!(
        [files_on(&sandbox, "easy"), files_on(&sandbox, "killed"), files_on(&sandbox, "limited")],
        ["easy1.txt", "after.txt before.txt", "late.txt"]
    );
    assert!(
        files_on(&sandbox, "endless").starts_with("endless")
            && files_on(&sandbox, "unclear").starts_with("unclear")
    );
    assert!(sandbox.git(["log", "-1", "judgectl/endless"]).contains("judgectl: capped"));
    assert_eq!(checkout(), before);

    // The morning, from the person's own checkout.
    let all = sandbox.judgectl(["status", "--all", "--format", "json"]).run().json();
    let rows = all["runs"].as_array().unwrap();
    assert!(
        rows.len() == 5 && table["runs"].as_array().unwrap().iter().all(|row| rows.contains(row)),
        "{all}"
    );
    let page = sandbox.judgectl(["report", "--all"]).run().assert_code(0).stdout;
    assert!(
        NAMES.iter().all(|name| page.contains(&format!("</b> The {name} task</h1>"))),
        "{page}"
    );
    let requests = api.requests(Role::Agent).len();
    assert_eq!(start(&NAMES, "1").run().assert_code(1).json(), table);
    assert_eq!(api.requests(Role::Agent).len(), requests);

    let next = table["runs"][1]["next"].as_str().unwrap();
    sandbox.judgectl(next.split(' ').skip(1)).run().assert_code(3);
    assert_eq!(sandbox.git(["rev-list", "--count", "main..judgectl/endless"]).trim(), "2");
}

#[test]
fn a_goal_that_cannot_start_stops_no_other_and_harms_no_branch() {
    let api = Script::new().with(Role::Agent, real_work).start();
    let sandbox = project(&api);
    sandbox.git(["switch", "-c", "judgectl/taken"]);
    sandbox.write("theirs.txt", "");
    sandbox.commit("Theirs");
    sandbox.git(["switch", "main"]);
    configure(&sandbox, "case $PWD in *broken) echo no such package; exit 3;; esac");

    let table = queue(&sandbox, &["taken", "broken", "設計 v1.2"], &[]).run().assert_code(1).json();
    let errors = column(&table, "error").to_string();
    assert!(
        errors.contains("commits of its own") && errors.contains("(exit 3): no such package"),
        "{errors}"
    );
    assert_eq!(
        [files_on(&sandbox, "taken"), files_on(&sandbox, "設計-v1-2")],
        ["theirs.txt", "draft1.txt"]
    );

    // As if the queue had been killed while git was filling that worktree.
    let list = sandbox.git(["worktree", "list", "--porcelain"]);
    let mut tops = list.lines().filter_map(|line| line.strip_prefix("worktree "));
    let top = tops.find(|top| top.ends_with("broken")).unwrap();
    sandbox.write(format!("{top}.adding"), "");
    std::fs::remove_file(format!("{top}/.git")).unwrap();
    configure(&sandbox, "true");
    queue(&sandbox, &["broken", "設計 v1.2"], &[]).run().assert_code(0);
    queue(&sandbox, &["a b", "A-B"], &[]).run().assert_code(2).assert_says("share the branch");
}

#[test]
fn a_queue_that_is_stopped_keeps_its_goals() {
    let latch = Latch::new();
    let api = Script::new().agent([say("Done.").held(&latch)]).start();
    let sandbox = project(&api);
    configure(&sandbox, "true");
    let first = queue(&sandbox, &["one", "two"], &[]).spawn();
    latch.wait_for(1);
    first.signal(Signal::INT);
    let stopped = first.wait().assert_code(130).json();
    sandbox.assert_no_process_left();
    assert_eq!(column(&stopped, "state"), json!(["running", null]));
    latch.release();
    let table = queue(&sandbox, &["one", "two"], &[]).run().assert_code(0).json();
    assert_eq!(table["runs"][0]["run"], stopped["runs"][0]["run"]);
}

#[test]
fn a_goal_whose_requirements_a_judge_listed_is_known_again() {
    let api = Script::new().with(Role::Agent, real_work).start();
    let judge = "grep -q 'List the requirements' && echo '- it is drafted' || echo 'VERDICT: OK'";
    let sandbox = judged_by(judge, project(&api));
    sandbox.write("SPEC.md", "There is a draft.\n");
    let file = sandbox.write("spec-goal.md", "Do what @SPEC.md says\n");
    let start =
        || sandbox.judgectl(["queue", "--format", "json"]).arg(&file).arg("--").args(ALLOW_TOOLS);
    let table = start().run().assert_code(0).json();
    assert_eq!(column(&table, "criteria"), json!([["it is drafted"]]));
    assert_eq!(start().run().assert_code(0).json(), table);
}

#[test]
fn a_goal_that_was_met_does_not_speak_for_a_gate_that_it_never_had() {
    let api = Script::new().with(Role::Agent, real_work).start();
    let sandbox = project(&api);
    configure(&sandbox, "true");
    queue(&sandbox, &["one"], &[]).run().assert_code(0);
    let flags = ["--gate", "false", "--max-rounds", "1"];
    let table = queue(&sandbox, &["one"], &flags).run().assert_code(1).json();
    assert_eq!(column(&table, "outcome"), json!(["capped"]));
}

#[test]
fn a_secret_file_that_the_agent_staged_is_not_committed() {
    let api = Script::new().agent([bash("echo KEY=k > .env; touch work; git add -A")]).start();
    let sandbox = project(&api);
    configure(&sandbox, "true");
    queue(&sandbox, &["one"], &[]).run().assert_code(0);
    assert_eq!(files_on(&sandbox, "one"), "work");
}

#[test]
fn a_queue_works_in_a_submodule_once_git_knows_the_author() {
    let api = Script::new().with(Role::Agent, real_work).start();
    let sandbox = project(&api);
    configure(&sandbox, "true");
    sandbox.git(["-c", "protocol.file.allow=always", "submodule", "add", "./", "inner"]);
    let start = || queue(&sandbox, &["one"], &[]).current_dir(sandbox.path("inner"));
    start().env("GIT_AUTHOR_NAME", "").run().assert_code(2).assert_says("user.name");
    start().run().assert_code(0);
    let files = sandbox.git(["-C", "inner", "diff", "--name-only", "HEAD", "judgectl/one"]);
    assert_eq!(files.trim(), "draft1.txt");
}
