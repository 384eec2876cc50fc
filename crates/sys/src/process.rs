//! The one way to start a program: under a deadline, with bounded output, and leaving no process.

pub mod blocking;
mod group;
mod handover;

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::future::ready;
use std::io;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::Result;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;
use tokio::sync::{Notify, watch};
use tokio::time::{sleep, timeout};

use self::group::{Group, Reaper};
pub use self::handover::Handover;
use crate::environment::Environment;
use crate::signal;

/// How long a program has to end after it is asked to.
const GRACE: Duration = Duration::from_secs(2);
/// How long to read on, after its end, from a pipe that an escaped descendant still holds.
const DRAIN: Duration = Duration::from_millis(200);
/// A host signals a whole tree one process at a time. This is how long ours may take to come after
/// a child's, whose end must then not count as its result.
const OUR_TURN: Duration = Duration::from_secs(1);
/// How much is kept of the start of an output, and again of its end.
const KEPT_BYTES: usize = 4 << 20;

/// Runs `work` to its end, and then ends every process that it left.
pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let _reaper = Reaper::new();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(work);
    // A snapshot that a signal has overtaken is not waited for.
    runtime.shutdown_background();
    result
}

/// Like [`block_on`], but `None` if a signal came first.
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

pub struct Program {
    command: Command,
    input: String,
    stop_flood: bool,
}

/// What a program is sent before its input, and must answer well to be sent that input at all.
pub struct Challenge<'a> {
    pub question: &'a str,
    /// Is given the output so far. `None` until that holds the whole answer.
    pub is_met: &'a dyn Fn(&str) -> Option<bool>,
}

