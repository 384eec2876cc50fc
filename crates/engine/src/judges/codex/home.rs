//! Hides the person's global `AGENTS.md` from a Codex judge, since no setting turns that file off.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Result, bail};
use judgectl_sys::environment::Environment;
use judgectl_sys::files;
use tempfile::TempDir;
use toml::Table;

use super::error::CodexError;
use super::login::is_in_keyring;
use crate::judges::codex_home;

const INSTRUCTIONS: [&str; 2] = ["AGENTS.md", "AGENTS.override.md"];

/// A temporary `CODEX_HOME` with links to everything in the person's own, except the instruction
/// files.
///
/// Codex writes a refreshed login through the link. With a copy, the person's own login would go
/// stale.
pub struct PrivateHome(TempDir);

impl PrivateHome {
    pub fn if_needed(environment: &Environment) -> io::Result<Option<Self>> {
        if instructions(environment).is_none() {
            return Ok(None);
        }
        // The home goes in the state folder, because Codex does not create its helper programs
        // under the system's temporary folder.
        let state = environment.state_folder();
        files::create_private_folder(&state)?;
        let real = codex_home(environment);
        let home = TempDir::with_prefix_in("codex-", state)?;
        for entry in fs::read_dir(&real)? {
            let name = entry?.file_name();
            // The sandbox must reach the helpers in `tmp` by their real path.
            let is_left_out = |left_out: &&str| name.eq_ignore_ascii_case(left_out);
            if !INSTRUCTIONS.iter().chain(&["tmp"]).any(is_left_out) {
                files::make_link(&real.join(&name), &home.path().join(&name))?;
            }
        }
        Ok(Some(Self(home)))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }
}

/// Refuses a Codex judge that needs a temporary `CODEX_HOME` but keeps its login in the system's
/// keyring. Such a login is stored under the home's path, so no other home can use it.
pub fn check(environment: &Environment, config: &Table) -> Result<()> {
    let setting = |name| config.get(name).and_then(toml::Value::as_str);
    let needs_login = environment.var("CODEX_API_KEY").is_none()
        && setting("model_provider").is_none_or(|name| name == "openai");
    match instructions(environment) {
        Some(file) if is_in_keyring(environment) && needs_login => {
            bail!(CodexError::LoginInKeyring { instructions: file.display().to_string() })
        }
        _ => Ok(()),
    }
}

/// Returns the person's global instruction file for Codex, if there is one that is not empty.
fn instructions(environment: &Environment) -> Option<PathBuf> {
    let mut files = INSTRUCTIONS.into_iter().map(|name| codex_home(environment).join(name));
    files.find(|file| file.metadata().is_ok_and(|metadata| metadata.len() > 0))
}
