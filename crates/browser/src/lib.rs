//! Drives one page of headless Chromium from a list of steps. This is the `browser` command of a
//! trial.
//!
//! All that it prints is read by a model, so it is in English only.

mod address;
mod connection;
mod events;
mod input;
mod launch;
mod output;
mod page;
mod runner;
mod screenshot;
mod steps;

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use judgectl_sys::{files, process};

use crate::connection::Connection;
use crate::output::Output;
use crate::page::Page;
use crate::runner::Runner;

/// The result of running browser steps that were valid, in a browser that started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Every step succeeded. The page may still have logged errors.
    Passed,
    /// A step failed, and the steps after it did not run.
    Failed,
}

/// Runs `steps` in a new browser, prints what happens to `out`, and saves screenshots in
/// `pictures_folder`. Relative files are opened from the current folder.
///
/// Returns an error if a step is not valid, or if the browser does not start or ends early.
///
/// This function starts a runtime of its own, and at its end kills every child process that was
/// started in the meantime. Do not call it from async code, or from two threads at once.
pub fn run(
    steps: &str,
    browser_program: &Path,
    pictures_folder: &Path,
    out: &mut dyn Write,
) -> Result<Outcome> {
    let steps = steps::parse(steps)?;
    // The folder is deleted after `block_on` has killed all the processes that write to it.
    let folder = files::private_temporary_folder().context("cannot create a browser profile")?;
    process::block_on(launch::with_browser(browser_program, folder.path(), async |endpoint| {
        let connection = Connection::open(endpoint, Output::new(out)).await?;
        let page = Page::new(connection).await?;
        Ok(Runner::new(page, pictures_folder).run(&steps).await)
    }))
}
