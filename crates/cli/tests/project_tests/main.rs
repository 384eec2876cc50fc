//! The project's own tests, which run in the sandbox when a goal has no gate.
//!
//! These tests run the real binary on the fake host, with the real test runners. The judge is a shell
//! script that says OK, so only the tests can keep a goal from being released.

#![cfg(target_os = "linux")]
#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "this code starts processes and makes folders independently of the code under test"
)]

#[path = "../common/mod.rs"]
mod common;
#[allow(dead_code)]
#[path = "../regressions/support.rs"]
mod support;

mod agent_runs;
mod builds;
mod comparison;
mod emptied;
mod monorepo;
mod projects;
mod runners;
mod slow_suites;
