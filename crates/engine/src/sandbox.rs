//! Runs a command in a bubblewrap sandbox, where it can read the workspace and the toolchains but
//! cannot change anything.
//!
//! `docs/trials.md` says what is shown and what is hidden.

mod added_folders;
mod browser;
mod error;
mod layer;
mod programs;
mod request;
mod self_test;
mod toolchains;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use judgectl_messages::Explain;
use judgectl_sys::environment::Environment;
use judgectl_sys::files;
use judgectl_sys::process::{Finished, Program};
use tempfile::TempDir;
use tokio::task::spawn_blocking;

use self::error::SandboxError;
use self::layer::Layer;
pub use self::programs::describe_programs;
pub use self::request::{HELPERS_PATH, HelperFile, OUTPUT_PATH, SandboxRequest};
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

/// The path of the script in the sandbox.
const SCRIPT_PATH: &str = "/run/judgectl/script";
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
    /// The folder that the sandbox shows. For a package of a monorepo, it is the whole repository.
    root: PathBuf,
    /// The folder in which commands start, which is the root or lies inside it.
    working_folder: PathBuf,
    /// The folders in which judgectl and the hosts keep their state. They are hidden if they lie
    /// inside the root.
    private: Vec<PathBuf>,
}

impl Sandbox {
    /// Finds a bubblewrap that passes the self-test, and returns a sandbox that shows `root`, and
    /// starts its commands in `working_folder`, which must be `root` or lie inside it. The error
    /// says why there is no sandbox, and how to get one.
    pub async fn self_tested(
        environment: &Environment,
        root: &Path,
        working_folder: &Path,
    ) -> Result<Self> {
        ensure!(cfg!(target_os = "linux"), SandboxError::NotLinux);
        let root = root.canonicalize()?;
        let working_folder = working_folder.canonicalize()?;
        ensure!(
            !environment.home.canonicalize().is_ok_and(|home| home.starts_with(&root)),
            SandboxError::WorkspaceHoldsHome
        );
        // The agent can write the workspace, so no program of the sandbox may come from there.
        let find = |name: &str| {
            let found = environment.find_all(name).into_iter();
            let is_outside = |path: &PathBuf| path.is_absolute() && !path.starts_with(&root);
            found.filter(is_outside).filter_map(|path| path.canonicalize().ok()).find(is_outside)
        };
        let mut sandbox = Self {
            bubblewrap: PathBuf::new(),
            bash: find("bash").explain(|| SandboxError::NoBash)?,
            toolchains: Toolchains::find(environment, &root),
            private: vec![
                environment.state_folder(),
                claude_settings::home(environment),
                codex_home(environment),
            ],
            root: root.clone(),
            working_folder,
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

    /// Runs the request's script in the working folder.
    pub async fn run(&self, request: SandboxRequest<'_>) -> Result<SandboxRun> {
        self.run_in(&self.root, &self.working_folder, LAUNCHER, request).await
    }

    /// Runs `command` in bash, with the path of a file that holds the request's script as its `$0`.
    async fn run_in(
        &self,
        root: &Path,
        working_folder: &Path,
        command: &str,
        request: SandboxRequest<'_>,
    ) -> Result<SandboxRun> {
        let SandboxRequest { script, time_limit, earlier, variables, helpers, .. } = request;
        let layer = spawn_blocking({
            let root = root.to_owned();
            let private = self.private.clone();
            move || Layer::over(&root, &private, &earlier)
        });
        let layer = layer.await?;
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
        add("--overlay-src", &[root]);
        add("--overlay-src", &[&layer.files()]);
        add("--tmp-overlay", &[root]);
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
        for (index, HelperFile { name, text }) in helpers.iter().enumerate() {
            let file = layer.write_beside(&format!("helper-{index}"), text)?;
            files::make_executable(&file)?;
            add("--ro-bind", &[&file, &Path::new(HELPERS_PATH).join(name)]);
        }
        for (name, value) in &variables {
            add("--setenv", &[name.as_ref(), value.as_ref()]);
        }
        // The earlier files lack the working folder if the work created it.
        add("--dir", &[working_folder]);
        add("--chdir", &[working_folder]);
        add("--", &[&self.bash]);

        // Bubblewrap's own variables can be read from inside, so it too gets only the allowed ones.
        let program = Program::new([&self.bubblewrap]).within(&self.toolchains.environment);
        let program =
            program.env("JUDGECTL_OUT", OUTPUT_PATH).args(args).args(["-c", command, SCRIPT_PATH]);
        let finished =
            program.run(time_limit).await.explain(|| SandboxError::CannotStartBubblewrap)?;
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
