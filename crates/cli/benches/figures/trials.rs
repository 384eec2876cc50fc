//! What a trial costs: the time from a judge's request to its being asked again.

use std::path::Path;

use judgectl_testkit::{Sandbox, repository};

use crate::common::rounds::break_bubblewrap;
use crate::common::*;
use crate::{medians, rounds, time};

const JUDGE: &str = r#"date +%s%N >> ~/times; grep -q '^# Trials' && echo OK && exit
cat ~/request; date +%s%N > ~/times"#;

/// Times a trial that the judge asks for at once. It has to wait for the sandbox's self-test, the search
/// for private files and the stand-in `.git`.
fn trial(sandbox: &Sandbox, workspace: &Path, command: &str) -> f64 {
    trial_of(JUDGE, sandbox, workspace, command)
}

/// Times a trial that the judge asks for after two seconds, which is quick for a model.
fn trial_after_reading(sandbox: &Sandbox, workspace: &Path, command: &str) -> f64 {
    trial_of(&JUDGE.replace("cat ~/request", "sleep 2; cat ~/request"), sandbox, workspace, command)
}

fn trial_of(judge: &str, sandbox: &Sandbox, workspace: &Path, command: &str) -> f64 {
    sandbox.config(&scripted_seat("script", judge, "3m"));
    sandbox.write(sandbox.home().join("request"), format!("RUN: {command}\nVERDICT: UNPROVEN\n"));
    let check =
        sandbox.judgectl(["check", "--base", "HEAD", "--gate", "true", "--goal", "it runs"]);
    let report = check.args(["--format", "json"]).current_dir(workspace).run().json();
    assert_eq!(report["trials"][0]["exit"], 0, "{report}");
    let times = sandbox.read(sandbox.home().join("times"));
    let times: Vec<u64> = times.lines().map(|line| line.parse().unwrap()).collect();
    (times[1] - times[0]) as f64 / 1e6
}

pub fn trials() {
    for files in [200, 50_000] {
        let sandbox = rounds::repository(files, "");
        let [later, own, git] = medians(11, |_| {
            [
                trial_after_reading(&sandbox, sandbox.workspace(), "true"),
                trial(&sandbox, sandbox.workspace(), "true"),
                time(sandbox.command("git").arg("status")),
            ]
        });
        println!(
            "  `true`, {files} files: {later:.0} ms after reading; {own:.0} ms at once, git status {git:.1} ms ({:.2}x)",
            own / git
        );
    }

    let (sandbox, command) =
        (with_own_rust(Sandbox::new(JUDGECTL)), "cargo test -p judgectl-evidence");
    let outside = || time(sandbox.command("sh").args(["-c", command]).current_dir(repository()));
    outside();
    let [later, inside, outside] = medians(5, |_| {
        [
            trial_after_reading(&sandbox, repository(), command),
            trial(&sandbox, repository(), command),
            outside(),
        ]
    });
    println!(
        "  a warm `{command}`: outside {outside:.0} ms, {:.2}x after reading, {:.2}x at once",
        later / outside,
        inside / outside
    );
}

/// Trials where bubblewrap does not work. Five trials are timed as all that they add to a `check`, so
/// the removal of the copy counts too.
pub fn copy() {
    let small = rounds::repository(200, "");
    break_bubblewrap(&small);
    let [own] = medians(11, |_| [trial(&small, small.workspace(), "true")]);
    println!("  `true`, 200 files: {own:.0} ms");

    let large = rounds::repository(50_000, "");
    break_bubblewrap(&large);
    let five =
        ["true", "true 2", "true 3", "true 4", "true 5"].map(|it| format!("RUN: {it}\n")).concat();
    large.config(&scripted_seat("script", JUDGE, "3m"));
    let check = |request: &str| {
        large.write(large.home().join("request"), request);
        time(large.judgectl(["check", "--base", "HEAD", "--gate", "true", "--goal", "it runs"]))
    };
    let [added, copying, removing] = medians(5, |_| {
        let added = check(&format!("{five}VERDICT: UNPROVEN\n")) - check("OK\n");
        let copying = time(large.command("cp").args(["-a", ".", "../tmp/copy"]));
        [added, copying, time(large.command("rm").args(["-rf", "../tmp/copy"]))]
    });
    println!(
        "  five trials, 50,000 files: {added:.0} ms, cp -a {copying:.0} ms ({:.2}x), and its rm -rf {removing:.0} ms",
        added / copying
    );
}
