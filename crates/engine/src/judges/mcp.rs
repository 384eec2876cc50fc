//! The MCP server `judgectl`, whose one tool runs a judge's trials. Each kind of judge carries the
//! JSON-RPC messages in its own way.

use judgectl_evidence::picture::Picture;
use serde_json::{Value, json};

use super::request::{Message, TrialTool};
use super::trial_tool;

pub const SERVER: &str = "judgectl";
/// The name under which a model calls the trial tool of judgectl's MCP server.
pub const FULL_TOOL_NAME: &str = "mcp__judgectl__trial";
const METHOD_NOT_FOUND: i32 = -32601;

/// Returns the response to one JSON-RPC `message`, or `None` if that is a notification.
pub async fn respond(message: &Value, tool: &dyn TrialTool) -> Option<Value> {
    let id = message.get("id")?;
    let params = &message["params"];
    let result = match message["method"].as_str()? {
        "initialize" => json!({
            "protocolVersion": params["protocolVersion"],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": SERVER, "version": env!("CARGO_PKG_VERSION")},
        }),
        "ping" => json!({}),
        "tools/list" => json!({"tools": [definition()]}),
        "tools/call" if params["name"] == trial_tool::NAME => {
            call(&params["arguments"], tool).await
        }
        _ => {
            let error = json!({"code": METHOD_NOT_FOUND, "message": "Method not found"});
            return Some(json!({"jsonrpc": "2.0", "id": id, "error": error}));
        }
    };
    Some(json!({"jsonrpc": "2.0", "id": id, "result": result}))
}

fn definition() -> Value {
    json!({
        "name": trial_tool::NAME,
        "description": trial_tool::DESCRIPTION,
        "inputSchema": trial_tool::parameters(),
        // The sandbox throws every write away. Codex asks for no approval of such a tool.
        "annotations": {"readOnlyHint": true, "openWorldHint": false},
    })
}

async fn call(arguments: &Value, tool: &dyn TrialTool) -> Value {
    let result = trial_tool::call(arguments, tool).await;
    let is_error = result.is_err();
    let Message { text, pictures } =
        result.unwrap_or_else(|text| Message { text, pictures: Vec::new() });
    let image = |picture: &Picture| json!({"type": "image", "data": picture.base64(), "mimeType": picture.media_type()});
    let content =
        [json!({"type": "text", "text": text})].into_iter().chain(pictures.iter().map(image));
    json!({"content": content.collect::<Vec<_>>(), "isError": is_error})
}
