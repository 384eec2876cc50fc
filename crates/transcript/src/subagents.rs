//! The files in which Claude Code logs a session's subagents, merged by time.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use judgectl_evidence::event::LogEvent;

use crate::{Skipped, TranscriptError, lines::Lines, record::Record, source::LogSource};

/// How far into a file to look for its session and starting time.
const HEADER_LINES: usize = 64;
/// A workflow's agents are in `subagents/workflows/<run>/`.
const MAX_DEPTH: usize = 2;

/// Times are compared as text: Claude Code writes them all in UTC, to the millisecond.
#[derive(Default)]
pub struct Subagents {
    /// By starting time, latest first. A session can have more of these than a process may hold
    /// open, so each waits until the merge reaches it.
    waiting: Vec<(String, PathBuf)>,
    running: Vec<Running>,
    pub skipped: Skipped,
}

struct Running {
    time: String,
    event: LogEvent,
    source: LogSource<File>,
}

impl Subagents {
    pub fn of(log: &Path) -> Self {
        // A pipe can be read only once, and a subagent's siblings are not its own subagents.
        if !log.is_file() || is_agent_log(log) {
            return Self::default();
        }
        let Some(Header { session, .. }) = Header::of(log) else { return Self::default() };
        let nested = agent_logs(&log.with_extension("").join("subagents"), MAX_DEPTH);
        let mut waiting: Vec<_> = nested
            .into_iter()
            .map(|path| (Header::of(&path).map(|header| header.time).unwrap_or_default(), path))
            .collect();
        for path in agent_logs(&log.with_file_name("."), 0) {
            let header = Header::of(&path).filter(|header| header.session == session);
            waiting.extend(header.map(|header| (header.time, path)));
        }
        waiting.sort_by(|a, b| b.cmp(a));
        Self { waiting, ..Self::default() }
    }

    /// Emits the steps that began before `limit`, or all that remain.
    pub fn emit_before(
        &mut self,
        limit: Option<&str>,
        sink: &mut impl FnMut(LogEvent),
    ) -> Result<(), TranscriptError> {
        loop {
            let due = (self.running.iter().enumerate())
                .map(|(index, running)| (running.time.as_str(), index))
                .min()
                .filter(|&(time, _)| limit.is_none_or(|limit| time < limit));
            let horizon = due.map(|(time, _)| time).or(limit);
            let started = self.waiting.pop_if(|(start, _)| horizon.is_none_or(|h| **start <= *h));
            let source = if let Some((_, path)) = started {
                match LogSource::open(File::open(path)?) {
                    Err(TranscriptError::Empty) => continue,
                    Err(TranscriptError::Binary) => {
                        self.skipped.malformed += 1;
                        continue;
                    }
                    source => source?,
                }
            } else if let Some((_, index)) = due {
                let Running { event, source, .. } = self.running.swap_remove(index);
                if matches!(event, LogEvent::Step(_)) {
                    sink(event);
                }
                source
            } else {
                return Ok(());
            };
            self.advance(source)?;
        }
    }

    fn advance(&mut self, mut source: LogSource<File>) -> Result<(), TranscriptError> {
        match source.next()? {
            Some((time, event)) => self.running.push(Running { time, event, source }),
            None => self.skipped = self.skipped + source.skipped(),
        }
        Ok(())
    }
}

struct Header {
    session: String,
    time: String,
}

impl Header {
    fn of(log: &Path) -> Option<Self> {
        let mut lines = Lines::open(File::open(log).ok()?).ok()?;
        for _ in 0..HEADER_LINES {
            let line = lines.next().ok()??;
            if let Ok(Record { session_id, timestamp, .. }) = serde_json::from_str(&line)
                && session_id.is_set()
            {
                let (session, time) = (session_id.word().into(), timestamp.word().into());
                return Some(Self { session, time });
            }
        }
        None
    }
}

fn agent_logs(folder: &Path, depth: usize) -> Vec<PathBuf> {
    let mut logs = Vec::new();
    for path in fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
        if is_agent_log(&path) && path.is_file() {
            logs.push(path);
        } else if depth > 0 {
            logs.extend(agent_logs(&path, depth - 1));
        }
    }
    logs
}

fn is_agent_log(path: &Path) -> bool {
    let nested = path.parent().is_some_and(|folder| folder.ends_with("subagents"));
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.ends_with(".jsonl") && (name.starts_with("agent-") || nested)
}
