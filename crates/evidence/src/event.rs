//! What happened in a session, whichever program logged it.
//!
//! `Text` is `String` for an event as it was read, and `Masked` for one that may be stored.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LogEvent<Text = String> {
    /// The person's own words: never a tool result, a notice, a summary or a plugin's prompt.
    Prompt(Text),
    /// A goal that the person set with `/goal` or `/judge`.
    Goal(Text),
    /// Text that the main agent addressed to the person.
    Message(Text),
    Step(Step<Text>),
}

/// A tool call together with its result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step<Text = String> {
    pub action: Action<Text>,
    pub status: Status,
    pub output: Text,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action<Text = String> {
    Shell {
        command: Text,
    },
    /// `old` became `new` somewhere in the file. Writing a whole file leaves `old` empty.
    Edit {
        path: Text,
        old: Text,
        new: Text,
    },
    /// Looks and changes nothing. `target` is the path, pattern, query or address.
    Read {
        tool: Text,
        target: Text,
    },
    Other {
        tool: Text,
        input: Text,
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
