//! Asks a program for its version.

use std::path::Path;

use anyhow::{Context, Result, bail};
use judgectl_sys::environment::Environment;
use semver::Version;

use super::PROBE_TIMEOUT;
use judgectl_sys::process::Program;

/// The program's version, if it tells one. Only a known older one is refused.
pub async fn at_least(
    oldest: Version,
    program: &Path,
    environment: &Environment,
) -> Result<Option<Version>> {
    let name = program.display();
    let ask = Program::new([program]).args(["--version"]).within(environment);
    let finished = ask.run(PROBE_TIMEOUT).await.with_context(|| format!("cannot start {name}"))?;
    match finished.stdout.split_whitespace().find_map(|word| Version::parse(word).ok()) {
        Some(found) if found < oldest => {
            bail!("{name} is version {found}, and {oldest} or newer is needed; upgrade it")
        }
        found => Ok(found),
    }
}
