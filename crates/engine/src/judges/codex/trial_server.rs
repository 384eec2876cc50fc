//! Offers the `trial` tool to Codex, as an MCP server on standard input and output.

use std::io;
use std::path::{Path, PathBuf};

use judgectl_core::round::MAX_TRIAL_TIME;
use judgectl_sys::files;
use judgectl_sys::process::Relay;
use toml::Table;

use crate::judges::request::Deadline;
use crate::judges::{TrialTool, mcp};

pub struct TrialServer<'a> {
    tool: &'a dyn TrialTool,
    relay: Relay,
    /// The path of the judgectl binary, which Codex starts as the MCP server for the trial tool.
    program: PathBuf,
    /// Whether Codex has started judgectl's MCP server. Codex skips a server that its managed
    /// requirements do not allow.
    pub was_started: bool,
}

impl<'a> TrialServer<'a> {
    pub fn new(tool: &'a dyn TrialTool) -> io::Result<Self> {
        Ok(Self {
            tool,
            relay: Relay::new()?,
            program: files::current_program()?,
            was_started: false,
        })
    }

    /// Returns the configuration of judgectl's MCP server, for Codex's `mcp_servers` table.
    pub fn config(&self) -> Table {
        let [command, folder] = [&self.program, self.relay.folder()].map(Path::to_string_lossy);
        // judgectl ends a trial itself, so Codex must not give up first.
        let timeout = 2 * MAX_TRIAL_TIME.as_secs() as i64;
        let settings = [
            ("command", command.as_ref().into()),
            ("args", vec!["relay", &folder].into()),
            ("enabled", true.into()),
            ("required", true.into()),
            ("tool_timeout_sec", timeout.into()),
        ];
        settings.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
    }

    /// Answers Codex's MCP requests for the trial tool, and returns when the `deadline` has passed.
    pub async fn serve_until(&mut self, mut deadline: Deadline) {
        while let Some(Some(line)) = deadline.limit(self.relay.next_line()).await {
            self.was_started = true;
            let request = serde_json::from_str(&line).unwrap_or_default();
            if let Some(response) = deadline.excluding(mcp::respond(&request, self.tool)).await {
                deadline.limit(self.relay.send(&response.to_string())).await;
            }
        }
    }
}
