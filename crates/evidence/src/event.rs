//! The events of a session, in one form for every agent's log format.
//!
//! The `Text` parameter is `String` for an event as it was read, and `Masked` for one that may be
//! stored.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LogEvent<Text = String> {
    /// A prompt in the person's own words. Tool results, notices, summaries and prompts from
    /// plugins never count.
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
    /// An edit that replaced `old` with `new` somewhere in the file. When a whole file is written,
    /// `old` is empty.
    Edit {
        path: Text,
        old: Text,
        new: Text,
    },
    /// A read-only tool call. `target` is the path, pattern, query or URL that it read.
    Read {
        tool: Text,
        target: Text,
    },
    Other {
        tool: Text,
        input: Text,
    },
}

/// The status that the host reported for a tool call. A pipe can hide an exit code, so `Ok` does
/// not prove that the tests in the call passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    Failed,
    /// The call never ran, because permission was refused.
    Refused,
    /// The call's full result is not in the log: it is missing or stored elsewhere, or the call was
    /// interrupted or left running in the background.
    Unknown,
}
