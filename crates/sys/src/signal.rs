//! The signals that ask judgectl to end.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use rustix::process::Signal;
use tokio::signal::unix::{SignalKind, signal};

/// Catches, from this call on, the signals that ask a program to end.
pub fn interruption() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    // Under `nohup` a hang-up must stay ignored, and otherwise each `Group` ends by itself.
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

/// Whether one of those signals ended the program, or the command that a shell was waiting for.
pub fn was_interrupted(status: ExitStatus) -> bool {
    let signal = status.signal().or(status.code().map(|code| code - 128));
    [Signal::INT, Signal::TERM].iter().any(|asking| signal == Some(asking.as_raw()))
}
