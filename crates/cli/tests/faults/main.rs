//! The faults in `docs/faults.md` that involve the real hosts. The others are in `tests/policy`.

#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "this code starts processes and makes folders independently of the code under test"
)]

mod accounts;
#[path = "../common/mod.rs"]
mod common;
mod hosts;
mod isolation;
mod judges;
mod kills;
mod logins;
mod settings;
mod state;
mod trial_tool;
mod trials;
mod web_pages;
