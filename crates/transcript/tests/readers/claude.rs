use judgectl_evidence::event::Status;
use judgectl_transcript::{LogFormat, Skipped, claude_steps};

use super::*;

#[test]
fn session() {
    let (events, summary) = outline(CLAUDE);
    let expected = [
        "prompt fix it",
        "goal tests pass",
        "message One.\n\nTwo.",
        "$ cargo test => Failed Exit code 101\ncut \u{fffd} 😀 \\ud83d",
        "read Grep fn in src => Unknown",
        "edit a.rs [1] [2] => Ok edited",
        "edit a.rs [3] [4] => Ok",
        "prompt 日本語も",
        "$ make => Refused New wording",
        "prompt the parser",
        "goal keep <b>",
        "message Done.",
    ];
    assert_eq!(events, expected);
    assert_eq!(summary, Summary { format: LogFormat::ClaudeSession, skipped: Skipped::default() });
}

#[test]
fn stream_json() {
    let (events, summary) = outline(STREAM);
    assert_eq!(events, ["edit a [] [x] => Ok ok", "message Done."]);
    assert_eq!(summary, Summary { format: LogFormat::ClaudeStream, skipped: Skipped::default() });
}

#[test]
fn a_call_waits_only_so_long_and_its_late_result_is_kept() {
    let (events, _) = outline(call(0, "slow") + &say(1, "hm").repeat(2000) + &result(2, "slow"));
    assert_eq!(events[0], "$ slow => Unknown");
    assert_eq!(events[2001], "other unknown  => Ok");
}

#[test]
fn wording_gives_the_status() {
    use Status::*;
    let cases = [
        (Refused, true, "Claude requested permissions to write to a, but you haven't granted it."),
        (Refused, true, "This command requires approval"),
        (Refused, true, "touch in 'g' needs approval. The path is inside the working directories"),
        (Refused, true, "Output redirection to 'f' was blocked. For security, Claude Code may"),
        (Refused, true, "Permission to use Bash with command a\nb has been denied."),
        (Refused, true, "A variable in this command can't be checked before it runs"),
        (Refused, true, "Part of this command (a variable) cannot be checked in advance"),
        (Refused, true, "The user doesn't want to proceed with this tool use."),
        (Unknown, false, "Command running in background with ID: b1. Output is being written"),
        (Unknown, false, "<persisted-output>\nOutput too large (20KB)."),
        (Unknown, false, "a\n\n... [900 characters truncated] ...\n\nz"),
        (Unknown, true, "[Request interrupted by user for tool use]"),
        (Unknown, true, "Exit code 137\nok\n<error>Command was aborted before completion</error>"),
        (Failed, true, "Exit code 1\nThis command requires approval"),
        (Failed, true, "Exit code 143\nCommand timed out after 2m"),
        (Failed, true, "<tool_use_error>File has not been read yet.</tool_use_error>"),
        (Ok, false, "This command requires approval"),
    ];
    for (status, is_error, output) in cases {
        let action = Action::Shell { command: "x".into() };
        let steps = claude_steps("Bash", &json!({"command": "x"}), output, is_error);
        assert_eq!(steps, [Step { action, status, output: output.into() }]);
    }
}

#[test]
fn a_call_with_senseless_input_is_kept() {
    let steps = claude_steps("MultiEdit", &json!({"edits": 3}), "", true);
    let action = Action::Other { tool: "MultiEdit".into(), input: r#"{"edits":3}"#.into() };
    assert_eq!(steps, [Step { action, status: Status::Failed, output: String::new() }]);
}
