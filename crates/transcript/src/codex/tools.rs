//! Converts Codex's tool calls to actions, and parses their results.

use std::path::PathBuf;

use judgectl_evidence::event::{Action, Status};
use judgectl_shell::outline::Outline;
use serde::Deserialize;

use crate::json::Raw;

/// Phrases that show that a Codex tool call was refused, when they appear in the first line of a
/// result that has no exit code.
const REFUSALS: &[&str] = &["rejected", "Rejected(", "blocked by policy", "approval policy is"];
const FAILURES: &[&str] = &["failed", "error:", "unsupported call", "unsupported custom tool call"];
const UNFINISHED: &[&str] = &["aborted", "Script running"];
/// The names under which Codex's shell offers its patch tool.
const PATCH_PROGRAMS: [&str; 2] = ["apply_patch", "applypatch"];

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Arguments<'a> {
    #[serde(alias = "cmd")]
    command: Raw<'a>,
    input: Raw<'a>,
    #[serde(alias = "file_path", alias = "dir_path")]
    path: Raw<'a>,
}

/// Returns the actions of a call to `tool` whose arguments are `json`. The list is never empty: a
/// call that cannot be interpreted becomes an [`Action::Other`] with its raw arguments.
pub fn actions(tool: &str, json: &str) -> Vec<Action> {
    let arguments: Arguments<'_> = serde_json::from_str(json).unwrap_or_default();
    let mut actions = match tool {
        "exec_command" | "shell" | "shell_command" | "container.exec" => shell(arguments.command),
        "apply_patch" if arguments.input.is_set() => patch(&arguments.input.text()),
        "apply_patch" => patch(json),
        "view_image" | "read_file" | "list_dir" => {
            vec![Action::Read { tool: tool.into(), target: arguments.path.text().into() }]
        }
        _ => Vec::new(),
    };
    if actions.is_empty() {
        actions.push(Action::Other { tool: tool.into(), input: json.into() });
    }
    actions
}

/// Returns the actions that a Codex tool call would perform, given the `command` field of the input
/// that a hook receives.
pub fn codex_actions(tool: &str, command: Option<&str>) -> Vec<Action> {
    match command {
        Some(text) if tool == "apply_patch" => patch(text),
        Some(command) => {
            let shell = Action::Shell { command: command.into() };
            [shell].into_iter().chain(patch_in_command(command)).collect()
        }
        None => Vec::new(),
    }
}

/// Returns the file edits in a patch that the shell `command` passes to `apply_patch`, perhaps
/// after a `cd`. Codex does not always report such a patch as a separate tool call.
fn patch_in_command(command: &str) -> Vec<Action> {
    let Some((_, text)) = command.split_once("*** Begin Patch") else { return Vec::new() };
    if !PATCH_PROGRAMS.iter().any(|program| command.contains(program)) {
        return Vec::new();
    }
    let mut folder = PathBuf::new();
    for step in &Outline::parse(command).commands {
        match step.program() {
            ("cd", [.., next]) => folder.push(next),
            (program, _) if PATCH_PROGRAMS.contains(&program) => break,
            _ => {}
        }
    }
    let mut edits = patch(text);
    for edit in &mut edits {
        if let Action::Edit { path, .. } = edit {
            *path = folder.join(&path).to_string_lossy().into();
        }
    }
    edits
}

fn shell(command: Raw<'_>) -> Vec<Action> {
    let command = match command.parse::<Vec<String>>().as_deref() {
        Some([program, text]) if PATCH_PROGRAMS.contains(&&**program) => return patch(text),
        Some(argv) => command_line(argv),
        None => command.text().into(),
    };
    match command.split_once("<<") {
        _ if command.is_empty() => Vec::new(),
        // Codex applies such a here-document itself, and starts no shell.
        Some((program, text)) if PATCH_PROGRAMS.contains(&program.trim()) => patch(text),
        _ => vec![Action::Shell { command }],
    }
}

/// Returns the script that `argv` passes to a shell, such as the `X` in `bash -lc X`.
pub fn script(argv: &[String]) -> Option<&str> {
    let [shell, .., flag, script] = argv else { return None };
    let shell = shell.rsplit(['/', '\\']).next()?.trim_end_matches(".exe");
    let known = matches!(shell, "bash" | "zsh" | "sh" | "dash" | "pwsh" | "powershell");
    (known && matches!(flag.as_str(), "-lc" | "-c" | "-Command")).then_some(script)
}

