//! What judgectl itself adds to a round and to a tool call, driven as the mod drives it.

use std::time::Duration;

use judgectl_testkit::{Sandbox, Script, say};
use serde_json::json;

use crate::common::*;
use crate::session::Session;
use crate::{medians, time};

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
