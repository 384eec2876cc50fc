//! Asks a program for its version.

use std::path::Path;

use anyhow::{Result, bail};
use judgectl_messages::Explain;
use judgectl_sys::environment::Environment;
use judgectl_sys::process::Program;
use semver::Version;

use super::PROBE_TIMEOUT;
use super::error::PanelError;

/// Returns the version that `program` reports, if it reports one. It fails only if that version is
/// known to be older than `oldest`.
pub async fn at_least(
    oldest: Version,
    program: &Path,
    environment: &Environment,
) -> Result<Option<Version>> {
    let name = program.display();
    let ask = Program::new([program]).args(["--version"]).within(environment);
    let finished = ask
        .run(PROBE_TIMEOUT)
        .await
        .explain(|| PanelError::CannotStart { program: name.to_string() })?;
    match finished.stdout.split_whitespace().find_map(|word| Version::parse(word).ok()) {
        Some(found) if found < oldest => {
            bail!(PanelError::ProgramTooOld {
                program: name.to_string(),
                found: found.to_string(),
                oldest: oldest.to_string()
            })
        }
        found => Ok(found),
    }
}
