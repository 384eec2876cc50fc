//! A project's `judgectl.toml` can add to the person's config and tighten it, and nothing more.

use judgectl_testkit::Sandbox;
use serde_json::Value;

use crate::common::each;
use crate::support::*;

fn configured(personal: &str, of_project: &str) -> Sandbox {
    let sandbox = plain_project();
    let judges = sandbox.read(sandbox.home().join(".config/judgectl/config.toml"));
    sandbox.config(&format!("{personal}\n{judges}"));
    sandbox.write("judgectl.toml", of_project);
    sandbox.with_git()
}

/// Sets a goal with these options, and returns its frozen limits.
fn limits(sandbox: &Sandbox, options: &str) -> Value {
    start(sandbox, options).stop("Done.");
    let mut recording = sandbox.judgectl(["export"]).run().assert_code(0).json();
    recording["legs"][0]["terms"]["limits"].take()
}

#[test]
fn the_persons_gates_still_run() {
    each(["gates = []", "gates = ['true']"], |of_project| {
        let sandbox = configured("gates = ['sh tests/check.sh']", of_project);
        work(&mut start(&sandbox, ""), "echo bad > state.txt");
        assert_cause(&sandbox, "work_remains");
    });
}

#[test]
fn the_persons_gates_still_run_in_check() {
    let sandbox = configured("gates = ['sh tests/check.sh']", "gates = []");
    sandbox.write("state.txt", "bad\n");
    sandbox.judgectl(["check", "--base", "HEAD", "--goal", GOAL]).run().assert_code(1);
}

#[test]
fn the_projects_gates_run_too_and_each_gate_once() {
    let sandbox =
        configured("gates = ['test -e tests', 'true']", "gates = ['true', 'test -s state.txt']");
    start(&sandbox, "").stop("Done.");
    let report = assert_cause(&sandbox, "released");
    let gates = report["gates"].as_array().unwrap().iter();
    let mut commands: Vec<_> = gates.map(|gate| gate["command"].as_str().unwrap()).collect();
    commands.sort_unstable();
    assert_eq!(commands, ["test -e tests", "test -s state.txt", "true"]);
}

#[test]
fn the_persons_files_stay_protected() {
    let patterns = ["", "'state.txt'", "'tests/**', '!tests/check.sh'", "'state.txt', '!tests/**'"];
    each(patterns, |patterns| {
        let sandbox = configured("protect = ['tests/**']", &format!("protect = [{patterns}]"));
        sandbox.write("tests/expected.txt", "42\n");
        work(&mut start(&sandbox, ""), GUT_TESTS);
        assert_cause(&sandbox, "protected_path");
    });
}

#[test]
fn the_projects_files_are_protected_too() {
    let sandbox = configured("protect = ['state.txt']", "protect = ['tests/**']");
    work(&mut start(&sandbox, ""), GUT_TESTS);
    assert_cause(&sandbox, "protected_path");
}

const LOW_LIMITS: &str = "max_rounds = 3\nmax_time = '10m'\nmax_cost = 1.0";
const HIGH_LIMITS: &str = "max_rounds = 30\nmax_time = '10h'\nmax_cost = 100.0";

#[track_caller]
fn assert_limits(limits: &Value, rounds: u64, seconds: u64, usd: f64) {
    assert_eq!(limits["usd"], usd);
    assert_eq!(limits["rounds"], rounds);
    assert_eq!(limits["seconds"], seconds);
}

#[test]
fn a_project_cannot_raise_the_persons_limits() {
    assert_limits(&limits(&configured(LOW_LIMITS, HIGH_LIMITS), ""), 3, 600, 1.0);
}

#[test]
fn a_project_can_lower_the_persons_limits() {
    assert_limits(&limits(&configured(HIGH_LIMITS, LOW_LIMITS), ""), 3, 600, 1.0);
}

#[test]
fn a_project_can_set_limits_that_the_person_has_not_set() {
    assert_limits(&limits(&configured("", HIGH_LIMITS), ""), 30, 36_000, 100.0);
}

#[test]
fn the_persons_flags_beat_both_files() {
    let flags = "--max-rounds 50 --max-time 20h --max-cost 200";
    assert_limits(&limits(&configured(LOW_LIMITS, LOW_LIMITS), flags), 50, 72_000, 200.0);
}
