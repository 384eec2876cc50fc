//! What reading a log reports besides its events.

use std::{fmt, ops::Add};

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Summary {
    /// Where several logs were joined, the format of the first.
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

/// What could not be read as it stood.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Skipped {
    /// Lines that are not a whole record.
    pub malformed: usize,
    /// Records of a type that no reader knows.
    pub unknown: usize,
    /// Lines with invalid UTF-8. They are still read, with U+FFFD in place of the bad bytes.
    pub invalid_utf8: usize,
    /// Lines longer than [`MAX_LINE_BYTES`](crate::MAX_LINE_BYTES).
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
