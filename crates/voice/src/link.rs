//! Where requests go, and where answers come from: a session, or a shell's pipes.

pub mod session;
pub mod shell;

use std::io::{self, Write};

use judgectl_messages::Language;
use serde::Serialize;

use crate::conversation::Report;

pub trait Link {
    /// Fails when nobody reads any more.
    fn report(&mut self, report: Report, say: Language) -> io::Result<()>;

    /// Whether there is still somebody to keep the microphone on for.
    fn is_wanted(&self) -> bool;
}

fn print_line(value: &impl Serialize) -> io::Result<()> {
    writeln!(io::stdout(), "{}", serde_json::to_string(value)?)
}
