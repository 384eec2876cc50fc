//! Streaming readers for the logs of coding agents.

mod summary;

use std::{fs::File, io::Read, path::Path};

use judgectl_core::event::{Action, Event, Status, Step};
pub use summary::{Error, Format, Skipped, Summary};

pub const MAX_LINE_BYTES: usize = 8 << 20;

pub fn read(input: impl Read, mut sink: impl FnMut(Event)) -> Result<Summary, Error> {
    sink(Event::Message(std::io::read_to_string(input)?));
    Ok(Summary { format: Format::Text, skipped: Skipped::default() })
}

pub fn read_path(path: &Path, sink: impl FnMut(Event)) -> Result<Summary, Error> {
    read(File::open(path)?, sink)
}

pub fn claude_steps(
    tool: &str,
    input: &serde_json::Value,
    output: &str,
    is_error: bool,
) -> Vec<Step> {
    let action = Action::Other { tool: tool.into(), input: input.to_string() };
    let status = if is_error { Status::Failed } else { Status::Ok };
    vec![Step { action, status, output: output.into() }]
}
