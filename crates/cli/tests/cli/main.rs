//! The command line, with shell scripts for judges and model-written logs. No host is needed.

#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "this code starts processes and makes folders independently of the code under test"
)]

#[path = "../common/mod.rs"]
mod common;

mod architecture;
mod check;
mod config;
mod git;
mod init;
mod input;
mod packets;
mod public_logs;
mod rejudge;
mod replay;
mod review;
mod runs;
mod secrets;
mod stored;
mod support;
mod terminal;
mod workspace;
