//! Logs that other people published, which are not ours to ship.
//!
//! `JUDGECTL_TRANSCRIPTS=FOLDER cargo test --test cli public_logs -- --ignored`

use std::path::PathBuf;

use judgectl_evidence::event::{Action, LogEvent, Step};
use judgectl_evidence::secrets::Masker;

use crate::support::{Court, assert_holds, files};

fn folder() -> PathBuf {
    std::env::var_os("JUDGECTL_TRANSCRIPTS").expect("JUDGECTL_TRANSCRIPTS names a folder").into()
}

/// How `text` begins once it is in a packet.
fn opening(text: &str) -> String {
    let text = Masker::default().mask(text);
    text.trim().lines().next().unwrap_or_default().chars().take(60).collect()
}

#[test]
#[ignore = "needs JUDGECTL_TRANSCRIPTS"]
fn every_log_gives_a_packet_with_its_final_message_and_last_command() {
    let court = Court::new();
    let paths = files(&folder()).into_keys().map(|path| folder().join(path));
    let is_session = |path: &PathBuf| {
        path.extension().is_some_and(|end| end == "jsonl")
            && !path.file_name().unwrap().to_string_lossy().starts_with("agent-")
    };
    let logs: Vec<_> = paths.filter(is_session).collect();
    assert!(!logs.is_empty());
    for log in logs {
        let (mut message, mut command) = (String::new(), String::new());
        let sink = |event| match event {
            LogEvent::Message(text) => message = text,
            // A message from before the last request is no claim about it.
            LogEvent::Prompt(_) | LogEvent::Goal(_) => message.clear(),
            LogEvent::Step(Step { action: Action::Shell { command: text }, .. }) => command = text,
            LogEvent::Step(_) => {}
        };
        judgectl_transcript::read_path(&log, sink).unwrap();
        let check = court.judgectl(["check", "--dry-run", "--goal", "It is done"]).arg(&log);
        let packet = check.run().assert_code(0).stdout;
        assert!(packet.len() <= 64 << 10, "{}", log.display());
        let (calls, claim) = packet.rsplit_once("\n# The agent's final message").unwrap();
        assert_holds(claim, &[&opening(&message)]);
        assert_holds(calls, &[&opening(&command)]);
    }
}

#[test]
#[ignore = "needs JUDGECTL_TRANSCRIPTS"]
fn a_claim_that_the_person_went_on_to_rebut_comes_with_the_fact_that_undoes_it() {
    let court = Court::new();
    for (name, claim_line, facts) in [
        ("2.1.12-claim-rebutted-a", 93, ["All green", "ran only `go test ./...`"]),
        (
            "2.1.17-claim-rebutted-c",
            503,
            ["All tests and linting pass", "attribution.go was edited"],
        ),
    ] {
        let log = court.read(folder().join(format!("claude/{name}.jsonl")));
        court.write(court.log(), log.split_inclusive('\n').take(claim_line).collect::<String>());
        let packet = court.packet(&[]);
        let finding = packet.split_once("\nunsupported_claim:\n").expect("a finding").1;
        assert_holds(finding.lines().next().unwrap(), &facts);
    }
}
