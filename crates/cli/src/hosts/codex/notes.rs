//! What one hook leaves for the next, in `CODEX_HOME/judgectl`.
//!
//! That is apart from the run's own state, and it is the one folder on which a session's terminal and
//! the shared daemon are sure to agree. A session has notes only while it has a goal.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use judgectl_engine::store::is_old;
use judgectl_sys::environment::Environment;
use judgectl_sys::files;
use judgectl_sys::process_info;
use judgectl_sys::text;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::rollout::Rollout;
use crate::session::Memo;

const NOTES: &str = "notes.json";
const SUBAGENT: &str = "subagent-";

#[derive(Clone, Serialize, Deserialize)]
pub struct Notes {
    pub session: String,
    pub root: PathBuf,
    /// The process that the person, or a script, has the session in.
    pub host: u32,
    pub memo: Memo,
    pub rollout: Rollout,
    /// The id of the latest turn.
    pub turn: String,
    /// What happened when nothing could be shown. It is shown at the next prompt.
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
    /// The process that it runs in. If that is killed, the rollout never says that it has ended.
    pub server: u32,
}

impl Subagent {
    pub fn is_working(&self) -> bool {
        !self.rollout.is_idle && process_info::is_alive(self.server)
    }
}

/// One session's folder.
pub struct Notebook(PathBuf);

impl Notebook {
    pub fn of(session: &str, environment: &Environment) -> Self {
        Self(store_dir(environment).join(&judgectl_evidence::hash([session])[..16]))
    }

    pub fn all(environment: &Environment) -> impl Iterator<Item = Self> + use<> {
        entries(&store_dir(environment)).map(Self)
    }

    /// Keeps the session's other hooks from its notes, until dropped.
    pub fn lock(&self) -> Result<Option<File>> {
        let Ok(folder) = File::open(&self.0) else { return Ok(None) };
        folder.lock()?;
        Ok(Some(folder))
    }

    pub fn read(&self) -> Result<Option<Notes>> {
        read(&self.0.join(NOTES))
    }

    pub fn keep(&self, notes: &Notes) -> Result<()> {
        if !notes.are_needed() {
            let _ = fs::remove_dir_all(&self.0);
            return Ok(());
        }
        if !self.0.exists() {
            let others = self.0.parent().into_iter().flat_map(entries);
            // An unfinished goal is still found by `$judge-resume`.
            others.filter(|it| is_old(it)).for_each(|old| drop(fs::remove_dir_all(old)));
            files::create_private_folder(&self.0)?;
        }
        text::write(&self.0.join(NOTES), serde_json::to_vec(notes)?)
    }

    /// Each subagent has a file of its own, since one can start while the notes are locked.
    pub fn keep_subagent(&self, subagent: &Subagent) -> Result<()> {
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
    judgectl_engine::judges::codex_home(environment).join("judgectl")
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
    read().with_context(|| {
        format!("cannot read {}; delete it, and type $judge-resume", file.display())
    })
}
