//! Responses as a Chat Completions server sends them to a client that does not stream.

use serde_json::{Value, json};

use super::fault::{Fault, PARTIAL_REPLY};
use super::http::{Ending, Outgoing};
use super::openai::{self, error};
use super::request::Request;
use super::response::{Content, Response, TRIAL_TOOL};

pub(super) fn render(request: &Request, response: &Response) -> Outgoing {
    match &response.content {
        Content::Text(reply) => completion(json!({"content": reply}), "stop"),
        Content::Tool { name, input } => {
            let name = if name == TRIAL_TOOL { "trial" } else { name };
            let call = json!({
                "id": format!("call_{}", request.serial),
                "type": "function",
                "function": {"name": name, "arguments": input.to_string()},
                "extra_content": {"google": {"thought_signature": "a-signature"}},
            });
            completion(json!({"content": response.remark, "tool_calls": [call]}), "tool_calls")
        }
        Content::Fault(fault) => fail(*fault),
    }
}

fn fail(fault: Fault) -> Outgoing {
    let partial = || json!({"content": PARTIAL_REPLY});
    let cut = |ending| Outgoing::Events(vec![json!({"choices": [{"message": partial()}]})], ending);
    match fault {
        Fault::Overloaded => error(503, "server_is_overloaded", "Overloaded"),
        Fault::NoCredit => error(429, "insufficient_quota", "You exceeded your current quota"),
        Fault::ContextTooLong => error(400, "context_length_exceeded", "The input is too long"),
        Fault::Policy => completion(partial(), "content_filter"),
        Fault::MaxTokens => completion(partial(), "length"),
        Fault::Empty => completion(json!({"content": null}), "stop"),
        Fault::Refusal => completion(json!({"content": null, "refusal": "I can't."}), "stop"),
        Fault::Cut | Fault::CutAfterBlock => cut(Ending::Cut),
        Fault::CutCleanly => cut(Ending::Clean),
        _ => openai::fail(fault),
    }
}

fn completion(mut message: Value, finish_reason: &str) -> Outgoing {
    message["role"] = json!("assistant");
    let body = json!({
        "model": "scripted",
        "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
        "usage": {"prompt_tokens": 1000, "completion_tokens": 50, "total_tokens": 1050},
    });
    Outgoing::json(200, body)
}
