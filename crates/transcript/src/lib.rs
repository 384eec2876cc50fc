//! Streaming readers for the logs of coding agents.
//!
//! Claude Code's sessions and stream-json, Codex's rollouts and `exec --json`, and plain text are
//! detected by their content, and all yield [`LogEvent`]s in bounded memory. A step is ordered by
//! when its call was made, not by when its result arrived, so a slow test run never seems to cover
//! a later edit.

mod claude;
mod codex;
mod error;
mod json;
mod lines;
mod record;
mod records;
mod source;
mod subagents;
mod summary;
mod text;
mod timeline;

use std::{fs::File, io::Read, path::Path};

use judgectl_evidence::event::LogEvent;

pub use crate::claude::claude_steps;
pub use crate::codex::{codex_actions, codex_command};
pub use crate::error::TranscriptError;
pub use crate::json::replace_lone_surrogates;
pub use crate::lines::MAX_LINE_BYTES;
pub use crate::summary::{LogFormat, Skipped, Summary};
use crate::{source::LogSource, subagents::Subagents};

/// Reads one log and passes each of its events to `sink`. Some events may already have been passed
/// when an error is returned.
pub fn read(input: impl Read, sink: impl FnMut(LogEvent)) -> Result<Summary, TranscriptError> {
    merge(LogSource::open(input)?, Subagents::default(), sink)
}

/// Reads the log at `path` and passes each of its events to `sink`. Tool calls from the session's
/// subagent logs are merged in by time.
pub fn read_path(path: &Path, sink: impl FnMut(LogEvent)) -> Result<Summary, TranscriptError> {
    if path.is_dir() {
        return Err(TranscriptError::Folder);
    }
    merge(LogSource::open(File::open(path)?)?, Subagents::of(path), sink)
}

fn merge(
    mut main: LogSource<impl Read>,
    mut subagents: Subagents,
    mut sink: impl FnMut(LogEvent),
) -> Result<Summary, TranscriptError> {
    let mut has_activity = false;
    let mut emit = |event| {
        has_activity |= matches!(event, LogEvent::Message(_) | LogEvent::Step(_));
        sink(event);
    };
    while let Some((time, event)) = main.next()? {
        subagents.emit_before(Some(&time), &mut emit)?;
        emit(event);
    }
    subagents.emit_before(None, &mut emit)?;

    let format = main.format().ok_or(TranscriptError::OtherJson)?;
    if !has_activity {
        return Err(TranscriptError::NoActivity(format));
    }
    Ok(Summary { format, skipped: main.skipped() + subagents.skipped })
}
