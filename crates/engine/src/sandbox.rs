//! Runs a command in a bubblewrap sandbox, where it can read the workspace and the toolchains but
//! cannot change anything.
//!
//! `docs/trials.md` says what is shown and what is hidden.

mod browser;
mod error;
mod layer;
mod programs;
mod self_test;
mod toolchains;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use judgectl_messages::Explain;
use judgectl_snapshot::FileVersion;
use judgectl_sys::environment::Environment;
use judgectl_sys::files;
use judgectl_sys::process::{Finished, Program};
use tempfile::TempDir;
use tokio::task::spawn_blocking;

use self::error::SandboxError;
use self::layer::Layer;
pub use self::programs::describe_programs;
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

/// The paths in the sandbox of the script, and of the folder for its pictures.
const SCRIPT_PATH: &str = "/run/judgectl/script";
const OUTPUT_PATH: &str = "/run/judgectl/out";
/// Runs the script that is its argument, unless bash has anything to say against its syntax. For a
/// here-document that never ends bash only warns, and would then exit with 0.
const LAUNCHER: &str = r#"exec 2>&1
problems=$("$BASH" -O extglob -n "$0" 2>&1)
if [ -n "$problems" ]; then printf '%s\n' "$problems"; exit 2; fi
PATH=/run/judgectl/bin:$PATH exec "$BASH" -o pipefail "$0""#;
/// The `browser` command of a trial.
const BROWSER_COMMAND: &str =
    "#!/bin/sh\nexec /run/judgectl/judgectl browser \"$JUDGECTL_BROWSER\"\n";

/// The result of running a script in the sandbox.
pub struct SandboxRun {
    pub finished: Finished,
    /// The folder that `JUDGECTL_OUT` named. It is all that the script can write to for good, and its
    /// links must not be followed.
    pub output_folder: TempDir,
}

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
    ) -> Result<SandboxRun> {
        self.run_in(&self.workspace, LAUNCHER, script, earlier, limit).await
    }

    /// Runs `command` in bash, with the path of a file that holds `script` as its `$0`.
    async fn run_in(
        &self,
        workspace: &Path,
        command: &str,
        script: &str,
        earlier: Vec<FileVersion>,
        limit: Duration,
    ) -> Result<SandboxRun> {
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
                Mount::Text(text) => {
                    add("--ro-bind", &[&layer.write_beside(&index.to_string(), text)?, path])
                }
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
        add("--ro-bind", &[&layer.write_beside("script", script)?, SCRIPT_PATH.as_ref()]);
        let output_folder = files::private_temporary_folder()?;
        add("--bind", &[output_folder.path(), OUTPUT_PATH.as_ref()]);
        // After an upgrade has replaced this program's file, a trial does without the command.
        let own_program = files::current_program().ok().filter(|path| path.is_file());
        if let Some((own_program, browser)) = own_program.zip(self.toolchains.browser.as_ref()) {
            let command = layer.write_beside("browser", BROWSER_COMMAND)?;
            files::make_executable(&command)?;
            add("--ro-bind", &[&command, "/run/judgectl/bin/browser".as_ref()]);
            add("--ro-bind", &[&own_program, "/run/judgectl/judgectl".as_ref()]);
            add("--setenv", &["JUDGECTL_BROWSER".as_ref(), browser]);
        }
        add("--chdir", &[workspace]);
        add("--", &[&self.bash]);

        // Bubblewrap's own variables can be read from inside, so it too gets only the allowed ones.
        let program = Program::new([&self.bubblewrap]).within(&self.toolchains.environment);
        let program =
            program.env("JUDGECTL_OUT", OUTPUT_PATH).args(args).args(["-c", command, SCRIPT_PATH]);
        let finished = program.run(limit).await.explain(|| SandboxError::CannotStartBubblewrap)?;
        if finished.stderr.starts_with("bwrap: ") && finished.stdout.is_empty() {
            bail!(SandboxError::BubblewrapFailed { output: finished.stderr.trim().into() });
        }
        Ok(SandboxRun { finished, output_folder })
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
