//! Stands in for Claude Code and the mod.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Instant;

use judgectl_testkit::{Sandbox, repository};
use serde_json::{Value, json};

use crate::common::*;
use crate::millis_since;

/// Makes this program the host. `judgectl hook` takes its environment from the host, which must
/// therefore be in the sandbox too.
pub const HOST: &str = "--host";

/// Starts the program that each line of input asks for, and answers with its time and its output.
pub fn host() {
    for line in std::io::stdin().lines().map(Result::unwrap) {
        let (argv, context, input): (Vec<String>, String, Value) =
            serde_json::from_str(&line).unwrap();
        let mut command = Command::new(&argv[0]);
        command.args(&argv[1..]).env("JUDGECTL_CONTEXT", context);
        let input = input.to_string();

        let began = Instant::now();
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        // With no goal, a hook leaves without reading.
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        let output = child.wait_with_output().unwrap();
        let took = millis_since(began);

        assert!(output.status.success());
        println!("{}", json!([took, serde_json::from_slice::<Value>(&output.stdout).ok()]));
    }
}

pub struct Session<'s> {
    sandbox: &'s Sandbox,
    memo: Value,
    host: Child,
    answers: Lines<BufReader<ChildStdout>>,
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        self.host.wait().unwrap();
    }
}

impl<'s> Session<'s> {
    pub fn new(sandbox: &'s Sandbox) -> Self {
        let mut host = sandbox.command(std::env::current_exe().unwrap()).arg(HOST).into_std();
        let mut host = host.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(host.stdout.take().unwrap()).lines();
        Self { sandbox, memo: json!({}), host, answers }
    }

    pub fn with_goal(sandbox: &'s Sandbox, args: &str) -> Self {
        let mut session = Self::new(sandbox);
        session.mod_event(json!({ "kind": "command", "name": "judge", "args": args }));
        assert_eq!(session.memo["running"], true);
        session
    }

    fn id(&self) -> String {
        self.host.id().to_string()
    }

    fn context(&self) -> Value {
        json!({
            "version": env!("CARGO_PKG_VERSION"), "session": self.id(), "root": self.sandbox.workspace(),
            "cwd": self.sandbox.workspace(), "headless": false, "columns": 80, "memo": self.memo,
            "watch": { "review": false, "guard": false },
            "calls": { "is_persons_prompt": false, "failed": [], "allowed": [] },
        })
    }

    fn start(&mut self, argv: Value, input: Value) -> (f64, Value) {
        let is_listening = self.memo["running"] == true;
        let context = if is_listening { self.context().to_string() } else { String::new() };
        writeln!(self.host.stdin.as_ref().unwrap(), "{}", json!([argv, context, input])).unwrap();
        serde_json::from_str(&self.answers.next().unwrap().unwrap()).unwrap()
    }

    /// This and the next two return how long judgectl took, in milliseconds.
    pub fn mod_event(&mut self, event: Value) -> f64 {
        let mut request = self.context();
        request["event"] = event;
        let (took, mut reply) = self.start(json!([JUDGECTL, "hook"]), request);
        self.memo = reply["memo"].take();
        took
    }

    /// Runs the command that `mod/hooks.json` has for the event, its shell included.
    pub fn hook(&mut self, name: &str, payload: Value) -> f64 {
        let hooks = std::fs::read(repository().join("mod/hooks.json")).unwrap();
        let hooks: Value = serde_json::from_slice(&hooks).unwrap();
        let hook = &hooks["hooks"][name][0]["hooks"][0];
        let argv = json!([hook["command"], hook["args"][0], hook["args"][1], JUDGECTL]);
        self.start(argv, self.payload(name, payload)).0
    }

    /// The same, with no shell around judgectl.
    pub fn bare_hook(&mut self, name: &str, payload: Value) -> f64 {
        let argv = json!([JUDGECTL, "hook", "--host", self.id()]);
        self.start(argv, self.payload(name, payload)).0
    }

    fn payload(&self, name: &str, mut payload: Value) -> Value {
        payload["hook_event_name"] = name.into();
        (payload["session_id"], payload["cwd"]) =
            (json!(self.id()), json!(self.sandbox.workspace()));
        payload
    }

    /// The hooks before and after one shell call.
    pub fn tool_call(&mut self, number: usize) -> f64 {
        let call = shell_call(&format!("cat {number}"));
        self.hook("PreToolUse", call.clone())
            + self.hook("PostToolBatch", json!({ "tool_calls": [call] }))
    }

    /// A turn of ten calls that changes a file, and its round. Returns the time of the turn's start,
    /// stop and end together, and how much of that the gates and the slower judge took.
    pub fn round(&mut self, index: usize) -> [f64; 2] {
        let mut wall = self.mod_event(json!({ "kind": "turn_start" }));
        self.sandbox.write("0/0.rs", format!("fn changed{index}() {{}}\n").repeat(100));
        for call in 0..10 {
            self.tool_call(call);
        }
        wall += self.hook("Stop", json!({ "last_assistant_message": "Done." }));
        wall += self
            .mod_event(json!({ "kind": "turn_complete", "reason": "answer", "waiting": false }));

        let report = status(self.sandbox);
        assert_eq!(report["outcome"], "met");
        let millis = |key: &str| {
            report[key].as_array().unwrap().iter().map(|run| run["millis"].as_f64().unwrap())
        };
        [wall, millis("gates").sum::<f64>() + millis("judges").fold(0.0, f64::max)]
    }
}

pub fn shell_call(command: &str) -> Value {
    json!({
        "tool_name": "Bash", "tool_use_id": "id", "tool_input": { "command": command },
        "tool_response": "output\n".repeat(300),
    })
}
