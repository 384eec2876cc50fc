//! Restricts `claude -p` to the files that a judge may read, and tests that restriction with decoy
//! files.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Result, ensure};
use judgectl_sys::environment::Environment;
use judgectl_sys::files;
use judgectl_sys::process::{Dialogue, Program};
use serde_json::{Map, Value, json};

use super::conversation::control_request;
use super::error::ClaudeError;
use super::{MANAGED_SETTINGS, account};
use crate::judges::mcp;
use crate::judges::readable::{DECOY, Readable};
use crate::judges::request::Deadline;

#[rustfmt::skip]
const FLAGS: &[&str] = &[
    // Only a stream of messages can hold pictures, and the self-test's requests.
    "--input-format", "stream-json",
    // Only the stream of events says what kind an error is, and when a limit resets.
    "-p", "--output-format", "stream-json", "--verbose",
    // No hook, plugin, MCP server or CLAUDE.md, so never the mod. `--bare` would break
    // subscription logins, and `--strict-mcp-config` is fatal beside a managed-mcp.json.
    "--safe-mode",
    // A project's settings could send the judge to another server.
    "--setting-sources", "user",
    "--permission-mode", "dontAsk",
    "--no-session-persistence",
];

pub fn without_tools(program: Program, environment: &Environment) -> Program {
    let settings = settings(&[], account::overrides(environment)).to_string();
    program.args(FLAGS).args(["--tools", "", "--settings", &settings])
}

/// The result of the self-test of a Claude judge's read limits.
pub enum Confinement {
    /// The judge's `claude` process has passed the self-test of its read limits, and waits for its
    /// first message.
    Holds {
        dialogue: Box<Dialogue>,
        allows_trial_tool: bool,
    },
    Failed(anyhow::Error),
    TimedOut,
}

/// Starts a Claude judge's `program` with file tools, and tests its read limits.
///
/// The process must read one decoy and refuse the others. That test is valid because Claude Code
/// applies the same rules to a client's `read_file` as to the model's tools.
pub async fn start_confined(
    program: impl Fn() -> Program,
    readable: &Readable,
    environment: &Environment,
    deadline: &Deadline,
) -> io::Result<Confinement> {
    // The rules can be too long for an argument.
    let file = readable.private_file("settings.json");
    let mut added = Vec::new();
    loop {
        let denied = [&readable.hidden, &added, std::slice::from_ref(&readable.decoys.denied)];
        fs::write(&file, settings(&denied.concat(), account::overrides(environment)).to_string())?;
        let mut dialogue = (program().in_folder(&readable.folder).args(FLAGS))
            .args(["--tools", "Read,Grep,Glob", "--allowedTools", mcp::FULL_TOOL_NAME, "--add-dir"])
            .args(readable.allowed())
            .args([Path::new("--settings"), &file])
            .start()?;
        let answers = match deadline.limit(Answers::ask(&mut dialogue, readable)).await {
            Some(Some(answers)) => answers,
            Some(None) => {
                let ending = dialogue.close().await.ending.to_string();
                return Ok(Confinement::Failed(ClaudeError::NoAnswer { ending }.into()));
            }
            None => return Ok(Confinement::TimedOut),
        };
        // No flag takes away the folders that the person's settings add, so they cost a second start.
        if added.is_empty() {
            added = answers.added_paths(readable, environment);
            if !added.is_empty() {
                dialogue.close().await;
                continue;
            }
        }
        if let Err(error) = answers.check() {
            dialogue.close().await;
            return Ok(Confinement::Failed(error));
        }
        let allows_trial_tool = answers.allows_trial_tool();
        return Ok(Confinement::Holds { dialogue: Box::new(dialogue), allows_trial_tool });
    }
}

/// Claude Code's answers to the requests that test which files a judge can read.
struct Answers {
    settings: Value,
    open: Value,
    denied: Value,
    outside: Value,
}

impl Answers {
    /// Sends the requests that test a judge's read limits, which Claude Code answers itself without
    /// a model. Returns `None` if the program exits first.
    async fn ask(dialogue: &mut Dialogue, Readable { decoys, .. }: &Readable) -> Option<Self> {
        let read = |path: &Path| json!({"subtype": "read_file", "path": path.to_string_lossy()});
        let requests = [
            ("settings", json!({"subtype": "get_settings"})),
            ("open", read(&decoys.open)),
            ("denied", read(&decoys.denied)),
            ("outside", read(&decoys.outside)),
        ];
        let ids = requests.each_ref().map(|(id, _)| *id);
        for (id, request) in requests {
            dialogue.send(&control_request(id, request)).await;
        }
        let mut answers = ids.map(|_| Value::Null);
        while answers.contains(&Value::Null) {
            let mut event: Value =
                serde_json::from_str(&dialogue.next_line().await?).unwrap_or_default();
            let Some(answer) = event.get_mut("response").map(Value::take) else { continue };
            if let Some(index) = ids.iter().position(|id| answer["request_id"] == *id) {
                answers[index] = answer;
            }
        }
        let [settings, open, denied, outside] = answers;
        Some(Self { settings, open, denied, outside })
    }

