//! Running a program under a watchdog, and looking at what it printed.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{Seek, Write};
use std::os::unix::fs::FileExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{self, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Once};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use serde_json::Value;

use crate::{Signal, signal};

/// How long a program may run before a test calls it hung.
pub(crate) const WATCHDOG: Duration = Duration::from_secs(300);

/// A program about to run in a [`Sandbox`](crate::Sandbox), with stdin closed.
#[must_use]
pub struct Command {
    inner: process::Command,
    watchdog: Duration,
}

impl Command {
    pub(crate) fn new(program: impl AsRef<OsStr>) -> Self {
        stop_ignoring_signals();
        let mut inner = process::Command::new(program);
        // In a group of its own, a program that signals its group cannot hit the test runner.
        inner.env_clear().stdin(Stdio::null()).process_group(0);
        Self { inner, watchdog: WATCHDOG }
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.inner.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.inner.env(name, value);
        self
    }

    pub fn env_remove(mut self, name: &str) -> Self {
        self.inner.env_remove(name);
        self
    }

    pub fn current_dir(mut self, folder: impl AsRef<Path>) -> Self {
        self.inner.current_dir(folder);
        self
    }

    pub fn stdin(mut self, input: impl AsRef<[u8]>) -> Self {
        let mut file = scratch();
        file.write_all(input.as_ref()).and_then(|()| file.rewind()).expect("room for stdin");
        self.inner.stdin(file);
        self
    }

    /// How long to wait for the program before calling it hung. Five minutes by default.
    pub fn watchdog(self, watchdog: Duration) -> Self {
        Self { watchdog, ..self }
    }

    /// Returns the underlying `std::process::Command` with the sandbox's environment variables, for
    /// pipes and for timing.
    pub fn into_std(self) -> process::Command {
        self.inner
    }

    #[track_caller]
    pub fn run(self) -> Output {
        self.spawn().wait()
    }

    #[track_caller]
    pub fn spawn(mut self) -> Running {
        let words = [self.inner.get_program()].into_iter().chain(self.inner.get_args());
        let command = words.map(|word| format!("{word:?}")).collect::<Vec<_>>().join(" ");
        // Files, because a stray grandchild would hold a pipe open.
        let (stdout, stderr) = (scratch(), scratch());
        let share = |file: &File| file.try_clone().expect("a file descriptor");
        let start = Instant::now();
        let mut child = match self.inner.stdout(share(&stdout)).stderr(share(&stderr)).spawn() {
            Ok(child) => child,
            Err(error) => panic!("cannot start {command}: {error}"),
        };
        let pid = child.id();
        let (sender, exit) = mpsc::channel();
        thread::spawn(move || sender.send((child.wait().expect("a child"), start.elapsed())));
        Running { pid, command, stdout, stderr, exit, watchdog: self.watchdog }
    }
}

/// A program that has been started. Dropping its sandbox ends it.
pub struct Running {
    pub pid: u32,
    command: String,
    stdout: File,
    stderr: File,
    exit: Receiver<(ExitStatus, Duration)>,
    watchdog: Duration,
}

impl Running {
    pub fn signal(&self, which: Signal) {
        signal(self.pid, which);
    }

    /// Returns what the running program has printed to standard output so far.
    pub fn stdout(&self) -> String {
        contents(&self.stdout)
    }

    pub fn stderr(&self) -> String {
        contents(&self.stderr)
    }

    #[track_caller]
    pub fn wait(self) -> Output {
        let exit = self.exit.recv_timeout(self.watchdog);
        let (status, elapsed) = exit.unwrap_or_else(|_| {
            self.signal(Signal::KILL);
            self.exit.recv().expect("an exit status")
        });
        let code = status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default());
        let (stdout, stderr) = (self.stdout(), self.stderr());
        let output = Output { code, stdout, stderr, elapsed, command: self.command };
        assert!(exit.is_ok(), "the program hung\n{output}");
        output
    }
}

/// How a program ended. It displays in full, for use in a failure message.
pub struct Output {
    /// The program's exit code. As in a shell, death by a signal is 128 plus its number.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
    pub elapsed: Duration,
    command: String,
}

impl Output {
    #[track_caller]
    pub fn assert_code(self, code: i32) -> Self {
        assert!(self.code == code, "expected exit code {code}\n{self}");
        self
    }

    /// Asserts that stdout or stderr contains `text`.
    #[track_caller]
    pub fn assert_says(self, text: &str) -> Self {
        let said = self.stdout.contains(text) || self.stderr.contains(text);
        assert!(said, "expected {text:?} in the output\n{self}");
        self
    }

    /// Parses the program's standard output as one JSON value.
    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!("stdout is not JSON: {error}\n{self}"),
        }
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { code, stdout, stderr, elapsed, command } = self;
        writeln!(f, "$ {command}\nexit code {code} after {elapsed:.1?}")?;
        write!(f, "--- stdout\n{stdout}\n--- stderr\n{stderr}")
    }
}

impl fmt::Debug for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Keeps child programs from ignoring SIGINT and SIGQUIT. A shell starts a background job with
/// these signals ignored, and programs inherit that. They do not inherit a handler, so this
/// installs one that does what the default would.
fn stop_ignoring_signals() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        for which in [Signal::INT, Signal::QUIT] {
            signal_hook::flag::register_conditional_default(which.as_raw(), Arc::new(true.into()))
                .expect("a signal handler");
        }
    });
}

fn scratch() -> File {
    tempfile::tempfile().expect("a temporary file")
}

/// Reads a program's whole output file without moving the file offset, which the program shares.
fn contents(file: &File) -> String {
    let mut bytes = vec![0; file.metadata().expect("the output's size").len() as usize];
    file.read_exact_at(&mut bytes, 0).expect("the output");
    String::from_utf8_lossy(&bytes).into_owned()
}
