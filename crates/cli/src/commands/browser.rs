//! `judgectl browser`: the `browser` command of a trial, which runs inside the sandbox.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::Result;
use judgectl_browser::Outcome;
use judgectl_sys::environment::own_variable;

use crate::BAD_INPUT;

/// Runs the steps on standard input in the browser at `program`. Only a model reads the output.
pub fn browser(program: &Path) -> Result<u8> {
    let steps = io::read_to_string(io::stdin())?;
    let pictures = PathBuf::from(own_variable("JUDGECTL_OUT").unwrap_or(".".into()));
    Ok(match judgectl_browser::run(&steps, program, &pictures, &mut io::stdout()) {
        Ok(Outcome::Passed) => 0,
        Ok(Outcome::Failed) => 1,
        Err(error) => {
            eprintln!("browser: {error:#}");
            BAD_INPUT
        }
    })
}
