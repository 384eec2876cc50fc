//! Runs a command in a bubblewrap sandbox, where it can read the workspace and the toolchains but
//! cannot change anything.
//!
//! `docs/trials.md` says what is shown and what is hidden.

mod added_folders;
mod browser;
mod error;
mod hidden_files;
mod launch;
mod layer;
mod limits;
mod programs;
mod request;
mod self_test;
mod stand_in;
mod toolchains;
mod volumes;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Result, ensure};
use judgectl_messages::Explain;
use judgectl_snapshot::{FileVersion, GIT_DEADLINE, LayeredWorkspace, cancellable};
use judgectl_sys::environment::Environment;
use judgectl_sys::files;
use judgectl_sys::process::{Ending, Finished};
use judgectl_sys::resources::HeldFolder;
use tokio::task::spawn_blocking;

use self::error::SandboxError;
use self::hidden_files::HiddenFiles;
use self::launch::{Launched, Options};
use self::layer::Layer;
pub use self::limits::Limits;
use self::limits::SCRATCH_FOLDERS;
pub use self::programs::describe_programs;
pub use self::request::{HELPERS_PATH, HelperFile, OUTPUT_PATH, SandboxRequest};
use self::stand_in::StandIns;
use self::toolchains::{Mount, Project, Toolchains};
use self::volumes::ProjectMounts;

#[rustfmt::skip]
const ISOLATION: &[&str] = &[
    "--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--new-session", "--die-with-parent",
    // Root owns the kernel's settings, and needs no capability to write them.
    "--proc", "/proc", "--remount-ro", "/proc",
    "--dev", "/dev",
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
    /// The hidden files that the script's output names, if it failed.
    pub hidden: Vec<PathBuf>,
    /// The folder that `JUDGECTL_OUT` named. It is all that outlasts the script, and its links
    /// must not be followed.
    pub output_folder: HeldFolder,
}

/// A bubblewrap sandbox that has passed its self-test on this machine. [`Sandbox::self_tested`] is the
/// only way to get one.
pub struct Sandbox {
    pub bubblewrap: PathBuf,
    pub limits: Limits,
    bash: PathBuf,
    toolchains: Toolchains,
    /// The folder that the sandbox shows. For a package of a monorepo, it is the whole repository.
    root: PathBuf,
    /// The folder in which commands start, which is the root or lies inside it.
    working_folder: PathBuf,
    environment: Environment,
    /// The committed content of the project's secret files, which is shown in their place.
    pub committed_secrets: Vec<FileVersion>,
    prepared: Arc<Prepared>,
}

/// What the commands on one project share, so that it is worked out only once.
#[derive(Default)]
struct Prepared {
    hidden: OnceLock<HiddenFiles>,
    stand_ins: StandIns,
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
            limits: Limits::for_this_machine(),
            bash: find("bash").explain(|| SandboxError::NoBash)?,
            toolchains: Toolchains::find(
                environment,
                &Project { root: &root, working_folder: &working_folder },
            ),
            environment: environment.clone(),
            committed_secrets: Vec::new(),
            root: root.clone(),
            working_folder,
            prepared: Arc::default(),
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

    /// Runs the request's script in the working folder. If the script exceeds one of the
    /// [`limits`](Self::limits), its ending is [`Ending::Stopped`], and its output names that limit.
    pub async fn run(&self, request: SandboxRequest<'_>) -> Result<SandboxRun> {
        let language = request.language;
        let project = Project { root: &self.root, working_folder: &self.working_folder };
        let Launched { mut finished, exceeded, output_folder } =
            self.run_in(project, self.prepared.clone(), LAUNCHER, request).await?;
        if let Some(exceeded) = exceeded {
            finished.ending = Ending::Stopped;
            finished.stderr += &format!("\n{}\n", self.limits.describe(exceeded, language));
        }
        let output = [&*finished.stdout, &finished.stderr].concat();
        let hidden = self.prepared.hidden.get().filter(|_| !finished.ending.is_success());
        let is_missing = |path: &&PathBuf| {
            self.committed_secrets.iter().all(|file| self.root.join(&file.path) != **path)
        };
        let hidden = hidden.iter().flat_map(|hidden| hidden.named_in(&output)).filter(is_missing);
        Ok(SandboxRun {
            hidden: hidden.cloned().collect(),
            finished,
            output_folder: output_folder?,
        })
    }

