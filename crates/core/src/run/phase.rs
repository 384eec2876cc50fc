//! The phases that a run goes through.

use judgectl_evidence::Masked;
use serde::Serialize;

use super::entry::PendingRound;
use crate::round::decision::Decision;
use crate::time::Uptime;

/// Where a run stands. It is in exactly one phase at a time.
#[derive(Clone, Debug)]
pub enum Phase {
    /// The goal has just been set, amended or resumed, and no turn has begun since.
    Ready,
    /// The agent is working, or a round is under way.
    Working,
    /// A round has finished. It is decided when the turn ends, since another hook may still send the
    /// agent back to work.
    RoundPending { round: Box<PendingRound>, since: Uptime },
    /// The agent ended its turn to wait for background work, so the turn is not judged yet.
    Deferred,
    /// A turn was cut short and was not judged. The next prompt continues the goal.
    Paused,
    /// The last round found that work remains, and the next turn has not begun.
    SentBack,
    /// The goal is kept, and nothing is judged until the person resumes or amends it.
    Halted(Conclusion),
    /// The run is over.
    Ended(Conclusion),
}

/// Why a run halted or ended.
#[derive(Clone, Debug)]
pub struct Conclusion {
    pub decision: Decision,
    /// The explanation of why the run halted or ended, which may be empty. It is `None` if a round
    /// made the decision.
    pub detail: Option<Masked>,
    /// Whether the run halted or ended during a turn that is still in progress. The person is told
    /// when that turn ends.
    pub is_in_turn: bool,
}

/// A summary of the [`Phase`], as the JSON report gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Running,
    Halted,
    Ended,
}

impl Phase {
    pub fn state(&self) -> State {
        match self {
            Self::Halted(_) => State::Halted,
            Self::Ended(_) => State::Ended,
            Self::Ready
            | Self::Working
            | Self::RoundPending { .. }
            | Self::Deferred
            | Self::Paused
            | Self::SentBack => State::Running,
        }
    }

    /// Returns the phase's name, for the debug log.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Ready => "ready",
            Self::Working => "working",
            Self::RoundPending { .. } => "round_pending",
            Self::Deferred => "deferred",
            Self::Paused => "paused",
            Self::SentBack => "sent_back",
            Self::Halted(_) => "halted",
            Self::Ended(_) => "ended",
        }
    }

    pub fn conclusion(&self) -> Option<&Conclusion> {
        match self {
            Self::Halted(conclusion) | Self::Ended(conclusion) => Some(conclusion),
            _ => None,
        }
    }

    pub(super) fn is_in_turn(&self) -> bool {
        match self {
            Self::Working | Self::RoundPending { .. } | Self::Deferred => true,
            Self::Ready | Self::Paused | Self::SentBack => false,
            Self::Halted(conclusion) | Self::Ended(conclusion) => conclusion.is_in_turn,
        }
    }
}
