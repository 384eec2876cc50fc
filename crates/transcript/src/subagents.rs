//! Finds the logs of a Claude Code session's subagents, and merges their events by time.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use judgectl_evidence::event::LogEvent;

use crate::{Skipped, TranscriptError, lines::Lines, record::Record, source::LogSource};

/// The number of lines at the start of a log that are searched for its session id and start time.
const HEADER_LINES: usize = 64;
/// The number of folder levels below `subagents/` that are searched for logs. The agents of a
/// workflow are in `subagents/workflows/<run>/`.
const MAX_DEPTH: usize = 2;

/// The subagent logs of one session, which are merged by time. Timestamps are compared as text,
/// since Claude Code writes them all in UTC to the millisecond.
#[derive(Default)]
pub struct Subagents {
    /// The subagent logs that are not open yet, with their start times, latest first. A session can
    /// have more logs than a process may keep open, so each is opened only when merging by time
    /// reaches its start.
    waiting: Vec<(String, PathBuf)>,
    running: Vec<OpenLog>,
    pub skipped: Skipped,
}

/// A subagent log that is being read, with its next event and that event's time.
struct OpenLog {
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

    /// Passes to `sink` the subagents' tool calls that began before the time `limit`, or all
    /// remaining calls if there is no limit.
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
            let started =
                self.waiting.pop_if(|(start, _)| horizon.is_none_or(|horizon| **start <= *horizon));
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
                let OpenLog { event, source, .. } = self.running.swap_remove(index);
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
            Some((time, event)) => self.running.push(OpenLog { time, event, source }),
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
                let session = session_id.word().into();
                let time = timestamp.word().into();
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
