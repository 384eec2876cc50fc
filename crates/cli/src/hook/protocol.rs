//! What passes between the mod and `judgectl hook`. `mod/protocol.ts` is the other half.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use judgectl_core::messages::Language;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::view::{Line, terminal};
use judgectl_engine::guard::Refusal;
use judgectl_engine::ledger::Ledger;

#[derive(Deserialize)]
pub struct Request {
    pub context: Context,
    pub event: Event,
}

#[derive(Deserialize)]
pub struct Context {
    pub session: String,
    /// Where the session began. `cwd` follows the agent's `cd`.
    pub root: PathBuf,
    pub cwd: PathBuf,
    pub headless: bool,
    pub columns: usize,
    /// What the session has cost so far, in dollars.
    pub meter: Option<f64>,
    pub memo: Memo,
    pub watch: Watch,
}

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Event {
    Session,
    End { reason: String },
    Command { name: String, args: String },
    Prompt { text: String },
    TurnStart { text: String },
    ToolCall { tool: String, input: Value },
    ToolResult { tool: String, input: Value, text: String, is_error: bool },
    Stop { turn: String, answer: String, tasks: Vec<Task> },
    TurnComplete(Turn),
}

#[derive(Deserialize)]
pub struct Task {
    #[serde(rename = "type")]
    pub kind: String,
    pub description: String,
    pub command: Option<String>,
}

#[derive(Deserialize)]
pub struct Turn {
    pub turn: String,
    pub reason: String,
    pub answer: String,
    /// Whether a prompt is queued that no turn has taken in yet.
    pub waiting: bool,
}

impl Request {
    pub fn read() -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            version: String,
        }
        let mut input = String::new();
        std::io::stdin().read_to_string(&mut input)?;
        let not_for_people = "`judgectl hook` reads the mod's events; see `judgectl --help`";
        let Header { version } = serde_json::from_str(&input).context(not_for_people)?;
        let own = env!("CARGO_PKG_VERSION");
        ensure!(
            version == own,
            "the mod is version {version} and judgectl is {own}; run `judgectl install`, and restart Claude Code"
        );
        let mut request: Self = serde_json::from_str(&input).context(not_for_people)?;
        let root = &mut request.context.root;
        *root = root.canonicalize().with_context(|| format!("cannot open {}", root.display()))?;
        Ok(request)
    }
}

/// What the mod keeps for a session, in the host's store and so apart from the run's own state.
///
/// It changes by patches, since tool calls run side by side.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Memo {
    pub goal: Option<Ticket>,
    /// Whether the goal ran when the mod was last told. If so, it forwards every event.
    pub running: bool,
    pub journal: Option<Ticket>,
    pub review: Option<Ticket>,
    pub language: Option<Language>,
    /// What `/judge-review` last said.
    pub reviewing: Option<bool>,
    /// Whether this turn drafts a goal.
    pub drafting: bool,
}

impl Memo {
    pub fn patch_goal(goal: Option<Ticket>, running: bool, language: Option<Language>) -> Value {
        match goal {
            Some(goal) => {
                json!({ "goal": goal, "running": running.then_some(true), "language": language })
            }
            None => json!({ "goal": null, "running": null, "language": null, "journal": null }),
        }
    }

    pub fn patch_review(review: Option<Ticket>) -> Value {
        json!({ "review": review })
    }
}

/// A run, and a hash that one of its files ended in. State that no longer holds it was edited.
#[derive(Serialize, Deserialize)]
pub struct Ticket {
    folder: PathBuf,
    head: String,
}

impl Ticket {
    pub fn new(folder: &Path, head: &str) -> Self {
        Self { folder: folder.into(), head: head.into() }
    }

    pub fn open(&self) -> Result<Ledger> {
        Ledger::open(&self.folder, Some(&self.head))
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn head_of(&self, ledger: &Ledger) -> Option<&str> {
        (self.folder == ledger.folder()).then_some(&self.head)
    }
}

/// The watchers that are on in this host, goal or no goal.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Watch {
    pub review: bool,
    pub guard: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// Keys to set in the memo. A null removes its key.
    Memo(Value),
    Watch(Watch),
    Band(Vec<Line>),
    Spinner(String),
    Pane(Vec<Line>),
    Log(String),
    Toast(String),
    /// Put in the prompt box, for the person to send or not.
    Fill(String),
    /// The next prompt for the agent.
    Prompt(String),
    /// A command's answer, where it starts no turn.
    Answer {
        text: String,
        code: u8,
    },
    Refusal(Refusal),
}

impl Effect {
    pub fn emit(self) {
        terminal::print_raw(
            &(serde_json::to_string(&self).expect("an effect is plain data") + "\n"),
        );
    }
}
