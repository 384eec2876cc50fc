//! The data that a host sends about its session, and the reply that it gets back.

use std::path::PathBuf;

use anyhow::Result;
use judgectl_engine::store::Ledger;
use judgectl_messages::{Explain, Language, errors};
use serde::{Deserialize, Serialize};

use crate::view::Line;

errors! {
    enum ContextError {
        CannotOpenProject { path: String } =>
            "cannot open {path}" "{path} を開けません",
            hint "Start the session again in a folder that exists."
                "存在するフォルダでセッションを開始し直してください。";
    }
}

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Context {
    pub session: String,
    /// The session's project. It does not follow the agent's `cd`.
    pub root: PathBuf,
    /// Where the main agent's shell is.
    pub cwd: PathBuf,
    pub headless: bool,
    pub columns: usize,
    pub memo: Memo,
    pub watch: Watch,
    /// Whether `judgectl-voice` runs for this host.
    #[serde(default)]
    pub voice: bool,
}

impl Context {
    /// Resolves the links in the project's path, because runs are filed under the resolved path.
    pub fn resolve_root(&mut self) -> Result<()> {
        let resolved = self.root.canonicalize();
        self.root = resolved.explain(|| ContextError::CannotOpenProject {
            path: self.root.display().to_string(),
        })?;
        Ok(())
    }
}

/// What is kept for a session, in the host's own folder and so apart from the run's own state.
#[derive(Clone, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
pub struct Memo {
    pub goal: Option<Ticket>,
    /// Set if the goal ran when the memo was last written.
    pub running: Option<bool>,
    /// A goal that was met in a turn which the host has yet to end.
    #[cfg_attr(test, ts(skip))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub released: Option<Ticket>,
    pub review: Option<Ticket>,
    /// The file in which the command hooks leave their [`Progress`].
    pub progress: Option<PathBuf>,
    #[cfg_attr(test, ts(as = "Option<String>", optional = nullable))]
    pub language: Option<Language>,
    /// What `/judge-review` last said.
    pub reviewing: Option<bool>,
    /// Set while a turn drafts a goal.
    pub drafting: Option<bool>,
}

/// A run, and a hash that its ledger ended in. A ledger that no longer holds it was edited.
#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Ticket {
    pub folder: PathBuf,
    head: String,
}

impl Ticket {
    pub fn of(ledger: &Ledger) -> Self {
        Self { folder: ledger.folder().into(), head: ledger.head().into() }
    }

    pub fn open(&self) -> Result<Ledger> {
        Ledger::open(&self.folder, Some(&self.head))
    }
}

/// The watchers that are on in this host, goal or no goal.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Watch {
    pub review: bool,
    pub guard: bool,
}

#[derive(Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
pub struct Reply {
    pub memo: Memo,
    pub watch: Watch,
    pub progress: Option<Progress>,
    pub pane: Option<Vec<Line>>,
    pub logs: Vec<String>,
    pub toast: Option<String>,
    /// Put in the prompt box, for the person to send or not.
    pub fill: Option<String>,
    /// The next prompt for the agent.
    pub prompt: Option<String>,
    /// A command's answer, where it starts no turn.
    pub answer: Option<CommandAnswer>,
    pub voice: Option<VoiceSwitch>,
}

#[derive(Serialize)]
#[serde(tag = "to", rename_all = "snake_case")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum VoiceSwitch {
    On { flags: Vec<String> },
    Off,
}

#[derive(Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Progress {
    pub band: Vec<Line>,
    pub spinner: String,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct CommandAnswer {
    pub text: String,
    /// A headless host exits with it.
    pub code: u8,
}
