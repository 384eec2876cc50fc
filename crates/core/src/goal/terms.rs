//! Everything that is frozen when a goal is set.

use judgectl_evidence::Masked;
use judgectl_evidence::packet::Brief;
use serde::{Deserialize, Serialize};

use crate::goal::Goal;
use judgectl_messages::Language;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Terms {
    /// For a review, the request that the answer meets.
    pub goal: Goal,
    #[serde(rename = "review", default, skip_serializing_if = "Mode::is_goal")]
    pub mode: Mode,
    pub gates: Vec<Masked>,
    pub protect: Vec<String>,
    pub panel: Vec<Seat>,
    pub limits: Limits,
    pub language: Language,
    #[serde(default, skip_serializing_if = "Trials::is_off")]
    pub trials: Trials,
    /// The project's own test commands, as they were found. See [`Self::default_tests`].
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<Masked>,
}

/// Whether judgectl runs what the judges ask for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trials {
    #[default]
    Off,
    On,
    /// They are wanted, but the sandbox did not prove itself. This is why, and the fix.
    Unavailable(Masked),
}

impl Trials {
    pub fn is_off(&self) -> bool {
        *self == Self::Off
    }
}

/// What is judged. It is stored as the review's rules, or as nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Mode {
    /// The work on a goal.
    #[default]
    Goal,
    /// One answer to a request.
    Review(Review),
}

impl Mode {
    pub fn is_goal(&self) -> bool {
        matches!(self, Self::Goal)
    }

    pub fn is_review(&self) -> bool {
        matches!(self, Self::Review(_))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seat {
    pub name: String,
    /// Who gets the packet: a vendor, or the program of a `command` judge.
    pub vendor: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    pub rounds: Option<u32>,
    pub seconds: Option<u64>,
    pub usd: Option<f64>,
    pub packet_bytes: usize,
}

impl Limits {
    pub const DEFAULT_PACKET_BYTES: usize = 64 << 10;
    pub const LEAST_PACKET_BYTES: usize = 16 << 10;

    /// For a single round, which has nothing to cap.
    pub const fn none(packet_bytes: usize) -> Self {
        Self { rounds: None, seconds: None, usd: None, packet_bytes }
    }
}

/// What sends an answer back, and what does not, in plain sentences.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Review {
    pub rules: Vec<Masked>,
    pub exceptions: Vec<Masked>,
}

impl Review {
    /// The answer itself, and at most two corrections.
    pub const ROUNDS: u32 = 3;
}

impl Default for Review {
    fn default() -> Self {
        let rules = [
            "It concludes from a guess (\"should be\", \"probably\", \"〜のはず\") that a tool could \
             have checked.",
            "It tells the person to look up or check something that the agent could have looked \
             up itself.",
            "It meets a complaint with a promise to be careful and no concrete change.",
        ];
        let exceptions = [
            "An aside that the answer to the request does not rest on.",
            "An offer to follow up, after the request itself is answered.",
            "Plainly marked uncertainty about something that no tool here can check.",
        ];
        Self { rules: rules.map(Into::into).into(), exceptions: exceptions.map(Into::into).into() }
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadGoal {
    #[error("the goal is empty; say what must be true when the work is done")]
    Empty,
    #[error(
        "the goal with its criteria and files takes {bytes} bytes, and {room} fit in a packet; shorten it, \
         or raise max_packet_bytes"
    )]
    TooLong { bytes: usize, room: usize },
}

impl Terms {
    /// Whether these are the terms of a `check`, which has no loop to continue or resume.
    pub fn is_single_round(&self) -> bool {
        self.limits.rounds.is_none()
    }

    /// Whether a run on these terms can be taken up again, which a check and a review cannot.
    pub fn can_resume(&self) -> bool {
        self.mode.is_goal() && !self.is_single_round()
    }

    /// What runs in the sandbox in place of gates, while none is set.
    pub fn default_tests(&self) -> &[Masked] {
        if self.gates.is_empty() { &self.tests } else { &[] }
    }

    /// Whether a judge that has made this many `requests` for trials in a round may make another.
    pub fn may_ask_for_trials(&self, requests: usize) -> bool {
        self.trials == Trials::On && requests < 2
    }

    pub fn brief(&self) -> Brief<'_> {
        let Goal { text, listed, files, waived, .. } = &self.goal;
        match &self.mode {
            Mode::Goal => Brief::Goal { text, listed, files, waived },
            Mode::Review(Review { rules, exceptions }) => {
                Brief::Review { request: text, rules, exceptions }
            }
        }
    }

    /// The goal always goes to the judges whole, so it may take half a packet at most.
    pub fn check(&self) -> Result<(), BadGoal> {
        if self.goal.text.trim().is_empty() {
            return Err(BadGoal::Empty);
        }
        let (bytes, room) = (self.brief().render().len(), self.limits.packet_bytes / 2);
        if bytes > room { Err(BadGoal::TooLong { bytes, room }) } else { Ok(()) }
    }
}
