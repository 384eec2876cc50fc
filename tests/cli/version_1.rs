//! What the first release wrote, which every later one must open. Never write the fixtures anew.

use std::path::PathBuf;

use judgectl_core::progress::Traces;
use judgectl_evidence::event::LogEvent;
use judgectl_testkit::repository;
use serde_json::Value;

use crate::common::status;
use crate::support::{Court, assert_holds, files};

const REPLAYED: &str = "not_met, not_met, met";

fn fixture(name: &str) -> PathBuf {
    repository().join("tests/cli/fixtures/v1").join(name)
}

/// Puts the run where the first release would have filed it for this workspace.
fn shelve(court: &Court) -> PathBuf {
    let workspace = judgectl_evidence::hash([court.workspace().to_str().unwrap()]);
    let run = court.state().join("runs").join(&workspace[..16]).join("20260101-000000-000-abcd");
    for (path, bytes) in files(&fixture("run")) {
        court.write(run.join(path), bytes);
    }
    run
}

#[test]
fn its_recording_replays_and_shows() {
    let court = Court::new();
    let open = |command| court.judgectl([command]).arg(fixture("recording.json")).run();
    open("replay").assert_code(0).assert_says(REPLAYED);
    open("report").assert_code(0).assert_says("+helo");
    insta::assert_snapshot!(court.screen(&open("show")));
}

#[test]
fn its_run_opens_and_exports() {
    let court = Court::new();
    shelve(&court);
    let report = status(&court);
    assert_eq!((report["outcome"].as_str(), report["round"].as_u64()), (Some("met"), Some(3)));
    court.judgectl(["export", "--output", "a.json"]).run().assert_code(0);
    assert_holds(&court.read("a.json"), &["+helo", "test_skipped", "a.txt says hello."]);
    court.judgectl(["replay", "a.json"]).run().assert_code(0).assert_says(REPLAYED);
}

/// No command reads these once a run has ended, but a goal set before an upgrade goes on with them.
#[test]
fn its_journal_and_traces_still_parse() {
    let court = Court::new();
    let records = |name| {
        let text = court.read(fixture("run").join(name));
        let record = |line| serde_json::from_str::<Value>(line).unwrap()["record"].take();
        text.lines().map(record).collect::<Vec<_>>()
    };
    let events: Vec<LogEvent> = serde_json::from_value(records("journal.jsonl").into()).unwrap();
    assert_eq!(events.iter().filter(|event| matches!(event, LogEvent::Step(_))).count(), 3);

    let entries = records("ledger.jsonl");
    let hash =
        entries.iter().rev().find_map(|entry| entry["entry"]["judged"]["traces"].as_str()).unwrap();
    let traces = court.read(fixture(&format!("run/attachments/{hash}.json")));
    assert!(serde_json::from_str::<Traces>(&traces).unwrap().at > 0);
}

#[test]
fn a_newer_run_is_refused_and_left_as_it_is() {
    let court = Court::new();
    let ledger = shelve(&court).join("ledger.jsonl");
    let newer = court.read(&ledger).replace(r#"{"version":1,"#, r#"{"version":99,"#);
    court.write(&ledger, &newer);
    court.judgectl(["status"]).run().assert_code(2).assert_says("upgrade judgectl");
    court.check(&[]).run().assert_code(0);
    assert_eq!(court.read(&ledger), newer);
}