pub struct Finished {
    pub ending: Ending,
    pub stdout: String,
    pub stderr: String,
    pub took: Duration,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Exited(ExitStatus),
    TimedOut(Duration),
    Flooded,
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
    /// `argv` starts with the program.
    pub fn new(argv: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        let mut argv = argv.into_iter();
        let mut command = Command::new(argv.next().as_ref().map_or(OsStr::new(""), AsRef::as_ref));
        command.args(argv);
        Self { command, input: String::new(), stop_flood: false }
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn in_folder(mut self, folder: &Path) -> Self {
        self.command.current_dir(folder);
        self
    }

    /// Uses this environment in place of the inherited one.
    pub fn within(mut self, environment: &Environment) -> Self {
        self.command.env_clear().envs(environment.vars());
        self
    }

    /// Uses these variables in place of the inherited ones.
    pub fn with_only(mut self, vars: impl IntoIterator<Item = (OsString, OsString)>) -> Self {
        self.command.env_clear().envs(vars);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn input(self, input: impl Into<String>) -> Self {
        Self { input: input.into(), ..self }
    }

    pub fn map_input(self, change: impl FnOnce(String) -> String) -> Self {
        Self { input: change(self.input), ..self }
    }

    /// Ends the program once its output no longer fits, for output that is useless when cut.
    pub fn stop_flood(self) -> Self {
        Self { stop_flood: true, ..self }
    }

    pub async fn run(self, limit: Duration) -> io::Result<Finished> {
        self.run_until(after(limit)).await
    }

    /// Runs until the program exits or `stop` says why it must.
    pub async fn run_until(self, stop: impl Future<Output = Ending>) -> io::Result<Finished> {
        self.attend(None, ready(()), stop).await
    }

    /// Lets the program start up at once, and keeps its input from it until `clearance` has come.
    pub async fn run_after(
        self,
        clearance: impl Future<Output = ()>,
        limit: Duration,
    ) -> io::Result<Finished> {
        self.attend(None, clearance, after(limit)).await
    }

    /// If the program fails the `challenge`, its input ends there.
    pub async fn run_with(self, challenge: Challenge<'_>, limit: Duration) -> io::Result<Finished> {
        self.attend(Some(challenge), ready(()), after(limit)).await
    }

    async fn attend(
        mut self,
        challenge: Option<Challenge<'_>>,
        clearance: impl Future<Output = ()>,
        stop: impl Future<Output = Ending>,
    ) -> io::Result<Finished> {
        let began = Instant::now();
        let group = Group::new()?;
        self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        tracing::debug!(program = ?self.command.as_std().get_program(), "starting a process");
        let mut child = group.spawn(&mut self.command)?;
        let (stdin, out, err) = (child.stdin.take(), child.stdout.take(), child.stderr.take());

        let flood = Notify::new();
        let [stdout, stderr] = [(); 2].map(|()| watch::Sender::new(Capture::default()));
        let feed = async {
            let Some(mut stdin) = stdin else { return };
            // A program is free not to read its input.
            if let Some(Challenge { question, is_met }) = challenge {
                let _ = stdin.write_all(question.as_bytes()).await;
                let (mut printed, mut verdict) = (stdout.subscribe(), None);
                let is_answered = |output: &Capture| {
                    verdict = is_met(&String::from_utf8_lossy(&output.head));
                    verdict.is_some()
                };
                let _ = printed.wait_for(is_answered).await;
                if verdict != Some(true) {
                    return;
                }
            }
            clearance.await;
            let _ = stdin.write_all(self.input.as_bytes()).await;
        };
        let ending = {
            let talk = async {
                tokio::join!(feed, fill(&stdout, out, &flood), fill(&stderr, err, &flood))
            };
            let mut talk = std::pin::pin!(futures_util::future::maybe_done(talk));
            let mut end = std::pin::pin!(async {
                let ending = tokio::select! {
                    status = child.wait() => return status.map(Ending::Exited),
                    () = flood.notified(), if self.stop_flood => Ending::Flooded,
                    ending = stop => ending,
                };
                group.ask_to_end();
                let _ = timeout(GRACE, child.wait()).await;
                Ok(ending)
            });
            let ending = tokio::select! {
                ending = &mut end => ending,
                () = &mut talk => end.await,
            };
            group.kill();
            let _ = timeout(DRAIN, talk).await;
            ending?
        };
        if matches!(ending, Ending::Exited(status) if signal::was_interrupted(status)) {
            sleep(OUR_TURN).await;
        }
        let [stdout, stderr] = [stdout, stderr].map(|it| it.send_replace(Capture::default()));
        let ending = if self.stop_flood && stdout.lost { Ending::Flooded } else { ending };
        tracing::debug!(program = ?self.command.as_std().get_program(), %ending, took = ?began.elapsed(), "the process ended");
        Ok(Finished {
            ending,
            stdout: stdout.into_text(),
            stderr: stderr.into_text(),
            took: began.elapsed(),
        })
    }
}

async fn after(limit: Duration) -> Ending {
    sleep(limit).await;
    Ending::TimedOut(limit)
}

async fn fill(
    capture: &watch::Sender<Capture>,
    pipe: Option<impl AsyncRead + Unpin>,
    flood: &Notify,
) {
    let Some(mut pipe) = pipe else { return };
    let mut buffer = vec![0; 64 << 10];
    while let Ok(count @ 1..) = pipe.read(&mut buffer).await {
        capture.send_modify(|capture| capture.add(&buffer[..count]));
        if capture.borrow().lost {
            flood.notify_one();
        }
    }
}

/// The start and the end of an output.
#[derive(Default)]
struct Capture {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    lost: bool,
}

impl Capture {
    fn add(&mut self, bytes: &[u8]) {
        let (head, tail) = bytes.split_at(bytes.len().min(KEPT_BYTES - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend(tail);
        if self.tail.len() > KEPT_BYTES {
            self.tail.drain(..self.tail.len() - KEPT_BYTES);
            self.lost = true;
        }
    }

    fn into_text(self) -> String {
        let Self { mut head, mut tail, lost } = self;
        if lost {
            // Half a secret would not be recognised, so no word is left cut.
            head.truncate(head.iter().rposition(u8::is_ascii_whitespace).unwrap_or(0));
            tail.drain(..tail.iter().position(u8::is_ascii_whitespace).unwrap_or(tail.len()));
            head.extend_from_slice("\n[… output left out …]\n".as_bytes());
        }
        head.extend(tail);
        String::from_utf8_lossy(&head).into_owned()
    }
}
