//! The tools of a judge behind a Chat Completions server, and what they may see.

use std::os::unix::fs::symlink;

use judgectl_testkit::{
    Api, Fault, Request, Response, Role, Sandbox, Script, Turn, say, tool, trial,
};
use serde_json::json;

use crate::support::*;

const CITES: &str = "C1: OK [T1] it runs\nVERDICT: OK";

fn read(path: &str) -> Response {
    tool("read", json!({"path": path}))
}

fn search(pattern: &str, path: &str) -> Response {
    tool("search", json!({"pattern": pattern, "path": path}))
}

/// Returns a project in which the work has changed a script.
fn changed_project(api: &Api) -> Sandbox {
    let sandbox = bare();
    sandbox.write("run.sh", "exit 1\n");
    sandbox.commit("Add a script");
    sandbox.write("run.sh", "echo it runs\n");
    sandbox.config(&chat_seat("local", api, ""));
    sandbox
}

fn results(api: &Api) -> Vec<String> {
    api.all_requests().iter().flat_map(|request| request.tool_results()).collect()
}

#[test]
fn a_judge_reads_searches_and_runs_a_trial_in_one_conversation() {
    let turn = read("run.sh")
        .then(search("(?i)RUNS$", ""))
        .then(read("."))
        .then(trial("sh run.sh", "both"));
    let api = Script::new().turns(Role::ChatJudge, [say(OK).into(), turn.then(CITES)]).start();
    let sandbox = changed_project(&api);
    let report = settled(&sandbox, check(&sandbox).run(), 0);

    let results = results(&api);
    assert_eq!(results[..3], ["1: echo it runs\n", "run.sh:1: echo it runs\n", "1: run.sh\n"]);
    assert!(results[3].contains("T1 before the work (exit 1)") && results[3].contains("it runs"));
    assert_eq!(
        json!([report["proof"][0]["basis"], report["judges"][0]["notes"]]),
        json!(["trial", []])
    );
    let last = api.all_requests().pop().unwrap();
    assert_eq!(last.tools(), ["read", "search", "trial"]);
    assert!(last.text().contains("you ran nothing") && last.text().contains("a-signature"));
}

#[test]
fn the_tools_show_nothing_that_the_other_judges_are_denied() {
    const TOKEN: &str = "ghp_aB3dE5aB3dE5aB3dE5aB3dE5aB3dE5aB3dE5";
    let denied = [
        ".env",
        "private/notes.txt",
        "alias",
        "out",
        "../home/key",
        "/etc/passwd",
        ".git/config",
        "private",
    ];
    let reads = denied.map(read).into_iter().chain(denied.map(|path| search(".", path)));
    let more = [search("hidden|url", ""), search("ghp_aB3", ""), read("code.py"), say(OK)];
    let api = Script::new().turns(Role::ChatJudge, [Turn::from_iter(reads.chain(more))]).start();
    let sandbox = bare();
    sandbox.write(".gitignore", "private/\n");
    sandbox.write("code.py", format!("token = '{TOKEN}'\n"));
    symlink(".env", sandbox.path("alias"))
        .and(symlink("../home/key", sandbox.path("out")))
        .unwrap();
    sandbox.commit("Add code");
    for path in [".env", "private/notes.txt", "../home/key"] {
        sandbox.write(path, "hidden");
    }
    sandbox.git(["remote", "add", "origin", "hidden"]);
    sandbox.config(&chat_seat("local", &api, ""));
    check(&sandbox).run().assert_code(0);

    let results = results(&api);
    let (refused, rest) = results.split_at(2 * denied.len());
    assert!(refused.iter().all(|result| result.contains("denied")), "{refused:?}");
    assert_eq!(rest[..2], ["No lines.", "No lines."]);
    assert!(rest[2].starts_with("1: token = '[masked"), "{rest:?}");
}

#[test]
fn a_model_without_tool_calls_uses_run_lines_and_the_person_is_told() {
    let api = Api::start(|request: &Request| match request.text() {
        _ if !request.tools().is_empty() => Fault::Rejected("gemma does not support tools").into(),
        text if text.contains("T1 after the work") => say(CITES),
        text if text.contains("To have trials run") => say(asks("RUN BOTH", "sh run.sh")),
        _ => say(NG),
    });
    let sandbox = changed_project(&api);
    let report = settled(&sandbox, check(&sandbox).run(), 0);
    assert_eq!(report["trials"][0]["before"], 1);
    assert_holds(&report["judges"][0]["notes"][0], "takes no tool calls");
}

#[test]
fn pictures_reach_a_model_that_takes_them_and_do_not_stop_one_that_does_not() {
    each([true, false], |takes_pictures| {
        let api = Api::start(move |request: &Request| match request.step {
            _ if !takes_pictures && !request.pictures().is_empty() => {
                Fault::Rejected("image input is not supported").into()
            }
            _ if request.text().contains("call_") => say(CITES),
            _ => trial("cp shot.png $JUDGECTL_OUT", "after"),
        });
        let sandbox = changed_project(&api);
        image::RgbImage::new(2, 2).save(sandbox.path("shot.png")).unwrap();
        settled(&sandbox, check(&sandbox).run(), 0);
        let last = api.all_requests().pop().unwrap();
        assert_eq!(last.pictures().len(), if takes_pictures { 2 } else { 0 });
        assert_eq!(last.text().contains("A picture is left out"), !takes_pictures);
    });
}

#[test]
fn a_judge_that_never_stops_reading_is_asked_for_its_verdict() {
    let api = Api::start(|request: &Request| match request.tools().is_empty() {
        true => say(NG),
        false => read("run.sh"),
    });
    let sandbox = changed_project(&api);
    let report = settled(&sandbox, check(&sandbox).run(), 1);
    assert_eq!(report["judges"][0]["usage"]["input_tokens"], 32_000);
    assert!(api.all_requests().pop().unwrap().prompt().contains("1: echo it runs"));
}
