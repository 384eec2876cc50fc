//! Claude Code as the host. Both the mod and its command hooks call `judgectl hook`.

mod command_hooks;
mod diagnosis;
mod environment;
mod folders;
mod install;
mod launch;
mod launcher;
mod logs;
mod mod_events;
mod obstacles;
mod plugin;
mod protocol;
mod voice;

use std::io;
use std::path::{Path, PathBuf};

use anyhow::Result;
use async_trait::async_trait;
use judgectl_core::agent::Agent;
use judgectl_core::run::Host;
use judgectl_engine::judges::check_claude_version;
use judgectl_engine::session::supervision::Launcher;
use judgectl_sys::environment::Environment;
use semver::Version;

use self::install::Plugins;
use self::launcher::ClaudeLauncher;
use crate::args::Hook;
use crate::host::{AgentHost, Diagnosis};
use crate::profile::Profile;
use crate::session::{Connection, Context};

pub struct ClaudeCode;

#[async_trait(?Send)]
impl AgentHost for ClaudeCode {
    fn profile(&self) -> &'static Profile {
        Profile::of(Agent::Claude)
    }

    /// Serves one call of `judgectl hook` from Claude Code, and tells the two callers apart by
    /// `--host`: a command hook passes the host's process id in it, and the mod does not.
    fn serve_hook(&self, args: &Hook) -> Result<u8> {
        let input = io::read_to_string(io::stdin())?;
        match args.host {
            Some(_) if voice::is_spoken_request(&input) => Ok(0),
            Some(host) => {
                voice::forward_hook_event(&input, host);
                Ok(command_hooks::serve(&input, host))
            }
            None => mod_events::serve(&input).map(|()| 0),
        }
    }

    fn added_folders(&self, host: &Host, root: &Path, environment: &Environment) -> Vec<PathBuf> {
        folders::added(host, root, environment)
    }

    fn shell_scripts(&self, host: &Host, environment: &Environment) -> Vec<PathBuf> {
        folders::shell_scripts(&host.session, environment)
    }

    fn logs(&self, environment: &Environment) -> Box<dyn Iterator<Item = PathBuf>> {
        Box::new(logs::all(environment))
    }

    fn newest_log(&self, folder: &Path, environment: &Environment) -> Option<PathBuf> {
        logs::newest(folder, environment)
    }

    fn with_project_settings(&self, shell: Environment, project: &Path) -> Environment {
        environment::in_project(&shell, project)
    }

    fn session_environment(
        &self,
        shell: &Environment,
        project: &Path,
        is_headless: bool,
    ) -> Environment {
        environment::of_future_session(shell, project, is_headless)
    }

    async fn check_version(&self, environment: &Environment) -> Result<Option<Version>> {
        check_claude_version(&self.find_program(environment)?, environment).await
    }

    async fn launcher(&self, _: &Path, environment: &Environment) -> Result<Box<dyn Launcher>> {
        Ok(Box::new(ClaudeLauncher::new(&self.find_program(environment)?)?))
    }

    async fn install(
        &self,
        copy_binary: &dyn Fn() -> Result<()>,
        environment: &Environment,
    ) -> Result<()> {
        let plugins = Plugins { program: self.find_program(environment)?, environment };
        copy_binary()?;
        plugins.install(&self.installed_binary(environment)).await
    }

    async fn uninstall(&self, environment: &Environment) -> Result<()> {
        match self.find_program(environment) {
            Err(_) if !install::marketplace(environment).exists() => Ok(()),
            program => Plugins { program: program?, environment }.uninstall().await,
        }
    }

    fn is_checked_by_default(&self, _: &Environment) -> bool {
        true
    }

    async fn diagnose(&self, _: &Path, environment: &Environment) -> Vec<Diagnosis> {
        vec![
            ("round", diagnosis::rehearse_round(environment).await),
            ("install", diagnosis::check_install(environment).await),
        ]
    }
}

/// Connects to the session that the mod describes in `context`, in the host with this process id.
fn connect(mut context: Context, pid: u32) -> Result<Option<Connection>> {
    context.resolve_root()?;
    let environment = environment::of_session(pid, &context.root, context.headless)?;
    let folder = folders::workspace(&context.root, &context.cwd);
    Ok(Connection::new(&ClaudeCode, pid, context, folder, environment))
}
