//! Starts `codex exec` with judgectl's hooks, which are passed as flags for that one run.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use judgectl_core::agent::Agent;
use judgectl_core::run::Run;
use judgectl_core::session::supervisor::HostPrompt;
use judgectl_engine::session::supervision::Launcher;
use judgectl_messages::Language;
use judgectl_sys::environment::Environment;
use judgectl_sys::files;
use judgectl_sys::process::{Finished, Program};
use serde_json::{Map, Value, json};

use super::error::CodexError;
use super::hooks::{
    Lifetime, {self},
};
use crate::view::obstacles::host_exit;

pub struct CodexLauncher {
    codex: PathBuf,
    /// The flags that define judgectl's hooks, and that trust exactly those hooks.
    flags: Vec<String>,
}

impl CodexLauncher {
    /// Builds the launcher, and checks that Codex accepts the hooks. Codex skips a hook silently,
    /// so this is checked before a turn is paid for.
    pub async fn new(codex: &Path, folder: &Path, environment: &Environment) -> Result<Self> {
        let mut flags = Vec::new();
        for (event, group) in hooks::groups(&files::current_program()?, Lifetime::OneRun)? {
            flags.extend(setting(event, json!([group]))?);
        }
        let mut listed = hooks::list(codex, &flags, folder, environment).await?;
        listed.retain(|hook| hook.source == "sessionFlags");
        ensure!(hooks::events_without(&listed, |_| true).is_empty(), CodexError::HooksRejected);

        let trust =
            listed.into_iter().map(|hook| (hook.key, json!({ "trusted_hash": hook.current_hash })));
        flags.extend(setting("state", Map::from_iter(trust).into())?);
        Ok(Self { codex: codex.into(), flags })
    }
}

fn setting(name: &str, value: Value) -> Result<[String; 2]> {
    Ok(["-c".into(), format!("hooks.{name}={}", toml::Value::try_from(value)?)])
}

impl Launcher for CodexLauncher {
    fn agent(&self) -> Agent {
        Agent::Codex
    }

    fn program(&mut self, args: &[OsString], session: Option<&str>, _: &Run) -> Result<Program> {
        Ok(Program::new([&self.codex, Path::new("exec")])
            .args(&self.flags)
            .args(args)
            .args(session.iter().flat_map(|id| ["resume", id]))
            .args(["-"]))
    }

    fn input(&self, HostPrompt { command, text }: &HostPrompt) -> String {
        format!("${command} {text}")
    }

    /// Explains why Codex exited, from the errors that it prints amid an echo of the conversation.
    fn explain_exit(&self, run: &Run, finished: &Finished) -> String {
        let mut errors: Vec<_> =
            finished.stderr.lines().filter(|line| line.starts_with("ERROR: ")).collect();
        errors.dedup();
        let output = if errors.is_empty() { finished.stderr.clone() } else { errors.join("\n") };
        host_exit(run, self.agent(), finished.ending, &output, Language::no_hook_ran)
    }
}
