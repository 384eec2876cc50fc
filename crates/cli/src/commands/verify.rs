//! `judgectl verify`: runs a recorded release's checks again, with no model.

use anyhow::Result;
use judgectl_core::round::decision::Outcome;
use judgectl_core::verification;
use judgectl_engine::config::{Config, Project};
use judgectl_engine::round::{self, note_private_files};
use judgectl_sys::environment::Environment;
use judgectl_sys::{files, process};
use serde_json::json;

use super::replay::load;
use crate::args::{CheckFormat, Verify};
use crate::view::terminal;
use crate::view::verification::Summary;

pub fn verify(args: &Verify, environment: &Environment) -> Result<u8> {
    let recording = load(&args.recording)?;
    let folder = &files::current_folder()?;
    let mut result = None;
    if let Some(release) = verification::release(&recording) {
        note_private_files(
            folder,
            None,
            &Config::load(environment, None, Project::None)?,
            environment,
        )?;
        let work = round::verify(&release, folder, &args.recording, environment);
        let Some(done) = process::unless_interrupted(work)? else {
            return Ok(Outcome::Cancelled.exit_code());
        };
        result = Some(done);
    }
    let summary = Summary::of(&recording, result.as_ref());
    match args.format {
        CheckFormat::Human => terminal::print(summary.lines()),
        CheckFormat::Markdown => terminal::print_raw(&summary.markdown()),
        CheckFormat::Json => terminal::print_json(&json!({
            "version": 1,
            "outcome": summary.outcome,
            "message": summary.reason,
            "differences": result.as_ref().map(|result| &result.differences),
            "checks": result.as_ref().map_or(&[][..], |result| &result.checks),
        })),
    }
    Ok(summary.outcome.exit_code())
}
