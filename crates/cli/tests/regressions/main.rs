//! Rules that judgectl once broke, each with its sibling cases.
//!
//! They run the real binary on the fake host. The judges are shell scripts, and their replies are
//! model-written.

#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "this code starts processes and makes folders independently of the code under test"
)]

#[path = "../common/mod.rs"]
mod common;

mod background_jobs;
mod busy_workspace;
mod check;
mod default_tests;
mod diff;
mod failing_gates;
mod gate_output;
mod guard;
#[cfg(target_os = "linux")]
mod private_files;
mod project_config;
mod protected_files;
#[cfg(target_os = "linux")]
mod pull_requests;
mod queued_branches;
mod restore;
mod same_goal;
mod support;
mod waivers;
mod worktrees;
