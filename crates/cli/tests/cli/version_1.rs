//! What the first release wrote, which every later one must open. Never write the fixtures anew.

use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use judgectl_core::round::history::FileHistory;
use judgectl_evidence::event::LogEvent;
use judgectl_testkit::{Script, repository};
use serde_json::Value;

use crate::common::{headless, sandbox, status};
use crate::support::{Court, assert_holds, files};

const REPLAYED: &str = "not_met, not_met, met";

fn fixture(name: &str) -> PathBuf {
    repository().join("crates/cli/tests/cli/fixtures/v1").join(name)
}

/// Puts the run where the first release would have filed it for this workspace.
fn shelve(court: &Court, name: &str) -> PathBuf {
    let workspace = judgectl_evidence::hash([court.workspace().to_str().unwrap()]);
    let run = court.state().join("runs").join(&workspace[..16]).join("20260101-000000-000-abcd");
    for (path, bytes) in files(&fixture(name)) {
        court.write(run.join(path), bytes);
    }
    run
}

/// A run names its workspace and its host's process. This points them at `court`, and at no process.
fn relocate(court: &Court, run: &Path) {
    let (there, here) = ("/example/workspace", court.workspace().to_str().unwrap());
    let (mut ledger, mut hash) = (String::new(), String::new());
    for line in court.read(run.join("ledger.jsonl")).lines() {
        let record = line.split_once(r#""record":"#).unwrap().1.strip_suffix('}').unwrap();
        let record = record.replace(there, here).replace(r#""pid":12304"#, r#""pid":99999999"#);
        hash = judgectl_evidence::hash([&hash, &record]);
        ledger += &format!("{{\"version\":1,\"hash\":\"{hash}\",\"record\":{record}}}\n");
    }
    court.write(run.join("ledger.jsonl"), ledger);

    let alternates = run.join("snapshots/borrowed/info/alternates");
    court.write(&alternates, court.read(&alternates).replace(there, here));
    let field = |text: &str| [&(text.len() as u64).to_le_bytes(), text.as_bytes()].concat();
    let manifest = run.join("snapshots/manifest");
    court.write(&manifest, fs::read(&manifest).unwrap().replace(field(there), field(here)));
    // Git keeps no empty folder, so the fixture lacks this one.
    fs::create_dir(run.join("snapshots/refs")).unwrap();
}

/// The goal began with `notes.txt` untracked. Its one turn mended `a.txt`, removed `gone.txt` and
/// wrote an ignored log, and then a failed gate stopped it at its cap.
#[test]
fn a_goal_that_it_halted_resumes_with_its_diff() {
    let api = Script::new().start();
    let court = Court::of(sandbox(&api));
    let shell = |script| court.command("sh").args(["-ec", script]).run().assert_code(0);
    shell("echo helo > a.txt; echo farewell > gone.txt; echo '*.log' > .gitignore");
    court.commit("Start");
    shell("echo hello > a.txt; rm gone.txt; echo noise > before.log; echo draft > notes.txt");
    let run = shelve(&court, "halted");
    relocate(&court, &run);
    let halted = status(&court);
    assert_eq!(halted["outcome"], "capped");

    shell("echo final > notes.txt; touch ../mended");
    let session = ["--session-id", halted["session"].as_str().unwrap()];
    headless(&court, "/judge-resume").args(session).run().assert_code(0).assert_says("Goal met");

    let packet = court.read(court.home().join("packet"));
    assert_holds(&packet, &["-helo", "+hello", "-farewell", "-draft", "+final", "rm gone.txt"]);
    assert!(!packet.contains("+noise") && !packet.contains("+*.log"), "{packet}");
    assert_eq!(status(&court)["outcome"], "met");
    assert_holds(&court.read(run.join("ledger.jsonl")), &["resumed", "released"]);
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
    shelve(&court, "run");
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
    assert!(serde_json::from_str::<FileHistory>(&traces).unwrap().at > 0);
}

#[test]
fn a_newer_run_is_refused_and_left_as_it_is() {
    let court = Court::new();
    let ledger = shelve(&court, "run").join("ledger.jsonl");
    let newer = court.read(&ledger).replace(r#"{"version":1,"#, r#"{"version":99,"#);
    court.write(&ledger, &newer);
    court.judgectl(["status"]).run().assert_code(2).assert_says("upgrade judgectl");
    court.check(&[]).run().assert_code(0);
    assert_eq!(court.read(&ledger), newer);
}
