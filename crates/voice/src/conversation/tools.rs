//! The tools that the voice model can call. No tool changes a goal or answers a dialog.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::realtime::Call;

#[derive(Deserialize)]
#[serde(tag = "name", content = "arguments", rename_all = "snake_case")]
pub enum Tool {
    AskClaude {
        request: String,
    },
    GetStatus {},
    ProposeGoal {
        goal: String,
        #[serde(default)]
        criteria: Vec<String>,
    },
    ConfirmAnswer {},
}

impl Tool {
    pub fn of(call: &Call) -> Option<Self> {
        let arguments = serde_json::from_str(&call.arguments).unwrap_or(json!({}));
        serde_json::from_value(json!({ "name": call.name, "arguments": arguments })).ok()
    }
}

/// Returns the JSON definitions of the voice model's tools. The tools for goals and judges are
/// offered only in a Claude Code session.
pub fn definitions(is_in_session: bool) -> Value {
    let text = |description| json!({ "type": "string", "description": description });
    let mut tools = vec![
        define(
            "ask_claude",
            "Hands Claude a task or a question, or the person's answer to a judge's question. \
             The result comes later, as a [Session] message.",
            json!({ "request": text("What the person wants, whole and in their own language") }),
        ),
        define("get_status", "Says whether Claude is working, and how the goal stands.", json!({})),
    ];
    if is_in_session {
        let criteria =
            json!({ "type": "array", "items": text("A statement that is true or false") });
        tools.push(define(
            "propose_goal",
            "Puts a goal, which judges will hold Claude to, in the prompt box for the person to \
             send. Use it only when they ask for a goal.",
            json!({ "goal": text("What must be true when the work is done"), "criteria": criteria }),
        ));
        tools.push(define(
            "confirm_answer",
            "Sends the answer that you have just read back. Call it only if the person says that \
             it is right. If they correct it, call ask_claude with the new one.",
            json!({}),
        ));
    }
    tools.into()
}

fn define(name: &str, description: &str, properties: Value) -> Value {
    let required: Vec<_> =
        properties.as_object().into_iter().flat_map(|properties| properties.keys()).collect();
    let parameters = json!({ "type": "object", "properties": properties, "required": required });
    json!({ "type": "function", "name": name, "description": description, "parameters": parameters })
}
