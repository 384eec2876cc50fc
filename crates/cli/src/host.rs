//! What judgectl needs from a program that runs the agent. [`crate::hosts`] has the implementations.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use async_trait::async_trait;
use judgectl_core::agent::Agent;
use judgectl_core::run::Host;
use judgectl_engine::session::supervision::Launcher;
use judgectl_messages::{Explain, errors};
use judgectl_sys::environment::Environment;
use judgectl_sys::process::Program;
use semver::Version;

use crate::args::Hook;
use crate::profile::Profile;

const VERSION_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(60);

errors! {
    enum HostError {
        NotInstalled { program: &'static str, agent: Agent } =>
            "`{program}` is not on the PATH" "`{program}` が PATH にありません",
            hint "Install {agent}." "{agent} をインストールしてください。";
        BinaryDoesNotStart { path: String, program: &'static str } =>
            "{path}, which the hooks call, does not start" "フックが呼び出す {path} を起動できません",
            hint "Run `judgectl install --agent {program}`."
                "`judgectl install --agent {program}` を実行してください。";
        BinaryIsOutdated { version: String, program: &'static str } =>
            "the hooks call another version, {version}"
            "フックが別のバージョン（{version}）を呼び出しています",
            hint "Run `judgectl install --agent {program}`."
                "`judgectl install --agent {program}` を実行してください。";
    }
}

/// One line of `judgectl doctor`: the name of a thing, and its state or what is wrong with it.
pub type Diagnosis = (&'static str, Result<String>);

/// The interface to a host, which is the program that runs the agent. It holds everything that
/// differs between Claude Code and Codex, so that no other code has to ask which one it is using.
#[async_trait(?Send)]
pub trait AgentHost {
    fn profile(&self) -> &'static Profile;

    /// Serves one call of `judgectl hook`, and returns the exit code.
    fn serve_hook(&self, args: &Hook) -> Result<u8>;

    /// Returns the additional working folders that the agent's session in `root` was given, as with
    /// `--add-dir`.
    fn added_folders(&self, host: &Host, root: &Path, environment: &Environment) -> Vec<PathBuf>;

    /// Returns the scripts that the agent's shell reads before each command.
    fn shell_scripts(&self, _host: &Host, _environment: &Environment) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Lists the host's logs of all its sessions.
    fn logs(&self, environment: &Environment) -> Box<dyn Iterator<Item = PathBuf>>;

    /// Returns the log of the latest session in `folder`, if the host files its logs by folder.
    fn newest_log(&self, _folder: &Path, _environment: &Environment) -> Option<PathBuf> {
        None
    }

    /// Returns a shell's [`Environment`] with the settings from the host's settings files in
    /// `project` attached.
    fn with_project_settings(&self, shell: Environment, _project: &Path) -> Environment {
        shell
    }

    /// Predicts the environment variables and settings that judgectl's hooks will find in an agent
    /// session which is started from `shell`.
    fn session_environment(
        &self,
        shell: &Environment,
        _project: &Path,
        _is_headless: bool,
    ) -> Environment {
        shell.clone()
    }

    /// Returns the host's version if it tells one, and an error if that is too old.
    async fn check_version(&self, environment: &Environment) -> Result<Option<Version>>;

    /// Prepares to start the host headless in `folder`.
    async fn launcher(&self, folder: &Path, environment: &Environment)
    -> Result<Box<dyn Launcher>>;

    /// Installs judgectl's hooks in the host. `copy_binary` copies judgectl to where the hooks call
    /// it, and must be called only after every check that could refuse the installation.
    async fn install(
        &self,
        copy_binary: &dyn Fn() -> Result<()>,
        environment: &Environment,
    ) -> Result<()>;

    /// Removes judgectl's hooks from the host, if they are installed.
    async fn uninstall(&self, environment: &Environment) -> Result<()>;

    /// Returns whether `judgectl doctor` checks this host when no `--agent` is given.
    fn is_checked_by_default(&self, environment: &Environment) -> bool;

    /// Checks that a goal in `folder` would be judged in this host.
    async fn diagnose(&self, folder: &Path, environment: &Environment) -> Vec<Diagnosis>;

    /// Finds the host's program on the PATH.
    fn find_program(&self, environment: &Environment) -> Result<PathBuf> {
        let Profile { program, agent, .. } = *self.profile();
        environment.find(program).explain(|| HostError::NotInstalled { program, agent })
    }

    /// Returns the copy of judgectl that the installed hooks call, which `cargo clean` cannot reach.
    fn installed_binary(&self, environment: &Environment) -> PathBuf {
        environment.data_folder().join(self.profile().binary_folder).join("judgectl")
    }

    /// Returns the version of judgectl that the installed hooks call.
    async fn installed_version(&self, environment: &Environment) -> Result<String> {
        let binary = self.installed_binary(environment);
        let program = self.profile().program;
        let asked = Program::new([&binary]).args(["--version"]).run(VERSION_TIMEOUT).await;
        let path = binary.display().to_string();
        let asked = asked.explain(|| HostError::BinaryDoesNotStart { path, program })?;
        Ok(asked.stdout.trim().into())
    }

    /// Checks that the installed hooks call this version of judgectl.
    async fn check_installed_binary(&self, environment: &Environment) -> Result<()> {
        let program = self.profile().program;
        let version = self.installed_version(environment).await?;
        ensure!(
            version.ends_with(env!("CARGO_PKG_VERSION")),
            HostError::BinaryIsOutdated { version, program }
        );
        Ok(())
    }
}
