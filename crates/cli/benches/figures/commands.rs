//! Every command and hook on a project and on one of ten times its size, and a start among many runs.

use judgectl_testkit::Sandbox;
use serde_json::json;

use crate::common::rounds::runs;
use crate::rounds::repository;
use crate::session::{Session, shell_call};
use crate::{median, medians, time};

const COMMANDS: [&str; 14] = [
    "status",
    "status --all",
    "show",
    "export -o ../run.json",
    "report",
    "report --format markdown",
    "replay ../run.json",
    "verify ../run.json",
    "checkpoints",
    "diff",
    "restore --round 0",
    "restore --undo",
    "check --base HEAD --goal done --dry-run",
    "check --base HEAD --goal done",
];

/// Times one goal, in which the agent changes one file in a hundred, and then each command on it.
fn one_goal(sandbox: &Sandbox, files: usize, index: usize) -> Vec<(&'static str, f64)> {
    let mut session = Session::new(sandbox);
    let set = json!({ "kind": "command", "name": "judge", "args": "--fresh change it" });
    let mut times = vec![("git status", time(sandbox.command("git").arg("status")))];
    times.push(("/judge", session.mod_event(set)));
    times.push(("a prompt", session.hook("UserPromptSubmit", json!({ "prompt": "go on" }))));
    times.push(("a turn's start", session.mod_event(json!({ "kind": "turn_start" }))));
    times.push(("a tool call", session.tool_call(0)));
    times.push(("a guarded rm", session.hook("PreToolUse", shell_call("rm 1/101.rs"))));
    for file in (0..files).step_by(100) {
        sandbox.write(
            format!("{}/{file}.rs", file / 100),
            format!("fn f{file}_{index}() {{}}\n").repeat(9),
        );
    }
    times.push(("the round", session.hook("Stop", json!({ "last_assistant_message": "Done." }))));
    let end = json!({ "kind": "turn_complete", "reason": "answer", "waiting": false });
    times.push(("a turn's end", session.mod_event(end)));
    times.extend(COMMANDS.map(|command| (command, time(sandbox.judgectl(command.split(' '))))));
    times
}

pub fn commands() {
    let [small, large] = [3_000, 30_000].map(|files| {
        let sandbox = repository(files, "echo OK");
        let goals = Vec::from_iter((0..5).map(|index| one_goal(&sandbox, files, index)));
        let typical =
            |step: usize| (goals[0][step].0, median(goals.iter().map(|goal| goal[step].1)));
        Vec::from_iter((0..goals[0].len()).map(typical))
    });
    println!("  ms with 3,000 and 30,000 files, and the latter in times git status");
    for ((name, small), (_, time)) in small.iter().zip(&large) {
        println!("  {small:6.1} {time:7.1} {:5.1}x  {name}", time / large[0].1);
    }
}

pub fn history() {
    let [new, used] = [(); 2].map(|()| repository(200, "echo OK"));
    Session::with_goal(&used, "change it").round(0);
    let copy =
        r#"for number in $(seq 1000 1998); do cp -a "$0" "${0%/*}/20000101-000000-$number"; done"#;
    used.command("sh").args(["-ec", copy]).arg(&runs(&used)[0]).run().assert_code(0);
    let [new, used] = medians(21, |index| {
        [&new, &used].map(|sandbox| {
            let mut session = Session::new(sandbox);
            let start = session
                .mod_event(json!({ "kind": "command", "name": "judge", "args": "change it" }));
            session.round(index + 1);
            start
        })
    });
    println!(
        "  a goal starts in {new:.1} ms, and among 1,000 runs in {used:.1} ms ({:.2}x)",
        used / new
    );
}
