//! The types for dates and for readings of the working-time clock. The core never reads a clock
//! itself.

use std::ops::Add;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

/// A date and time, stored as milliseconds since the Unix epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Timestamp(u64);

/// A reading of the clock that working time is measured on, which stands still while the machine
/// sleeps. Only the difference between two readings has a meaning.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Uptime(u64);

impl Timestamp {
    pub const fn from_millis(millis: u64) -> Self {
        Self(millis)
    }

    pub const fn as_millis(self) -> u64 {
        self.0
    }

    /// Returns the time from `earlier` to this, or zero if `earlier` is the later one.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }
}

impl Uptime {
    /// Returns the time from `earlier` to this, or zero if `earlier` is the later one.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        Self::default() + time.duration_since(UNIX_EPOCH).unwrap_or_default()
    }
}

impl From<Timestamp> for SystemTime {
    fn from(time: Timestamp) -> Self {
        UNIX_EPOCH + Duration::from_millis(time.0)
    }
}

impl From<Duration> for Uptime {
    fn from(since_boot: Duration) -> Self {
        Self::default() + since_boot
    }
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, more: Duration) -> Self {
        Self(add_millis(self.0, more))
    }
}

impl Add<Duration> for Uptime {
    type Output = Self;

    fn add(self, more: Duration) -> Self {
        Self(add_millis(self.0, more))
    }
}

fn add_millis(millis: u64, more: Duration) -> u64 {
    millis.saturating_add(more.as_millis().try_into().unwrap_or(u64::MAX))
}
