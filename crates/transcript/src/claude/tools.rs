//! Converts Claude Code's tool calls to actions, and infers each call's status from the text of its
//! result.

use judgectl_evidence::event::{Action, Status, Step};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::json::{Loose, replace_lone_surrogates};

/// The prefixes of the error messages with which Claude Code refuses a tool call.
const REFUSAL_OPENINGS: &[&str] = &[
    "Claude requested permissions to ",
    "Permission to use ",
    "Permission for this ",
    "The user doesn't want to ",
    "PreToolUse:",
    "Hook PreToolUse:",
    "Output redirection to ",
];

/// Phrases that show that Claude Code refused a tool call, when they appear in the first line of
/// its error message. They cover the messages that begin with the command, path or rule instead of
/// a fixed prefix.
const REFUSAL_PHRASES: &[&str] = &[
    "requires approval",
    "require approval",
    "requires manual approval",
    "require manual approval",
    "requires explicit approval",
    "needs approval",
    "can't be checked before it runs",
    "cannot be checked in advance",
    "cannot be statically analyzed",
    "Approve only if you trust",
    "has been denied",
    "denied by your permission settings",
    "was blocked. For security",
    "was blocked by a deny rule",
    "operation blocked by hook",
];

/// The prefixes of a tool result whose call was interrupted, or whose outcome is stored elsewhere.
const UNFINISHED_OPENINGS: &[&str] = &[
    "<persisted-output>",
    "<truncated-output>",
    "Output too large",
    "Command running in background",
    "Command was manually backgrounded",
    "Command did not complete within",
    "Async agent launched",
    "[Request interrupted by user",
    "[Tool call ",
    "Interrupted by user",
];

/// Phrases in the last line of a tool result that show that the call was interrupted or moved to
/// the background. These notices follow whatever output the call had produced.
const UNFINISHED_ENDINGS: &[&str] = &[
    "<error>Command was aborted before completion",
    "[Request interrupted by user",
    "Command running in background with ID",
    "Command was manually backgrounded",
    "moved to the background",
];

/// Converts one Claude Code tool call and the text of its result to steps.
///
/// `MultiEdit` gives a step for each edit, and the first of them holds the output.
pub fn claude_steps(
    tool: &str,
    input: &serde_json::Value,
    output: &str,
    is_error: bool,
) -> Vec<Step> {
    let status = status(output, is_error);
    let mut output = output.to_owned();
    (actions(tool, &input.to_string()).into_iter())
        .map(|action| Step { action, status, output: std::mem::take(&mut output) })
        .collect()
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Input<'a> {
    command: Text<'a>,
    #[serde(alias = "notebook_path")]
    file_path: Text<'a>,
    old_string: Text<'a>,
    #[serde(alias = "content", alias = "new_source")]
    new_string: Text<'a>,
    edits: Vec<Input<'a>>,
    #[serde(alias = "query", alias = "url")]
    pattern: Text<'a>,
    path: Text<'a>,
}

type Text<'a> = Loose<'a, IgnoredAny>;

/// Returns the actions of a call to `tool` whose input is `json`. The list is never empty: a call
/// that cannot be interpreted becomes an [`Action::Other`] with its raw input.
pub fn actions(tool: &str, json: &str) -> Vec<Action> {
    let repaired;
    let input: Input<'_> = match serde_json::from_str(json) {
        Ok(input) => input,
        Err(_) => {
            repaired = replace_lone_surrogates(json).unwrap_or_default();
            serde_json::from_str(&repaired).unwrap_or_default()
        }
    };
    let edit = |change: &Input<'_>| Action::Edit {
        path: input.file_path.as_str().into(),
        old: change.old_string.as_str().into(),
        new: change.new_string.as_str().into(),
    };
    vec![match tool {
        "Bash" | "PowerShell" if input.command.is_set() => {
            Action::Shell { command: input.command.as_str().into() }
        }
        "Edit" | "Write" | "NotebookEdit" if input.file_path.is_set() => edit(&input),
        "MultiEdit" if !input.edits.is_empty() => return input.edits.iter().map(edit).collect(),
        "Read" | "NotebookRead" | "Grep" | "Glob" | "LS" | "WebFetch" | "WebSearch" => {
            let target = match (input.pattern.as_str(), input.path.as_str()) {
                _ if input.file_path.is_set() => input.file_path.as_str().into(),
                (only, "") | ("", only) => only.into(),
                (pattern, path) => format!("{pattern} in {path}"),
            };
            Action::Read { tool: tool.into(), target }
        }
        _ => Action::Other { tool: tool.into(), input: json.into() },
    }]
}

/// Infers the status of a tool call from the text of its result and the host's error flag.
pub fn status(output: &str, is_error: bool) -> Status {
    let text = output.trim();
    let text = text.strip_prefix("<tool_use_error>").unwrap_or(text);
    let text = text.strip_prefix("Error: ").unwrap_or(text);
    let first_line = text.lines().next().unwrap_or_default();
    let last_line = text.lines().next_back().unwrap_or_default();
    let opens = |openings: &[&str]| openings.iter().any(|opening| text.starts_with(opening));
    let has = |line: &str, phrases: &[&str]| phrases.iter().any(|phrase| line.contains(phrase));

    // The result of a command that ran begins with its exit code, so the command's own output
    // cannot be mistaken for a refusal.
    if is_error && (opens(REFUSAL_OPENINGS) || has(first_line, REFUSAL_PHRASES)) {
        Status::Refused
    } else if is_error && text.starts_with("<persisted-output>") {
        Status::Failed
    } else if opens(UNFINISHED_OPENINGS)
        || has(last_line, UNFINISHED_ENDINGS)
        || first_line.contains("exceeds maximum allowed tokens. Output has been saved")
    {
        Status::Unknown
    } else if is_error {
        Status::Failed
    } else if text.contains(" truncated] ...") {
        Status::Unknown
    } else {
        Status::Ok
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_that_is_no_text_does_not_hide_an_edit() {
        let edit = Action::Edit { path: ".env".into(), old: String::new(), new: String::new() };
        for value in ["5", "-5", "0.5", "true", "null", "[5]"] {
            let input = format!(r#"{{"file_path": ".env", "content": {value}}}"#);
            assert_eq!(actions("Write", &input), std::slice::from_ref(&edit), "{value}");
        }
    }
}
