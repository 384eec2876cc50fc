//! The real `claude` and `codex` programs, against a scripted model API.

#[path = "../common/mod.rs"]
mod common;
mod rounds;
