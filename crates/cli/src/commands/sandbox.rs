//! The internal commands that a sandbox runs: `confine` around a command, and `attempt-escapes` in
//! its self-test.

use std::io;
use std::path::Path;

use anyhow::Result;
use judgectl_engine::sandbox;

use crate::args::Confine;
use crate::view::terminal;

#[cfg(target_os = "linux")]
pub fn confine(args: &Confine) -> Result<u8> {
    let policy = judgectl_confine::Policy {
        readable: args.read.clone(),
        listable: args.list.clone(),
        writable: args.write.clone(),
    };
    judgectl_confine::linux::run(&policy, &args.command[0], &args.command[1..])
}

#[cfg(not(target_os = "linux"))]
pub fn confine(_: &Confine) -> Result<u8> {
    Err(io::Error::from(io::ErrorKind::Unsupported).into())
}

/// Tries to reach the decoys that standard input describes, and prints what it found.
pub fn attempt_escapes() -> Result<u8> {
    let targets = serde_json::from_reader(io::stdin().lock())?;
    terminal::print_raw(&sandbox::attempt_escapes(&targets, Path::new(".")));
    Ok(0)
}
