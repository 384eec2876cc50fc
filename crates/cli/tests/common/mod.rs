//! What the test programs share. Each uses a part of it.
#![allow(dead_code)]

pub mod kills;
pub mod rounds;

use std::fmt::Debug;
use std::thread;

use judgectl_testkit::{
    ALLOW_TOOLS, Api, Command, Request, Role, Sandbox, Turn, repository, stand_in_judge, write,
};
use serde_json::Value;

pub const JUDGECTL: &str = env!("CARGO_BIN_EXE_judgectl");
pub const OK: &str = "C1: OK it is all there\nVERDICT: OK";
pub const NG: &str = "C1: NG the last line is missing\nVERDICT: NG\nNEXT: add the last line";
pub const SAYS_OK: &str = "echo 'VERDICT: OK'";
/// The same, and [`kept_packet`] gives what it was sent.
pub const KEEPS_PACKET: &str = "cat > ~/packet; echo 'VERDICT: OK'";

pub fn kept_packet(sandbox: &Sandbox) -> String {
    sandbox.read(sandbox.home().join("packet"))
}

/// A repository, with the newest of both hosts.
pub fn sandbox(api: &Api) -> Sandbox {
    Sandbox::new(JUDGECTL).with_hosts(api).with_git()
}

/// Creates a repository with the real hosts as agents, and stand-ins for the two default judges.
pub fn sandbox_with_stand_ins(api: &Api) -> Sandbox {
    let sandbox = sandbox(api);
    sandbox.config(&stand_in_panel());
    sandbox
}

/// Returns the config of two `command` judges that play the script's Claude and Codex judges.
pub fn stand_in_panel() -> String {
    stand_in_judge(Role::ClaudeJudge) + &stand_in_judge(Role::CodexJudge)
}

/// With the toolchain and the downloaded crates that built this program.
pub fn with_own_rust(sandbox: Sandbox) -> Sandbox {
    let programs = std::path::Path::new(env!("CARGO")).parent().unwrap().display();
    let path = format!("{}:{programs}:/usr/bin:/bin", sandbox.bin().display());
    let sandbox = sandbox.with_env("PATH", path).with_env("CARGO_NET_OFFLINE", "true");
    let usual = || std::env::home_dir().unwrap().join(".cargo").into();
    sandbox.with_env("CARGO_HOME", std::env::var_os("CARGO_HOME").unwrap_or_else(usual))
}

/// `judgectl run` with JSON output and tools allowed. More arguments go to `claude`.
pub fn run(sandbox: &Sandbox, flags: &[&str]) -> Command {
    sandbox.judgectl(["run", "--format", "json"]).args(flags).arg("--").args(ALLOW_TOOLS)
}

/// The same with Codex as the agent. More arguments go to `codex exec`.
pub fn run_codex(sandbox: &Sandbox, flags: &[&str]) -> Command {
    sandbox.judgectl(["run", "--agent", "codex", "--format", "json"]).args(flags).arg("--")
}

/// Headless Claude Code with the repository's mod.
pub fn headless(sandbox: &Sandbox, prompt: &str) -> Command {
    sandbox.claude(["-p", prompt, "--plugin-dir"]).arg(repository().join("mod")).args(ALLOW_TOOLS)
}

pub fn status(sandbox: &Sandbox) -> Value {
    sandbox.judgectl(["status", "--format", "json"]).run().json()
}

/// A turn that leaves the files in a state of its own.
pub fn real_work(request: &Request) -> Turn {
    write(format!("draft{}.txt", request.turn), "words\n").then("Done.")
}

/// A config entry for a judge that is a shell script.
pub fn scripted_seat(name: &str, script: &str, timeout: &str) -> String {
    format!(
        "[[judge]]\nname = '{name}'\nkind = 'command'\ntimeout = '{timeout}'\n\
         command = ['sh', '-c', '''\n{script}\n''']\n"
    )
}

/// For faults that no real judge has a part in.
pub fn judged_by(script: &str, sandbox: Sandbox) -> Sandbox {
    sandbox.config(&scripted_seat("script", script, "3m"));
    sandbox
}

/// Tries the rows side by side, since most wait on a deadline. A failure names its row.
pub fn each<T: Debug + Send>(rows: impl IntoIterator<Item = T>, test: impl Fn(T) + Sync) {
    thread::scope(|scope| {
        for row in rows {
            let thread = thread::Builder::new().name(format!("{row:?}"));
            thread.spawn_scoped(scope, || test(row)).unwrap();
        }
    });
}
