//! The plugin: the state that `mod/register.tsx` keeps, and the two ways it starts `judgectl hook`.

use std::io::{Seek, Write};
use std::path::PathBuf;
use std::process::{self, Child, Command, Stdio};
use std::{env, fs};

use judgectl_testkit::Answer;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::store::Store;

const CONTEXT: &str = "JUDGECTL_CONTEXT";
/// What each tool call and each answer costs, in dollars. The scripted API costs the real host the same.
const REPLY_COST: f64 = 0.005;

/// Whether the person's config has switched on the features that work without a goal: automatic
/// review, and the guard on tool calls.
#[derive(Default, Serialize, Deserialize)]
struct Watch {
    review: bool,
    guard: bool,
}

/// The facts about prompts and tool calls that the mod knows and the command hooks do not: whether
/// the person typed the prompt, and which calls failed or were allowed.
#[derive(Default, Serialize)]
pub struct Calls {
    pub is_persons_prompt: bool,
    pub failed: Vec<String>,
    pub allowed: Vec<String>,
}

/// The part of judgectl's reply to a mod event that the session acts on.
#[derive(Default, Deserialize)]
pub struct Reply {
    pub prompt: Option<String>,
    pub answer: Option<Answer>,
}

pub struct Plugin {
    pub store: Store,
    pub root: PathBuf,
    /// The current working directory of the agent's shell.
    pub cwd: PathBuf,
    pub calls: Calls,
    /// What the session has cost so far, in dollars.
    cost: f64,
    /// The messages that the fake host has shown the person since the test's last step.
    pub logs: Vec<String>,
    pub band: String,
    is_headless: bool,
    memo: Value,
    watch: Watch,
}

impl Plugin {
    /// Loads the mod into a session that is starting.
    pub fn load(store: Store, is_headless: bool) -> Self {
        let root = env::current_dir().expect("the current folder");
        let mut plugin = Self {
            memo: store.read("memo").unwrap_or_else(|| json!({})),
            cost: store.read("cost").and_then(|cost| cost.as_f64()).unwrap_or_default(),
            store,
            cwd: root.clone(),
            root,
            calls: Calls::default(),

            logs: Vec::new(),
            band: String::new(),
            is_headless,
            watch: Watch::default(),
        };
        let has_memo =
            plugin.memo.as_object().into_iter().flatten().any(|(_, field)| !field.is_null());
        if has_memo || config_may_watch() {
            plugin.send(json!({"kind": "session_start"}));
        }
        plugin
    }

    /// Resets the mod's state and continues under a new session id, as after `/clear`.
    pub fn switch_to(&mut self, store: Store) {
        self.store = store;
        self.memo = json!({});
        self.cost = 0.0;
        self.band.clear();
    }

    pub fn charge_for_reply(&mut self) {
        self.cost += REPLY_COST;
        self.store.write("cost", &json!(self.cost));
    }

    /// Returns whether `field` is set in the memo, the session state that the mod keeps for
    /// judgectl.
    pub fn remembers(&self, field: &str) -> bool {
        !matches!(self.memo[field], Value::Null | Value::Bool(false))
    }

    /// Returns whether the mod reports the agent's turns to judgectl.
    pub fn is_listening(&self) -> bool {
        self.watch.review
            || ["goal", "drafting", "review"].iter().any(|field| self.remembers(field))
    }

    fn runs_hooks(&self) -> bool {
        self.is_listening() || self.watch.guard
    }

    fn context(&self) -> Value {
        json!({
            "version": env!("CARGO_PKG_VERSION"),
            "session": self.store.session,
            "root": self.root,
            "cwd": self.cwd,
            "headless": self.is_headless,
            "columns": 76,
            "memo": self.memo,
            "watch": self.watch,
            "calls": self.calls,
            "voice": false,
        })
    }

    /// Builds the command for a child process of the fake host, with the environment variables that
    /// the real host adds and withholds.
    pub fn child(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env("CLAUDECODE", "1").env_remove("CLAUDE_CODE_OAUTH_TOKEN").env_remove(CONTEXT);
        if self.runs_hooks() {
            command.env(CONTEXT, self.context().to_string());
        }
        command
    }

