//! A sandbox with scripted judges, and sessions for them to read.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use judgectl_testkit::{Command, Output, Sandbox};
use regex::Regex;
use serde_json::{Value, json};

use crate::common::{JUDGECTL, OK};

pub const PANEL: &str = r#"
[[judge]]
name = "first"
kind = "command"
command = ["first"]

[[judge]]
name = "second"
kind = "command"
command = ["second"]
"#;

/// A sandbox with a [`PANEL`] that says OK, and [`Log::greeting`] as the [`log`](Self::log).
pub struct Court(Sandbox);

impl Court {
    pub fn new() -> Self {
        Self::of(Sandbox::new(JUDGECTL))
    }

    pub fn of(sandbox: Sandbox) -> Self {
        let court = Self(sandbox);
        court.config(PANEL);
        court.replies(OK, OK);
        court.session(Log::greeting());
        court
    }

    /// With `files` as the first commit on `main`.
    pub fn in_repository(files: &[(&str, &str)]) -> Self {
        let sandbox = Sandbox::new(JUDGECTL);
        for (path, content) in files {
            sandbox.write(path, content);
        }
        Self::of(sandbox.with_git())
    }

    /// The judge keeps its packet, as the file `$packet`, and then runs `script`.
    pub fn judge(&self, name: &str, script: &str) {
        let keep = format!(r#"packet=$(mktemp "$HOME/packet-{name}-XXXXXX"); cat > "$packet""#);
        self.script(name, &format!("{keep}\n{script}"));
    }

    pub fn replies(&self, first: &str, second: &str) {
        for (name, reply) in [("first", first), ("second", second)] {
            self.judge(name, &format!("cat <<'END'\n{reply}\nEND"));
        }
    }

    /// What the judges have been sent, in the order of their names.
    pub fn packets(&self) -> Vec<String> {
        let files = files(&self.home()).into_iter();
        let packets = files.filter(|(path, _)| path.to_string_lossy().starts_with("packet-"));
        packets.map(|(_, bytes)| String::from_utf8(bytes).unwrap()).collect()
    }

    pub fn log(&self) -> PathBuf {
        self.root().join("session.jsonl")
    }

    pub fn session(&self, log: Log) {
        self.write(self.log(), log.0);
    }

    pub fn check(&self, flags: &[&str]) -> Command {
        self.judgectl(["check"]).arg(self.log()).args(flags)
    }

    #[track_caller]
    pub fn packet(&self, flags: &[&str]) -> String {
        self.check(flags).arg("--dry-run").run().assert_code(0).stdout
    }

    /// Checks the log, and returns the recording that it wrote to `path`.
    #[track_caller]
    pub fn record(&self, path: &str, flags: &[&str]) -> Value {
        self.check(flags).args(["--record", path]).run();
        serde_json::from_str(&self.read(path)).unwrap()
    }

    pub fn state(&self) -> PathBuf {
        self.home().join(".local/state/judgectl")
    }

    /// All that a person sees, without what differs from run to run.
    pub fn screen(&self, output: &Output) -> String {
        let text = format!("{}{}exit {}", output.stderr, output.stdout, output.code);
        let text = text.replace(self.root().to_str().unwrap(), "[root]");
        Regex::new(r"\b(\d+m )?[\d.]+s\b").unwrap().replace_all(&text, "[time]").into()
    }
}

impl Deref for Court {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

/// A Claude Code session.
#[derive(Default)]
pub struct Log(pub String);

impl Log {
    pub fn asking(request: &str) -> Self {
        Self::default().user(request)
    }

    pub fn greeting() -> Self {
        Self::asking("Make a.txt say hello").bash("echo hello > a.txt", "").say("It says hello.")
    }

    pub fn record(mut self, record: Value) -> Self {
        self.0 += &format!("{record}\n");
        self
    }

    pub fn user(self, content: impl Into<Value>) -> Self {
        self.record(json!({"type": "user", "message": {"content": content.into()}}))
    }

    pub fn say(self, text: &str) -> Self {
        self.assistant(json!({"type": "text", "text": text}))
    }

    pub fn bash(self, command: &str, output: &str) -> Self {
        self.tool("Bash", json!({"command": command}), output)
    }

    pub fn tool(self, name: &str, input: Value, output: &str) -> Self {
        let (id, failed) = (format!("call{}", self.0.len()), output.starts_with("Exit code"));
        self.assistant(json!({"type": "tool_use", "id": id, "name": name, "input": input})).user(
            json!([{"type": "tool_result", "tool_use_id": id, "content": output, "is_error": failed}]),
        )
    }

    fn assistant(self, block: Value) -> Self {
        let id = format!("message{}", self.0.len());
        self.record(json!({"type": "assistant", "message": {"id": id, "content": [block]}}))
    }
}

/// Every file below `folder`, by its path from there.
pub fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let walk = ignore::WalkBuilder::new(folder).standard_filters(false).build();
    let paths = walk.map(|entry| entry.unwrap().into_path()).filter(|path| path.is_file());
    paths.map(|path| (path.strip_prefix(folder).unwrap().into(), fs::read(path).unwrap())).collect()
}

#[track_caller]
pub fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "expected {part:?} in:\n{text}");
    }
}

#[track_caller]
pub fn assert_lacks(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(!text.contains(part), "did not expect {part:?} in:\n{text}");
    }
}
