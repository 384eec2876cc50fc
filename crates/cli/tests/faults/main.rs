//! Every fault in `docs/faults.md`, on the real hosts wherever it involves them.

mod accounts;
#[path = "../common/mod.rs"]
mod common;
mod concurrency;
mod gates;
mod hosts;
mod isolation;
mod judges;
mod kills;
mod settings;
mod state;
mod support;
mod trials;
