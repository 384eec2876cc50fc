//! Starts headless Claude Code with a temporary copy of the mod, for `judgectl run`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use judgectl_core::agent::Agent;
use judgectl_core::run::Run;
use judgectl_core::session::supervisor::HostPrompt;
use judgectl_engine::session::supervision::Launcher;
use judgectl_messages::Language;
use judgectl_sys::files;
use judgectl_sys::process::{Finished, Program};
use tempfile::TempDir;

use super::plugin::{self, ReadyCheck};
use crate::view::obstacles::host_exit;

pub struct ClaudeLauncher {
    claude: PathBuf,
    plugin_folder: TempDir,
    ready_check: ReadyCheck,
}

impl ClaudeLauncher {
    pub fn new(claude: &Path) -> Result<Self> {
        let plugin_folder = files::private_temporary_folder()?;
        Ok(Self { claude: claude.into(), plugin_folder, ready_check: ReadyCheck::On })
    }
}

impl Launcher for ClaudeLauncher {
    fn agent(&self) -> Agent {
        Agent::Claude
    }

    fn program(&mut self, args: &[OsString], session: Option<&str>, run: &Run) -> Result<Program> {
        if run.turns.has_begun {
            self.ready_check = ReadyCheck::Off;
        }
        plugin::unpack(self.plugin_folder.path(), &files::current_program()?, self.ready_check)?;
        Ok(Program::new([&self.claude, Path::new("-p")])
            .args(["--plugin-dir".as_ref(), self.plugin_folder.path()])
            .args(args)
            .args(session.iter().flat_map(|id| ["--resume", id])))
    }

    fn input(&self, HostPrompt { command, text }: &HostPrompt) -> String {
        format!("/judgectl:{command} {text}")
    }

    /// Returns whether to start Claude Code again after it exited before the first turn. The one
    /// retry omits the skills' check that mods are on, which fails where Bash is denied. That is
    /// safe once the mod has claimed the run, because it proves that mods are on.
    fn prepare_retry(&mut self, run: &Run) -> bool {
        let is_unstarted = run.host.is_some() && !run.turns.has_begun && run.is_running();
        is_unstarted && std::mem::replace(&mut self.ready_check, ReadyCheck::Off) == ReadyCheck::On
    }

    fn explain_exit(&self, run: &Run, finished: &Finished) -> String {
        let output = format!("{}\n{}", finished.stdout.trim(), finished.stderr.trim());
        host_exit(run, self.agent(), finished.ending, &output, Language::mod_did_not_load)
    }
}
