//! The `judgectl` program: its arguments, its views and the hosts' wire formats, around the engine.

mod args;
mod commands;
mod debug_log;
mod host;
mod hosts;
mod language;
mod logs;
mod profile;
mod session;
mod view;

use std::process::ExitCode;

use clap::Parser;
use judgectl_sys::process;

use crate::view::terminal;

/// The exit code for bad usage, config or input. Every other exit code belongs to an outcome.
const BAD_INPUT: u8 = 2;

fn main() -> ExitCode {
    let command = args::Cli::parse().command;
    debug_log::start_if_asked();
    let code = commands::dispatch(&command).unwrap_or_else(|error| {
        terminal::tell_error(&error, language::at_shell(command.goal_text()));
        BAD_INPUT
    });
    process::end_idle_groups();
    tracing::debug!(code, "exiting");
    ExitCode::from(code)
}
