//! The `judgectl` program: every effect, around the pure `judgectl-core`.

mod args;
mod commands;
mod embedded;
mod hook;
mod view;

use std::process::ExitCode;

use clap::Parser;

use crate::view::{Line, Tone, terminal};

/// Bad usage, config or input. The other exit codes are the outcomes'.
const BAD_INPUT: u8 = 2;

fn main() -> ExitCode {
    let code = commands::dispatch(args::Cli::parse().command).unwrap_or_else(|error| {
        let message = format!("{error:#}");
        let message = judgectl_evidence::secrets::Masker::default().mask(&message);
        let mut lines = message.lines();
        let first = Line::new().with("error: ", Tone::Bad).text(lines.next().unwrap_or_default());
        terminal::tell([first].into_iter().chain(lines.map(Line::plain)));
        BAD_INPUT
    });
    ExitCode::from(code)
}
