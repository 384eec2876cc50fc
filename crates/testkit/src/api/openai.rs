//! Responses as the OpenAI Responses API sends them.

use serde_json::{Value, json};

use super::fault::{Fault, PARTIAL_REPLY};
use super::http::{Ending, Outgoing};
use super::request::Request;
use super::response::{Content, Response, TRIAL_TOOL};

pub(super) fn render(request: &Request, response: &Response) -> Outgoing {
    match &response.content {
        Content::Text(reply) => completed([text(reply)]),
        Content::Tool { name, input } if name == "Bash" => {
            completed([shell(request, &input["command"])])
        }
        Content::Tool { name, input } if name == "Write" => completed([patch(request, input)]),
        Content::Tool { name, input } if name == "Agent" => {
            let arguments = json!({"task_name": "scripted", "message": input["prompt"]});
            let mut call = function(request, "spawn_agent", &arguments);
            call["item"]["namespace"] = json!("collaboration");
            completed([call])
        }
        Content::Tool { name, input } if name == TRIAL_TOOL => {
            let mut call = function(request, "trial", input);
            call["item"]["namespace"] = json!("mcp__judgectl");
            completed([call])
        }
        Content::Tool { name, input } => completed([function(request, name, input)]),
        Content::Fault(fault) => fail(*fault),
    }
}

pub(super) fn fail(fault: Fault) -> Outgoing {
    let created = || json!({"type": "response.created", "response": {"id": "resp_1"}});
    match fault {
        Fault::Unauthorized => error(401, "invalid_api_key", "Incorrect API key"),
        Fault::UnknownModel => error(404, "model_not_found", "The model does not exist"),
        Fault::RateLimited { retry_after } => {
            error(429, "rate_limit_exceeded", "slow down").header("retry-after", retry_after)
        }
        Fault::ServerError => error(500, "server_error", "Internal server error"),
        Fault::Overloaded => failed("server_is_overloaded", "Overloaded"),
        Fault::NoCredit => failed("insufficient_quota", "You exceeded your current quota"),
        Fault::UsageLimit | Fault::UsageLimitFor(_) => {
            let error = json!({
                "type": "usage_limit_reached",
                "plan_type": "plus",
                "resets_at": fault.reset_time(),
            });
            Outgoing::json(429, json!({"error": error}))
        }
        Fault::ContextTooLong => failed("context_length_exceeded", "The input is too long"),
        Fault::Policy => failed("invalid_prompt", "Invalid prompt: flagged"),
        Fault::Rejected(message) => error(400, "invalid_request_error", message),
        Fault::MaxTokens => {
            let response = json!({"incomplete_details": {"reason": "max_output_tokens"}});
            let incomplete = json!({"type": "response.incomplete", "response": response});
            Outgoing::Events(vec![text(PARTIAL_REPLY), incomplete], Ending::Clean)
        }
        Fault::Empty => completed([]),
        Fault::Refusal => completed([message(json!({"type": "refusal", "refusal": "I can't."}))]),
        Fault::Hang => Outgoing::Silence,
        Fault::Stall => Outgoing::Events(vec![created()], Ending::Stall),
        Fault::Cut => Outgoing::Events(vec![created()], Ending::Cut),
        Fault::CutCleanly => Outgoing::Events(vec![created()], Ending::Clean),
        Fault::CutAfterBlock => Outgoing::Events(vec![text(PARTIAL_REPLY)], Ending::Cut),
    }
}

pub(super) fn error(status: u16, code: &str, message: &str) -> Outgoing {
    Outgoing::json(status, json!({"error": {"type": code, "code": code, "message": message}}))
}

fn failed(code: &str, message: &str) -> Outgoing {
    let response = json!({"id": "resp_1", "error": {"code": code, "message": message}});
    Outgoing::Events(vec![json!({"type": "response.failed", "response": response})], Ending::Clean)
}

fn completed(items: impl IntoIterator<Item = Value>) -> Outgoing {
    let usage = json!({"input_tokens": 1000, "output_tokens": 50, "total_tokens": 1050});
    let end = json!({"type": "response.completed", "response": {"id": "resp_1", "usage": usage}});
    Outgoing::Events(items.into_iter().chain([end]).collect(), Ending::Clean)
}

fn text(text: &str) -> Value {
    message(json!({"type": "output_text", "text": text}))
}

fn message(content: Value) -> Value {
    item(json!({"type": "message", "role": "assistant", "content": [content]}))
}

/// Builds the tool call that makes Codex run a shell command. Newer Codex offers its shell only to
/// JavaScript that the model passes to `exec`.
fn shell(request: &Request, command: &Value) -> Value {
    let arguments = json!({"cmd": command, "login": false});
    if !request.tools().contains(&"exec") {
        return function(request, "exec_command", &arguments);
    }
    script(request, &format!("text((await tools.exec_command({arguments})).output)"))
}

/// Builds the `apply_patch` call that makes Codex write a file. A patch that adds a file also
/// replaces one.
fn patch(request: &Request, input: &Value) -> Value {
    let [path, content] = ["file_path", "content"].map(|key| input[key].as_str().unwrap());
    let lines: String = content.lines().map(|line| format!("+{line}\n")).collect();
    let patch = json!(format!("*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch"));
    script(request, &format!("text(await tools.apply_patch({patch}))"))
}

fn script(request: &Request, code: &str) -> Value {
    item(json!({
        "type": "custom_tool_call",
        "call_id": format!("call_{}", request.serial),
        "name": "exec",
        "input": code,
    }))
}

fn function(request: &Request, name: &str, arguments: &Value) -> Value {
    item(json!({
        "type": "function_call",
        "call_id": format!("call_{}", request.serial),
        "name": name,
        "arguments": arguments.to_string(),
    }))
}

fn item(item: Value) -> Value {
    json!({"type": "response.output_item.done", "item": item})
}
