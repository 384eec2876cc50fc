//! Whether there is a connection, and when to try for another.

use std::time::Duration;

/// The waits between tries, in seconds. Together they outlast a router's restart.
const WAITS: [u64; 10] = [0, 1, 2, 4, 8, 15, 30, 60, 60, 60];
/// A connection that has lasted this long was no failed try.
const STEADY: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Connection {
    state: State,
    failed_tries: usize,
    /// Until one has worked, a failure is more likely a wrong setting than a passing fault.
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

    /// Whether to try now. If so, the try counts as begun.
    pub fn begin_try(&mut self, now: Duration) -> bool {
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

    /// Returns whether there will be another try.
    pub fn lost(&mut self, now: Duration) -> bool {
        if matches!(self.state, State::Open { since } if now - since >= STEADY) {
            self.failed_tries = 0;
        }
        let wait = WAITS.get(self.failed_tries).filter(|_| self.has_worked);
        self.failed_tries += 1;
        self.state = State::Waiting { until: now + Duration::from_secs(*wait.unwrap_or(&0)) };
        wait.is_some()
    }
}
