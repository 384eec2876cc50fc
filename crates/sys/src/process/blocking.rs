//! Runs a program on the calling thread. The program is killed when it passes its deadline, when
//! its caller cancels it, or when this process ends.

use std::cell::RefCell;
use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use super::group_leader::GroupLeader;

/// The time limit for one program that is run outside [`cancellable`].
pub const DEFAULT_DEADLINE: Duration = Duration::from_secs(300);

/// The interval at which a running program's deadline and cancellation flag are checked.
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// A program to run on the calling thread, with its input and output streamed through closures.
pub struct BlockingProgram {
    command: Command,
    subcommand: String,
}

/// The result of a program that ran until it exited by itself.
pub struct Completed<T> {
    pub status: io::Result<ExitStatus>,
    /// The value that the caller's closure read from the standard output.
    pub output: io::Result<T>,
    pub stderr: Vec<u8>,
}

/// The reason why a program did not run until it exited by itself.
#[derive(Debug)]
pub enum Aborted {
    NotStarted(io::Error),
    TimedOut(Duration),
    Cancelled,
}

impl BlockingProgram {
    /// Creates a program with no arguments. `subcommand` only labels the program in the debug log,
    /// which never shows arguments or variables because they may hold secrets.
    pub fn new(program: impl AsRef<OsStr>, subcommand: &str) -> Self {
        Self { command: Command::new(program), subcommand: subcommand.to_owned() }
    }

    pub fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Removes the inherited environment variables whose names `is_unwanted` accepts. Call this
    /// before [`Self::env`], whose variables it would remove as well.
    pub fn without_variables(mut self, is_unwanted: impl Fn(&OsStr) -> bool) -> Self {
        for (name, _) in std::env::vars_os().filter(|(name, _)| is_unwanted(name)) {
            self.command.env_remove(name);
        }
        self
    }

    /// Runs the program, and waits for it to exit. `write_input` writes its standard input on
    /// another thread, while `read_output` reads its standard output on this one.
    pub fn run<T>(
        mut self,
        write_input: impl FnOnce(&mut dyn Write) -> io::Result<()> + Send,
        read_output: impl FnOnce(&mut dyn BufRead) -> io::Result<T>,
    ) -> Result<Completed<T>, Aborted> {
        let started = Instant::now();
        self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let communicate = |child| communicate(child, write_input, read_output);
        let supervisor = CURRENT_SUPERVISOR.with_borrow(Clone::clone);
        let supervisor = supervisor.unwrap_or_else(|| Supervisor::new(DEFAULT_DEADLINE));
        let result = supervisor.run(&mut self.command, communicate);
        tracing::debug!(
            program = ?self.command.get_program(),
            subcommand = self.subcommand,
            status = match &result {
                Ok(Completed { status: Ok(status), .. }) => status.to_string(),
                Ok(Completed { status: Err(error), .. }) => error.to_string(),
                Err(aborted) => format!("{aborted:?}"),
            },
            took = ?started.elapsed(),
            "a blocking process ended"
        );
        result
    }
}

/// Serves all three pipes of `child` at once, so that none of them can fill up and block it.
fn communicate<T>(
    mut child: Child,
    write_input: impl FnOnce(&mut dyn Write) -> io::Result<()> + Send,
    read_output: impl FnOnce(&mut dyn BufRead) -> io::Result<T>,
) -> Completed<T> {
    let piped = "all three streams are piped";
    let mut stdin = BufWriter::new(child.stdin.take().expect(piped));
    let mut stdout = BufReader::new(child.stdout.take().expect(piped));
    let mut stderr_pipe = child.stderr.take().expect(piped);
    let mut stderr = Vec::new();
    let output = thread::scope(|scope| {
        // A write error is dropped: a program that needed the input fails and says why.
        scope.spawn(move || write_input(&mut stdin).and_then(|()| stdin.flush()));
        scope.spawn(|| stderr_pipe.read_to_end(&mut stderr));
        let output = read_output(&mut stdout);
        drop(stdout);
        output
    });
    Completed { status: child.wait(), output, stderr }
}

/// A guard that, when dropped, kills the program that its [`cancellable`] closure is running and
/// keeps the closure from starting another.
#[must_use]
pub struct CancelOnDrop(Arc<AtomicBool>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// Wraps `work` so that it can run on another thread, such as `spawn_blocking`'s, and be cancelled
/// by dropping the returned guard. Each [`BlockingProgram`] in `work` may run for `deadline`.
pub fn cancellable<T>(
    deadline: Duration,
    work: impl FnOnce() -> T,
) -> (CancelOnDrop, impl FnOnce() -> T) {
    let supervisor = Supervisor::new(deadline);
    (CancelOnDrop(supervisor.cancelled.clone()), move || {
        let outer = CURRENT_SUPERVISOR.replace(Some(supervisor));
        let result = work();
        CURRENT_SUPERVISOR.set(outer);
        result
    })
}

/// The deadline and the cancellation flag that the programs of one [`cancellable`] closure share.
#[derive(Clone)]
struct Supervisor {
    deadline: Duration,
    cancelled: Arc<AtomicBool>,
}

thread_local! {
    static CURRENT_SUPERVISOR: RefCell<Option<Supervisor>> = const { RefCell::new(None) };
}

impl Supervisor {
    fn new(deadline: Duration) -> Self {
        Self { deadline, cancelled: Arc::default() }
    }

    /// Starts `command` and passes it to `communicate`, while a watchdog thread kills it if it
    /// passes its deadline or is cancelled.
    fn run<T>(
        self,
        command: &mut Command,
        communicate: impl FnOnce(Child) -> T,
    ) -> Result<T, Aborted> {
        let Self { deadline, cancelled } = self;
        if cancelled.load(Ordering::Relaxed) {
            return Err(Aborted::Cancelled);
        }
        let leader = GroupLeader::idle_or_new().map_err(Aborted::NotStarted)?;
        let child = command.process_group(leader.group()).spawn().map_err(Aborted::NotStarted)?;
        let started = Instant::now();
        let (still_running, finished) = mpsc::channel::<()>();
        // An early return drops the leader, which kills the program.
        let watchdog = thread::spawn(move || {
            while finished.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                if cancelled.load(Ordering::Relaxed) {
                    return Err(Aborted::Cancelled);
                }
                if started.elapsed() > deadline {
                    return Err(Aborted::TimedOut(deadline));
                }
            }
            Ok(leader)
        });
        let result = communicate(child);
        drop(still_running);
        watchdog.join().expect("the watchdog does not panic")?.keep_for_reuse();
        Ok(result)
    }
}
