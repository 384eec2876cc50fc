//! What the model answers to one request, whichever API carries it.

use std::path::Path;
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use crate::{Fault, Latch};

pub(super) const TRIAL_TOOL: &str = "mcp__judgectl__trial";

/// Text, a tool call or a [`Fault`]. Strings and faults convert into one.
#[derive(Clone, Debug)]
pub struct Response {
    pub(super) content: Content,
    pub(super) remark: Option<String>,
    delay: Duration,
    latch: Option<Latch>,
}

#[derive(Clone, Debug)]
pub(super) enum Content {
    Text(String),
    Tool { name: String, input: Value },
    Fault(Fault),
}

impl Response {
    /// Takes this long to answer. For measurements: to order events, use [`held`](Self::held).
    pub fn delayed(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// Says this beside a tool call. Only the Chat Completions server sends it.
    pub fn saying(self, remark: &str) -> Self {
        Self { remark: Some(remark.into()), ..self }
    }

    /// Does not answer until `latch` is released.
    pub fn held(self, latch: &Latch) -> Self {
        Self { latch: Some(latch.clone()), ..self }
    }

    fn new(content: Content) -> Self {
        Self { content, remark: None, delay: Duration::ZERO, latch: None }
    }

    pub(super) fn wait(&self) {
        if let Some(latch) = &self.latch {
            latch.hold();
        }
        thread::sleep(self.delay);
    }
}

impl From<&str> for Response {
    fn from(text: &str) -> Self {
        say(text)
    }
}

impl From<String> for Response {
    fn from(text: String) -> Self {
        say(text)
    }
}

impl From<Fault> for Response {
    fn from(fault: Fault) -> Self {
        Self::new(Content::Fault(fault))
    }
}

/// Text, which ends the turn.
pub fn say(text: impl Into<String>) -> Response {
    Response::new(Content::Text(text.into()))
}

/// A call of any tool by name.
pub fn tool(name: &str, input: Value) -> Response {
    Response::new(Content::Tool { name: name.to_owned(), input })
}

/// A shell command. Codex gets it as a call of its own shell tool.
pub fn bash(command: impl AsRef<str>) -> Response {
    tool("Bash", json!({"command": command.as_ref()}))
}

/// A shell command that outlives the call. Its end starts another turn.
pub fn background_bash(command: impl AsRef<str>) -> Response {
    tool("Bash", json!({"command": command.as_ref(), "run_in_background": true}))
}

/// Claude Code's `Read`. A relative path starts at the host's working directory.
pub fn read(path: impl AsRef<Path>) -> Response {
    tool("Read", json!({"file_path": path.as_ref()}))
}

/// Claude Code's `Write`, or Codex's `apply_patch`. A relative path starts at the host's working directory.
pub fn write(path: impl AsRef<Path>, text: impl AsRef<str>) -> Response {
    tool("Write", json!({"file_path": path.as_ref(), "content": text.as_ref()}))
}

/// A judge's call of judgectl's `trial` tool, on the files `after` the work, `before` it, or `both`.
pub fn trial(script: impl AsRef<str>, on: &str) -> Response {
    tool(TRIAL_TOOL, json!({"script": script.as_ref(), "on": on}))
}

/// A subagent that the agent waits for.
pub fn subagent(prompt: &str) -> Response {
    delegate(prompt, false)
}

/// A subagent that outlives the call. Its end starts another turn.
pub fn background_subagent(prompt: &str) -> Response {
    delegate(prompt, true)
}

fn delegate(prompt: &str, background: bool) -> Response {
    let input = json!({
        "description": "Scripted task",
        "prompt": prompt,
        "subagent_type": "general-purpose",
        "run_in_background": background,
    });
    tool("Agent", input)
}
