//! What passes between the mod and `judgectl hook`. A test generates `mod/protocol.ts` from it.

use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use judgectl_core::messages::Language;
use judgectl_engine::ledger::Ledger;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::view::Line;

/// What the mod knows of its session. The command hooks get it in `JUDGECTL_CONTEXT`.
#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Context {
    #[allow(dead_code, reason = "`read` checks it first")]
    pub version: String,
    pub session: String,
    /// The session's project. It does not follow the agent's `cd`.
    pub root: PathBuf,
    /// Where the main agent's shell is.
    pub cwd: PathBuf,
    pub headless: bool,
    pub columns: usize,
    pub memo: Memo,
    pub watch: Watch,
    pub calls: Calls,
}

/// What the mod keeps for a session, in the host's store and so apart from the run's own state.
#[derive(Clone, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
pub struct Memo {
    pub goal: Option<Ticket>,
    /// Set if the goal ran when the mod was last told.
    pub running: Option<bool>,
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

/// What the host tells the mod, and not the command hooks.
#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Calls {
    /// Whether the latest prompt is the person's own.
    pub is_persons_prompt: bool,
    /// The ids of the latest tool calls that failed.
    pub failed: Vec<String>,
    /// The ids of those that the person let past the guard.
    pub allowed: Vec<String>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Request {
    #[serde(flatten)]
    pub context: Context,
    /// What the session has cost so far, in dollars.
    pub meter: Option<f64>,
    pub event: ModEvent,
}

/// The agent's and the person's words go by the command hooks, so only a command or a draft has any.
#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum ModEvent {
    SessionStart,
    SessionEnd {
        reason: String,
    },
    Command {
        name: String,
        args: String,
    },
    TurnStart,
    TurnComplete {
        reason: String,
        waiting: bool,
        #[cfg_attr(test, ts(optional))]
        draft: Option<String>,
        /// What the host says of an API error.
        #[cfg_attr(test, ts(optional))]
        failure: Option<String>,
    },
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

/// The guard's dialog. Unless the answer is `allow`, the agent is told the `refusal`.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Question {
    pub text: String,
    pub stop: String,
    pub allow: String,
    pub refusal: String,
}

/// Reads what the mod wrote, if it is the mod of this version.
pub fn read<T: DeserializeOwned>(json: &str) -> Result<T> {
    #[derive(Deserialize)]
    struct Sender {
        version: String,
    }
    let not_for_people = "`judgectl hook` reads the mod's events; see `judgectl --help`";
    let Sender { version } = serde_json::from_str(json).context(not_for_people)?;
    let own = env!("CARGO_PKG_VERSION");
    ensure!(
        version == own,
        "the mod is version {version} and judgectl is {own}; run `judgectl install`, and restart Claude Code"
    );
    serde_json::from_str(json).context(not_for_people)
}

#[cfg(test)]
mod tests {
    use ts_rs::TS;

    use super::*;
    use crate::view::{Span, Tone};

    #[test]
    fn the_mods_types_are_generated_from_these() {
        let declarations = [
            Context::decl,
            Memo::decl,
            Ticket::decl,
            Watch::decl,
            Calls::decl,
            Request::decl,
            ModEvent::decl,
            Reply::decl,
            Progress::decl,
            CommandAnswer::decl,
            Question::decl,
            Line::decl,
            Span::decl,
            Tone::decl,
        ];
        let head = "// Generated from crates/cli/src/claude_code/protocol.rs by \
                    `UPDATE_EXPECT=1 cargo test --bin judgectl`.\n";
        let types = declarations.map(|it| format!("\nexport {}\n", it(&Default::default())));
        let file = concat!(env!("CARGO_MANIFEST_DIR"), "/mod/protocol.ts");
        expect_test::expect_file![file].assert_eq(&(head.to_owned() + &types.concat()));
    }
}