    /// Sends a mod event to `judgectl hook` and returns the reply. Stores the reply's memo (the
    /// session state that the mod keeps) and the text that it shows the person.
    pub fn send(&mut self, event: Value) -> Reply {
        let is_command = event["kind"] == "command";
        let mut request = self.context();
        request["meter"] = json!(self.cost);
        request["event"] = event;
        let process = self.start_judgectl(&["hook"], &request);
        let output = process.wait_with_output().expect("judgectl's output");
        if !output.status.success() {
            let cause = String::from_utf8_lossy(&output.stderr);
            let text = format!("The goal is NOT verified: judgectl failed: {}", cause.trim());
            if is_command {
                return Reply { prompt: None, answer: Some(Answer { text, code: 6 }) };
            }
            self.logs.push(text);
            return Reply::default();
        }

        let reply: Value = serde_json::from_slice(&output.stdout).expect("a reply in JSON");
        let notices = list(&reply["logs"]).iter().chain([&reply["toast"], &reply["fill"]]);
        self.logs.extend(notices.filter_map(Value::as_str).map(String::from));
        if reply["pane"].is_array() {
            self.logs.push(plain_text(&reply["pane"]));
        }
        if reply["progress"].is_object() {
            self.band = plain_text(&reply["progress"]["band"]);
        }
        self.watch = Watch::deserialize(&reply["watch"]).expect("the reply's watchers");
        if reply["memo"] != self.memo {
            self.memo = reply["memo"].clone();
            self.store.write("memo", &self.memo);
        }
        Reply::deserialize(&reply).expect("a reply")
    }

    /// Starts a command hook, unless `mod/hooks.json` would skip judgectl.
    pub fn start_hook(&self, event: &str, mut payload: Value) -> Option<Child> {
        payload["hook_event_name"] = json!(event);
        payload["session_id"] = json!(self.store.session);
        payload["cwd"] = json!(self.cwd);
        let host = process::id().to_string();
        self.runs_hooks().then(|| self.start_judgectl(&["hook", "--host", &host], &payload))
    }

    /// Waits for a command hook. Returns what it printed, or `None` if it failed.
    pub fn finish_hook(&mut self, hook: Child) -> Option<Value> {
        let output = hook.wait_with_output().expect("the hook's output");
        if !output.status.success() {
            let cause = String::from_utf8_lossy(&output.stderr);
            self.logs.push(format!("hook error ({}): {}", output.status, cause.trim()));
            return None;
        }
        let printed: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
        self.logs.extend(printed["systemMessage"].as_str().map(String::from));
        Some(printed)
    }

    /// Runs a command hook to its end. One that is skipped counts as having printed nothing.
    pub fn run_hook(&mut self, event: &str, payload: Value) -> Option<Value> {
        match self.start_hook(event, payload) {
            Some(hook) => self.finish_hook(hook),
            None => Some(Value::Null),
        }
    }

    fn start_judgectl(&self, args: &[&str], input: &Value) -> Child {
        let mut stdin = tempfile::tempfile().expect("a temporary file");
        stdin.write_all(input.to_string().as_bytes()).expect("room for the input");
        stdin.rewind().expect("the input's start");
        let mut command = self.child("judgectl");
        command.args(args).stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.spawn().expect("judgectl on the PATH")
    }
}

/// Returns whether the person's config may switch on automatic review or the always-on guard, by
/// the same rough text search that the mod uses.
fn config_may_watch() -> bool {
    let in_home = || env::home_dir().expect("a home folder").join(".config");
    let folder = env::var_os("XDG_CONFIG_HOME").map_or_else(in_home, PathBuf::from);
    let config = fs::read_to_string(folder.join("judgectl/config.toml")).unwrap_or_default();
    let mut settings = config.lines().filter_map(|line| line.split('#').next());
    settings.any(|line| line.contains("always") || line.contains("review") && line.contains("true"))
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Converts JSON lines of styled text spans to plain text.
fn plain_text(lines: &Value) -> String {
    let join = |line| list(line).iter().filter_map(|span| span["text"].as_str()).collect();
    list(lines).iter().map(join).collect::<Vec<String>>().join("\n")
}
