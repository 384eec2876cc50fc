//! The messages between the mod and `judgectl hook`. A test generates `mod/protocol.ts` from them.

use anyhow::{Result, ensure};
use judgectl_core::voice::Diversion;
use judgectl_engine::variables::CONTEXT;
use judgectl_messages::{Explain, errors};
use judgectl_sys::environment::own_variable;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::session::Context;

errors! {
    enum ProtocolError {
        NotAnEvent =>
            "`judgectl hook` reads the mod's events, and this input is not one"
            "`judgectl hook` は mod のイベントを読むためのコマンドですが、この入力はイベントではありません",
            hint "Run `judgectl --help` to see the commands that you can use."
                "使えるコマンドは `judgectl --help` で確認してください。";
        VersionMismatch { mod_version: String, own_version: &'static str } =>
            "the mod is version {mod_version} and judgectl is {own_version}"
            "mod のバージョンは {mod_version} ですが、judgectl は {own_version} です",
            hint "To update the mod, run `judgectl install` and restart Claude Code."
                "`judgectl install` を実行してから、Claude Code を再起動してください。";
    }
}

/// The mod's description of its session. The command hooks get it in `JUDGECTL_CONTEXT`.
#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "Context"))]
pub struct ModContext {
    #[allow(dead_code, reason = "`read` checks the version before it parses this type")]
    pub version: String,
    #[serde(flatten)]
    pub session: Context,
    pub calls: Calls,
}

/// Facts about prompts and tool calls that Claude Code gives to the mod but not to command hooks.
#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Calls {
    /// Whether the person wrote the latest prompt, rather than a plugin or the host.
    pub is_persons_prompt: bool,
    /// The ids of the latest tool calls that failed.
    pub failed: Vec<String>,
    /// The ids of the latest tool calls that the person allowed in the guard's dialog.
    pub allowed: Vec<String>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Request {
    #[serde(flatten)]
    pub context: ModContext,
    /// The session's cost so far, in US dollars.
    pub meter: Option<f64>,
    pub event: ModEvent,
}

/// An event that the mod sends. Prompts and answers reach judgectl through the command hooks, so
/// only a command or a drafted goal carries the person's or the agent's text.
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
        /// The host's message about the API error that ended the turn.
        #[cfg_attr(test, ts(optional))]
        failure: Option<String>,
        /// Whether a spoken request started the turn.
        #[serde(default)]
        spoken: bool,
    },
    /// Makes this process become `judgectl-voice`, which prints a stream of orders instead of a reply.
    VoiceStart {
        flags: Vec<String>,
        is_in_turn: bool,
    },
    VoiceDiverted {
        diversion: Diversion,
    },
}

/// The guard's dialog about a tool call. Unless the person chooses `allow`, the call is denied and
/// the agent gets `refusal` as the reason.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Question {
    pub text: String,
    pub stop: String,
    pub allow: String,
    pub refusal: String,
}

/// Parses the session's description that the mod put in `JUDGECTL_CONTEXT` for the command hooks.
pub fn context_from_variable() -> Result<ModContext> {
    read(&own_variable(CONTEXT).unwrap_or_default().to_string_lossy())
}

/// Parses a message from the mod. Fails if the mod's version differs from this program's.
pub fn read<T: DeserializeOwned>(json: &str) -> Result<T> {
    #[derive(Deserialize)]
    struct Sender {
        version: String,
    }
    let Sender { version } = serde_json::from_str(json).explain(|| ProtocolError::NotAnEvent)?;
    let own_version = env!("CARGO_PKG_VERSION");
    ensure!(
        version == own_version,
        ProtocolError::VersionMismatch { mod_version: version, own_version }
    );
    serde_json::from_str(json).explain(|| ProtocolError::NotAnEvent)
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
        let types =
            declarations.map(|declare| format!("\nexport {}\n", declare(&Default::default())));
        let file = concat!(env!("CARGO_MANIFEST_DIR"), "/../../mod/protocol.ts");
        expect_test::expect_file![file].assert_eq(&(head.to_owned() + &types.concat()));
    }
}
