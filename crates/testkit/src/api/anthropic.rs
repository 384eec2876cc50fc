//! Responses as the Anthropic Messages API sends them.

use serde_json::{Value, json};

use super::fault::{Fault, PARTIAL_REPLY};
use super::http::{Ending, Outgoing};
use super::request::Request;
use super::response::{Content, Response};

pub(super) fn render(request: &Request, response: &Response) -> Outgoing {
    match &response.content {
        Content::Text(reply) => message(request, Some(text(reply)), "end_turn"),
        Content::Tool { name, input } => {
            let id = format!("toolu_{}", request.serial);
            let block = json!({"type": "tool_use", "id": id, "name": name, "input": input});
            message(request, Some(block), "tool_use")
        }
        Content::Fault(fault) => fail(request, *fault),
    }
}

fn fail(request: &Request, fault: Fault) -> Outgoing {
    let invalid = |message| error(400, "invalid_request_error", message);
    let broken = |count, ending| {
        let mut events = events(request, Some(&text(PARTIAL_REPLY)), "end_turn");
        events.truncate(count);
        Outgoing::Events(events, ending)
    };
    match fault {
        Fault::Unauthorized => error(401, "authentication_error", "invalid x-api-key"),
        Fault::UnknownModel => error(404, "not_found_error", &format!("model: {}", request.model)),
        Fault::RateLimited { retry_after } => {
            error(429, "rate_limit_error", "slow down").header("retry-after", retry_after)
        }
        Fault::ServerError => error(500, "api_error", "Internal server error"),
        Fault::Overloaded => error(529, "overloaded_error", "Overloaded"),
        Fault::NoCredit => invalid("Your credit balance is too low to access the Anthropic API."),
        Fault::UsageLimit | Fault::UsageLimitFor(_) => {
            error(429, "rate_limit_error", "You have reached your usage limit")
                .header("retry-after", fault.lasts())
                .header("anthropic-ratelimit-unified-status", "rejected")
                .header("anthropic-ratelimit-unified-representative-claim", "five_hour")
                .header("anthropic-ratelimit-unified-reset", fault.reset_time())
        }
        Fault::ContextTooLong => invalid("prompt is too long: 1200000 tokens > 1000000 maximum"),
        Fault::Policy => invalid("Output blocked by content filtering policy"),
        Fault::Rejected(message) => invalid(message),
        Fault::MaxTokens => message(request, Some(text(PARTIAL_REPLY)), "max_tokens"),
        Fault::Empty => message(request, None, "end_turn"),
        Fault::Refusal => message(request, None, "refusal"),
        Fault::Hang => Outgoing::Silence,
        Fault::Stall => broken(1, Ending::Stall),
        // Claude Code asks again without streaming when a stream breaks.
        Fault::Cut | Fault::CutCleanly if request.body["stream"] != true => broken(0, Ending::Cut),
        Fault::Cut => broken(3, Ending::Cut),
        Fault::CutCleanly => broken(3, Ending::Clean),
        Fault::CutAfterBlock => broken(4, Ending::Cut),
    }
}

fn error(status: u16, kind: &str, message: &str) -> Outgoing {
    Outgoing::json(status, json!({"type": "error", "error": {"type": kind, "message": message}}))
}

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn message(request: &Request, block: Option<Value>, stop_reason: &str) -> Outgoing {
    if request.body["stream"] == true {
        Outgoing::Events(events(request, block.as_ref(), stop_reason), Ending::Clean)
    } else {
        Outgoing::json(200, envelope(request, block.as_slice(), Some(stop_reason)))
    }
}

fn envelope(request: &Request, content: &[Value], stop_reason: Option<&str>) -> Value {
    json!({
        "id": format!("msg_{}", request.serial),
        "type": "message",
        "role": "assistant",
        "model": request.model,
        "content": content,
        "stop_reason": stop_reason,
        "usage": {"input_tokens": 1000, "output_tokens": 50},
    })
}

fn events(request: &Request, block: Option<&Value>, stop_reason: &str) -> Vec<Value> {
    let start = json!({"type": "message_start", "message": envelope(request, &[], None)});
    let end = [
        json!({
            "type": "message_delta",
            "delta": {"stop_reason": stop_reason},
            "usage": {"output_tokens": 50},
        }),
        json!({"type": "message_stop"}),
    ];
    [start].into_iter().chain(block.into_iter().flat_map(block_events)).chain(end).collect()
}

fn block_events(block: &Value) -> [Value; 3] {
    let mut empty = block.clone();
    let delta = if let Some(input) = block.get("input") {
        empty["input"] = json!({});
        json!({"type": "input_json_delta", "partial_json": input.to_string()})
    } else {
        empty["text"] = json!("");
        json!({"type": "text_delta", "text": block["text"]})
    };
    [
        json!({"type": "content_block_start", "index": 0, "content_block": empty}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
    ]
}
