use judgectl_messages::{Language, describe, is_problem};
use judgectl_transcript::{MAX_LINE_BYTES, Skipped, TranscriptError, read_path};
use proptest::{collection::vec, prelude::*, sample::Index, test_runner::RngSeed};

use super::*;

const LOGS: [&str; 5] = [CLAUDE, STREAM, ROLLOUT, EXEC, EXPORT];

fn error(input: impl AsRef<[u8]>) -> TranscriptError {
    read(input.as_ref(), drop).unwrap_err()
}

#[test]
fn what_is_no_log_is_refused_with_its_cause() {
    for empty in ["", " \r\n\n", "\u{feff}"] {
        assert!(matches!(error(empty), TranscriptError::Empty), "{empty:?}");
    }
    let answer = r#"{"type":"result","result":"Done.","session_id":"s"}"#;
    for json in ["{}", "[1, 2]", "null", "{\n  \"a\": 1\n}", "{\"type\":\"module\"}\n", answer] {
        assert!(matches!(error(json), TranscriptError::OtherJson), "{json}");
    }
    assert!(matches!(error(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"), TranscriptError::Binary));
    assert!(matches!(read(std::io::repeat(0), drop), Err(TranscriptError::Binary)));
    assert!(matches!(
        error(r#"{"type":"user","message":{"content":"hi"}}"#),
        TranscriptError::NoActivity(_)
    ));

    let folder = tempfile::tempdir().unwrap();
    assert!(matches!(read_path(folder.path(), drop), Err(TranscriptError::Folder)));
    assert!(matches!(read_path(&folder.path().join("missing"), drop), Err(TranscriptError::Io(_))));
}

#[test]
fn an_error_has_a_message_and_a_hint_in_both_languages() {
    let error = anyhow::Error::from(error(""));
    assert!(is_problem(&error, |problem| matches!(problem, TranscriptError::Empty)));
    assert_eq!(
        describe(&error, Language::English),
        "the log is empty\nHint: Pass the log of a session that has had at least one turn."
    );
    assert_eq!(
        describe(&error, Language::Japanese),
        "ログが空です\nヒント: 1 ターン以上進んだセッションのログを指定してください。"
    );
}

#[test]
fn encodings_and_line_endings_change_nothing() {
    for log in LOGS {
        let windows = format!("\u{feff}\r\n{}", log.replace('\n', "\r\n"));
        let utf16 = |bytes: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(bytes).collect();
        for variant in
            [windows.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]
        {
            assert_eq!(outline(variant), outline(log));
        }
    }
}

#[test]
fn damage_is_counted_and_passed_over() {
    let mut log = b"ge\":\"the end of a cut line\"}\n\n".to_vec();
    log.extend(say(0, "caf?").bytes().map(|byte| if byte == b'?' { 0xe9 } else { byte }));
    log.extend(b"{\"type\":\"novel\"}\n{\"type\":\"user\",\"message\":3}\n");
    log.extend(say(1, &"x".repeat(MAX_LINE_BYTES)).bytes());
    log.extend(br#"{"type":"assi{"parentUuid":null,"#);
    log.extend(say(2, "Done.").bytes().skip(1));
    log.extend(br#"{"type":"assistant","mess"#);

    let (events, summary) = outline(log);
    assert_eq!(events, ["message caf\u{fffd}", "message Done."]);
    assert_eq!(summary.skipped, Skipped { malformed: 3, unknown: 2, invalid_utf8: 1, too_long: 1 });
}

#[test]
fn joined_logs_read_as_they_do_apart() {
    let logs = [ROLLOUT, CLAUDE, EXEC, STREAM];
    let apart: Vec<_> = logs.iter().flat_map(|log| outline(log).0).collect();
    assert_eq!(outline(logs.concat()).0, apart);
}

/// Whatever the bytes, there is no panic, and success means that there is something to judge.
fn survives(bytes: &[u8]) -> bool {
    let mut events = 0;
    read(bytes, |_| events += 1).is_err() || events > 0
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn arbitrary_bytes(bytes in vec(any::<u8>(), 0..200), text in "[>●⏺⎿ (){}\"\\\\\nBud8é]{0,60}") {
        prop_assert!(survives(&bytes) && survives(text.as_bytes()));
    }

    #[test]
    fn mutated_logs(
        log in prop::sample::select(&LOGS[..]),
        edits in vec((any::<Index>(), 0..20_usize, vec(any::<u8>(), 0..3)), 1..12),
    ) {
        let mut bytes = log.as_bytes().to_vec();
        for (at, removed, inserted) in edits {
            let start = at.index(bytes.len());
            bytes.splice(start..bytes.len().min(start + removed), inserted);
        }
        prop_assert!(survives(&bytes));
    }
}
