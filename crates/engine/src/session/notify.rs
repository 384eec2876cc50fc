//! Runs the `notify` command, which tells a person who is away how a goal ended.

use std::time::Duration;

use anyhow::{Result, bail};
use judgectl_messages::errors;
use judgectl_sys::environment::Environment;
use judgectl_sys::process::Program;

errors! {
    enum NotifyError {
        CommandFailed { program: String, ending: String } =>
            "the notify command `{program}` failed ({ending})"
            "通知コマンド `{program}` が失敗しました（{ending}）",
            hint "Fix `notify` in the config."
            "設定の `notify` を修正してください。";
    }
}

const TIMEOUT: Duration = Duration::from_secs(10);

/// Runs the `notify` command, if one is configured, with `report` as JSON on its standard input.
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
    bail!(NotifyError::CommandFailed { program: command[0].clone(), ending })
}
