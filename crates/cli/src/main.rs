//! The `judgectl` program: arguments, views and the hosts' wire formats, around the engine.

mod args;
mod claude_code;
mod codex;
mod commands;
mod headless;
mod logs;
mod session;
mod view;

use std::process::ExitCode;

use clap::Parser;

use crate::view::terminal;

/// Bad usage, config or input. The other exit codes are the outcomes'.
const BAD_INPUT: u8 = 2;

fn main() -> ExitCode {
    let code = commands::dispatch(args::Cli::parse().command).unwrap_or_else(|error| {
        terminal::tell_error(&error);
        BAD_INPUT
    });
    ExitCode::from(code)
}