pub fn command_line(argv: &[String]) -> String {
    match script(argv) {
        Some(script) => script.into(),
        None => shlex::try_join(argv.iter().map(String::as_str)).unwrap_or_else(|_| argv.join(" ")),
    }
}

/// Returns one edit for each file in an `apply_patch` patch. A moved file gets an edit that takes the
/// old text from its old path, and one that puts the new text at its new path.
fn patch(text: &str) -> Vec<Action> {
    let mut edits = Vec::new();
    for section in text.split("\n*** ") {
        let (header, body) = section.split_once('\n').unwrap_or((section, ""));
        let Some((verb @ ("Add File" | "Update File" | "Delete File" | "Move to"), path)) =
            header.split_once(": ")
        else {
            continue;
        };
        let (mut old, new) = old_and_new_text(body);
        if let ("Move to", Some(Action::Edit { old: moved, .. })) = (verb, edits.last_mut()) {
            *moved = std::mem::take(&mut old);
        }
        edits.push(Action::Edit { path: path.trim().into(), old, new });
    }
    edits
}

/// Returns the text before and the text after the change that diff `hunks` describe, including
/// context lines.
pub fn old_and_new_text(hunks: &str) -> (String, String) {
    let side = |sign| {
        let lines = hunks.lines().filter_map(|line| line.strip_prefix([sign, ' ']));
        lines.flat_map(|line| [line, "\n"]).collect()
    };
    (side('-'), side('+'))
}

pub fn exit_status(code: Option<i64>) -> Status {
    match code {
        Some(0) => Status::Ok,
        Some(_) => Status::Failed,
        None => Status::Unknown,
    }
}

pub struct ToolOutcome {
    pub status: Status,
    /// The session id of the command's process, if it is still running.
    pub process: Option<u64>,
    pub output: String,
}

impl ToolOutcome {
    pub fn of(result: String) -> Self {
        Self::from_json(&result)
            .or_else(|| Self::from_header(&result))
            .unwrap_or_else(|| Self::from_wording(result))
    }

    fn from_json(result: &str) -> Option<Self> {
        #[derive(Deserialize)]
        struct Wrapped {
            output: String,
            metadata: Metadata,
        }
        #[derive(Deserialize)]
        struct Metadata {
            exit_code: i64,
        }
        let Wrapped { output, metadata } = serde_json::from_str(result).ok()?;
        Some(Self { status: exit_status(Some(metadata.exit_code)), process: None, output })
    }

    /// Parses a Codex tool result that has a header, with the exit code or session id, before its
    /// `Output:` line. Only the header is searched for these, so that a command cannot fake its
    /// exit code by printing one.
    fn from_header(result: &str) -> Option<Self> {
        let (header, output) = result.split_once("\nOutput:")?;
        let output = output.strip_prefix('\n').unwrap_or(output);
        let field = |name| header.lines().rev().find_map(|line| line.strip_prefix(name));
        let process = field("Process running with session ID ").and_then(|id| id.parse().ok());
        let code = field("Process exited with code ").or_else(|| field("Exit code: "));
        let is_truncated = field("Total output lines: ").is_some()
            || output.starts_with("Total output lines: ")
            || output.starts_with("Warning: truncated output");
        let status = match exit_status(code.and_then(|code| code.parse().ok())) {
            Status::Ok if is_truncated => Status::Unknown,
            status => status,
        };
        (code.is_some() || process.is_some()).then(|| Self {
            status,
            process,
            output: output.into(),
        })
    }

    fn from_wording(output: String) -> Self {
        // Older versions log a refusal inside a script only as that script's error.
        let script_error =
            output.split_once("Script error:\n").filter(|_| output.starts_with("Script failed"));
        if script_error.is_some_and(|(_, error)| error.starts_with("patch rejected")) {
            return Self { status: Status::Refused, process: None, output };
        }
        let first_line = output.lines().next().unwrap_or_default();
        let head = &first_line[..first_line.floor_char_boundary(200)];
        let statuses = [
            (REFUSALS, Status::Refused),
            (FAILURES, Status::Failed),
            (UNFINISHED, Status::Unknown),
        ];
        let status = (statuses.into_iter())
            .find(|(phrases, _)| phrases.iter().any(|phrase| head.contains(phrase)))
            .map_or(Status::Ok, |(_, status)| status);
        Self { status, process: None, output }
    }
}
