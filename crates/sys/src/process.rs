//! Runs a program under a deadline and with bounded output, and leaves none of its processes
//! behind.

pub mod blocking;
mod dialogue;
mod group;
mod group_leader;
mod handover;
mod relay;

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::future::ready;
use std::io;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::Result;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

pub use self::dialogue::Dialogue;
use self::group::Group;
pub use self::group_leader::end_idle_groups;
pub use self::handover::Handover;
pub use self::relay::Relay;
use crate::environment::Environment;
use crate::process_tree::Reaper;
use crate::signal;

/// The time that a program has to exit after SIGTERM, before it is killed.
const GRACE_PERIOD: Duration = Duration::from_secs(2);
/// The time to keep reading output after a program exits, in case a descendant that left its
/// process group still holds the pipe.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(200);
/// The time to wait for a signal to this process after one has ended a child. A host signals a
/// process tree one process at a time, and the child's exit must not then be taken for its result.
const SIGNAL_DELAY: Duration = Duration::from_secs(1);
/// The number of bytes that are kept from the start of an output, and also from its end.
const KEPT_BYTES: usize = 4 << 20;

/// Runs the future `work` to completion, and then kills every process that it left running.
pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    // The reaper has to search all processes if this one has any child.
    end_idle_groups();
    let _reaper = Reaper::new();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(work);
    // Blocking tasks, such as a snapshot that a signal interrupted, are not waited for.
    runtime.shutdown_background();
    end_idle_groups();
    result
}

/// Runs `work` as [`block_on`] does, but returns `None` if SIGINT or SIGTERM arrives first.
pub fn unless_interrupted<T>(work: impl Future<Output = Result<T>>) -> Result<Option<T>> {
    block_on(async {
        let interruption = signal::interruption()?;
        tokio::select! {
            biased;
            () = interruption => Ok(None),
            done = work => done.map(Some),
        }
    })
}

/// A program to run asynchronously in a process group of its own.
pub struct Program {
    command: Command,
    input: String,
    stop_flood: bool,
    ends_gently: bool,
}

/// The result of running a [`Program`].
pub struct Finished {
    pub ending: Ending,
    pub stdout: String,
    pub stderr: String,
    pub took: Duration,
}

/// The way in which a [`Program`] ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Exited(ExitStatus),
    TimedOut(Duration),
    /// The program printed more than can be kept, and [`Program::stop_flood`] was set.
    Flooded,
    /// The caller stopped the program.
    Stopped,
}

impl Ending {
    pub fn is_success(self) -> bool {
        matches!(self, Self::Exited(status) if status.success())
    }
}

impl std::fmt::Display for Ending {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Exited(status) => match status.code() {
                Some(code) => write!(f, "exit {code}"),
                None => write!(f, "{status}"),
            },
            Self::TimedOut(limit) => {
                write!(f, "timed out after {}", humantime::format_duration(*limit))
            }
            Self::Flooded => write!(f, "printed more than {} MiB", (2 * KEPT_BYTES) >> 20),
            Self::Stopped => write!(f, "stopped"),
        }
    }
}

