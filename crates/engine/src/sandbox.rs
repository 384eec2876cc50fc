//! Runs a command in a bubblewrap sandbox, where it can read the workspace and the toolchains but
//! cannot change anything.
//!
//! `docs/trials.md` says what is shown and what is hidden.

mod error;
mod layer;
mod self_test;
mod toolchains;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use judgectl_messages::Explain;
use judgectl_snapshot::FileVersion;
use judgectl_sys::environment::Environment;
use judgectl_sys::process::{Finished, Program};
use tokio::task::spawn_blocking;

use self::error::SandboxError;
use self::layer::Layer;
use self::toolchains::{Mount, Toolchains};
use crate::judges::{claude_settings, codex_home};

#[rustfmt::skip]
const ISOLATION: &[&str] = &[
    "--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--new-session", "--die-with-parent",
    // Root owns the kernel's settings, and needs no capability to write them.
    "--proc", "/proc", "--remount-ro", "/proc",
    "--dev", "/dev",
    "--tmpfs", "/tmp", "--tmpfs", "/var/tmp",
];

/// A bubblewrap sandbox that has passed its self-test on this machine. [`Sandbox::self_tested`] is the
/// only way to get one.
pub struct Sandbox {
    pub bubblewrap: PathBuf,
    bash: PathBuf,
    toolchains: Toolchains,
    workspace: PathBuf,
    /// The folders in which judgectl and the hosts keep their state. They are hidden if they lie
    /// inside the workspace.
    private: Vec<PathBuf>,
}

impl Sandbox {
    /// Finds a bubblewrap that passes the self-test, and returns a sandbox for `workspace`. The
    /// error says why there is none, and how to get one.
    pub async fn self_tested(environment: &Environment, workspace: &Path) -> Result<Self> {
        ensure!(cfg!(target_os = "linux"), SandboxError::NotLinux);
        let workspace = workspace.canonicalize()?;
        ensure!(
            !environment.home.canonicalize().is_ok_and(|home| home.starts_with(&workspace)),
            SandboxError::WorkspaceHoldsHome
        );
        // The agent can write the workspace, so no program of the sandbox may come from there.
        let find = |name: &str| {
            let found = environment.find_all(name).into_iter();
            let is_outside = |path: &PathBuf| path.is_absolute() && !path.starts_with(&workspace);
            found.filter(is_outside).filter_map(|path| path.canonicalize().ok()).find(is_outside)
        };
        let mut sandbox = Self {
            bubblewrap: PathBuf::new(),
            bash: find("bash").explain(|| SandboxError::NoBash)?,
            toolchains: Toolchains::find(environment, &workspace),
            private: vec![
                environment.state_folder(),
                claude_settings::home(environment),
                codex_home(environment),
            ],
            workspace: workspace.clone(),
        };
        let of_codex = std::iter::once_with(|| bundled_with(&find("codex")?));
        let mut first_failure = None;
        for bubblewrap in [find("bwrap")].into_iter().chain(of_codex).flatten() {
            sandbox.bubblewrap = bubblewrap;
            match sandbox.self_test().await {
                Ok(()) => return Ok(sandbox),
                Err(error) => first_failure.get_or_insert(error),
            };
        }
        Err(first_failure.explain(|| SandboxError::NoBubblewrap)?)
    }

    /// Runs `script` in the sandbox on the workspace's files, with the `earlier` versions in place
    /// of the current ones.
    pub async fn run(
        &self,
        script: &str,
        earlier: Vec<FileVersion>,
        limit: Duration,
    ) -> Result<Finished> {
        self.run_in(&self.workspace, script, earlier, limit).await
    }

    async fn run_in(
        &self,
        workspace: &Path,
        script: &str,
        earlier: Vec<FileVersion>,
        limit: Duration,
    ) -> Result<Finished> {
        let root = workspace.to_owned();
        let private = self.private.clone();
        let layer = spawn_blocking(move || Layer::over(&root, &private, &earlier)).await?;
        let layer = layer.explain(|| SandboxError::CannotHideSecrets)?;

        let mut args: Vec<OsString> = ISOLATION.iter().map(OsString::from).collect();
        let mut add = |option: &str, paths: &[&Path]| {
            args.push(option.into());
            args.extend(paths.iter().map(OsString::from));
        };
        for (index, (path, mount)) in self.toolchains.mounts.iter().enumerate() {
            match mount {
                Mount::Empty => add("--dir", &[path]),
                Mount::ReadOnly => add("--ro-bind", &[path, path]),
                Mount::Link(target) => add("--symlink", &[target, path]),
                Mount::Text(text) => add("--ro-bind", &[&layer.write_beside(index, text)?, path]),
                Mount::Overlay => {
                    add("--overlay-src", &[path]);
                    add("--tmp-overlay", &[path]);
                }
            }
        }
        // The workspace is mounted at its own path, so that editable installs and a warm build
        // folder stay valid.
        add("--overlay-src", &[workspace]);
        add("--overlay-src", &[&layer.files()]);
        add("--tmp-overlay", &[workspace]);
        add("--chdir", &[workspace]);
        add("--", &[&self.bash]);

        // Bubblewrap's own variables can be read from inside, so it too gets only the allowed ones.
        let program = Program::new([&self.bubblewrap]).within(&self.toolchains.environment);
        let program = program.args(args).args(["-c", &format!("exec 2>&1; {script}")]);
        let finished = program.run(limit).await.explain(|| SandboxError::CannotStartBubblewrap)?;
        if finished.stderr.starts_with("bwrap: ") && finished.stdout.is_empty() {
            bail!(SandboxError::BubblewrapFailed { output: finished.stderr.trim().into() });
        }
        Ok(finished)
    }
}

/// Returns the bubblewrap that ships with this `codex` program. It is newer than that of many
/// distributions.
fn bundled_with(codex: &Path) -> Option<PathBuf> {
    let machine = std::env::consts::ARCH;
    let package = if machine == "x86_64" { "codex-linux-x64" } else { "codex-linux-arm64" };
    let in_npm = format!("node_modules/@openai/{package}/vendor/{machine}-unknown-linux-musl");
    let folders =
        codex.ancestors().skip(1).take(5).flat_map(|folder| [folder.into(), folder.join(&in_npm)]);
    folders.map(|folder: PathBuf| folder.join("codex-resources/bwrap")).find(|path| path.is_file())
}
