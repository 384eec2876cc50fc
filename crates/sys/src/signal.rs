//! The signals that ask judgectl to end.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::process::Signal;
use tokio::signal::unix::{SignalKind, signal};

/// Starts catching SIGINT and SIGTERM, and returns a future that completes when either arrives.
pub fn interruption() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    // SIGHUP is not caught. Under `nohup` it must stay ignored, and otherwise it ends this process
    // and with it every `Group`.
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

/// Starts catching SIGINT and SIGTERM, and returns a function that tells whether either has arrived.
/// It serves blocking work that must say where it stopped.
pub fn interruption_flag() -> io::Result<impl Fn() -> bool> {
    let has_arrived = Arc::new(AtomicBool::new(false));
    for signal in [Signal::INT, Signal::TERM] {
        signal_hook::flag::register(signal.as_raw(), has_arrived.clone())?;
    }
    Ok(move || has_arrived.load(Ordering::Relaxed))
}

/// Returns whether SIGINT or SIGTERM ended a program, or ended the command that a shell was waiting
/// for.
pub fn was_interrupted(status: ExitStatus) -> bool {
    let signal = status.signal().or(status.code().map(|code| code - 128));
    [Signal::INT, Signal::TERM].iter().any(|known| signal == Some(known.as_raw()))
}
