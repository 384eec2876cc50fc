//! Headless Claude Code, with the mod loaded for one run.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use judgectl_sys::text;
use anyhow::Result;
use judgectl_core::agent::Agent;
use judgectl_core::run::{Run, State};
use judgectl_engine::store::Ledger;
use judgectl_sys::process::{Finished, Program};
use judgectl_evidence::secrets::Masker;
use tempfile::TempDir;

use super::plugin::{self, Edition};
use crate::headless::{Headless, Launcher, OnSignal, Task};

pub struct ClaudeLauncher {
    claude: PathBuf,
    plugin: TempDir,
    edition: Edition,
}

impl ClaudeLauncher {
    pub fn new(claude: &Path) -> Result<Self> {
        let plugin = tempfile::Builder::new().prefix("judgectl-").tempdir()?;
        Ok(Self { claude: claude.into(), plugin, edition: Edition::Usual })
    }
}

impl Launcher for ClaudeLauncher {
    fn agent(&self) -> Agent {
        Agent::Claude
    }

    fn program(&mut self, args: &[OsString], session: Option<&str>, run: &Run) -> Result<Program> {
        if run.has_begun() {
            self.edition = Edition::Unchecked;
        }
        plugin::unpack(self.plugin.path(), &std::env::current_exe()?, self.edition)?;
        Ok(Program::new([&self.claude, Path::new("-p")])
            .args(["--plugin-dir".as_ref(), self.plugin.path()])
            .args(args)
            .args(session.iter().flat_map(|id| ["--resume", id])))
    }

    fn command(&self, name: &str) -> String {
        format!("/judgectl:{name}")
    }

    /// Where Bash is denied, the skill cannot check that mods are on. A host that has taken the run
    /// has shown it.
    fn tries_again(&mut self, run: &Run) -> bool {
        let is_unstarted = run.host.is_some() && !run.has_begun() && run.state() == State::Running;
        is_unstarted && std::mem::replace(&mut self.edition, Edition::Unchecked) == Edition::Usual
    }

    fn why_absent(&self) -> &'static str {
        "The mod did not load: look for disableAllHooks or --safe-mode, or ask your \
         administrator about allowManagedHooksOnly and allowManagedModsOnly."
    }

    fn last_words(&self, finished: &Finished) -> String {
        format!("{}\n{}", finished.stdout.trim(), finished.stderr.trim())
    }
}

/// Works on the goal with a second mod in place of the model, so that the turn costs nothing.
pub async fn rehearse(claude: &Path, ledger: &mut Ledger, masker: &Masker) -> Result<()> {
    let folder = tempfile::Builder::new().prefix("judgectl-").tempdir()?;
    let manifest = r#"{"name": "judgectl-rehearsal", "hooks": "./hooks.json"}"#;
    text::write(&folder.path().join(".claude-plugin/plugin.json"), manifest)?;
    text::write(&folder.path().join("hooks.json"), r#"{"modules": ["./rehearsal.ts"]}"#)?;
    text::write(&folder.path().join("rehearsal.ts"), include_str!("../../../../../mod/rehearsal.ts"))?;
    let flags =
        ["--no-session-persistence", "--max-turns", "1", "--plugin-dir"].map(OsString::from);
    let launcher = Box::new(ClaudeLauncher::new(claude)?);
    let mut host = Headless::new(launcher, &ledger.setup()?, OnSignal::Cancel);
    host.args = [flags.as_slice(), &[folder.path().into()]].concat();
    host.work_on(ledger, Task::Begin(""), masker, &|_, _| {}).await
}
