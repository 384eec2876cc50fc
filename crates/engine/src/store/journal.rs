//! Stores the agent's tool calls and the person's prompts. A live round reads this journal, because
//! the host's transcript lags or may not exist.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Result, ensure};
use judgectl_evidence::Masked;
use judgectl_evidence::event::LogEvent;
use judgectl_messages::Explain;
use serde::{Deserialize, Serialize};

use super::chain::{self, Chain};
use super::error::{cannot_write, shortened};

pub const JOURNAL: &str = "journal.jsonl";
pub const JOURNAL_END: &str = "journal.end";

pub struct Journal {
    path: PathBuf,
    end: PathBuf,
}

/// The last hash and the size of a journal. They are stored beside it, so that appending needs no
/// reading, and so that a truncated journal is detected.
#[derive(Default, Serialize, Deserialize)]
struct End {
    hash: String,
    bytes: u64,
    events: usize,
}

impl Journal {
    pub(super) fn of_run(folder: &Path) -> Self {
        Self { path: folder.join(JOURNAL), end: folder.join(JOURNAL_END) }
    }

    /// Appends `events` to the journal, and returns how many events it then holds.
    pub(crate) fn append(&self, events: &[LogEvent<Masked>]) -> Result<usize> {
        let mut file = chain::lock_for_writing(&self.path)?;
        let mut end = match self.stored_end() {
            Some(end) => end,
            None => End::of(&Chain::read(&self.path, file.try_clone()?)?)?,
        };
        ensure!(file.metadata()?.len() >= end.bytes, shortened(&self.path));
        let intact_bytes = end.bytes;
        let mut lines = Vec::new();
        for event in events {
            end.hash = chain::write_line(&mut lines, &end.hash, event)?;
        }
        end.bytes += lines.len() as u64;
        end.events += events.len();
        let mut write = || {
            file.set_len(intact_bytes)?;
            file.write_all(&lines)?;
            // The end file never gets shorter, and truncating it first would make some file systems
            // flush.
            let mut stored =
                File::options().write(true).create(true).truncate(false).open(&self.end)?;
            stored.write_all(&serde_json::to_vec(&end)?)
        };
        write().explain(|| cannot_write(&self.path))?;
        Ok(end.events)
    }

    pub fn events(&self) -> Result<Vec<LogEvent>> {
        let chain = Chain::for_reading(&self.path)?;
        let known = self.stored_end().map(|end| end.hash).filter(|hash| !hash.is_empty());
        let (lines, _) = chain.records(known.as_deref())?;
        Ok(lines.into_iter().map(|line| line.record).collect())
    }

    /// Returns when the last event was appended.
    pub(crate) fn written_at(&self) -> Option<SystemTime> {
        self.path.metadata().ok()?.modified().ok()
    }

    /// Returns how many events the journal holds.
    pub(crate) fn length(&self) -> Result<usize> {
        self.append(&[])
    }

    /// Reads the file beside the journal that stores its last hash and its size. A journal of
    /// format 1 has no such file.
    fn stored_end(&self) -> Option<End> {
        serde_json::from_slice(&fs::read(&self.end).ok()?).ok()
    }
}

impl End {
    fn of(chain: &Chain) -> Result<Self> {
        Ok(Self { hash: chain.head()?.into(), bytes: chain.bytes(), events: chain.count() })
    }
}
