//! The real `claude` and `codex` programs, against a scripted model API.

#[path = "../common/mod.rs"]
mod common;
mod convergence;
mod freezing;
mod guard;
mod install;
mod plans;
mod plugin;
mod review;
mod rounds;
mod screen;
