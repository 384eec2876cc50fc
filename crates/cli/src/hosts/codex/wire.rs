//! What Codex hands a hook, and what a hook prints.

use std::path::PathBuf;

use judgectl_messages::Language;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::session::Reply;

#[derive(Deserialize)]
pub struct Payload {
    pub session_id: String,
    /// For a tool call, the command's folder.
    pub cwd: PathBuf,
    pub transcript_path: Option<PathBuf>,
    #[serde(default)]
    pub turn_id: String,
    /// Set for a subagent, whose `session_id` is its parent's.
    pub agent_id: Option<String>,
    #[serde(flatten)]
    pub event: HookEvent,
}

#[derive(Deserialize)]
#[serde(tag = "hook_event_name")]
pub enum HookEvent {
    SessionStart {
        source: String,
    },
    UserPromptSubmit {
        prompt: String,
    },
    PreToolUse {
        tool_name: String,
        tool_input: Value,
    },
    PermissionRequest {
        tool_name: String,
    },
    SubagentStart,
    Stop {
        last_assistant_message: Option<String>,
    },
    Interrupt,
    SessionEnd,
    /// Our own, for the process that watches a turn.
    Watch,
}

/// One unknown key, or an empty reason, and Codex takes the hook to have failed.
pub fn output(reply: Reply, event: &HookEvent, is_mid_turn: bool, say: Language) -> Option<Value> {
    let Reply { mut logs, prompt, answer, toast, .. } = reply;
    let is_answered = answer.is_some();
    logs.extend(answer.map(|answer| answer.text));
    let shown = Some(logs.join("\n")).filter(|text| !text.is_empty()).or(toast);
    let for_agent = |text: String| {
        let context = json!({ "hookEventName": "UserPromptSubmit", "additionalContext": text });
        json!({ "hookSpecificOutput": context })
    };
    let mut output = match (event, prompt) {
        (HookEvent::Stop { .. }, Some(prompt)) => json!({ "decision": "block", "reason": prompt }),
        (HookEvent::UserPromptSubmit { .. }, Some(task)) => {
            for_agent(say.prompt_command_taken(&task))
        }
        // Blocking it would end the turn, with no Stop.
        _ if is_answered && is_mid_turn => for_agent(say.prompt_command_answered()),
        _ if is_answered => return Some(json!({ "decision": "block", "reason": shown })),
        _ => return shown.map(|shown| json!({ "systemMessage": shown })),
    };
    if let Some(shown) = shown {
        output["systemMessage"] = json!(shown);
    }
    Some(output)
}
