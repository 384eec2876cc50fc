//! The date, and the clock that working time is measured on.

use std::time::{Duration, SystemTime};

use nix::time::ClockId;

pub fn now() -> SystemTime {
    SystemTime::now()
}

/// Reads a clock that all processes share, and that stands still while the machine sleeps.
pub fn uptime() -> Duration {
    #[cfg(target_vendor = "apple")]
    let clock = ClockId::from_raw(nix::libc::CLOCK_UPTIME_RAW);
    #[cfg(not(target_vendor = "apple"))]
    let clock = ClockId::CLOCK_MONOTONIC;
    clock.now().map(Duration::from).unwrap_or_default()
}