impl Program {
    /// Creates a program from `argv`, whose first element is the executable.
    pub fn new(argv: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        let mut argv = argv.into_iter();
        let mut command = Command::new(argv.next().as_ref().map_or(OsStr::new(""), AsRef::as_ref));
        command.args(argv);
        Self { command, input: String::new(), stop_flood: false, ends_gently: false }
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn in_folder(mut self, folder: &Path) -> Self {
        self.command.current_dir(folder);
        self
    }

    /// Gives the program the variables of `environment` in place of the inherited environment
    /// variables.
    pub fn within(mut self, environment: &Environment) -> Self {
        self.command.env_clear().envs(environment.vars());
        self
    }

    /// Gives the program these environment variables in place of the inherited ones.
    pub fn with_only(mut self, vars: impl IntoIterator<Item = (OsString, OsString)>) -> Self {
        self.command.env_clear().envs(vars);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Sets the text that is sent to the program's standard input.
    pub fn input(self, input: impl Into<String>) -> Self {
        Self { input: input.into(), ..self }
    }

    /// Makes the program stop as soon as its output exceeds the limit. Use it for output that is
    /// useless when truncated.
    pub fn stop_flood(self) -> Self {
        Self { stop_flood: true, ..self }
    }

    /// Gives the program time to end cleanly even when its run is cancelled, so that it can finish
    /// saving a login.
    pub fn end_gently(self) -> Self {
        Self { ends_gently: true, ..self }
    }

    /// Runs the program, without output, and blocks this thread until it exits or `limit`
    /// has passed. Neither a cancellation nor a signal to this process or its group cuts it short.
    pub fn run_undisturbed(mut self, input: std::fs::File, limit: Duration) -> io::Result<()> {
        self.command.process_group(0).stdin(input).stdout(Stdio::null()).stderr(Stdio::null());
        let mut child = self.command.as_std_mut().spawn()?;
        wait_while(limit, || matches!(child.try_wait(), Ok(None)));
        child.kill().and(child.wait().map(drop))
    }

    fn spawn(&mut self) -> io::Result<(Group, Child)> {
        let mut group = Group::new()?;
        self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        tracing::debug!(program = ?self.command.as_std().get_program(), "starting a process");
        let child = group.spawn(&mut self.command)?;
        if self.ends_gently {
            group.await_on_drop(&child);
        }
        Ok((group, child))
    }

    pub async fn run(self, limit: Duration) -> io::Result<Finished> {
        self.run_until(time_out_after(limit)).await
    }

    /// Runs the program until it exits, or until the future `stop` completes with the reason to
    /// stop it.
    pub async fn run_until(self, stop: impl Future<Output = Ending>) -> io::Result<Finished> {
        self.run_after(ready(()), stop).await
    }

    /// Runs the program as [`Self::run_until`] does. It starts at once, but gets its input only after
    /// the future `clearance` completes.
    pub async fn run_after(
        mut self,
        clearance: impl Future<Output = ()>,
        stop: impl Future<Output = Ending>,
    ) -> io::Result<Finished> {
        let started = Instant::now();
        let (group, mut child) = self.spawn()?;
        let stdin = child.stdin.take();
        let stdout_pipe = child.stdout.take();
        let stderr_pipe = child.stderr.take();

        let flood = Notify::new();
        let mut stdout = Capture::default();
        let mut stderr = Capture::default();
        let feed = async {
            let Some(mut stdin) = stdin else { return };
            clearance.await;
            // Write errors are ignored, because a program need not read its input.
            let _ = stdin.write_all(self.input.as_bytes()).await;
        };
        let ending = {
            let streams = async {
                tokio::join!(
                    feed,
                    capture_output(&mut stdout, stdout_pipe, &flood),
                    capture_output(&mut stderr, stderr_pipe, &flood)
                )
            };
            let mut streams = std::pin::pin!(futures_util::future::maybe_done(streams));
            let mut end = std::pin::pin!(async {
                let ending = tokio::select! {
                    status = child.wait() => return status.map(Ending::Exited),
                    () = flood.notified(), if self.stop_flood => Ending::Flooded,
                    ending = stop => ending,
                };
                group.terminate();
                let _ = timeout(GRACE_PERIOD, child.wait()).await;
                Ok(ending)
            });
            let ending = tokio::select! {
                ending = &mut end => ending,
                () = &mut streams => end.await,
            };
            group.kill();
            let _ = timeout(DRAIN_TIMEOUT, streams).await;
            ending?
        };
        if matches!(ending, Ending::Exited(status) if signal::was_interrupted(status)) {
            sleep(SIGNAL_DELAY).await;
        }
        let ending = if self.stop_flood && stdout.is_truncated { Ending::Flooded } else { ending };
        tracing::debug!(program = ?self.command.as_std().get_program(), %ending, took = ?started.elapsed(), "the process ended");
        Ok(Finished {
            ending,
            stdout: stdout.into_text(),
            stderr: stderr.into_text(),
            took: started.elapsed(),
        })
    }
}

/// Blocks this thread while `is_busy` returns true, for at most `limit`.
fn wait_while(limit: Duration, mut is_busy: impl FnMut() -> bool) {
    let began = Instant::now();
    while is_busy() && began.elapsed() < limit {
        std::thread::sleep(Duration::from_millis(5));
    }
}

async fn time_out_after(limit: Duration) -> Ending {
    sleep(limit).await;
    Ending::TimedOut(limit)
}

async fn capture_output(
    capture: &mut Capture,
    pipe: Option<impl AsyncRead + Unpin>,
    flood: &Notify,
) {
    let Some(mut pipe) = pipe else { return };
    let mut buffer = vec![0; 64 << 10];
    while let Ok(count @ 1..) = pipe.read(&mut buffer).await {
        capture.add(&buffer[..count]);
        if capture.is_truncated {
            flood.notify_one();
        }
    }
}

/// The captured start and end of a program's output. The middle of a long output is dropped.
#[derive(Default)]
struct Capture {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    is_truncated: bool,
}

impl Capture {
    fn add(&mut self, bytes: &[u8]) {
        let (head, tail) = bytes.split_at(bytes.len().min(KEPT_BYTES - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend(tail);
        if self.tail.len() > KEPT_BYTES {
            self.tail.drain(..self.tail.len() - KEPT_BYTES);
            self.is_truncated = true;
        }
    }

    fn into_text(self) -> String {
        let Self { mut head, mut tail, is_truncated } = self;
        if is_truncated {
            // The cuts are moved to white space, because the masker would not recognise half of a
            // secret.
            head.truncate(head.iter().rposition(u8::is_ascii_whitespace).unwrap_or(0));
            tail.drain(..tail.iter().position(u8::is_ascii_whitespace).unwrap_or(tail.len()));
            head.extend_from_slice("\n[… output left out …]\n".as_bytes());
        }
        head.extend(tail);
        String::from_utf8_lossy(&head).into_owned()
    }
}
