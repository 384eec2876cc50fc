//! The summary that reading a log returns besides its events.

use std::{fmt, ops::Add};

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Summary {
    /// The format of the log. If several logs were concatenated, this is the format of the first.
    pub format: LogFormat,
    pub skipped: Skipped,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogFormat {
    ClaudeSession,
    ClaudeStream,
    CodexRollout,
    CodexExec,
    Text,
}

impl fmt::Display for LogFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::ClaudeSession => "Claude Code session",
            Self::ClaudeStream => "Claude Code stream-json",
            Self::CodexRollout => "Codex rollout",
            Self::CodexExec => "Codex exec JSON",
            Self::Text => "plain text",
        })
    }
}

/// Counts of the lines and records in a log that were skipped or repaired.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Skipped {
    /// The number of log lines that are not a complete JSON record.
    pub malformed: usize,
    /// The number of JSON records in the log that were skipped because their type was not
    /// recognised.
    pub unknown: usize,
    /// The number of lines with invalid UTF-8. They are still read, with U+FFFD in place of the bad
    /// bytes.
    pub invalid_utf8: usize,
    /// The number of lines that were skipped for being longer than
    /// [`MAX_LINE_BYTES`](crate::MAX_LINE_BYTES).
    pub too_long: usize,
}

impl Add for Skipped {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            malformed: self.malformed + other.malformed,
            unknown: self.unknown + other.unknown,
            invalid_utf8: self.invalid_utf8 + other.invalid_utf8,
            too_long: self.too_long + other.too_long,
        }
    }
}
