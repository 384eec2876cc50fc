//! What a session keeps between processes, in the sandbox's home.

use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};
use std::{env, fs, process};

use serde_json::{Value, json};

/// The files in which the fake host saves one session's state between processes.
#[derive(Clone)]
pub struct Store {
    pub session: String,
}

impl Store {
    pub fn of_new_session() -> Self {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).expect("the date").as_micros();
        Self { session: format!("fake-{now}-{}", process::id()) }
    }

    /// Finds the fake host's saved session with this id.
    pub fn of_session(id: &str) -> Option<Self> {
        let store = Self { session: id.into() };
        store.read("folder").is_some().then_some(store)
    }

    /// Finds the fake host's newest session that was saved in the current folder.
    pub fn of_latest_session() -> Option<Self> {
        let names = sessions_folder().read_dir().ok()?.flatten().map(|entry| entry.file_name());
        names
            .map(|name| Self { session: name.to_string_lossy().into() })
            .filter(|store| store.read("folder") == Some(current_folder()))
            .max_by(|a, b| a.session.cmp(&b.session))
    }

    /// Lets `--resume` and `--continue` find this session.
    pub fn keep(&self) {
        self.write("folder", &current_folder());
    }

    pub fn read(&self, name: &str) -> Option<Value> {
        let text = fs::read_to_string(sessions_folder().join(&self.session).join(name)).ok()?;
        serde_json::from_str(&text).ok()
    }

    /// Replaces one of the session's state files atomically, since tests kill the host at any
    /// moment.
    pub fn write(&self, name: &str, value: &Value) {
        let folder = sessions_folder().join(&self.session);
        let draft = folder.join(format!("draft-{}", process::id()));
        fs::create_dir_all(&folder).expect("the session's folder");
        fs::write(&draft, value.to_string()).expect("room for the session");
        fs::rename(draft, folder.join(name)).expect("the session's file");
    }
}

fn sessions_folder() -> PathBuf {
    env::home_dir().expect("a home folder").join(".claude/fake-sessions")
}

fn current_folder() -> Value {
    json!(env::current_dir().expect("the current folder"))
}
