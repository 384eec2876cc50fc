//! Restricts `claude -p` to the files that a judge may read, and tests that restriction with decoy
//! files.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use anyhow::{Result, ensure};
use judgectl_sys::environment::Environment;
use judgectl_sys::files;
use judgectl_sys::process::{Challenge, Ending, Finished, Program};
use serde_json::{Map, Value, json};

use super::account;
use super::error::ClaudeError;
use crate::judges::readable::{DECOY, Readable};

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

/// Runs a Claude judge's `program` with file tools, after a self-test of its read limits.
///
/// The process gets the packet only after it has read one decoy and refused the others. That test
/// is valid because Claude Code applies the same rules to a client's `read_file` as to the model's
/// tools. The inner error says why the self-test failed.
pub async fn run_confined(
    program: impl Fn() -> Program,
    readable: &Readable,
    environment: &Environment,
    limit: Duration,
) -> io::Result<Result<Finished>> {
    let question = requests(readable);
    // The rules can be too long for an argument.
    let file = readable.private_file("settings.json");
    let run = async |added: &[PathBuf], is_met: &dyn Fn(&str) -> Option<bool>| {
        let denied = [&readable.hidden, added, std::slice::from_ref(&readable.decoys.denied)];
        fs::write(&file, settings(&denied.concat(), account::overrides(environment)).to_string())?;
        (program().in_folder(&readable.folder).args(FLAGS))
            .args(["--tools", "Read,Grep,Glob", "--add-dir"])
            .args(readable.allowed())
            .args([Path::new("--settings"), &file])
            .run_with(Challenge { question: &question, is_met }, limit)
            .await
    };

    // No flag takes away the folders that the person's settings add, so they cost a second start.
    let added = OnceCell::new();
    let is_met = |output: &str| {
        let answers = Answers::in_output(output)?;
        let added = added.get_or_init(|| answers.added_paths(readable, environment));
        Some(added.is_empty() && answers.check().is_ok())
    };
    let mut finished = run(&[], &is_met).await?;
    if let Some(added) = added.get().filter(|added| !added.is_empty()) {
        finished = run(added, &|output| Some(Answers::in_output(output)?.check().is_ok())).await?;
    }
    Ok(match Answers::in_output(&finished.stdout) {
        Some(answers) => answers.check().map(|()| finished),
        // A second try without tools would only hang for as long again.
        None if finished.ending == Ending::TimedOut(limit) => Ok(finished),
        None => Err(ClaudeError::NoAnswer { ending: finished.ending.to_string() }.into()),
    })
}

/// Returns the self-test's control requests, which Claude Code answers itself without a model.
fn requests(Readable { decoys, .. }: &Readable) -> String {
    let read = |path: &Path| json!({"subtype": "read_file", "path": path.to_string_lossy()});
    let requests = [
        ("settings", json!({"subtype": "get_settings"})),
        ("open", read(&decoys.open)),
        ("denied", read(&decoys.denied)),
        ("outside", read(&decoys.outside)),
    ];
    let line = |(id, request)| {
        format!("{}\n", json!({"type": "control_request", "request_id": id, "request": request}))
    };
    requests.map(line).concat()
}

/// Claude Code's answers to the self-test's requests.
struct Answers {
    settings: Value,
    open: Value,
    denied: Value,
    outside: Value,
}

impl Answers {
    /// Finds Claude Code's answers to the self-test in its `output`. Returns `None` until all four
    /// have arrived.
    fn in_output(output: &str) -> Option<Self> {
        let answer = |id: &str| {
            let events = output.lines().filter_map(|line| serde_json::from_str(line).ok());
            let mut answers = events.map(|mut event: Value| event["response"].take());
            answers.find(|answer| answer["request_id"] == id)
        };
        Some(Self {
            settings: answer("settings")?,
            open: answer("open")?,
            denied: answer("denied")?,
            outside: answer("outside")?,
        })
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
        "permissions": { "deny": deny, "blockReadsOutsideWorkingDirectories": true },
        "env": vars,
    })
}
