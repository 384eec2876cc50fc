//! Ends a git that outlasts its deadline, its caller's interest, or this process.

use std::cell::RefCell;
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

#[derive(Clone)]
struct Limits {
    deadline: Duration,
    cancelled: Arc<AtomicBool>,
}

thread_local! {
    static LIMITS: RefCell<Limits> =
        RefCell::new(Limits { deadline: GIT_DEADLINE, cancelled: Arc::default() });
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
    let limits = Limits { deadline, cancelled: Arc::default() };
    (CancelOnDrop(limits.cancelled.clone()), move || {
        let outer = LIMITS.replace(limits);
        let result = work();
        LIMITS.set(outer);
        result
    })
}

pub(crate) enum Ended {
    NotStarted(io::Error),
    TimedOut(Duration),
    Cancelled,
}

/// Starts `command` and hands it to `attend`. Nothing that it started is left afterwards.
pub(crate) fn run<T>(command: &mut Command, attend: impl FnOnce(Child) -> T) -> Result<T, Ended> {
    let Limits { deadline, cancelled } = LIMITS.with_borrow(Limits::clone);
    if cancelled.load(Ordering::Relaxed) {
        return Err(Ended::Cancelled);
    }
    let tether = Tether::new().map_err(Ended::NotStarted)?;
    let child = command.process_group(tether.0.id() as i32).spawn().map_err(Ended::NotStarted)?;
    let (start, (attending, attended)) = (Instant::now(), mpsc::channel::<()>());
    let watchdog = thread::spawn(move || {
        let _tether = tether;
        while attended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
            if cancelled.load(Ordering::Relaxed) {
                return Err(Ended::Cancelled);
            }
            if start.elapsed() > deadline {
                return Err(Ended::TimedOut(deadline));
            }
        }
        Ok(())
    });
    let result = attend(child);
    drop(attending);
    watchdog.join().expect("the watchdog does not panic").map(|()| result)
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
