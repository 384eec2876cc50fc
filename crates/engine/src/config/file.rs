//! What a config file may hold. The doc comments become the JSON Schema's descriptions.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::ops::RangeInclusive;

use judgectl_core::goal::terms::Limits;
use judgectl_guard::Class;
use judgectl_messages::Language;
use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use super::judge::JudgeConfig;
use super::span::{MaxWait, Span};

/// Settings for judgectl. A project's judgectl.toml can only add to the gates, protect and
/// worktree_setup of your own config, and lower the limits that you set there. Flags override both
/// files.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The maximum number of turns that are judged before you are asked to look. Default: 10. A
    /// project can only lower a limit that you set.
    pub max_rounds: Option<NonZeroU32>,
    /// The maximum working time for a goal. Default: "2h". A project can only lower a limit that
    /// you set.
    pub max_time: Option<Span>,
    /// The maximum cost of a goal in US dollars, as far as the hosts report it. Default: no limit.
    /// A project can only lower a limit that you set.
    #[serde(deserialize_with = "dollars")]
    pub max_cost: Option<f64>,
    /// How long to wait for a usage limit to reset, or "0" not to wait. Default: "6h" in a session
    /// and in `queue`, and "0" in `run` and `check`. A project can only lower a limit that you set.
    pub max_wait: Option<MaxWait>,
    /// The maximum size, in bytes, of the packet that a judge is sent. Default: 65536. A project's
    /// value applies only if you set none.
    #[serde(deserialize_with = "packet_bytes")]
    #[schemars(range(min = Limits::MIN_PACKET_BYTES, max = MAX_PACKET_BYTES))]
    pub max_packet_bytes: Option<usize>,
    /// Shell commands that must pass before any judge is asked. A project's gates are added to
    /// yours.
    pub gates: Option<Vec<String>>,
    /// How long each gate may take. Default: "30m". A project can only lower a limit that you set.
    pub gate_timeout: Option<Span>,
    /// Whether judgectl runs commands in a sandbox: those that judges ask for, and the project's
    /// tests where no gate is set. Default: true. A project can only turn it off.
    pub trials: Option<bool>,
    /// Patterns of your ignored files that trials may use, written as in .gitignore. Judges then see
    /// their content. Not allowed in a project's file.
    pub share: Option<Vec<String>>,
    /// A shell command that prepares each new worktree of `judgectl queue`, such as "npm ci". A
    /// project's command runs after yours.
    pub worktree_setup: Option<String>,
    /// Patterns of files that must not be changed or removed, written as in .gitignore. A project's
    /// patterns are added to yours, and cannot exempt a file that you protect.
    pub protect: Option<Vec<String>>,
    /// The `protect` patterns that come from the person's own config and not from the project's.
    #[serde(skip)]
    pub personal_protect: Vec<String>,
    /// The language of the messages in a session. Default: the language of the goal.
    pub language: Option<Language>,
    /// When the guard checks shell commands before they run. A project can only widen this scope.
    pub guard: Option<GuardScope>,
    /// What the guard does about each class of dangerous command. A project can only make it
    /// stricter.
    pub guard_strength: BTreeMap<Class, Strength>,
    /// The judges on the panel, and their standbys. Default: Sonnet and Codex. Not allowed in a project's file.
    pub judge: Option<Vec<JudgeConfig>>,
    /// A program and its arguments to run when a goal is released or halted, or waits for you. It
    /// gets the outcome as JSON on standard input. Not allowed in a project's file.
    pub notify: Option<Vec<String>>,
    /// Whether the agent's answers outside a goal are reviewed. Default: false. None of the review
    /// keys is allowed in a project's file.
    pub review: Option<bool>,
    /// The judge that reviews answers. Default: Claude Haiku.
    pub review_judge: Option<JudgeConfig>,
    /// The rules by which a review sends an answer back. They replace the built-in rules.
    pub review_rules: Option<Vec<String>>,
    /// The exceptions by which a review lets an answer through. They replace the built-in
    /// exceptions.
    pub review_exceptions: Option<Vec<String>>,
    /// Review rules to use in addition to the built-in ones, or to `review_rules`.
    pub extra_review_rules: Vec<String>,
    /// Review exceptions to use in addition to the built-in ones, or to `review_exceptions`.
    pub extra_review_exceptions: Vec<String>,
    /// Settings for `/judge-voice` and `judgectl-voice`. Not allowed in a project's file.
    pub voice: Option<VoiceConfig>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct VoiceConfig {
    /// The URL of a server that speaks OpenAI's Realtime protocol. Default:
    /// "wss://api.openai.com/v1/realtime".
    pub url: Option<String>,
    /// The name of the environment variable that holds the voice server's API key. Default:
    /// "OPENAI_API_KEY" for OpenAI, and no key for any other server.
    pub key_env: Option<String>,
    /// The realtime model that you talk to. Default: "gpt-realtime-2.1".
    pub model: Option<String>,
    /// The model that transcribes what you say. Default: "gpt-transcribe".
    pub transcription_model: Option<String>,
    /// The voice in which the model speaks. Default: "marin" for OpenAI, and any other server's own
    /// choice.
    pub voice: Option<String>,
    /// How long the microphone stays on while nobody speaks and no work is under way. Default:
    /// "10m".
    pub idle: Option<Span>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GuardScope {
    /// Check commands only while a goal runs. This is the default.
    #[default]
    Goal,
    /// Check commands outside goals too.
    Always,
}

#[derive(
    Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Strength {
    /// Leave the command to Claude Code's own permissions.
    Allow,
    /// Ask the person about the command, and deny it where nobody can answer. This is the default.
    #[default]
    Ask,
    /// Refuse the command.
    Deny,
}

/// The upper bound of `max_packet_bytes`. Codex accepts no more than 1,048,576 characters.
const MAX_PACKET_BYTES: usize = 1_000_000;
/// The values that `max_packet_bytes` may have.
pub const PACKET_BYTES: RangeInclusive<usize> = Limits::MIN_PACKET_BYTES..=MAX_PACKET_BYTES;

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
