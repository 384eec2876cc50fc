//! Finds the program of a host, and readies it to work headless.

use std::path::{Path, PathBuf};

use judgectl_sys::environment::Environment;
use anyhow::{Context, Result};
use judgectl_core::agent::Agent;
use judgectl_engine::config::Config;
use judgectl_engine::judges::{Panel, check_claude_version, check_codex_version};

use crate::hosts::claude_code::launcher::ClaudeLauncher;
use crate::hosts::codex::launcher::CodexLauncher;
use crate::headless::Launcher;

pub fn find(agent: Agent, environment: &Environment) -> Result<PathBuf> {
    let (program, name) = (agent.program(), agent.name());
    environment
        .find(program)
        .with_context(|| format!("`{program}` is not on the PATH; install {name}"))
}

/// The host's version, unless that is too old.
pub async fn check_version(agent: Agent, environment: &Environment) -> Result<String> {
    let program = find(agent, environment)?;
    let version = match agent {
        Agent::Claude => check_claude_version(&program, environment).await?,
        Agent::Codex => check_codex_version(&program, environment).await?,
    };
    Ok(version.map_or("unknown".into(), |version| version.to_string()))
}

pub async fn launcher(
    agent: Agent,
    folder: &Path,
    environment: &Environment,
) -> Result<Box<dyn Launcher>> {
    let program = find(agent, environment)?;
    Ok(match agent {
        Agent::Claude => Box::new(ClaudeLauncher::new(&program)?),
        Agent::Codex => Box::new(CodexLauncher::new(&program, folder, environment).await?),
    })
}

/// The judges, once they and the host are known to work.
pub async fn ready_panel(
    agent: Agent,
    config: &Config,
    root: &Path,
    environment: &Environment,
) -> Result<Panel> {
    find(agent, environment)?;
    let session = match agent {
        Agent::Claude => environment.of_future_host(root, true),
        Agent::Codex => environment.clone(),
    };
    let panel = Panel::for_goal(config, environment)?.ready(&session);
    Ok(tokio::try_join!(panel, check_version(agent, environment))?.0)
}
