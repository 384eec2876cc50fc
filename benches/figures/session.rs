//! Stands in for Claude Code and the mod.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Instant;

use judgectl_testkit::Sandbox;
use serde_json::{Map, Value, json};

use crate::common::*;
use crate::millis_since;

/// Makes this program the host. `judgectl hook` takes its environment from its parent, which must
/// therefore be in the sandbox too.
pub const HOST: &str = "--host";

/// Passes each line of input to `judgectl hook`, and answers with its time and its effects.
pub fn host() {
    for request in std::io::stdin().lines().map(Result::unwrap) {
        let mut command = Command::new(JUDGECTL);
        command.arg("hook").stdin(Stdio::piped()).stdout(Stdio::piped());

        let began = Instant::now();
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(request.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        let took = millis_since(began);

        assert!(output.status.success());
        let effects = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
        println!("{}", json!([took, effects.map(Result::unwrap).collect::<Vec<_>>()]));
    }
}

pub struct Session<'s> {
    sandbox: &'s Sandbox,
    memo: Map<String, Value>,
    host: Child,
    answers: Lines<BufReader<ChildStdout>>,
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        self.host.wait().unwrap();
    }
}

impl<'s> Session<'s> {
    pub fn with_goal(sandbox: &'s Sandbox, args: &str) -> Self {
        let mut host = sandbox.command(std::env::current_exe().unwrap()).arg(HOST).into_std();
        let mut host = host.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(host.stdout.take().unwrap()).lines();
        let mut session = Self { sandbox, memo: Map::new(), host, answers };
        session.send(json!({ "kind": "command", "name": "judge", "args": args }));
        assert!(session.memo.contains_key("running"));
        session
    }

    /// Returns how long judgectl took, in milliseconds.
    pub fn send(&mut self, event: Value) -> f64 {
        let root = self.sandbox.workspace();
        let context = json!({
            "session": "s", "root": root, "cwd": root, "headless": false, "columns": 80,
            "memo": self.memo, "watch": { "review": false, "guard": false },
        });
        let request =
            json!({ "version": env!("CARGO_PKG_VERSION"), "context": context, "event": event });
        writeln!(self.host.stdin.as_ref().unwrap(), "{request}").unwrap();

        let answer = self.answers.next().unwrap().unwrap();
        let (took, effects): (f64, Vec<Value>) = serde_json::from_str(&answer).unwrap();
        for effect in effects {
            self.memo.extend(effect["memo"].as_object().cloned().unwrap_or_default());
        }
        self.memo.retain(|_, value| !value.is_null());
        took
    }

    /// A turn of ten calls that changes a file, and its round. Returns the time of the turn's start,
    /// stop and end together, and how much of that the gates and the slower judge took.
    pub fn round(&mut self, index: usize) -> [f64; 2] {
        let mut wall = self.send(json!({ "kind": "turn_start", "text": "" }));
        self.sandbox.write("0/0.rs", format!("fn changed{index}() {{}}\n").repeat(100));
        for call in 0..10 {
            let (input, text) =
                (json!({ "command": format!("cat {call}") }), "output\n".repeat(300));
            self.send(json!({ "kind": "tool_result", "tool": "Bash", "input": input, "text": text, "is_error": false }));
        }
        wall += self.send(json!({ "kind": "stop", "turn": "t", "answer": "Done.", "tasks": [] }));
        wall += self.send(json!({ "kind": "turn_complete", "turn": "t", "reason": "answer", "answer": "", "waiting": false }));

        let report = status(self.sandbox);
        assert_eq!(report["outcome"], "met");
        let millis = |key: &str| {
            report[key].as_array().unwrap().iter().map(|run| run["millis"].as_f64().unwrap())
        };
        [wall, millis("gates").sum::<f64>() + millis("judges").fold(0.0, f64::max)]
    }
}
