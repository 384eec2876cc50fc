//! Headless Claude Code, with the mod loaded for one run.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use judgectl_core::agent::Agent;
use judgectl_core::run::Run;
use judgectl_messages::Language;
use judgectl_sys::process::{Finished, Program};
use tempfile::TempDir;

use super::plugin::{self, Edition};
use crate::view::obstacles::host_exit;
use judgectl_core::session::supervisor::HostPrompt;
use judgectl_engine::session::supervision::Launcher;

pub struct ClaudeLauncher {
    claude: PathBuf,
    plugin: TempDir,
    edition: Edition,
}

impl ClaudeLauncher {
    pub fn new(claude: &Path) -> Result<Self> {
        let plugin = judgectl_sys::files::private_temporary_folder()?;
        Ok(Self { claude: claude.into(), plugin, edition: Edition::Usual })
    }
}

impl Launcher for ClaudeLauncher {
    fn agent(&self) -> Agent {
        Agent::Claude
    }

    fn program(&mut self, args: &[OsString], session: Option<&str>, run: &Run) -> Result<Program> {
        if run.turns.has_begun {
            self.edition = Edition::Unchecked;
        }
        plugin::unpack(self.plugin.path(), &judgectl_sys::files::current_program()?, self.edition)?;
        Ok(Program::new([&self.claude, Path::new("-p")])
            .args(["--plugin-dir".as_ref(), self.plugin.path()])
            .args(args)
            .args(session.iter().flat_map(|id| ["--resume", id])))
    }

    fn input(&self, HostPrompt { command, text }: &HostPrompt) -> String {
        format!("/judgectl:{command} {text}")
    }

    /// Where Bash is denied, the skill cannot check that mods are on. A host that has taken the run
    /// has shown it.
    fn prepare_retry(&mut self, run: &Run) -> bool {
        let is_unstarted = run.host.is_some() && !run.turns.has_begun && run.is_running();
        is_unstarted && std::mem::replace(&mut self.edition, Edition::Unchecked) == Edition::Usual
    }

    fn explain_exit(&self, run: &Run, finished: &Finished) -> String {
        let output = format!("{}\n{}", finished.stdout.trim(), finished.stderr.trim());
        host_exit(run, self.agent(), finished.ending, &output, Language::mod_did_not_load)
    }
}
