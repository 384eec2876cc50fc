//! The faults in `docs/faults.md` that involve the real hosts. The others are in `tests/policy`.

mod accounts;
#[path = "../common/mod.rs"]
mod common;
mod hosts;
mod isolation;
mod judges;
mod kills;
mod settings;
mod state;
mod trials;
