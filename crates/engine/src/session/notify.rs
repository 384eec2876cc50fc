//! Tells the person who walked away.

use std::time::Duration;

use anyhow::{Result, bail};
use judgectl_sys::environment::Environment;

use judgectl_sys::process::Program;

const TIMEOUT: Duration = Duration::from_secs(10);

/// Gives the report to the `notify` command, if there is one.
pub async fn send(
    command: &[String],
    report: &impl serde::Serialize,
    environment: &Environment,
) -> Result<()> {
    if command.is_empty() {
        return Ok(());
    }
    let program = Program::new(command).within(environment).in_folder(&environment.home);
    let ending = match program.input(serde_json::to_string(report)? + "\n").run(TIMEOUT).await {
        Ok(finished) if finished.ending.is_success() => return Ok(()),
        Ok(finished) => finished.ending.to_string(),
        Err(error) => error.to_string(),
    };
    bail!("the notify command `{}` failed ({ending}); mend `notify` in the config", command[0])
}
