//! Tracks the state of the connection to the server, and when to reconnect.

use std::time::Duration;

/// The delays between attempts to reconnect, in seconds. Together they outlast a router's restart.
const RETRY_DELAYS: [u64; 10] = [0, 1, 2, 4, 8, 15, 30, 60, 60, 60];
/// How long a connection must last to reset the count of failed attempts.
const STABLE_AFTER: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Connection {
    state: State,
    failed_attempts: usize,
    /// Whether any connection has worked yet. Until one has, a failure is not retried, because a
    /// wrong setting is likelier than a temporary fault.
    has_worked: bool,
}

#[derive(Clone, Copy, Default)]
enum State {
    #[default]
    Due,
    Waiting {
        until: Duration,
    },
    Opening,
    Open {
        since: Duration,
    },
}

impl Connection {
    pub fn is_open(&self) -> bool {
        matches!(self.state, State::Open { .. })
    }

    pub fn has_worked(&self) -> bool {
        self.has_worked
    }

    /// Returns whether it is time to connect, and if so records that an attempt has begun.
    pub fn begin_attempt(&mut self, now: Duration) -> bool {
        let is_due = match self.state {
            State::Due => true,
            State::Waiting { until } => now >= until,
            State::Opening | State::Open { .. } => false,
        };
        if is_due {
            self.state = State::Opening;
        }
        is_due
    }

    pub fn opened(&mut self, now: Duration) {
        self.state = State::Open { since: now };
    }

    pub fn worked(&mut self) {
        self.has_worked = true;
    }

    /// Records that the connection was lost, and returns whether there will be another attempt.
    pub fn lost(&mut self, now: Duration) -> bool {
        if matches!(self.state, State::Open { since } if now - since >= STABLE_AFTER) {
            self.failed_attempts = 0;
        }
        let wait = RETRY_DELAYS.get(self.failed_attempts).filter(|_| self.has_worked);
        self.failed_attempts += 1;
        self.state = State::Waiting { until: now + Duration::from_secs(*wait.unwrap_or(&0)) };
        wait.is_some()
    }
}
