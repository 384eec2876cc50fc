//! Lets this process answer for a server that another program starts and speaks to on standard
//! input and output.

use std::fs::File;
use std::io;
use std::path::Path;

use tempfile::TempDir;
use tokio::io::{AsyncWriteExt, BufReader};
use tokio::net::unix::pipe::{Receiver, Sender};

use super::dialogue::Lines;
use crate::files;

/// Two named pipes in a private folder. Unlike a socket's, their paths may have any length.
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

    /// Returns the program and the arguments that the other program must start as its server.
    pub fn command(&self) -> (&'static str, [String; 3]) {
        // The shell outlives both children and reaps them. Codex would wait three seconds for an orphan.
        let script = r#"cat "$0/responses" & trap : TERM; cat > "$0/requests"; kill $!; wait"#;
        ("/bin/sh", ["-c".into(), script.into(), self.folder.path().display().to_string()])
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
