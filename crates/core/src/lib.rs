//! The policy of judgectl, with no I/O and no clock.

pub mod activity;
pub mod change;
pub mod event;
pub mod excerpt;
pub mod findings;
pub mod lines;
pub mod secrets;
