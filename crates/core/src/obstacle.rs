//! What keeps a running goal from going on, and whether a usage limit is waited out.

use std::time::Duration;

use judgectl_evidence::Masked;
use serde::{Deserialize, Serialize};

/// In a session and in a queue. Other commands wait only when they are told to.
pub const DEFAULT_MAX_WAIT: Duration = Duration::from_secs(6 * 60 * 60);
/// With no round between them.
const MOST_WAITS: u64 = 5;
/// How many milliseconds longer to wait each time that a limit outlasts the reset which it names.
const BACKOFF: u64 = 30_000;

/// While there is one, no working time passes. Times are milliseconds since the Unix epoch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "for", rename_all = "snake_case")]
pub enum Obstacle {
    JudgeLimit { judge: String, until: u64 },
    AgentLimit { until: u64 },
    ApiError { message: Masked },
    Question,
    Plan,
    Permission { tool: Masked },
    Guard,
}

impl Obstacle {
    /// Whether the person has a dialog to answer.
    pub fn is_dialog(&self) -> bool {
        matches!(self, Self::Question | Self::Plan | Self::Permission { .. } | Self::Guard)
    }

    /// Whether it ended the agent's turn, and so lasts until another begins.
    pub fn has_ended_turn(&self) -> bool {
        matches!(self, Self::AgentLimit { .. } | Self::ApiError { .. })
    }
}

/// For the usage limits that are met on the way to one round's decision.
pub struct RateLimitRetry {
    max_wait: Duration,
    waits: u64,
}

impl RateLimitRetry {
    pub fn new(max_wait: Duration) -> Self {
        Self { max_wait, waits: 0 }
    }

    /// When to try again after a limit that ends at `reset`. `None` to give up.
    pub fn wait_until(&mut self, reset: u64, now: u64) -> Option<u64> {
        let until = if reset > now { reset } else { now + 1 + self.waits * BACKOFF };
        self.waits += 1;
        (self.waits <= MOST_WAITS && Duration::from_millis(until - now) <= self.max_wait)
            .then_some(until)
    }
}
