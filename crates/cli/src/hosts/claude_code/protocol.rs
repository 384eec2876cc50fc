//! What passes between the mod and `judgectl hook`. A test generates `mod/protocol.ts` from it.

use anyhow::{Context as _, Result, ensure};
use judgectl_core::voice::Diversion;
use judgectl_engine::variables::CONTEXT;
use judgectl_sys::environment::own_variable;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::session::Context;

/// What the mod knows of its session. The command hooks get it in `JUDGECTL_CONTEXT`.
#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "Context"))]
pub struct ModContext {
    #[allow(dead_code, reason = "`read` checks it first")]
    pub version: String,
    #[serde(flatten)]
    pub session: Context,
    pub calls: Calls,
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
    pub context: ModContext,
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
        /// Whether the turn was asked for aloud.
        #[serde(default)]
        spoken: bool,
    },
    /// The process becomes `judgectl-voice`, and prints its orders in place of a reply.
    VoiceStart {
        flags: Vec<String>,
        is_in_turn: bool,
    },
    VoiceDiverted {
        diversion: Diversion,
    },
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

/// Reads what the mod has told its command hooks about the session.
pub fn context_from_variable() -> Result<ModContext> {
    read(&own_variable(CONTEXT).unwrap_or_default().to_string_lossy())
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
    use judgectl_core::voice::VoiceOrder;
    use ts_rs::TS;

    use super::*;
    use crate::session::{CommandAnswer, Memo, Progress, Reply, Ticket, VoiceSwitch, Watch};
    use crate::view::{Line, Span, Tone};

    #[test]
    fn the_mods_types_are_generated_from_these() {
        let declarations = [
            ModContext::decl,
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
            VoiceSwitch::decl,
            VoiceOrder::decl,
            Diversion::decl,
            Line::decl,
            Span::decl,
            Tone::decl,
        ];
        let head = "// Generated from crates/cli/src/hosts/claude_code/protocol.rs by \
                    `UPDATE_EXPECT=1 cargo test --bin judgectl`.\n";
        let types = declarations.map(|it| format!("\nexport {}\n", it(&Default::default())));
        let file = concat!(env!("CARGO_MANIFEST_DIR"), "/../../mod/protocol.ts");
        expect_test::expect_file![file].assert_eq(&(head.to_owned() + &types.concat()));
    }
}
