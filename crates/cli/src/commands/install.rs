//! `judgectl install` and `uninstall`.

use std::fs;
use std::path::{Path, PathBuf};

use judgectl_sys::environment::Environment;
use judgectl_sys::process;
use anyhow::{Context, Result};
use judgectl_core::agent::Agent;

use super::hosts;
use crate::hosts::claude_code::install::Claude;
use crate::hosts::codex;
use crate::view::{Line, Tone, terminal};

/// The copy that the installed hooks call, which `cargo clean` cannot reach. Each host has its own,
/// so that installing into one cannot break the other.
pub fn binary(agent: Agent, environment: &Environment) -> PathBuf {
    let folder = match agent {
        Agent::Claude => "bin",
        Agent::Codex => "codex-bin",
    };
    environment.data_folder().join(folder).join("judgectl")
}

fn market(environment: &Environment) -> PathBuf {
    environment.data_folder().join("marketplace")
}

pub fn install(agent: Agent, environment: &Environment) -> Result<u8> {
    let binary = binary(agent, environment);
    let copy = || copy_self(&binary).with_context(|| format!("cannot write {}", binary.display()));
    let next = process::block_on(async {
        hosts::check_version(agent, environment).await?;
        match agent {
            Agent::Claude => {
                copy()?;
                let claude = Claude { program: hosts::find(agent, environment)?, environment };
                claude.install(&market(environment), &binary).await?;
                Ok("Start claude, and type: /judge")
            }
            Agent::Codex => {
                let finish = codex::install::prepare(&binary, environment)?;
                copy()?;
                finish()?;
                let program = hosts::find(agent, environment)?;
                codex::install::found(&program, &environment.home, environment).await?;
                Ok("Start codex, trust the new hooks when it asks, and type: $judge")
            }
        }
    })?;

    let next = format!("{next} <what must be true when it is done>");
    let mut lines = vec![Line::new().with("Installed. ", Tone::Good).text(next)];
    if environment.find("judgectl").is_none() {
        let folder = binary.parent().unwrap_or(&binary).display();
        lines.push(Line::plain(format!(
            "To use judgectl in a shell too, add {folder} to your PATH."
        )));
    }
    terminal::print(lines);
    Ok(0)
}

/// By a rename, so that a session which is running the old copy goes on.
fn copy_self(to: &Path) -> std::io::Result<()> {
    let draft = to.with_extension("new");
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    fs::copy(std::env::current_exe()?, &draft)?;
    fs::rename(draft, to)
}

/// Out of `only` that host, or of each that has it.
pub fn uninstall(only: Option<Agent>, environment: &Environment) -> Result<u8> {
    let is_wanted = |agent: &Agent| only.is_none_or(|only| only == *agent);
    for agent in [Agent::Codex, Agent::Claude].into_iter().filter(is_wanted) {
        let mut folders = Vec::from_iter(binary(agent, environment).parent().map(Path::to_owned));
        match (agent, hosts::find(agent, environment)) {
            (Agent::Codex, _) => codex::install::uninstall(environment)?,
            (Agent::Claude, Err(_)) if !market(environment).exists() => {}
            (Agent::Claude, program) => {
                process::block_on(Claude { program: program?, environment }.uninstall())?;
                folders.push(market(environment));
            }
        }
        // By name, since XDG_DATA_HOME and XDG_STATE_HOME may be one folder.
        for folder in folders.iter().filter(|folder| folder.exists()) {
            fs::remove_dir_all(folder)
                .with_context(|| format!("cannot remove {}", folder.display()))?;
        }
    }
    let _ = fs::remove_dir(environment.data_folder());
    let kept = environment.state_folder();
    terminal::print([Line::plain(format!(
        "Uninstalled. Your runs are kept in {}.",
        kept.display()
    ))]);
    Ok(0)
}
