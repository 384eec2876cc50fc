//! A scripted model API, a fake host, and sandboxes for the real hosts.
//!
//! A [`Script`] says what the agent and the judges answer, and an [`Api`] serves it on loopback. A
//! [`Sandbox`] runs `judgectl` and the pinned hosts against it in a home of their own, and a
//! [`Screen`] drives an interactive host there. Whatever goes wrong panics with all that is
//! known about it, so tests have no results to unwrap. Tests of judgectl's own rules use the much
//! faster [`fake_host`] in place of Claude Code.
//!
//! ```no_run
//! use judgectl_testkit::{Role, Sandbox, Script, write};
//!
//! let api = Script::new()
//!     .agent([write("a.txt", "helo").then("Done."), write("a.txt", "hello").then("Fixed.")])
//!     .claude_judge(["VERDICT: NG\nNEXT: mend the typo", "VERDICT: OK"])
//!     .codex_judge(["VERDICT: OK"])
//!     .start();
//! # let judgectl = "target/debug/judgectl";
//! // In a test, `judgectl` is `env!("CARGO_BIN_EXE_judgectl")`.
//! let sandbox = Sandbox::new(judgectl).with_hosts(&api).with_git();
//!
//! sandbox
//!     .judgectl(["run", "--goal", "a.txt says hello", "--"])
//!     .args(judgectl_testkit::ALLOW_TOOLS)
//!     .run()
//!     .assert_code(0);
//!
//! assert_eq!(sandbox.read("a.txt"), "hello");
//! assert!(api.prompts()[1].contains("mend the typo"));
//! assert_eq!(api.turns(Role::CodexJudge).len(), 2);
//! sandbox.assert_no_process_left();
//! ```

#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "this code starts processes and makes folders independently of the code under test"
)]

mod api;
mod command;
pub mod fake_host;
mod hosts;
mod managed;
mod process;
mod sandbox;
mod screen;
mod wait;

pub use api::Api;
pub use api::fault::Fault;
pub use api::request::{Request, Role};
pub use api::response::{
    Response, background_bash, background_subagent, bash, read, say, subagent, tool, trial, write,
};
pub use api::script::{Script, Turn};
pub use command::{Command, Output, Running};
pub use fake_host::{Answer, FakeHost, Reaction, ToolResult, ToolStatus, stand_in_judge};
pub use hosts::{ALLOW_TOOLS, Hosts, repository};
pub use process::{Process, Signal, signal};
pub use sandbox::Sandbox;
pub use screen::Screen;
pub use wait::{Latch, wait_at_most, wait_until};
