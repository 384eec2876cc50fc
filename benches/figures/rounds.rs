//! What judgectl itself adds to a round and to a tool call, driven as the mod drives it.

use std::io::Write;
use std::process::Stdio;
use std::time::{Duration, Instant};

use judgectl_testkit::{Sandbox, Script, say};
use serde_json::{Value, json};

use crate::common::*;
use crate::{medians, millis_since, time};

/// Stands in for the mod.
struct Session<'s> {
    sandbox: &'s Sandbox,
    memo: serde_json::Map<String, Value>,
}

impl<'s> Session<'s> {
    fn with_goal(sandbox: &'s Sandbox, args: &str) -> Self {
        let mut session = Self { sandbox, memo: Default::default() };
        session.send(json!({ "kind": "command", "name": "judge", "args": args }));
        assert!(session.memo.contains_key("running"));
        session
    }

    /// Returns how long judgectl took, in milliseconds.
    fn send(&mut self, event: Value) -> f64 {
        let root = self.sandbox.workspace();
        let context = json!({
            "session": "s", "root": root, "cwd": root, "headless": false, "columns": 80,
            "memo": self.memo, "watch": { "review": false, "guard": false },
        });
        let request =
            json!({ "version": env!("CARGO_PKG_VERSION"), "context": context, "event": event })
                .to_string();
        let mut command = self.sandbox.judgectl(["hook"]).into_std();
        command.stdin(Stdio::piped()).stdout(Stdio::piped());

        let began = Instant::now();
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(request.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        let took = millis_since(began);

        assert!(output.status.success());
        for effect in serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>() {
            self.memo.extend(effect.unwrap()["memo"].as_object().cloned().unwrap_or_default());
        }
        self.memo.retain(|_, value| !value.is_null());
        took
    }

    /// A turn of ten calls that changes a file, and its round. Returns the time of the turn's start,
    /// stop and end together, and how much of that the gates and the slower judge took.
    fn round(&mut self, index: usize) -> [f64; 2] {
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

fn repository(files: usize, judge: &str) -> Sandbox {
    let sandbox = Sandbox::new(JUDGECTL);
    for file in 0..files {
        sandbox.write(format!("{}/{file}.rs", file / 100), format!("fn f{file}() {{}}\n"));
    }
    let seat = |name| {
        format!("[[judge]]\nname = '{name}'\nkind = 'command'\ncommand = ['sh', '-c', '{judge}']\n")
    };
    sandbox.config(&["a", "b"].map(seat).concat());
    let sandbox = sandbox.with_git();
    // Until its index is newer than the files, `git status` reads them all, which would flatter us.
    std::thread::sleep(Duration::from_secs(2));
    sandbox.git(["status"]);
    sandbox
}

/// A releasing round with a gate, which is the dearest kind: it takes three snapshots.
pub fn overhead() {
    for files in [200, 50_000] {
        let sandbox = repository(files, "echo OK");
        let [own, git] = medians(11, |index| {
            let [wall, others] = Session::with_goal(&sandbox, "--gate true change it").round(index);
            [wall - others, time(sandbox.command("git").arg("status"))]
        });
        println!(
            "  {files} files: {own:.1} ms a round, git status {git:.1} ms ({:+.1} ms, {:.2}x)",
            own - git,
            own / git
        );
    }
}

pub fn wall() {
    let tell = |label: &str, sandbox: &Sandbox, args: &str| {
        let [wall, others] = medians(5, |index| Session::with_goal(sandbox, args).round(index));
        println!(
            "  {label}: {wall:.0} ms, of which gates and the slower judge {others:.0} ms ({:.3}x)",
            wall / others
        );
    };
    let sandbox = repository(200, "sleep 2; echo OK");
    tell("two 2 s judges", &sandbox, "change it");
    tell("a 1 s gate as well", &sandbox, "--gate 'sleep 1' change it");
    let api = Script::new().judges([say(OK).delayed(Duration::from_secs(2))]).start();
    tell("claude and codex, with 2 s models", &crate::common::sandbox(&api), "change it");
}

pub fn guard() {
    let sandbox = repository(200, "echo OK");
    let mut session = Session::with_goal(&sandbox, "change it");
    let command = "cd src && cargo test --workspace 2>&1 | tail -20; rm -rf ./notes";
    let call = json!({ "kind": "tool_call", "tool": "Bash", "input": { "command": command } });
    let [guard, version] =
        medians(201, |_| [session.send(call.clone()), time(sandbox.judgectl(["--version"]))]);
    println!("  {guard:.2} ms, judgectl --version {version:.2} ms ({:.2}x)", guard / version);
}
