//! Short ways to a round, and to what it left.

use std::path::PathBuf;

use judgectl_testkit::{Command, Output, Sandbox};
use serde_json::Value;

pub use crate::common::*;

pub const GOAL: [&str; 2] = ["--goal", "write it"];

/// One round on the files alone.
pub fn check(sandbox: &Sandbox) -> Command {
    sandbox.judgectl(["check", "--base", "HEAD", "--format", "json"]).args(GOAL)
}

/// A config entry for a real judge.
pub fn seat(kind: &str, timeout: &str) -> String {
    format!("[[judge]]\nname = '{kind}'\nkind = '{kind}'\ntimeout = '{timeout}'\n")
}

/// A repository with no host.
pub fn bare() -> Sandbox {
    Sandbox::new(JUDGECTL).with_git()
}

/// Asserts the exit code, that the ledger tells the same, and that no process is left.
#[track_caller]
pub fn settled(sandbox: &Sandbox, output: Output, code: i32) -> Value {
    let report = output.assert_code(code).json();
    sandbox.assert_no_process_left();
    assert_eq!(status(sandbox)["cause"], report["cause"]);
    report
}

#[track_caller]
pub fn assert_holds(text: &Value, part: &str) {
    assert!(text.as_str().is_some_and(|text| text.contains(part)), "{part:?} is not in {text}");
}

pub fn state_folder(sandbox: &Sandbox) -> PathBuf {
    sandbox.home().join(".local/state/judgectl")
}

/// The folders of all runs, oldest first.
pub fn runs(sandbox: &Sandbox) -> Vec<PathBuf> {
    let entries = |folder: PathBuf| {
        folder.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path())
    };
    let mut runs: Vec<_> = entries(state_folder(sandbox).join("runs")).flat_map(entries).collect();
    runs.sort();
    runs
}

/// A prompt to the session that `report` names.
pub fn resumed(sandbox: &Sandbox, report: &Value, prompt: &str) -> Command {
    headless(sandbox, prompt).args(["--resume", report["session"].as_str().unwrap()])
}
