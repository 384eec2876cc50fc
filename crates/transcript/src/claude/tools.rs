//! What Claude Code's tools do, and what the wording of a result says about the call.

use judgectl_evidence::event::{Action, Status, Step};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::json::{Loose, mend_surrogates};

/// How an error begins when the call was refused.
const REFUSAL_OPENINGS: &[&str] = &[
    "Claude requested permissions to ",
    "Permission to use ",
    "Permission for this ",
    "The user doesn't want to ",
    "PreToolUse:",
    "Hook PreToolUse:",
    "Output redirection to ",
];

/// Refusals that open with the command, the path or the rule have one of these in their first line.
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

/// How a result begins when the call was cut short, or its outcome is somewhere else.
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

/// The same, for notices that follow whatever output there was.
const UNFINISHED_ENDINGS: &[&str] = &[
    "<error>Command was aborted before completion",
    "[Request interrupted by user",
    "Command running in background with ID",
    "Command was manually backgrounded",
    "moved to the background",
];

/// One Claude Code tool call and the text of its result, as steps.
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

/// Never empty: a call whose input makes no sense is kept as it was written.
pub fn actions(tool: &str, json: &str) -> Vec<Action> {
    let mended;
    let input: Input<'_> = match serde_json::from_str(json) {
        Ok(input) => input,
        Err(_) => {
            mended = mend_surrogates(json).unwrap_or_default();
            serde_json::from_str(&mended).unwrap_or_default()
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

pub fn status(output: &str, is_error: bool) -> Status {
    let text = output.trim();
    let text = text.strip_prefix("<tool_use_error>").unwrap_or(text);
    let text = text.strip_prefix("Error: ").unwrap_or(text);
    let first_line = text.lines().next().unwrap_or_default();
    let last_line = text.lines().next_back().unwrap_or_default();
    let opens = |openings: &[&str]| openings.iter().any(|opening| text.starts_with(opening));
    let has = |line: &str, phrases: &[&str]| phrases.iter().any(|phrase| line.contains(phrase));

    // A command that ran opens with its exit code, so its own output cannot pass for a refusal.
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
