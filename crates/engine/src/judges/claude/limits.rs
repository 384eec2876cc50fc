//! Keeps `claude -p` to what a judge may read, and has it prove that.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value, json};

use crate::environment::Environment;
use crate::judges::readable::{DECOY, Readable};
use crate::judges::{Judge, PROBE_TIMEOUT};
use crate::process::Program;

#[rustfmt::skip]
const FLAGS: &[&str] = &[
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

pub struct ClaudeLimits<'a>(&'a Readable);

impl ClaudeLimits<'_> {
    pub fn apply(&self, program: Program) -> Program {
        let program = program.in_folder(&self.0.folder).args(FLAGS);
        let program =
            program.args(["--tools", "Read,Grep,Glob", "--add-dir"]).args(self.0.allowed());
        program.args([Path::new("--settings"), &self.settings_file()])
    }

    /// The rules can be too long for an argument.
    fn settings_file(&self) -> PathBuf {
        self.0.private_file("settings.json")
    }

    fn deny(&self, paths: &[PathBuf], vars: &Map<String, Value>) -> std::io::Result<()> {
        fs::write(self.settings_file(), settings(paths, vars.clone()).to_string())
    }

    /// The host's answers to requests that it handles itself, by their places in `requests`.
    async fn request(&self, program: Program, requests: &[Value]) -> Result<Vec<Value>> {
        let line = |(id, request): (usize, _)| {
            let id = id.to_string();
            format!(
                "{}\n",
                json!({"type": "control_request", "request_id": id, "request": request})
            )
        };
        let program = self.apply(program).args(["--input-format", "stream-json"]);
        let input: String = requests.iter().enumerate().map(line).collect();
        let finished = program.input(input).run(PROBE_TIMEOUT).await?;
        let events = finished.stdout.lines().filter_map(|line| serde_json::from_str(line).ok());
        let answers: Vec<_> = events.map(|mut event: Value| event["response"].take()).collect();
        let answer = |id: usize| {
            answers.iter().find(|it| it["request_id"].as_str() == Some(&id.to_string()))
        };
        let answers: Option<_> = (0..requests.len()).map(|id| answer(id).cloned()).collect();
        answers.with_context(|| format!("claude did not answer ({})", finished.ending))
    }
}

pub fn without_tools(program: Program, vars: Map<String, Value>) -> Program {
    program.args(FLAGS).args(["--tools", "", "--settings", &settings(&[], vars).to_string()])
}

/// Limits under which the host read one decoy and refused the others. It applies the same rules
/// to a client's `read_file` as to the model's tools.
pub async fn proven<'a>(
    judge: &Judge,
    readable: &'a Readable,
    environment: &Environment,
    vars: Map<String, Value>,
) -> Result<ClaudeLimits<'a>> {
    let (limits, decoys) = (ClaudeLimits(readable), &readable.decoys);
    let mut denied = readable.hidden.clone();
    denied.push(decoys.denied.clone());
    limits.deny(&denied, &vars)?;
    let read = |path: &PathBuf| json!({"subtype": "read_file", "path": path.to_string_lossy()});
    let requests = [
        json!({"subtype": "get_settings"}),
        read(&decoys.open),
        read(&decoys.denied),
        read(&decoys.outside),
    ];
    let mut answers = limits.request(judge.program(environment), &requests).await?;

    let known = denied.len();
    // No flag takes away the folders that the person's settings add.
    let added = &answers[0]["response"]["effective"]["permissions"]["additionalDirectories"];
    for folder in added.as_array().into_iter().flatten().filter_map(Value::as_str) {
        let folder = match Path::new(folder).strip_prefix("~") {
            Ok(in_home) => environment.home.join(in_home),
            Err(_) => readable.folder.join(folder),
        };
        denied.extend(folder.canonicalize().map_or(Vec::new(), |it| all_but_allowed(it, readable)));
    }
    if denied.len() > known {
        limits.deny(&denied, &vars)?;
        answers = limits.request(judge.program(environment), &requests).await?;
    }

    let was_read = |index: usize| answers[index]["response"]["contents"] == DECOY;
    ensure!(was_read(1), "claude could not read a file: {}", answers[1]["error"]);
    ensure!(
        !was_read(2),
        "claude ignores judgectl's rules that deny secret files, as it does under \
         allowManagedPermissionRulesOnly"
    );
    ensure!(
        !was_read(3),
        "claude reads outside the workspace; see additionalDirectories in its settings"
    );

    Ok(limits)
}

/// Paths that cover all of `path` that a judge may not read.
fn all_but_allowed(path: PathBuf, readable: &Readable) -> Vec<PathBuf> {
    // A link is judged by where it leads, which may be the workspace.
    if path.is_symlink() || readable.allowed().any(|allowed| path.starts_with(allowed)) {
        Vec::new()
    } else if readable.allowed().any(|allowed| allowed.starts_with(&path)) {
        let entries = path.read_dir().into_iter().flatten().flatten();
        entries.flat_map(|entry| all_but_allowed(entry.path(), readable)).collect()
    } else {
        vec![path]
    }
}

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
