//! The hosts whose work can be judged.

use serde::{Deserialize, Serialize};

/// It decides only what the person is told to type. The loop is the same in each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Agent {
    #[default]
    Claude,
    Codex,
}

impl Agent {
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
        }
    }

    pub fn program(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
        }
    }

    /// What a command begins with, as in `/judge`.
    pub fn sign(self) -> char {
        match self {
            Self::Claude => '/',
            Self::Codex => '$',
        }
    }
}
