//! Every log here was written by a model, in the shapes that the real hosts use.

#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "this code starts processes and makes folders independently of the code under test"
)]

mod bad_input;
mod claude;
mod codex;
mod subagents;
mod text;

use judgectl_evidence::event::{Action, LogEvent, Step};
use judgectl_transcript::{Summary, read};
use serde_json::{Value, json};

const CLAUDE: &str = include_str!("fixtures/claude.jsonl");
const STREAM: &str = include_str!("fixtures/stream.jsonl");
const ROLLOUT: &str = include_str!("fixtures/rollout.jsonl");
const EXEC: &str = include_str!("fixtures/exec.jsonl");
const EXPORT: &str = include_str!("fixtures/export.txt");

fn outline(log: impl AsRef<[u8]>) -> (Vec<String>, Summary) {
    let mut lines = Vec::new();
    let summary = read(log.as_ref(), |event| lines.push(describe(event))).unwrap();
    (lines, summary)
}

fn describe(event: LogEvent) -> String {
    match event {
        LogEvent::Prompt(text) => format!("prompt {text}"),
        LogEvent::Goal(text) => format!("goal {text}"),
        LogEvent::Message(text) => format!("message {text}"),
        LogEvent::Step(Step { action, status, output }) => {
            let action = match action {
                Action::Shell { command } => format!("$ {command}"),
                Action::Edit { path, old, new } => format!("edit {path} [{old}] [{new}]"),
                Action::Read { tool, target } => format!("read {tool} {target}"),
                Action::Other { tool, input } => format!("other {tool} {input}"),
            };
            format!("{action} => {status:?} {output}").trim_end().into()
        }
    }
}

fn record(role: &str, second: u32, block: Value) -> String {
    let time = format!("2026-01-01T00:00:{second:02}.000Z");
    let record =
        json!({"type": role, "sessionId": "s", "timestamp": time, "message": {"content": [block]}});
    format!("{record}\n")
}

fn say(second: u32, text: &str) -> String {
    record("assistant", second, json!({"type": "text", "text": text}))
}

/// The command is also the call's id.
fn call(second: u32, command: &str) -> String {
    let input = json!({"command": command});
    let block = json!({"type": "tool_use", "id": command, "name": "Bash", "input": input});
    record("assistant", second, block)
}

fn result(second: u32, command: &str) -> String {
    record("user", second, json!({"type": "tool_result", "tool_use_id": command, "content": ""}))
}
