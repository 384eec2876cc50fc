//! `codex exec`, with our hooks given for one run.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use judgectl_core::agent::Agent;
use judgectl_core::run::Run;
use judgectl_sys::environment::Environment;
use judgectl_sys::process::{Finished, Program};
use serde_json::{Map, Value, json};

use super::hooks::{self, Lifetime};
use crate::view::obstacles::host_exit;
use judgectl_core::session::supervisor::HostPrompt;
use judgectl_engine::session::supervision::Launcher;
use judgectl_messages::Language;

pub struct CodexLauncher {
    codex: PathBuf,
    /// They give the hooks, and trust these and no others.
    flags: Vec<String>,
}

impl CodexLauncher {
    /// Codex would skip a hook in silence, so it is asked now, before a turn is paid for.
    pub async fn new(codex: &Path, folder: &Path, environment: &Environment) -> Result<Self> {
        let mut flags = Vec::new();
        for (event, group) in
            hooks::groups(&judgectl_sys::files::current_program()?, Lifetime::OneRun)?
        {
            flags.extend(setting(event, json!([group]))?);
        }
        let mut listed = hooks::list(codex, &flags, folder, environment).await?;
        listed.retain(|hook| hook.source == "sessionFlags");
        ensure!(hooks::events_without(&listed, |_| true).is_empty(), hooks::NOT_TAKEN);

        let trust =
            listed.into_iter().map(|it| (it.key, json!({ "trusted_hash": it.current_hash })));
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

    /// Codex prints its errors among an echo of the whole conversation.
    fn explain_exit(&self, run: &Run, finished: &Finished) -> String {
        let mut errors: Vec<_> =
            finished.stderr.lines().filter(|line| line.starts_with("ERROR: ")).collect();
        errors.dedup();
        let output = if errors.is_empty() { finished.stderr.clone() } else { errors.join("\n") };
        host_exit(run, self.agent(), finished.ending, &output, Language::no_hook_ran)
    }
}
