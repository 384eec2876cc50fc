use judgectl_transcript::{LogFormat, Skipped};

use super::*;

#[test]
fn rollout() {
    let (events, summary) = outline(ROLLOUT);
    let expected = [
        "prompt fix it",
        "goal tests pass",
        "$ go test => Failed Process exited with code 0\nFAIL",
        "edit a.go [k\n1\n] [k\n2\n] => Ok Success.",
        "edit b.go [] [] => Ok",
        "$ rm x => Refused exec command rejected by user",
        "$ make => Ok built",
        "$ ls 'a b' => Ok",
        "message Done.",
    ];
    assert_eq!(events, expected);
    assert_eq!(summary, Summary { format: LogFormat::CodexRollout, skipped: Skipped::default() });
}

#[test]
fn exec_json() {
    let (events, summary) = outline(EXEC);
    let expected = [
        "$ npm test => Failed 1 failing",
        "edit a.js [] [] => Ok",
        "$ npm start => Unknown",
        "message Done.",
    ];
    assert_eq!(events, expected);
    assert_eq!(summary, Summary { format: LogFormat::CodexExec, skipped: Skipped::default() });
}
