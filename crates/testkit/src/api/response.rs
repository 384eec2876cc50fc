//! What the model answers to one request, whichever API carries it.

use std::path::Path;
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use crate::{Fault, Latch};

pub(super) const TRIAL_TOOL: &str = "mcp__judgectl__trial";

/// A scripted model response: text, a tool call or a [`Fault`]. Strings and faults convert into
/// one.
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
    /// Makes the mock API wait for `delay` before it sends this response. Use it for measurements.
    /// To order events, use [`held`](Self::held).
    pub fn delayed(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// Adds `remark` as text that the model says beside this tool call. Only the Chat Completions
    /// server sends it.
    pub fn saying(self, remark: &str) -> Self {
        Self { remark: Some(remark.into()), ..self }
    }

    /// Makes the mock API withhold this response until `latch` is released.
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

/// Returns a scripted model response of plain text, which ends the turn.
pub fn say(text: impl Into<String>) -> Response {
    Response::new(Content::Text(text.into()))
}

/// Returns a scripted model response that calls the tool `name` with `input`.
pub fn tool(name: &str, input: Value) -> Response {
    Response::new(Content::Tool { name: name.to_owned(), input })
}

/// Returns a scripted model response that runs a shell command. Codex gets it as a call of its own
/// shell tool.
pub fn bash(command: impl AsRef<str>) -> Response {
    tool("Bash", json!({"command": command.as_ref()}))
}

/// Returns a scripted model response that runs a shell command in the background. Another turn
/// starts when the command ends.
pub fn background_bash(command: impl AsRef<str>) -> Response {
    tool("Bash", json!({"command": command.as_ref(), "run_in_background": true}))
}

/// Returns a scripted model response that calls Claude Code's `Read` tool. A relative path starts
/// at the host's working directory.
pub fn read(path: impl AsRef<Path>) -> Response {
    tool("Read", json!({"file_path": path.as_ref()}))
}

/// Returns a scripted model response that writes a file with Claude Code's `Write` tool, or Codex's
/// `apply_patch`. A relative path starts at the host's working directory.
pub fn write(path: impl AsRef<Path>, text: impl AsRef<str>) -> Response {
    tool("Write", json!({"file_path": path.as_ref(), "content": text.as_ref()}))
}

/// A judge's call of judgectl's `trial` tool, on the files `after` the work, `before` it, or `both`.
pub fn trial(script: impl AsRef<str>, on: &str) -> Response {
    tool(TRIAL_TOOL, json!({"script": script.as_ref(), "on": on}))
}

/// Returns a scripted model response that starts a subagent, which the agent waits for.
pub fn subagent(prompt: &str) -> Response {
    delegate(prompt, false)
}

/// Returns a scripted model response that starts a subagent in the background. Another turn starts
/// when the subagent ends.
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
