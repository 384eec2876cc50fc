//! Reads the system's clocks as the core's types.

use judgectl_core::time::{Timestamp, Uptime};
use judgectl_sys::clock;

pub fn now() -> Timestamp {
    clock::now().into()
}

pub fn uptime() -> Uptime {
    clock::uptime().into()
}
