//! A judge's entry in the config. The doc comments become the JSON Schema's descriptions.

use judgectl_core::goal::terms::Effort;
use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use super::span::Span;

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct JudgeConfig {
    /// The name under which the judge is shown.
    pub name: String,
    pub kind: JudgeKind,
    /// The model that the judge uses. Default: "sonnet" for claude, and Codex's own choice for codex.
    /// An openai judge needs one.
    pub model: Option<String>,
    /// The reasoning effort, whatever your own setting is. Default: "medium" for claude and codex,
    /// and the server's own choice for openai.
    pub effort: Option<EffortLevel>,
    /// The program and its arguments, for a judge of kind "command".
    #[serde(default)]
    pub command: Vec<String>,
    /// The server's URL up to "/chat/completions", for a judge of kind "openai". Default:
    /// "https://api.openai.com/v1".
    pub base_url: Option<String>,
    /// The name of the environment variable that holds that server's key. Default: "OPENAI_API_KEY"
    /// for OpenAI, and no key for any other server.
    pub key_env: Option<String>,
    /// The price of a million input tokens in US dollars, for a judge that reports no cost.
    #[serde(default, deserialize_with = "price")]
    pub input_price: Option<f64>,
    /// The price of a million output tokens in US dollars, for a judge that reports no cost.
    #[serde(default, deserialize_with = "price")]
    pub output_price: Option<f64>,
    /// Whether the judge is asked only in the place of one that cannot answer. Default: false.
    #[serde(default)]
    pub standby: bool,
    /// How long each attempt to get the judge's reply may take, not counting its trials. Default: "5m".
    pub timeout: Option<Span>,
}

impl JudgeConfig {
    /// Returns the config for a judge that has only the default settings of its `kind`.
    pub fn new(name: &str, kind: JudgeKind) -> Self {
        Self {
            name: name.into(),
            kind,
            model: None,
            effort: None,
            command: Vec::new(),
            base_url: None,
            key_env: None,
            input_price: None,
            output_price: None,
            standby: false,
            timeout: None,
        }
    }

    /// Returns the first key in a judge's config that is set although the judge's kind has no use
    /// for it.
    pub fn unused_key(&self) -> Option<&'static str> {
        let is_command = self.kind == JudgeKind::Command;
        let is_server = self.kind == JudgeKind::Openai;
        let keys = [
            ("model", self.model.is_some() && is_command),
            ("effort", self.effort.is_some() && is_command),
            ("input_price", self.input_price.is_some() && is_command),
            ("command", !self.command.is_empty() && !is_command),
            ("base_url", self.base_url.is_some() && !is_server),
            ("key_env", self.key_env.is_some() && !is_server),
        ];
        keys.into_iter().find_map(|(key, is_unused)| is_unused.then_some(key))
    }
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EffortLevel {
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

impl From<EffortLevel> for Effort {
    fn from(level: EffortLevel) -> Self {
        match level {
            EffortLevel::Low => Self::Low,
            EffortLevel::Medium => Self::Medium,
            EffortLevel::High => Self::High,
            EffortLevel::Xhigh => Self::Xhigh,
            EffortLevel::Max => Self::Max,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum JudgeKind {
    /// Claude Code, run as `claude -p`.
    Claude,
    /// Codex, run as `codex exec`.
    Codex,
    /// A model behind any server that speaks OpenAI's Chat Completions.
    Openai,
    /// Any program that reads the packet on standard input and prints its reply on standard output.
    Command,
}

fn price<'de, D: Deserializer<'de>>(from: D) -> Result<Option<f64>, D::Error> {
    match f64::deserialize(from)? {
        usd if usd.is_finite() && usd >= 0.0 => Ok(Some(usd)),
        _ => Err(D::Error::custom("it must be a number of dollars, 0 or more")),
    }
}
