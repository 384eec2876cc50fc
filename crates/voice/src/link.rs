//! The link to whatever receives the requests and sends the answers: a session, or a shell's pipes.

pub mod session;
pub mod shell;

use std::io::{
    Write, {self},
};

use judgectl_messages::Language;
use serde::Serialize;

use crate::conversation::Report;

pub trait Link {
    /// Delivers a report to the session or the shell. Fails if its reader has gone away.
    fn report(&mut self, report: Report, language: Language) -> io::Result<()>;

    /// Returns whether the session or the shell is still there, so that the microphone should stay
    /// on.
    fn is_wanted(&self) -> bool;
}

fn print_line(value: &impl Serialize) -> io::Result<()> {
    writeln!(io::stdout(), "{}", serde_json::to_string(value)?)
}
