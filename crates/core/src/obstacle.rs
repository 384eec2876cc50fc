//! What keeps a running goal from continuing, and whether to wait for a usage limit to reset.

use std::time::Duration;

use judgectl_evidence::Masked;
use serde::{Deserialize, Serialize};

use crate::time::Timestamp;

/// The default for how long a session or a queue waits for a usage limit to reset. Other commands
/// wait only if they are given `--max-wait`.
pub const DEFAULT_MAX_WAIT: Duration = Duration::from_secs(6 * 60 * 60);
/// The maximum number of times to wait for a usage limit between one round and the next.
const MAX_WAITS: u32 = 5;
/// The extra delay that is added on each retry when a usage limit lasts beyond its announced reset
/// time.
const BACKOFF: Duration = Duration::from_secs(30);

/// Something that a running goal is waiting for. No working time passes meanwhile.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "for", rename_all = "snake_case")]
pub enum Obstacle {
    JudgeLimit { judge: String, until: Timestamp },
    AgentLimit { until: Timestamp },
    ApiError { message: Masked },
    Question,
    Plan,
    Permission { tool: Masked },
    Guard,
}

impl Obstacle {
    /// Returns whether the obstacle is a dialog that the person has to answer.
    pub fn is_dialog(&self) -> bool {
        matches!(self, Self::Question | Self::Plan | Self::Permission { .. } | Self::Guard)
    }

    /// Returns whether the obstacle ended the agent's turn, and so lasts until another turn begins.
    pub fn has_ended_turn(&self) -> bool {
        matches!(self, Self::AgentLimit { .. } | Self::ApiError { .. })
    }
}

/// Decides when to try again after each usage limit that is reached within one round.
pub struct RateLimitRetry {
    max_wait: Duration,
    waits: u32,
}

impl RateLimitRetry {
    pub fn new(max_wait: Duration) -> Self {
        Self { max_wait, waits: 0 }
    }

    /// Returns when to try again after a limit that ends at `reset`, or `None` to give up.
    pub fn wait_until(&mut self, reset: Timestamp, now: Timestamp) -> Option<Timestamp> {
        let until =
            if reset > now { reset } else { now + Duration::from_millis(1) + BACKOFF * self.waits };
        self.waits += 1;
        (self.waits <= MAX_WAITS && until.since(now) <= self.max_wait).then_some(until)
    }
}
