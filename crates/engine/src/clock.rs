//! Reads the system's clocks as the core's types.

use judgectl_core::time::{Timestamp, Uptime};

pub fn now() -> Timestamp {
    judgectl_sys::clock::now().into()
}

pub fn uptime() -> Uptime {
    judgectl_sys::clock::uptime().into()
}
