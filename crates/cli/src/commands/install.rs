//! `judgectl install` and `uninstall`.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use judgectl_core::agent::Agent;
use judgectl_sys::environment::Environment;
use judgectl_sys::{files, process};

use crate::view::{Line, Tone, terminal};
use crate::{hosts, language};

pub fn install(agent: Agent, environment: &Environment) -> Result<u8> {
    let host = hosts::of(agent);
    let binary = host.installed_binary(environment);
    let copy_binary =
        || copy_self(&binary).with_context(|| format!("cannot write {}", binary.display()));
    process::block_on(async {
        host.check_version(environment).await?;
        host.install(&copy_binary, environment).await
    })?;

    let first_steps = (host.profile().first_steps)(language::at_shell(None));
    let mut lines = vec![Line::new().with("Installed. ", Tone::Good).text(first_steps)];
    if environment.find("judgectl").is_none() {
        let folder = binary.parent().unwrap_or(&binary).display();
        lines.push(Line::plain(format!(
            "To use judgectl in a shell too, add {folder} to your PATH."
        )));
    }
    terminal::print(lines);
    Ok(0)
}

/// Copies this program to `to` by a rename, so that a session which is running the old copy continues.
fn copy_self(to: &Path) -> std::io::Result<()> {
    let draft = to.with_extension("new");
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    fs::copy(files::current_program()?, &draft)?;
    fs::rename(draft, to)
}

/// Takes judgectl out of `only` that host, or out of every host that has it.
pub fn uninstall(only: Option<Agent>, environment: &Environment) -> Result<u8> {
    for host in only.map_or(hosts::all().into(), |agent| vec![hosts::of(agent)]) {
        process::block_on(host.uninstall(environment))?;
        // Only our own folder is removed, since XDG_DATA_HOME and XDG_STATE_HOME may be one folder.
        let binary = host.installed_binary(environment);
        if let Some(folder) = binary.parent().filter(|folder| folder.exists()) {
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
