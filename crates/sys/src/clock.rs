//! The date, and the clock that working time is measured on.

use std::time::{Duration, SystemTime};

use nix::time::ClockId;

/// Returns the current date and time.
pub fn now() -> SystemTime {
    SystemTime::now()
}

/// Returns the time on a monotonic clock that all processes share, and that stops while the machine
/// sleeps.
pub fn uptime() -> Duration {
    #[cfg(target_vendor = "apple")]
    let clock = ClockId::from_raw(nix::libc::CLOCK_UPTIME_RAW);
    #[cfg(not(target_vendor = "apple"))]
    let clock = ClockId::CLOCK_MONOTONIC;
    clock.now().map(Duration::from).unwrap_or_default()
}
