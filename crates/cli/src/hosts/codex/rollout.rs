//! Reads a rollout, which is Codex's log of a session, as it grows. The rollout has the exit codes
//! of commands, which Codex does not give to hooks.

use std::fs::File;
use std::io::{
    BufRead, BufReader, Read, Seek, SeekFrom, {self},
};
use std::path::{Path, PathBuf};

use anyhow::Result;
use judgectl_evidence::event::{LogEvent, Step};
use judgectl_messages::Explain;
use judgectl_transcript::TranscriptError;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::error::CodexError;

/// A Codex session's log file, and how many of its bytes have been read.
#[derive(Clone, Serialize, Deserialize)]
pub struct Rollout {
    pub path: PathBuf,
    taken: u64,
    /// Whether the last turn had ended in the part of the log that has been read.
    pub is_idle: bool,
}

/// The state of one turn, as far as Codex's log has recorded it.
pub struct TurnLog {
    id: String,
    rollout: Rollout,
    /// Whether the turn has already received a prompt.
    pub is_under_way: bool,
    pub is_planning: bool,
    pub ending: Option<TurnEnding>,
}

pub enum TurnEnding {
    Completed,
    Aborted,
    /// The turn failed, with this error message from the API.
    Failed(String),
}

#[derive(Deserialize)]
struct Record {
    payload: Event,
}

#[derive(Deserialize)]
struct Event {
    turn_id: String,
    #[serde(rename = "type")]
    kind: EventKind,
    error: Option<ApiError>,
    #[serde(default)]
    collaboration_mode_kind: String,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum EventKind {
    TaskStarted,
    ItemCompleted,
    TaskComplete,
    TurnAborted,
}

#[derive(Deserialize)]
struct ApiError {
    message: String,
}

impl Rollout {
    pub fn starting_at_end(path: &Path) -> Self {
        let taken = path.metadata().map_or(0, |file| file.len());
        Self { path: path.into(), taken, is_idle: false }
    }

    /// Returns the tool calls that were logged since the previous call of this method.
    pub fn take_steps(&mut self) -> Result<Vec<Step>> {
        let start = self.taken;
        let mut steps = Vec::new();
        self.take_events(|_| {})?;
        if self.taken == start {
            return Ok(steps);
        }
        let part = self.open_at(start)?.take(self.taken - start);
        let read = judgectl_transcript::read(part, |event| {
            if let LogEvent::Step(step) = event {
                steps.push(step);
            }
        });
        match read {
            // A part of a log need not hold any work.
            Ok(_) | Err(TranscriptError::NoActivity(_) | TranscriptError::OtherJson) => Ok(steps),
            Err(error) => Err(error).explain(|| self.cannot_read()),
        }
    }

    /// Passes each new event in the log to `sink`. A line that is still being written is left for
    /// the next call.
    fn take_events(&mut self, mut sink: impl FnMut(Event)) -> Result<()> {
        // Codex makes the file only once it has something to put there.
        if !self.path.exists() {
            return Ok(());
        }
        let mut lines = self.open_at(self.taken)?;
        let mut line = Vec::new();
        while lines.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            self.taken += line.len() as u64;
            if let Ok(Record { payload: event }) = serde_json::from_slice(&line) {
                if event.kind != EventKind::ItemCompleted {
                    self.is_idle = event.kind != EventKind::TaskStarted;
                }
                sink(event);
            }
            line.clear();
        }
        Ok(())
    }

    fn open_at(&self, offset: u64) -> Result<BufReader<File>> {
        let open = || -> io::Result<_> {
            let mut file = File::open(&self.path)?;
            file.seek(SeekFrom::Start(offset))?;
            Ok(BufReader::new(file))
        };
        open().explain(|| self.cannot_read())
    }

    fn cannot_read(&self) -> CodexError {
        CodexError::UnreadableRollout { path: self.path.display().to_string() }
    }
}

/// Returns the id of the session that the one logged at `path` was forked from, if it is a fork.
pub fn forked_from(path: &Path) -> Option<String> {
    let first: Value = BufReader::new(File::open(path).ok()?).lines().next()?.ok()?.parse().ok()?;
    Some(first["payload"]["forked_from_id"].as_str()?.into())
}

impl TurnLog {
    pub fn read(path: &Path, id: &str) -> Result<Self> {
        let rollout = Rollout { path: path.into(), taken: 0, is_idle: false };
        let mut log =
            Self { id: id.into(), rollout, is_under_way: false, is_planning: false, ending: None };
        log.read_more()?;
        Ok(log)
    }

    pub fn read_more(&mut self) -> Result<()> {
        self.rollout.take_events(|event| match (event.kind, event.error) {
            _ if event.turn_id != self.id => {}
            (EventKind::TaskStarted, _) => {
                self.is_planning = event.collaboration_mode_kind == "plan"
            }
            (EventKind::ItemCompleted, _) => self.is_under_way = true,
            (EventKind::TurnAborted, _) => self.ending = Some(TurnEnding::Aborted),
            (EventKind::TaskComplete, None) => self.ending = Some(TurnEnding::Completed),
            (EventKind::TaskComplete, Some(ApiError { message })) => {
                self.ending = Some(TurnEnding::Failed(message));
            }
        })
    }
}
