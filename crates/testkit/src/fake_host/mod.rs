//! A stand-in for Claude Code with the mod loaded, for tests of judgectl's own rules.
//!
//! The `fake-claude` program of this crate sends the real `judgectl hook` the same mod events and
//! command hooks as the real host, and runs the agent's tools itself. It is a process of its own
//! because judgectl reads the host's arguments and environment, and checks that it is alive.
//!
//! There are two ways to use it:
//!
//! - [`Sandbox::with_fake_claude`] puts it on the PATH as `claude`, for `judgectl run`, `resume`
//!   and `queue`, and for `claude -p`. The agent plays the [`Script`](crate::Script) that the
//!   sandbox's API serves, as it does on the real host.
//! - [`FakeHost`] is an interactive session, in which the test plays both the person and the agent.
//!
//! It has the tools `Bash`, `Read` and `Write`. It has no permission rules, settings, subagents or
//! transcript. Judges must be of the kind `command`: a shell script, or a [`stand_in_judge`].

#[doc(hidden)]
pub mod wire;

use std::ffi::{OsStr, OsString};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;

use serde_json::{Value, json};

use self::wire::Step;
pub use self::wire::{Answer, Reaction, ToolResult, ToolStatus};
use crate::command::WATCHDOG;
use crate::{Role, Sandbox};

impl Sandbox {
    /// Puts the fake host on the PATH as `claude`. Its agent needs [an API](Self::with_api).
    pub fn with_fake_claude(self) -> Self {
        self.with_program("claude", program())
    }
}

/// An interactive session of the fake host. Each method is one step, and returns when it is done.
///
/// ```no_run
/// use judgectl_testkit::{FakeHost, Sandbox};
///
/// let sandbox = Sandbox::new("target/debug/judgectl").with_git();
/// sandbox.config("[[judge]]\nname = 'a'\nkind = 'command'\ncommand = ['echo', 'VERDICT: OK']");
/// let mut host = FakeHost::open(&sandbox);
///
/// assert!(host.type_line("/judge --gate 'test -f a.txt' write a.txt").is_in_turn);
/// assert!(host.stop("Done.").prompt.is_some(), "the gate fails, so another turn begins");
/// host.write("a.txt", "hello");
/// assert!(!host.stop("Done.").is_in_turn);
/// ```
///
/// Dropping it kills the host, as a crash would. The agent's steps panic outside a turn.
pub struct FakeHost {
    process: Child,
    lines: Receiver<String>,
    latest: Reaction,
}

/// Methods that open, close and inspect a session of the fake host.
impl FakeHost {
    /// Starts a new session in the workspace.
    #[track_caller]
    pub fn open(sandbox: &Sandbox) -> Self {
        Self::open_with(sandbox, [] as [OsString; 0])
    }

    /// Reopens the session with this id, as `claude --resume` does.
    #[track_caller]
    pub fn resume(sandbox: &Sandbox, session: &str) -> Self {
        Self::open_with(sandbox, ["--resume", session])
    }

    /// Starts a session with Claude Code's arguments, such as `--add-dir` or `--continue`.
    #[track_caller]
    pub fn open_with(sandbox: &Sandbox, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        let mut command = sandbox.command(program()).args(args).into_std();
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = command.spawn().expect("the fake host starts");
        let stdout = BufReader::new(process.stdout.take().expect("a pipe"));
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            stdout.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        let mut host = Self { process, lines, latest: Reaction::default() };
        host.receive("its start");
        host
    }

    /// Ends the fake host's session as `/exit` does. A turn that is under way is interrupted first.
    #[track_caller]
    pub fn close(mut self) -> Reaction {
        self.step(Step::Close)
    }

    pub fn pid(&self) -> u32 {
        self.process.id()
    }

    pub fn session(&self) -> &str {
        &self.latest.session
    }

    pub fn is_in_turn(&self) -> bool {
        self.latest.is_in_turn
    }

    /// Returns the fake host's reaction to the test's latest step, or to the session's start.
    pub fn latest(&self) -> &Reaction {
        &self.latest
    }
}

/// Methods with which a test acts as the person at the fake host.
impl FakeHost {
    /// Types a `/judge…` command or a plain prompt.
    ///
    /// During a turn, only `/judge-status`, `/judge-stop` and plain prompts may be typed. The agent
    /// takes such a prompt in at once. The real host queues the other commands until the turn ends.
    #[track_caller]
    pub fn type_line(&mut self, line: &str) -> Reaction {
        self.step(Step::Type { line: line.into() })
    }

    /// Presses Esc, which ends the turn and any round that it is in.
    #[track_caller]
    pub fn escape(&mut self) -> Reaction {
        self.step(Step::Escape)
    }

