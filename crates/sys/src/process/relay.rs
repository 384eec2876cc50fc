//! Lets this process answer for a server that another program starts and speaks to on standard
//! input and output.

use std::fs::File;
use std::io::{self, BufRead, Read, Write};
use std::path::Path;
use std::thread;

use rustix::process::{getpgid, getppid, setpgid};
use tempfile::TempDir;
use tokio::io::{AsyncWriteExt, BufReader};
use tokio::net::unix::pipe::{Receiver, Sender};

use super::dialogue::Lines;
use crate::files;

/// Two named pipes in a private folder, through which this process answers for a server that
/// another program starts. Unlike a socket's, their paths may have any length.
pub struct Relay {
    folder: TempDir,
    requests: Lines<BufReader<Receiver>>,
    responses: Sender,
}

impl Relay {
    pub fn new() -> io::Result<Self> {
        let folder = files::private_temporary_folder()?;
        let requests = Receiver::from_file(make_pipe(&folder.path().join("requests"))?)?;
        let responses = Sender::from_file(make_pipe(&folder.path().join("responses"))?)?;
        Ok(Self { folder, requests: Lines::new(BufReader::new(requests)), responses })
    }

    /// Returns the folder that holds the relay's pipes. The server process passes it to
    /// [`Self::forward`].
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Connects standard input and output to the relay in `folder`, until the input ends.
    pub fn forward(folder: &Path) -> io::Result<()> {
        // Codex waits two seconds for its server's process group to go, without reaping the server.
        // There is nothing to wait for once this process has left that group.
        let _ = getpgid(getppid()).and_then(|parents| setpgid(None, Some(parents)));
        let mut responses = File::open(folder.join("responses"))?;
        let mut requests = File::options().write(true).open(folder.join("requests"))?;
        thread::spawn(move || copy_lines(&mut responses, &mut io::stdout()));
        copy_lines(&mut io::stdin(), &mut requests)
    }

    /// Returns the next line that was sent to the server. It waits for ever if none comes.
    pub async fn next_line(&mut self) -> Option<String> {
        self.requests.next().await
    }

    pub async fn send(&mut self, line: &str) {
        let _ = self.responses.write_all(format!("{line}\n").as_bytes()).await;
    }
}

/// Creates a named pipe, and opens both its ends, so that neither side has to wait for the other.
fn make_pipe(path: &Path) -> io::Result<File> {
    crate::files::make_named_pipe(path)?;
    File::options().read(true).write(true).open(path)
}

/// Copies each line from `from` to `to` as soon as the line is complete.
fn copy_lines(from: &mut impl Read, to: &mut impl Write) -> io::Result<()> {
    io::BufReader::new(from).lines().try_for_each(|line| writeln!(to, "{}", line?))
}
