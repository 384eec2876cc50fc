//! Ends a git that outlasts its deadline, its caller's interest, or this process.

use std::cell::Cell;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{io, thread};

/// How long one git command may take. Copying the largest snapshot to a slow disk fits well.
pub const GIT_DEADLINE: Duration = Duration::from_secs(300);

/// How soon a cancellation is noticed.
const TICK: Duration = Duration::from_millis(20);

/// What the git commands of one piece of work share.
struct Work {
    deadline: Duration,
    cancelled: Arc<AtomicBool>,
    /// Left by the command before, which spares the next one a shell.
    tether: Option<Tether>,
}

thread_local! {
    static WORK: Cell<Option<Work>> = const { Cell::new(None) };
}

/// Dropping it ends the git that its work is running, and lets that work start no other.
#[must_use]
pub struct CancelOnDrop(Arc<AtomicBool>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// Wraps calls to this crate for another thread, such as `spawn_blocking`'s, so that whoever waits
/// for them can give up. Each git command in `work` gets `deadline`. The store stays usable.
pub fn cancellable<T>(
    deadline: Duration,
    work: impl FnOnce() -> T,
) -> (CancelOnDrop, impl FnOnce() -> T) {
    let cancelled = Arc::<AtomicBool>::default();
    (CancelOnDrop(cancelled.clone()), move || {
        let outer = WORK.replace(Some(Work { deadline, cancelled, tether: None }));
        let result = work();
        WORK.set(outer);
        result
    })
}

pub enum Ended {
    NotStarted(io::Error),
    TimedOut(Duration),
    Cancelled,
}

/// Starts `command` and hands it to `attend`. Nothing that it started outlasts the work it is part of.
pub fn run<T>(command: &mut Command, attend: impl FnOnce(Child) -> T) -> Result<T, Ended> {
    let Some(mut work) = WORK.take() else {
        let mut alone = Work { deadline: GIT_DEADLINE, cancelled: Arc::default(), tether: None };
        return alone.run(command, attend);
    };
    let result = work.run(command, attend);
    WORK.set(Some(work));
    result
}

impl Work {
    fn run<T>(
        &mut self,
        command: &mut Command,
        attend: impl FnOnce(Child) -> T,
    ) -> Result<T, Ended> {
        let (deadline, cancelled) = (self.deadline, self.cancelled.clone());
        if cancelled.load(Ordering::Relaxed) {
            return Err(Ended::Cancelled);
        }
        let tether = self.tether.take().map_or_else(Tether::new, Ok).map_err(Ended::NotStarted)?;
        let child =
            command.process_group(tether.0.id() as i32).spawn().map_err(Ended::NotStarted)?;
        let (start, (attending, attended)) = (Instant::now(), mpsc::channel::<()>());
        let watchdog = thread::spawn(move || {
            while attended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                if cancelled.load(Ordering::Relaxed) {
                    return Err(Ended::Cancelled);
                }
                if start.elapsed() > deadline {
                    return Err(Ended::TimedOut(deadline));
                }
            }
            Ok(tether)
        });
        let result = attend(child);
        drop(attending);
        self.tether = Some(watchdog.join().expect("the watchdog does not panic")?);
        Ok(result)
    }
}

/// A shell that leads a process group, and kills it when our pipe to it closes: on drop, or when
/// this process ends, even by SIGKILL.
struct Tether(Child);

impl Tether {
    fn new() -> io::Result<Self> {
        Command::new("/bin/sh")
            .args(["-c", "read -r line; kill -KILL 0"])
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .map(Self)
    }
}

impl Drop for Tether {
    fn drop(&mut self) {
        // Waiting closes the pipe.
        let _ = self.0.wait();
    }
}
