//! What happened in a session, whichever program logged it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LogEvent {
    /// The person's own words: never a tool result, a notice, a summary or a plugin's prompt.
    Prompt(String),
    /// A goal that the person set with `/goal` or `/judge`.
    Goal(String),
    /// Text that the main agent addressed to the person.
    Message(String),
    Step(Step),
}

/// A tool call together with its result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    pub action: Action,
    pub status: Status,
    pub output: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Shell {
        command: String,
    },
    /// `old` became `new` somewhere in the file. Writing a whole file leaves `old` empty.
    Edit {
        path: String,
        old: String,
        new: String,
    },
    /// Looks and changes nothing. `target` is the path, pattern, query or address.
    Read {
        tool: String,
        target: String,
    },
    Other {
        tool: String,
        input: String,
    },
}

/// What the host said of a call. A pipe hides an exit code, so `Ok` is not a test's verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    Failed,
    /// It never ran, because permission was refused.
    Refused,
    /// No full result: missing, interrupted, stored elsewhere or left in the background.
    Unknown,
}
