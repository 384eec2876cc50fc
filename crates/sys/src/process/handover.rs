//! Starts a program that is meant to outlive this process, or to take its place.

use std::ffi::OsStr;
use std::io::{self, Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use crate::environment::Environment;

/// A program that judgectl starts and then does not wait for.
pub struct Handover(Command);

impl Handover {
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        Self(Command::new(program))
    }

    pub fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.0.args(args);
        self
    }

    /// Gives the program the variables of `environment` in place of the inherited environment
    /// variables.
    pub fn within(mut self, environment: &Environment) -> Self {
        self.0.env_clear().envs(environment.vars());
        self
    }

    pub fn stdin(mut self, stdin: impl Into<Stdio>) -> Self {
        self.0.stdin(stdin);
        self
    }

    /// Sends `text` to the program's standard input through a temporary file, because this process
    /// will not be there to write to a pipe.
    pub fn input(self, text: &str) -> io::Result<Self> {
        let mut file = tempfile::tempfile()?;
        file.write_all(text.as_bytes())?;
        file.rewind()?;
        Ok(self.stdin(file))
    }

    /// Replaces this process with the program, as `exec` does. Returns only if that fails.
    pub fn replace_this_process(mut self) -> io::Error {
        self.0.exec()
    }

    /// Starts the program in a process group of its own, with its output discarded. Nothing stops
    /// it, so it must exit by itself.
    pub fn detach(mut self) -> io::Result<()> {
        self.0.stdout(Stdio::null()).stderr(Stdio::null()).process_group(0).spawn().map(drop)
    }
}
