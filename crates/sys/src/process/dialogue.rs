//! A running program that is spoken to line by line.

use std::io;
use std::time::Instant;

use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout};
use tokio::sync::Notify;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use super::group::Group;
use super::{
    Capture, DRAIN_TIMEOUT, Ending, Finished, GRACE_PERIOD, Program, SIGNAL_DELAY, capture_output,
};
use crate::signal;

/// The length at which a line read from another program is cut. One line can hold several encoded
/// images.
const MAX_LINE_BYTES: u64 = 32 << 20;

/// A program whose standard input stays open. Dropping the value kills the program.
pub struct Dialogue {
    group: Group,
    child: Child,
    stdin: ChildStdin,
    stdout: Lines<BufReader<ChildStdout>>,
    stderr: JoinHandle<String>,
    started: Instant,
}

impl Program {
    /// Starts the program with its standard input kept open, so that lines can be exchanged with
    /// it. Any [`input`](Self::input) is ignored.
    pub fn start(mut self) -> io::Result<Dialogue> {
        let (group, mut child) = self.spawn()?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (stdin, stdout) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        let stderr_pipe = child.stderr.take();
        let stderr = tokio::spawn(async move {
            let mut capture = Capture::default();
            capture_output(&mut capture, stderr_pipe, &Notify::new()).await;
            capture.into_text()
        });
        let stdout = Lines::new(BufReader::new(stdout));
        Ok(Dialogue { group, child, stdin, stdout, stderr, started: Instant::now() })
    }
}

impl Dialogue {
    /// Sends one line to the program's standard input. If the program has gone, [`Self::next_line`]
    /// shows that.
    pub async fn send(&mut self, line: &str) {
        let _ = self.stdin.write_all(format!("{line}\n").as_bytes()).await;
    }

    /// Returns the next line that the program prints, or `None` once it has exited.
    pub async fn next_line(&mut self) -> Option<String> {
        let exit = async {
            let _ = self.child.wait().await;
            sleep(DRAIN_TIMEOUT).await;
        };
        tokio::select! {
            biased;
            line = self.stdout.next() => line,
            () = exit => None,
        }
    }

    /// Closes the program's input, gives it time to exit, and then ends it. The result has no
    /// standard output.
    pub async fn close(self) -> Finished {
        let Self { group, mut child, stdin, mut stdout, stderr, started } = self;
        drop(stdin);
        let exit = async {
            let discard = async { while stdout.next().await.is_some() {} };
            tokio::select! {
                status = child.wait() => status,
                () = discard => child.wait().await,
            }
        };
        let ending = match timeout(GRACE_PERIOD, exit).await {
            Ok(Ok(status)) => Ending::Exited(status),
            Ok(Err(_)) | Err(_) => {
                group.terminate();
                let _ = timeout(GRACE_PERIOD, child.wait()).await;
                Ending::Stopped
            }
        };
        group.kill();
        let stderr = timeout(DRAIN_TIMEOUT, stderr).await.ok().and_then(Result::ok);
        if matches!(ending, Ending::Exited(status) if signal::was_interrupted(status)) {
            sleep(SIGNAL_DELAY).await;
        }
        Finished {
            ending,
            stdout: String::new(),
            stderr: stderr.unwrap_or_default(),
            took: started.elapsed(),
        }
    }
}

/// Reads lines of bounded length. A read that is cancelled loses nothing.
pub(super) struct Lines<R> {
    reader: R,
    partial: Vec<u8>,
}

impl<R: AsyncBufRead + Unpin> Lines<R> {
    pub fn new(reader: R) -> Self {
        Self { reader, partial: Vec::new() }
    }

    pub async fn next(&mut self) -> Option<String> {
        let room = MAX_LINE_BYTES.saturating_sub(self.partial.len() as u64);
        (&mut self.reader).take(room).read_until(b'\n', &mut self.partial).await.ok()?;
        let line = std::mem::take(&mut self.partial);
        (!line.is_empty()).then(|| String::from_utf8_lossy(&line).into_owned())
    }
}
