//! Codex as the host. Codex supports only command hooks, so everything goes through `judgectl
//! hook`.

mod error;
mod events;
mod hooks;
mod install;
mod launcher;
mod notes;
mod relaunch;
mod rollout;
mod terminal;
mod turns;
mod wire;

use std::path::{Path, PathBuf};

use anyhow::Result;
use async_trait::async_trait;
use judgectl_core::agent::Agent;
use judgectl_core::run::Host;
use judgectl_engine::judges::{check_codex_version, codex_home, refresh_codex_login};
use judgectl_engine::session::supervision::Launcher;
use judgectl_sys::environment::Environment;
use judgectl_sys::process_info;
use semver::Version;

use self::launcher::CodexLauncher;
use crate::args::Hook;
use crate::host::{AgentHost, Diagnosis};
use crate::profile::Profile;
use crate::{language, logs};

pub struct Codex;

#[async_trait(?Send)]
impl AgentHost for Codex {
    fn profile(&self) -> &'static Profile {
        Profile::of(Agent::Codex)
    }

    fn serve_hook(&self, args: &Hook) -> Result<u8> {
        events::serve(args)
    }

    fn added_folders(&self, host: &Host, root: &Path, _: &Environment) -> Vec<PathBuf> {
        let words = process_info::launch_of(host.pid).arguments;
        let joined = words.iter().filter_map(|word| word.strip_prefix("--add-dir="));
        let pairs = words.windows(2).filter(|pair| pair[0] == "--add-dir");
        let names = joined.chain(pairs.map(|pair| pair[1].as_str()));
        names.flat_map(|name| root.join(name).canonicalize()).collect()
    }

    fn logs(&self, environment: &Environment) -> Box<dyn Iterator<Item = PathBuf>> {
        Box::new(logs::in_folder(&codex_home(environment).join("sessions"), 4))
    }

    async fn check_version(&self, environment: &Environment) -> Result<Option<Version>> {
        check_codex_version(&self.find_program(environment)?, environment).await
    }

    async fn launcher(
        &self,
        folder: &Path,
        environment: &Environment,
    ) -> Result<Box<dyn Launcher>> {
        let program = self.find_program(environment)?;
        refresh_codex_login(&program, environment).await?;
        Ok(Box::new(CodexLauncher::new(&program, folder, environment).await?))
    }

    async fn install(
        &self,
        copy_binary: &dyn Fn() -> Result<()>,
        environment: &Environment,
    ) -> Result<()> {
        let binary = self.installed_binary(environment);
        let write_hooks = install::prepare(&binary, environment)?;
        copy_binary()?;
        write_hooks()?;
        let program = self.find_program(environment)?;
        install::installed_hooks(&program, &environment.home, environment).await.map(drop)
    }

    async fn uninstall(&self, environment: &Environment) -> Result<()> {
        install::uninstall(environment)
    }

    fn is_checked_by_default(&self, environment: &Environment) -> bool {
        install::is_installed(environment)
    }

    async fn diagnose(&self, folder: &Path, environment: &Environment) -> Vec<Diagnosis> {
        vec![("hooks", self.check_hooks(folder, environment).await)]
    }
}

impl Codex {
    async fn check_hooks(&self, folder: &Path, environment: &Environment) -> Result<String> {
        let language = language::at_shell(None);
        if !install::is_installed(environment) {
            self.launcher(folder, environment).await?;
            return Ok(language.codex_hooks_are_not_installed());
        }
        install::check_trust(&self.find_program(environment)?, folder, environment).await?;
        self.check_installed_binary(environment).await?;
        Ok(language.codex_hooks_are_trusted())
    }
}
