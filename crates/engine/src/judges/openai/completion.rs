//! Reads a server's successful response, and tells a whole reply from one that must not be believed.

use judgectl_core::judge::reply::without_thinking;
use judgectl_core::judge::{Failure, Usage};
use serde_json::Value;

use super::error::ServerError;
use super::failure::Rejection;

/// The values of `finish_reason` with which servers say that the model ended its message itself.
const COMPLETE: [&str; 6] = ["stop", "tool_calls", "eos", "eos_token", "end_turn", "stop_sequence"];
/// The smallest context window, in tokens, that a server is assumed to cut a prompt to.
const SMALLEST_CONTEXT: u64 = 2048;
/// The most bytes per token that a whole packet is assumed to average. It is used to detect a
/// server that has truncated the prompt.
const BYTES_PER_TOKEN: u64 = 4;

pub struct Completion {
    /// The model's message, as it has to be sent back to the server in the conversation's history.
    pub message: Value,
    pub usage: Usage,
    finish_reason: Option<String>,
}

pub struct ToolCall {
    pub id: Value,
    pub name: String,
    pub arguments: Value,
}

impl Completion {
    /// Reads a server's response. Returns `None` for anything but a completion, since OpenRouter
    /// sends errors with status 200 too.
    pub fn parse(body: &str) -> Option<Self> {
        let body: Value = serde_json::from_str(body).ok()?;
        let choice = &body["choices"][0];
        let is_error = !body["error"].is_null() || !choice["error"].is_null();
        let count = |name: &str| body["usage"][name].as_u64().unwrap_or_default();
        let input_tokens = count("prompt_tokens");
        // Gemini counts the model's thinking only in the total.
        let output_tokens =
            count("completion_tokens").max(count("total_tokens").saturating_sub(input_tokens));
        let model = body["model"].as_str().map(Into::into);
        (choice["message"].is_object() && !is_error).then(|| Self {
            message: choice["message"].clone(),
            usage: Usage { input_tokens, output_tokens, model, ..Usage::default() },
            finish_reason: choice["finish_reason"].as_str().map(str::to_lowercase),
        })
    }

    /// Checks that the model saw all of a prompt of this many bytes of text, and ended its message.
    pub fn check_is_whole(&self, prompt_bytes: usize) -> Result<(), Rejection> {
        // Ollama cuts a prompt to its context and reports no error. Only the count shows it.
        let tokens = self.usage.input_tokens;
        let is_cut = tokens >= SMALLEST_CONTEXT
            && tokens.is_power_of_two()
            && prompt_bytes as u64 / BYTES_PER_TOKEN > tokens;
        if is_cut {
            let said = format!("prompt_tokens: {tokens}");
            return Err(Rejection::new(Failure::Permanent, ServerError::ContextTooSmall { said }));
        }
        let refusal = self.message["refusal"].as_str().filter(|refusal| !refusal.is_empty());
        let error = match (refusal, self.finish_reason.as_deref()) {
            (Some(said), _) | (_, Some(said @ "content_filter")) => {
                ServerError::Refused { said: said.into() }
            }
            (_, Some(reason)) if !COMPLETE.contains(&reason) => {
                ServerError::CutShort { reason: reason.into(), said: self.text() }
            }
            _ => return Ok(()),
        };
        Err(Rejection::new(Failure::Transient, error))
    }

    /// Returns what the model said, without its thinking.
    pub fn text(&self) -> String {
        let content = &self.message["content"];
        let parts = content.as_array().into_iter().flatten().filter(|part| part["type"] == "text");
        let text: String =
            parts.map(|part| &part["text"]).chain([content]).filter_map(Value::as_str).collect();
        without_thinking(&text).into()
    }

    pub fn tool_calls(&self) -> Vec<ToolCall> {
        let read = |call: &Value| ToolCall {
            id: call["id"].clone(),
            name: call["function"]["name"].as_str().unwrap_or_default().into(),
            arguments: match &call["function"]["arguments"] {
                Value::String(text) => serde_json::from_str(text).unwrap_or_default(),
                object => object.clone(),
            },
        };
        self.message["tool_calls"].as_array().into_iter().flatten().map(read).collect()
    }
}
