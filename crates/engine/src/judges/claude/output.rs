//! Reads what `claude -p` printed.

use std::collections::BTreeMap;

use judgectl_core::judge::Failure;
use judgectl_core::judge::Usage;
use judgectl_core::time::Timestamp;
use judgectl_sys::process::Finished;
use serde::Deserialize;
use serde_json::Value;

use crate::judges::{Response, trouble_in};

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
    /// In seconds since the epoch.
    resets_at: Option<u64>,
}

#[derive(Deserialize)]
struct Summary {
    /// `subtype` says "success" on API errors too, so only this tells.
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

/// Also gives what its tools returned, if it ran out of steps.
pub fn read(finished: &Finished) -> (Response, Option<String>) {
    let mut results = Vec::new();
    let (mut error, mut limit, mut summary) = (None, None, None);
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
    let resets_at = limit.filter(|it| it.status == "rejected").and_then(|it| it.resets_at);
    let failure = match (error.as_deref(), resets_at) {
        (Some("rate_limit"), Some(seconds)) => {
            Failure::LimitedUntil(Timestamp::from_millis(seconds.saturating_mul(1000)))
        }
        (Some("authentication_failed" | "billing_error" | "model_not_found"), _) => {
            Failure::Lasting
        }
        _ if summary.terminal_reason.as_deref() == Some("prompt_too_long") => Failure::Lasting,
        _ => Failure::Passing,
    };
    let worked: Vec<_> = results.iter().map(|result| result["is_error"] != true).collect();
    let usage = Usage { read_nothing: trouble_in(&worked), ..summary.usage() };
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
        let input =
            |t: &Tokens| t.input_tokens + t.cache_read_input_tokens + t.cache_creation_input_tokens;
        // After a 404 an older model answers in silence, and only this names it.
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
