use judgectl_transcript::LogFormat;

use super::*;

#[test]
fn export() {
    let (events, summary) = outline(EXPORT);
    let expected = [
        "prompt fix it\ntoday",
        "other folded Ran 2 shell commands => Unknown",
        "$ cargo test => Failed Error: Exit code 101\n1 failed",
        "edit a.rs [] [] => Ok Added 1 line",
        "$ cargo test => Unknown running 9 tests\n… +12 lines (ctrl+o to expand)",
        "message Done (I think)\n\nAll pass.",
    ];
    assert_eq!(events, expected);
    assert_eq!(summary.format, LogFormat::Text);
}

#[test]
fn a_coloured_capture_reads_as_the_export_does() {
    let capture: String =
        EXPORT.lines().flat_map(|line| ["\x1b[2m", line, "\x1b[0m\r\n"]).collect();
    assert_eq!(outline(capture), outline(EXPORT));
}

#[test]
fn prose_is_one_message() {
    for prose in ["[INFO] done", "Notes\n\n> a quote\n\nmore", "● one\n● two", "see\n  {\"a\":1}"]
    {
        assert_eq!(outline(prose).0, [format!("message {prose}")]);
    }
}

#[test]
fn long_prose_keeps_its_ends() {
    let (events, _) = outline(format!("first\n{}last", "あいうえお\n".repeat(200_000)));
    let [message] = &events[..] else { panic!("{} events", events.len()) };
    assert!(message.starts_with("message first\n") && message.ends_with("\nlast"));
    assert!(message.contains("bytes left out") && message.len() < 600_000);
}
