//! What judgectl itself adds to a round and to a tool call, driven as the mod drives it.

use std::time::Duration;

use judgectl_testkit::{Sandbox, Script, say};
use serde_json::json;

use crate::common::*;
use crate::session::{Session, shell_call};
use crate::{medians, time};

pub fn repository(files: usize, judge: &str) -> Sandbox {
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

/// A round after a turn that made ten chains of folders, with a file at the end of each.
pub fn depth() {
    let [shallow, deep] = medians(7, |index| {
        [50, 150].map(|depth| {
            let sandbox = judged_by(SAYS_OK, Sandbox::new(JUDGECTL).with_git());
            let mut session = Session::with_goal(&sandbox, "nest it");
            for chain in 0..10 {
                sandbox.write(format!("{chain}/{}file", "d/".repeat(depth)), "text");
            }
            let [wall, others] = session.round(index);
            wall - others
        })
    });
    println!("  depth 50: {shallow:.0} ms, depth 150: {deep:.0} ms ({:.1}x)", deep / shallow);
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
    let [guard, in_shell, version] = medians(201, |_| {
        let bare = session.bare_hook("PreToolUse", shell_call(command));
        [
            bare,
            session.hook("PreToolUse", shell_call(command)),
            time(sandbox.judgectl(["--version"])),
        ]
    });
    println!("  {guard:.2} ms, judgectl --version {version:.2} ms ({:.2}x)", guard / version);
    println!("  with the shell that denies the call if judgectl crashes: {in_shell:.2} ms");
}

pub fn calls() {
    let sandbox = repository(200, "echo OK");
    let [mut early, mut late] = [50, 5000].map(|calls| {
        let mut session = Session::with_goal(&sandbox, "change it");
        session.mod_event(json!({ "kind": "turn_start" }));
        (0..calls - 25).for_each(|call| _ = session.tool_call(call));
        session
    });
    let mut idle = Session::new(&sandbox);
    let [early, late, idle] =
        medians(51, |call| [&mut early, &mut late, &mut idle].map(|it| it.tool_call(call)));
    println!("  the 50th {early:.2} ms, the 5,000th {late:.2} ms ({:.2}x)", late / early);
    println!("  with no goal {idle:.2} ms");
}
