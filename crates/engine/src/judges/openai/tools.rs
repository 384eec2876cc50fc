//! The functions that a model is offered, and the dispatch of its calls.

use std::sync::Arc;

use judgectl_core::judge::ReadFailure;
use judgectl_evidence::Masked;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::task::spawn_blocking;

use super::completion::ToolCall;
use super::file_tools::FileTools;
use crate::judges::request::read_failure;
use crate::judges::{JudgeContext, Message, trial_tool};

pub struct Tools {
    files: Arc<FileTools>,
    /// Whether each call of a file tool worked.
    reads: Vec<bool>,
}

#[derive(Deserialize)]
#[serde(tag = "name", content = "arguments", rename_all = "snake_case")]
enum FileCall {
    Read { path: String, line: Option<usize> },
    Search { pattern: String, path: Option<String> },
}

impl Tools {
    /// Returns the tools for a judge that has a workspace.
    pub fn of(context: &JudgeContext<'_>) -> Option<Self> {
        let evidence = context.files.and_then(|files| files.folder());
        let files =
            FileTools::new(context.workspace?, evidence, context.masker, context.environment);
        Some(Self { files: files.into(), reads: Vec::new() })
    }

    pub fn definitions(has_trial_tool: bool) -> Value {
        let path =
            json!({"type": "string", "description": "Absolute, or relative to the workspace."});
        let line =
            json!({"type": "integer", "description": "The first line to return. Default: 1."});
        let read = (
            "read",
            "Returns a file's lines with their numbers, a picture, or the names in a folder.",
            json!({"type": "object", "properties": {"path": path, "line": line}, "required": ["path"]}),
        );
        let pattern = json!({"type": "string", "description": "A regular expression."});
        let search = (
            "search",
            "Returns the lines that match, in a file, a folder, or by default the whole workspace.",
            json!({"type": "object", "properties": {"pattern": pattern, "path": path}, "required": ["pattern"]}),
        );
        let trial = (trial_tool::NAME, trial_tool::DESCRIPTION, trial_tool::parameters());
        let define = |(name, description, parameters): (&str, &str, Value)| {
            let function =
                json!({"name": name, "description": description, "parameters": parameters});
            json!({"type": "function", "function": function})
        };
        [read, search].into_iter().chain(has_trial_tool.then_some(trial)).map(define).collect()
    }

    /// Carries out a model's tool call, and returns its result or the reason why it failed.
    pub async fn call(&mut self, call: &ToolCall, context: JudgeContext<'_>) -> Message {
        let result = match context.trial_tool {
            // The packet also gives the tool's name with the prefix that the hosts add.
            Some(tool) if call.name.ends_with(trial_tool::NAME) => {
                trial_tool::call(&call.arguments, tool).await
            }
            _ => self.call_file_tool(call).await,
        };
        result.unwrap_or_else(|text| Message { text, pictures: Vec::new() })
    }

    async fn call_file_tool(&mut self, call: &ToolCall) -> Result<Message, Masked> {
        let call = FileCall::deserialize(json!({"name": call.name, "arguments": call.arguments}));
        let call = call.map_err(|_| "You have no such tool, or its arguments are wrong.")?;
        let files = self.files.clone();
        let work = move || match call {
            FileCall::Read { path, line } => files.read(&path, line.unwrap_or(1)),
            FileCall::Search { pattern, path } => files.search(&pattern, &path.unwrap_or_default()),
        };
        let result = spawn_blocking(work).await.unwrap_or_else(|_| Err("The tool failed.".into()));
        self.reads.push(result.is_ok());
        result
    }

    pub fn read_failure(&self) -> Option<ReadFailure> {
        read_failure(&self.reads)
    }
}
