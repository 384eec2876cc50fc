//! The real `claude` and `codex` programs, against a scripted model API.

#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "this code starts processes and makes folders independently of the code under test"
)]

mod background_session;
mod codex_exec;
mod codex_install;
mod codex_screen;
#[path = "../common/mod.rs"]
mod common;
mod convergence;
mod fake_host;
mod files;
mod goal_text;
mod goals;
mod guard;
mod halts;
mod install;
mod overnight;
mod packages;
mod places;
mod plans;
mod plugin;
mod review;
mod rounds;
mod screen;
