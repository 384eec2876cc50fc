//! Parses the output of `claude -p`.

use std::collections::BTreeMap;

use judgectl_core::judge::Failure;
use judgectl_core::judge::Usage;
use judgectl_core::time::Timestamp;
use judgectl_sys::process::Finished;
use serde::Deserialize;
use serde_json::Value;

use crate::judges::{Response, read_failure};

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum ClaudeEvent {
    Assistant { error: Option<String> },
    User { message: Value },
    RateLimitEvent { rate_limit_info: RateLimit },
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
    /// Whether the request failed. `subtype` cannot be used for this, because it says "success" on
    /// API errors too.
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

/// Parses a finished `claude -p` into the judge's response. If the judge ran out of steps, the
/// second value holds what its tools returned.
pub fn read(finished: &Finished) -> (Response, Option<String>) {
    let mut results = Vec::new();
    let mut error = None;
    let mut limit = None;
    let mut summary = None;
    for event in finished.stdout.lines().filter_map(|line| serde_json::from_str(line).ok()) {
        match event {
            ClaudeEvent::Assistant { error: latest } => error = latest,
            ClaudeEvent::User { message } => {
                let blocks = message["content"].as_array().into_iter().flatten();
                results.extend(blocks.filter(|block| block["type"] == "tool_result").cloned());
            }
            ClaudeEvent::RateLimitEvent { rate_limit_info } => limit = Some(rate_limit_info),
            ClaudeEvent::Result(last) => summary = Some(last),
        }
    }
    let Some(summary) = summary else {
        return (Response::of_failed(finished.ending, &finished.stderr), None);
    };
    let resets_at =
        limit.filter(|limit| limit.status == "rejected").and_then(|limit| limit.resets_at);
    let failure = match (error.as_deref(), resets_at) {
        (Some("rate_limit"), Some(seconds)) => {
            Failure::LimitedUntil(Timestamp::from_millis(seconds.saturating_mul(1000)))
        }
        (Some("authentication_failed" | "billing_error" | "model_not_found"), _) => {
            Failure::Permanent
        }
        _ if summary.terminal_reason.as_deref() == Some("prompt_too_long") => Failure::Permanent,
        _ => Failure::Transient,
    };
    let worked: Vec<_> = results.iter().map(|result| result["is_error"] != true).collect();
    let usage = Usage { read_nothing: read_failure(&worked), ..summary.usage() };
    let texts = results.iter().filter_map(|result| result["content"].as_str());
    let unfinished =
        (summary.subtype == "error_max_turns").then(|| Vec::from_iter(texts).join("\n\n"));
    let reply = match summary.result {
        Some(reply) if finished.ending.is_success() && !summary.is_error => Ok(reply),
        message => Err((failure, message.unwrap_or(summary.subtype))),
    };
    (Response { reply, usage }, unfinished)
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
            read_nothing: None,
        }
    }
}