    /// Types `/clear`, which gives the session a new id. A turn is interrupted first.
    #[track_caller]
    pub fn clear(&mut self) -> Reaction {
        self.step(Step::Clear)
    }
}

/// Methods with which a test acts as the agent in the fake host.
impl FakeHost {
    /// Runs a shell command as the agent. If judgectl's guard asks for permission, the person says
    /// no.
    #[track_caller]
    pub fn bash(&mut self, command: &str) -> ToolResult {
        self.tool("Bash", json!({"command": command}), false)
    }

    /// Runs a shell command as the agent. If judgectl's guard asks for permission, the person
    /// allows the command.
    #[track_caller]
    pub fn bash_approved(&mut self, command: &str) -> ToolResult {
        self.tool("Bash", json!({"command": command}), true)
    }

    /// Starts a background shell command as the agent. The command outlives the tool call.
    #[track_caller]
    pub fn background_bash(&mut self, command: &str) -> ToolResult {
        self.tool("Bash", json!({"command": command, "run_in_background": true}), false)
    }

    /// Writes a file with the `Write` tool. A relative path starts at the shell's folder.
    #[track_caller]
    pub fn write(&mut self, path: impl AsRef<Path>, text: &str) -> ToolResult {
        self.tool("Write", json!({"file_path": path.as_ref(), "content": text}), false)
    }

    /// Ends the agent's turn with `answer`, and waits for the round of judging. If judgectl sends a
    /// prompt to continue, that prompt starts the next turn.
    #[track_caller]
    pub fn stop(&mut self, answer: &str) -> Reaction {
        self.begin_stop(answer);
        self.end_turn()
    }

    /// Starts the Stop hook and returns at once, so that the test can act during the round.
    ///
    /// Go on with [`Self::await_stop_hook`], [`Self::end_turn`] or [`Self::escape`].
    #[track_caller]
    pub fn begin_stop(&mut self, answer: &str) {
        self.step(Step::BeginStop { answer: answer.into() });
    }

    /// Waits for the Stop hook. The round's result is then pending, and the agent's turn has not
    /// yet ended.
    #[track_caller]
    pub fn await_stop_hook(&mut self) -> Reaction {
        self.step(Step::AwaitStopHook)
    }

    /// Waits for the Stop hook, if one runs, and ends the turn.
    #[track_caller]
    pub fn end_turn(&mut self) -> Reaction {
        self.step(Step::EndTurn)
    }

    /// Ends the turn with an API error, which the host words as `message`.
    #[track_caller]
    pub fn api_error(&mut self, message: &str) -> Reaction {
        self.step(Step::ApiError { message: message.into() })
    }

    /// Waits between turns until a background job ends, which starts a turn.
    #[track_caller]
    pub fn await_job(&mut self) -> Reaction {
        self.step(Step::AwaitJob)
    }

    #[track_caller]
    fn tool(&mut self, name: &str, input: Value, is_approved: bool) -> ToolResult {
        let reaction = self.step(Step::Tool { name: name.into(), input, is_approved });
        reaction.tool.expect("a tool call has a result")
    }

    #[track_caller]
    fn step(&mut self, step: Step) -> Reaction {
        let line = serde_json::to_string(&step).expect("a step is JSON");
        let stdin = self.process.stdin.as_mut().expect("a pipe");
        writeln!(stdin, "{line}").expect("the fake host is running");
        self.receive(&line)
    }

    #[track_caller]
    fn receive(&mut self, step: &str) -> Reaction {
        let line = match self.lines.recv_timeout(WATCHDOG) {
            Ok(line) => line,
            Err(error) => panic!("the fake host did not react to {step}: {error}"),
        };
        self.latest = serde_json::from_str(&line).expect("a reaction");
        self.latest.clone()
    }
}

impl Drop for FakeHost {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

/// Returns the `[[judge]]` TOML table of a `command` judge that plays `role` in the API's script.
///
/// It has the name of the default judge that it stands in for, starts far sooner, and has no tools.
pub fn stand_in_judge(role: Role) -> String {
    let (name, kind) = match role {
        Role::ClaudeJudge => ("sonnet", "claude"),
        Role::CodexJudge => ("codex", "codex"),
        _ => panic!("{role:?} is not a judge"),
    };
    let command = json!([program(), "--stand-in-judge", kind]);
    format!("[[judge]]\nname = '{name}'\nkind = 'command'\ncommand = {command}\n")
}

/// Returns the path of `fake-claude`, which Cargo builds into the folder above the test programs.
fn program() -> PathBuf {
    let test_program = std::env::current_exe().expect("the test program's path");
    let candidates = test_program.ancestors().skip(1).take(2);
    candidates
        .map(|folder| folder.join("fake-claude"))
        .find(|path| path.is_file())
        .expect("fake-claude is not built: run `cargo test --workspace --no-run`")
}
