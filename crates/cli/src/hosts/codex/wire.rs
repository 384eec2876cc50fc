//! The JSON that Codex sends to a hook, and the JSON that a hook prints in reply.

use std::path::PathBuf;

use judgectl_messages::Language;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::session::Reply;

#[derive(Deserialize)]
pub struct Payload {
    pub session_id: String,
    /// The session's folder or, for a tool call, the folder that the command runs in.
    pub cwd: PathBuf,
    pub transcript_path: Option<PathBuf>,
    #[serde(default)]
    pub turn_id: String,
    /// The id of the subagent that is calling, if one is. Its `session_id` is then its parent's.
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
    /// An event that judgectl itself sends to the process that watches a turn. Codex never sends
    /// it.
    Watch,
}

/// Converts a reply into the JSON that a Codex hook prints. The format is strict: Codex treats an
/// unknown key or an empty reason as a failed hook.
pub fn output(
    reply: Reply,
    event: &HookEvent,
    is_mid_turn: bool,
    language: Language,
) -> Option<Value> {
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
            for_agent(language.prompt_command_taken(&task))
        }
        // Blocking a prompt in the middle of a turn would end that turn without a Stop hook.
        _ if is_answered && is_mid_turn => for_agent(language.prompt_command_answered()),
        _ if is_answered => return Some(json!({ "decision": "block", "reason": shown })),
        _ => return shown.map(|shown| json!({ "systemMessage": shown })),
    };
    if let Some(shown) = shown {
        output["systemMessage"] = json!(shown);
    }
    Some(output)
}
