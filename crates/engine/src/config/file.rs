//! What a config file may hold. The doc comments become the JSON Schema's descriptions.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::ops::RangeInclusive;
use std::time::Duration;

use judgectl_core::goal::terms::Limits;
use judgectl_guard::Class;
use judgectl_messages::Language;
use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use unicode_normalization::UnicodeNormalization;

/// Settings for judgectl. Flags beat the project's judgectl.toml, which beats the user's config.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The most turns that are judged before a person is asked to look. Default: 10.
    pub max_rounds: Option<NonZeroU32>,
    /// The most working time. Default: "2h".
    pub max_time: Option<Span>,
    /// The most spend in US dollars, as far as the hosts report it. Default: no limit.
    #[serde(deserialize_with = "dollars")]
    pub max_cost: Option<f64>,
    /// How long to wait for a usage limit to reset, or "0". Default: "6h" in a session and in
    /// `queue`, and "0" in `run` and `check`.
    pub max_wait: Option<MaxWait>,
    /// The most that a judge is sent. Default: 65536.
    #[serde(deserialize_with = "packet_bytes")]
    #[schemars(range(min = Limits::LEAST_PACKET_BYTES, max = MOST_PACKET_BYTES))]
    pub max_packet_bytes: Option<usize>,
    /// Shell commands that must pass before any judge is asked.
    pub gates: Option<Vec<String>>,
    /// How long each gate may take. Default: "30m".
    pub gate_timeout: Option<Span>,
    /// Whether judgectl runs commands in a sandbox: those that judges ask for, and the project's
    /// tests where no gate is set. Default: true. A project can only turn it off.
    pub trials: Option<bool>,
    /// A shell command that prepares each new worktree of `judgectl queue`, such as "npm ci".
    pub worktree_setup: Option<String>,
    /// Patterns of files that must not be changed or removed.
    pub protect: Option<Vec<String>>,
    /// The patterns of `protect`, if they come from the user's own config.
    #[serde(skip)]
    pub personal_protect: Vec<String>,
    /// The language of what is shown in a session. Default: the goal's.
    pub language: Option<Language>,
    /// When shell commands are checked before they run. A project can only widen it.
    pub guard: Option<GuardScope>,
    /// What the guard does about each class of command. A project can only tighten it.
    pub guard_strength: BTreeMap<Class, Strength>,
    /// The panel. Default: Sonnet and Codex. Not for a project's file.
    pub judge: Option<Vec<JudgeConfig>>,
    /// A program and its arguments, given the outcome as JSON on standard input when a goal is
    /// released or halted, or waits for you. Not for a project's file.
    pub notify: Option<Vec<String>>,
    /// Whether answers given outside a goal are reviewed. Default: false. Not for a project's
    /// file, like the other review keys.
    pub review: Option<bool>,
    /// Who reviews. Default: Claude Haiku.
    pub review_judge: Option<JudgeConfig>,
    /// What sends an answer back, in place of the built-in rules.
    pub review_rules: Option<Vec<String>>,
    /// What lets an answer through, in place of the built-in exceptions.
    pub review_exceptions: Option<Vec<String>>,
    /// Rules to add.
    pub extra_review_rules: Vec<String>,
    /// Exceptions to add.
    pub extra_review_exceptions: Vec<String>,
    /// For `/judge-voice` and `judgectl-voice`. Not for a project's file.
    pub voice: Option<VoiceConfig>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct VoiceConfig {
    /// A server that speaks OpenAI's Realtime protocol. Default: "wss://api.openai.com/v1/realtime".
    pub url: Option<String>,
    /// The name of the variable that holds the key for that server. Default: "OPENAI_API_KEY" for
    /// OpenAI, and no key for any other.
    pub key_env: Option<String>,
    /// Default: "gpt-realtime-2.1".
    pub model: Option<String>,
    /// The model that writes down what you say. Default: "gpt-transcribe".
    pub transcription_model: Option<String>,
    /// How it sounds. Default: "marin" for OpenAI, and any other server's own choice.
    pub voice: Option<String>,
    /// The microphone goes off when nobody has spoken and nothing has worked for this long.
    /// Default: "10m".
    pub idle: Option<Span>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct JudgeConfig {
    /// What the judge is called on screen.
    pub name: String,
    pub kind: JudgeKind,
    /// For claude and codex. Default: "sonnet" for claude, and Codex's own choice.
    pub model: Option<String>,
    /// For kind "command": the program and its arguments.
    #[serde(default)]
    pub command: Vec<String>,
    /// How long each try may take. Default: "5m".
    pub timeout: Option<Span>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum JudgeKind {
    /// `claude -p`
    Claude,
    /// `codex exec`
    Codex,
    /// Any program: the packet on standard input, the reply on standard output.
    Command,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GuardScope {
    /// While a goal runs. The default.
    #[default]
    Goal,
    /// Outside goals too.
    Always,
}

#[derive(
    Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Strength {
    /// Leave it to Claude Code's own permissions.
    Allow,
    /// Ask the person, and deny where nobody can answer. The default.
    #[default]
    Ask,
    /// Refuse it.
    Deny,
}

/// A length of time, such as "90s", "4m" or "1h 30m".
#[derive(Clone, Copy, PartialEq, PartialOrd, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Span(pub Duration);

impl TryFrom<String> for Span {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        const YEAR: Duration = Duration::from_secs(365 * 24 * 60 * 60);
        // Lower case also keeps "5M" from meaning five months.
        match humantime::parse_duration(&text.nfkc().collect::<String>().to_lowercase()) {
            Ok(span) if !span.is_zero() && span <= YEAR => Ok(Self(span)),
            _ => Err(format!(
                "{text:?} is no length of time; write one like \"90s\", \"4m\" or \"2h\""
            )),
        }
    }
}

/// A length of time, such as "30m" or "6h", or "0".
#[derive(Clone, Copy, PartialEq, PartialOrd, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct MaxWait(pub Duration);

impl TryFrom<String> for MaxWait {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.nfkc().collect::<String>().to_lowercase().trim() {
            "0" | "0s" | "0m" | "0h" => Ok(Self(Duration::ZERO)),
            _ => Span::try_from(text).map(|Span(time)| Self(time)),
        }
    }
}

/// Codex takes no more than 1,048,576 characters.
const MOST_PACKET_BYTES: usize = 1_000_000;
pub const PACKET_BYTES: RangeInclusive<usize> = Limits::LEAST_PACKET_BYTES..=MOST_PACKET_BYTES;

fn packet_bytes<'de, D: Deserializer<'de>>(from: D) -> Result<Option<usize>, D::Error> {
    let range = PACKET_BYTES;
    match usize::deserialize(from)? {
        bytes if range.contains(&bytes) => Ok(Some(bytes)),
        _ => Err(D::Error::custom(format!("it must be from {} to {}", range.start(), range.end()))),
    }
}

fn dollars<'de, D: Deserializer<'de>>(from: D) -> Result<Option<f64>, D::Error> {
    match f64::deserialize(from)? {
        usd if usd.is_finite() && usd > 0.0 => Ok(Some(usd)),
        _ => Err(D::Error::custom("it must be a number of dollars above 0")),
    }
}