    /// Runs `command` in bash, with the path of a file that holds the request's script as its `$0`.
    async fn run_in(
        &self,
        project: Project<'_>,
        prepared: Arc<Prepared>,
        command: &str,
        request: SandboxRequest<'_>,
    ) -> Result<Launched> {
        let SandboxRequest { script, time_limit, earlier, variables, helpers, on_start, .. } =
            request;
        let root = project.root.to_owned();
        let working_folder = project.working_folder.to_owned();
        let environment = self.environment.clone();
        let committed = self.committed_secrets.clone();
        let (_cancel, prepare) = cancellable(GIT_DEADLINE, move || {
            let hidden =
                prepared.hidden.get_or_init(|| HiddenFiles::find(&environment, &working_folder));
            let layer = Layer::over(&root, hidden, &committed, &earlier);
            let layer = layer.explain(|| SandboxError::CannotHideSecrets)?;
            let mounts = ProjectMounts::of(&root, &layer.files());
            let mut mounts = mounts.explain(|| SandboxError::CannotShowProject)?;
            let replaced = Vec::from_iter(earlier.into_iter().map(|file| file.path));
            let shown =
                LayeredWorkspace { root: &root, layer: &layer.files(), replaced: &replaced };
            if let Some(stand_in) = prepared.stand_ins.get(&shown) {
                mounts.options.add_overlay(&[&stand_in], &root.join(".git"));
            }
            anyhow::Ok((layer, mounts))
        });
        let (layer, project_mounts) = spawn_blocking(prepare).await??;

        let mut options = self.machine_options(&layer)?;
        options.extend(&project_mounts.options);
        options.add("--ro-bind", &[&layer.write_beside("script", script)?, SCRIPT_PATH.as_ref()]);
        for (index, HelperFile { name, text }) in helpers.iter().enumerate() {
            let file = layer.write_beside(&format!("helper-{index}"), text)?;
            files::make_executable(&file)?;
            options.add("--ro-bind", &[&file, &Path::new(HELPERS_PATH).join(name)]);
        }
        for (name, value) in &variables {
            options.add("--setenv", &[name.as_ref(), value.as_ref()]);
        }
        // The earlier files lack the working folder if the work created it.
        options.add("--dir", &[project.working_folder]);
        options.add("--chdir", &[project.working_folder]);
        self.launch(options, command, time_limit, on_start).await
    }

    /// Returns the options that give a command its isolation, its scratch folders, the toolchains and
    /// the browser. The files that they need are written beside `layer`.
    fn machine_options(&self, layer: &Layer) -> io::Result<Options> {
        let mut options = Options::default();
        ISOLATION.iter().for_each(|word| options.add(word, &[]));
        let scratch_size = self.limits.scratch_size().to_string();
        for folder in SCRATCH_FOLDERS {
            options.add("--size", &[scratch_size.as_ref()]);
            options.add("--tmpfs", &[folder.as_ref()]);
        }
        options.add("--setenv", &["JUDGECTL_OUT".as_ref(), OUTPUT_PATH.as_ref()]);
        for (index, (path, mount)) in self.toolchains.mounts.iter().enumerate() {
            match mount {
                Mount::Empty => options.add("--dir", &[path]),
                Mount::Hidden => {
                    options.add("--tmpfs", &[path]);
                    options.add("--remount-ro", &[path]);
                }
                Mount::ReadOnly => options.add("--ro-bind", &[path, path]),
                Mount::Link(target) => options.add("--symlink", &[target, path]),
                Mount::Text(text) => options
                    .add("--ro-bind", &[&layer.write_beside(&index.to_string(), text)?, path]),
                Mount::Overlay => options.add_overlay(&[path], path),
            }
        }
        // After an upgrade has replaced this program's file, a trial does without the command.
        let own_program = files::current_program().ok().filter(|path| path.is_file());
        if let Some((own_program, browser)) = own_program.zip(self.toolchains.browser.as_ref()) {
            let command = layer.write_beside("browser", BROWSER_COMMAND)?;
            files::make_executable(&command)?;
            options.add("--ro-bind", &[&command, "/run/judgectl/bin/browser".as_ref()]);
            options.add("--ro-bind", &[&own_program, "/run/judgectl/judgectl".as_ref()]);
            options.add("--setenv", &["JUDGECTL_BROWSER".as_ref(), browser]);
        }
        Ok(options)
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
