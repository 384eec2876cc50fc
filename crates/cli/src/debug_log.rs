//! The debug log, which `JUDGECTL_DEBUG=1` turns on.
//!
//! It goes to a file in the state folder, because a host hides or interprets what a hook prints. It
//! names events, phases, programs and timings, and never holds a prompt, an output or a variable.

use std::fs::{
    File, {self},
};

use judgectl_sys::environment::{Environment, own_variable};
use judgectl_sys::files;

const VARIABLE: &str = "JUDGECTL_DEBUG";
const FILE: &str = "debug.log";
/// A log that has grown past this size is renamed to `debug.old`, and a new one is begun.
const MAX_BYTES: u64 = 10 << 20;

/// Starts the debug log if `JUDGECTL_DEBUG` asks for it. A failure to open the log is ignored.
pub fn start_if_asked() {
    let is_asked = own_variable(VARIABLE).is_some_and(|value| !value.is_empty() && value != "0");
    if is_asked && let Ok(file) = open() {
        tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG).with_writer(file).init();
        // Hooks run side by side, so every line of this process carries its id.
        std::mem::forget(tracing::debug_span!("judgectl", pid = std::process::id()).entered());
        tracing::debug!(version = env!("CARGO_PKG_VERSION"), "started");
    }
}

fn open() -> anyhow::Result<File> {
    let folder = Environment::inherited()?.state_folder();
    files::create_private_folder(&folder)?;
    let path = folder.join(FILE);
    if path.metadata().is_ok_and(|log| log.len() > MAX_BYTES) {
        fs::rename(&path, path.with_extension("old"))?;
    }
    Ok(File::options().append(true).create(true).open(path)?)
}
