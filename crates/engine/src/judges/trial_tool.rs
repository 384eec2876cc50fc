//! The `trial` tool as a model sees it, whichever protocol carries its calls.

use judgectl_core::judge::TrialFiles;
use judgectl_evidence::Masked;
use serde::Deserialize;
use serde_json::{Value, json};

use super::request::{Message, TrialTool};

pub const NAME: &str = "trial";
pub const DESCRIPTION: &str = "Runs a bash script in a sandbox, on the files after the work, before \
                               it, or both. Returns the trial's id, exit codes, output and pictures.";
const MAX_SCRIPT_BYTES: usize = 64 << 10;

#[derive(Deserialize)]
struct Arguments {
    script: String,
    on: Option<TrialFiles>,
}

/// Returns the JSON Schema of the trial tool's arguments.
pub fn parameters() -> Value {
    json!({
        "type": "object",
        "properties": {
            "script": {"type": "string"},
            "on": {"type": "string", "enum": ["after", "before", "both"], "default": "after"},
        },
        "required": ["script"],
    })
}

/// Runs the trial that `arguments` describe, and returns its results, or why it was not run.
pub async fn call(arguments: &Value, tool: &dyn TrialTool) -> Result<Message, Masked> {
    match Arguments::deserialize(arguments) {
        Ok(Arguments { script, .. })
            if script.trim().is_empty() || script.len() > MAX_SCRIPT_BYTES =>
        {
            Err("Not run: the script is empty, or longer than 64 KiB.".into())
        }
        Ok(Arguments { script, on }) => tool.run(&script, on.unwrap_or_default()).await,
        Err(_) => Err("Not run: give a `script`, and `on` as after, before or both.".into()),
    }
}