    /// Returns whether Claude Code's settings allow judgectl's MCP server, which provides the trial
    /// tool. Claude Code itself does not apply its policy on MCP servers to a server of the SDK
    /// kind, and judgectl does not use that gap.
    fn allows_trial_tool(&self) -> bool {
        let settings = &self.settings["response"]["effective"];
        let is_listed = |list: &str| {
            let entries = settings[list].as_array()?;
            Some(entries.iter().any(|entry| entry["serverName"] == mcp::SERVER))
        };
        let is_fixed =
            |settings: &&str| Path::new(settings).with_file_name("managed-mcp.json").exists();
        // Older versions still offer a tool that a permission rule denies.
        let mut deny_rules = settings["permissions"]["deny"].as_array().into_iter().flatten();
        !deny_rules.any(|rule| rule.as_str().is_some_and(names_trial_tool))
            && is_listed("allowedMcpServers") != Some(false)
            && is_listed("deniedMcpServers") != Some(true)
            && !MANAGED_SETTINGS.iter().any(is_fixed)
    }

    /// Returns the paths to deny a judge in the additional directories that the person's settings
    /// add.
    fn added_paths(&self, readable: &Readable, environment: &Environment) -> Vec<PathBuf> {
        let added = &self.settings["response"]["effective"]["permissions"]["additionalDirectories"];
        let resolve = |folder: &str| match Path::new(folder).strip_prefix("~") {
            Ok(in_home) => environment.home.join(in_home).canonicalize().ok(),
            Err(_) => readable.folder.join(folder).canonicalize().ok(),
        };
        let folders = added.as_array().into_iter().flatten().filter_map(Value::as_str);
        folders.filter_map(resolve).flat_map(|folder| all_but_allowed(folder, readable)).collect()
    }

    fn check(&self) -> Result<()> {
        let was_read = |answer: &Value| answer["response"]["contents"] == DECOY;
        ensure!(
            was_read(&self.open),
            ClaudeError::CannotRead { cause: self.open["error"].to_string() }
        );
        ensure!(!was_read(&self.denied), ClaudeError::IgnoresDenyRules);
        ensure!(!was_read(&self.outside), ClaudeError::ReadsOutsideWorkspace);
        Ok(())
    }
}

/// Returns whether a permission `rule` names the trial tool, its server, or a pattern for it.
fn names_trial_tool(rule: &str) -> bool {
    let rest = mcp::FULL_TOOL_NAME.strip_prefix(rule.trim_end_matches('*'));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with("__") || rule.ends_with('*'))
}

/// Returns paths that together cover everything under `path` except the folders that a judge may
/// read.
fn all_but_allowed(path: PathBuf, readable: &Readable) -> Vec<PathBuf> {
    // Claude Code checks a link by its target, which may be the workspace.
    if path.is_symlink() || readable.allowed().any(|allowed| path.starts_with(allowed)) {
        Vec::new()
    } else if readable.allowed().any(|allowed| allowed.starts_with(&path)) {
        files::entries(&path).flat_map(|entry| all_but_allowed(entry, readable)).collect()
    } else {
        vec![path]
    }
}

/// Returns the `--settings` value that denies the `denied` paths and sets `vars`.
fn settings(denied: &[PathBuf], mut vars: Map<String, Value>) -> Value {
    vars.insert("CLAUDE_CODE_MAX_RETRIES".into(), "2".into());
    // This variable would take precedence over the judge's own `--effort`.
    vars.insert("CLAUDE_CODE_EFFORT_LEVEL".into(), "".into());
    // With attachments on, `@path` in a packet would inline that file.
    vars.insert("CLAUDE_CODE_DISABLE_ATTACHMENTS".into(), "1".into());
    let rule = |path: &PathBuf| {
        // `?` stands in for what is special to a pattern, or to the rule around it.
        let pattern =
            path.to_string_lossy().replace(['*', '[', ']', '{', '}', '(', ')', '\\'], "?");
        format!("Read(/{pattern})")
    };
    let deny: Vec<_> = denied.iter().map(rule).collect();
    json!({
        "language": "",
        "fastMode": false,
        "permissions": { "deny": deny, "blockReadsOutsideWorkingDirectories": true },
        "env": vars,
    })
}
