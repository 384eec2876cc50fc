//! Parses the output of `claude -p`.

use std::collections::BTreeMap;

use judgectl_core::judge::Failure;
use judgectl_core::judge::Usage;
use judgectl_core::time::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use crate::judges::mcp::FULL_TOOL_NAME;
use crate::judges::request::{Response, read_failure};

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum ClaudeEvent {
    System {
        tools: Vec<String>,
    },
    Assistant {
        error: Option<String>,
        #[serde(default)]
        message: Value,
    },
    User {
        message: Value,
    },
    RateLimitEvent {
        rate_limit_info: RateLimit,
    },
    Result(Summary),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RateLimit {
    status: String,
    /// When the usage limit resets, in seconds since the Unix epoch.
    resets_at: Option<u64>,
}

#[derive(Deserialize)]
struct Summary {
    /// Whether the request to Claude Code failed. `subtype` cannot be used for this, because it
    /// says "success" on API errors too.
    is_error: bool,
    #[serde(default)]
    subtype: String,
    terminal_reason: Option<String>,
    result: Option<String>,
    total_cost_usd: Option<f64>,
    #[serde(default, rename = "modelUsage")]
    models: BTreeMap<String, Tokens>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Tokens {
    input_tokens: u64,
    cache_read_input_tokens: u64,
    cache_creation_input_tokens: u64,
    output_tokens: u64,
}

/// The events of one turn of `claude -p`, from a user message to its result.
#[derive(Default)]
pub struct Turn {
    /// What the model has said, and what its file tools have returned.
    seen: Vec<String>,
    said: Vec<String>,
    /// Whether each call of a file tool worked.
    reads: Vec<bool>,
    /// The tool-use ids of the judge's calls of the trial tool.
    trial_calls: Vec<Value>,
    /// Whether Claude Code has listed its tools without the trial tool, as it does under a deny rule.
    pub lacks_trial_tool: bool,
    error: Option<String>,
    limit: Option<RateLimit>,
    summary: Option<Summary>,
}

impl Turn {
    pub fn observe(&mut self, event: Value) {
        let blocks = |mut message: Value| match message["content"].take() {
            Value::Array(blocks) => blocks,
            _ => Vec::new(),
        };
        match serde_json::from_value(event) {
            Ok(ClaudeEvent::System { tools }) => {
                self.lacks_trial_tool = !tools.iter().any(|name| name == FULL_TOOL_NAME);
            }
            Ok(ClaudeEvent::Assistant { error, message }) => {
                blocks(message)
                    .iter()
                    .filter(|_| error.is_none())
                    .for_each(|block| self.note_said(block));
                self.error = error;
            }
            Ok(ClaudeEvent::User { message }) => {
                let results =
                    blocks(message).into_iter().filter(|block| block["type"] == "tool_result");
                results.for_each(|result| self.note_result(&result));
            }
            Ok(ClaudeEvent::RateLimitEvent { rate_limit_info }) => {
                self.limit = Some(rate_limit_info)
            }
            Ok(ClaudeEvent::Result(summary)) => self.summary = Some(summary),
            Err(_) => {}
        }
    }

    fn note_said(&mut self, block: &Value) {
        self.seen.extend(block["text"].as_str().map(String::from));
        self.said.extend(block["text"].as_str().map(String::from));
        if block["name"] == FULL_TOOL_NAME {
            self.trial_calls.push(block["id"].clone());
            self.seen.push("(A trial, which is shown above.)".into());
        }
    }

    fn note_result(&mut self, result: &Value) {
        if !self.trial_calls.contains(&result["tool_use_id"]) {
            self.reads.push(result["is_error"] != true);
            self.seen.extend(result["content"].as_str().map(String::from));
        }
    }

    pub fn has_ended(&self) -> bool {
        self.summary.is_some()
    }

    pub fn seen(&self) -> String {
        self.seen.join("\n\n")
    }

    /// Returns the text that the judge's model wrote in this turn, without its tools' results.
    pub fn said(&self) -> String {
        self.said.join("\n")
    }

    /// Returns the tokens and cost of the whole conversation up to the end of this turn.
    pub fn usage(&self) -> Usage {
        let usage = self.summary.as_ref().map(Summary::usage).unwrap_or_default();
        Usage { read_nothing: read_failure(&self.reads), ..usage }
    }

    /// Returns the judge's response in a turn that has ended.
    pub fn response(&self) -> Response {
        let Some(summary) = &self.summary else {
            return Response::failure(Failure::Transient, String::new());
        };
        let reply = match summary.result.clone() {
            Some(reply) if !summary.is_error => Ok(reply),
            message => Err((self.failure(summary), message.unwrap_or(summary.subtype.clone()))),
        };
        let unfinished =
            if summary.subtype == "error_max_turns" { self.seen() } else { String::new() };
        Response { unfinished, said: self.said(), ..Response::new(reply, self.usage()) }
    }

    fn failure(&self, summary: &Summary) -> Failure {
        let rejection = self.limit.as_ref().filter(|limit| limit.status == "rejected");
        match (self.error.as_deref(), rejection.and_then(|limit| limit.resets_at)) {
            (Some("rate_limit"), Some(seconds)) => {
                Failure::LimitedUntil(Timestamp::from_millis(seconds.saturating_mul(1000)))
            }
            (Some("authentication_failed" | "billing_error" | "model_not_found"), _) => {
                Failure::Permanent
            }
            _ if summary.terminal_reason.as_deref() == Some("prompt_too_long") => {
                Failure::Permanent
            }
            _ => Failure::Transient,
        }
    }
}

impl Summary {
    fn usage(&self) -> Usage {
        let input = |tokens: &Tokens| {
            tokens.input_tokens
                + tokens.cache_read_input_tokens
                + tokens.cache_creation_input_tokens
        };
        // After a 404, Claude Code silently falls back to an older model, and only the usage names
        // it.
        let model = self.models.iter().max_by_key(|(_, tokens)| tokens.output_tokens);
        Usage {
            input_tokens: self.models.values().map(input).sum(),
            output_tokens: self.models.values().map(|tokens| tokens.output_tokens).sum(),
            usd: self.total_cost_usd,
            model: model.map(|(name, _)| name.clone()),
            ..Usage::default()
        }
    }
}
