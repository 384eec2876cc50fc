//! The state that one Codex hook saves for the next, in `CODEX_HOME/judgectl`.
//!
//! This folder is separate from the run's own state, and it is the only one that a session's
//! terminal and the shared daemon are sure to agree on. A session has notes only while it has a
//! goal.

use std::fs::{
    File, {self},
};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::Result;
use judgectl_engine::judges::codex_home;
use judgectl_engine::store::is_old;
use judgectl_messages::Explain;
use judgectl_sys::environment::Environment;
use judgectl_sys::{files, process_info, text};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::error::CodexError;
use super::rollout::Rollout;
use crate::session::Memo;

const NOTES: &str = "notes.json";
const SUBAGENT: &str = "subagent-";

/// The state of one Codex session that is saved between its hooks.
#[derive(Clone, Serialize, Deserialize)]
pub struct Notes {
    pub session: String,
    pub root: PathBuf,
    /// The id of the process in which the person, or a script, has the session open.
    pub host: u32,
    pub memo: Memo,
    pub rollout: Rollout,
    /// The id of the latest turn.
    pub turn: String,
    /// Messages for the person that arose when Codex could not display them. They are shown at the
    /// next prompt.
    pub unsaid: Vec<String>,
}

impl Notes {
    pub fn are_needed(&self) -> bool {
        self.memo.goal.is_some() || self.memo.released.is_some() || !self.unsaid.is_empty()
    }
}

#[derive(Serialize, Deserialize)]
pub struct Subagent {
    pub rollout: Rollout,
    /// The id of the process that runs the subagent. If that process is killed, the subagent's log
    /// never records its end.
    pub server: u32,
}

impl Subagent {
    pub fn is_working(&self) -> bool {
        !self.rollout.is_idle && process_info::is_alive(self.server)
    }
}

/// The folder that holds the state which is saved between the hook calls of one Codex session.
pub struct Notebook(PathBuf);

impl Notebook {
    pub fn of(session: &str, environment: &Environment) -> Self {
        Self(store_dir(environment).join(&judgectl_evidence::hash([session])[..16]))
    }

    pub fn all(environment: &Environment) -> impl Iterator<Item = Self> + use<> {
        entries(&store_dir(environment)).map(Self)
    }

    /// Locks a Codex session's saved state against the session's other hooks, until the returned
    /// file is dropped.
    pub fn lock(&self) -> Result<Option<File>> {
        let Ok(folder) = File::open(&self.0) else { return Ok(None) };
        folder.lock()?;
        Ok(Some(folder))
    }

    pub fn read(&self) -> Result<Option<Notes>> {
        read(&self.0.join(NOTES))
    }

    /// Saves a Codex session's state for its next hook, or deletes the folder that holds the state
    /// if it is no longer needed.
    pub fn save(&self, notes: &Notes) -> Result<()> {
        if !notes.are_needed() {
            let _ = fs::remove_dir_all(&self.0);
            return Ok(());
        }
        if !self.0.exists() {
            let others = self.0.parent().into_iter().flat_map(entries);
            // Old notes are safe to delete, because `$judge-resume` finds an unfinished goal
            // without them.
            others.filter(|folder| is_old(folder)).for_each(|old| drop(fs::remove_dir_all(old)));
            files::create_private_folder(&self.0)?;
        }
        text::write(&self.0.join(NOTES), serde_json::to_vec(notes)?)
    }

    /// Saves a subagent's state. Each subagent has its own file, because one can start while the
    /// session's saved state is locked.
    pub fn save_subagent(&self, subagent: &Subagent) -> Result<()> {
        let name = judgectl_evidence::hash([subagent.rollout.path.as_os_str().as_encoded_bytes()]);
        let file = self.0.join(format!("{SUBAGENT}{}.json", &name[..16]));
        text::write(&file, serde_json::to_vec(subagent)?)
    }

    pub fn subagents(&self) -> Result<Vec<Subagent>> {
        let is_subagent = |file: &PathBuf| {
            file.file_name().is_some_and(|name| name.to_string_lossy().starts_with(SUBAGENT))
        };
        entries(&self.0).filter(is_subagent).filter_map(|file| read(&file).transpose()).collect()
    }
}

pub fn store_dir(environment: &Environment) -> PathBuf {
    codex_home(environment).join("judgectl")
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

fn read<T: DeserializeOwned>(file: &Path) -> Result<Option<T>> {
    let read = || -> Result<_> {
        match fs::read(file) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            bytes => Ok(Some(serde_json::from_slice(&bytes?)?)),
        }
    };
    read().explain(|| CodexError::UnreadableNotes { path: file.display().to_string() })
}
