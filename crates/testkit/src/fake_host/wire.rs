//! The lines of JSON that pass between a [`FakeHost`](super::FakeHost) and its process.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// One action that a test performs as the person or the agent. The fake host's process answers each
/// with a [`Reaction`].
#[derive(Debug, Serialize, Deserialize)]
pub enum Step {
    Type { line: String },
    Tool { name: String, input: Value, is_approved: bool },
    BeginStop { answer: String },
    AwaitStopHook,
    EndTurn,
    Escape,
    ApiError { message: String },
    AwaitJob,
    Clear,
    Close,
}

/// What the fake host showed and did in response to one step of a test.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reaction {
    /// The log lines, toasts, panes and hook messages that the person was shown.
    pub logs: Vec<String>,
    /// The answer of a slash command that started no turn.
    pub answer: Option<Answer>,
    /// The prompt of the turn that this step started: the task, or judgectl's prompt to continue
    /// working.
    pub prompt: Option<String>,
    /// The result of the tool call, if the step was one.
    pub tool: Option<ToolResult>,
    /// The text of judgectl's status band above the host's prompt box.
    pub band: String,
    /// Whether the agent is in a turn after this step.
    pub is_in_turn: bool,
    /// The session's id after this step.
    pub session: String,
}

/// The text and exit code that a slash command returns in place of starting a turn.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Answer {
    pub text: String,
    /// The code that a headless host exits with.
    pub code: i32,
}

/// How a tool call ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolResult {
    pub status: ToolStatus,
    /// The tool call's output or error text, as the model receives it.
    pub output: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ToolStatus {
    Succeeded,
    Failed,
    /// The guard refused the call, or its hook failed. Nothing was run.
    Denied,
}

impl Reaction {
    /// Returns the exit code of the command's answer, if there was one.
    pub fn code(&self) -> Option<i32> {
        self.answer.as_ref().map(|answer| answer.code)
    }

    /// Returns everything that the person was shown: the logs, the answer and the band.
    pub fn shown(&self) -> String {
        let answer = self.answer.iter().map(|answer| &answer.text);
        let parts = self.logs.iter().chain(answer).chain([&self.band]);
        parts.map(String::as_str).collect::<Vec<_>>().join("\n")
    }

    /// Asserts that the step was a command which answered with this exit code.
    #[track_caller]
    pub fn assert_code(self, code: i32) -> Self {
        assert!(self.code() == Some(code), "expected an answer with code {code}\n{self:#?}");
        self
    }

    /// Asserts that the person was shown `text`.
    #[track_caller]
    pub fn assert_says(self, text: &str) -> Self {
        assert!(self.shown().contains(text), "expected {text:?} to be shown\n{self:#?}");
        self
    }
}
