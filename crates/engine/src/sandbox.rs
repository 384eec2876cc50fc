//! Runs a command in a sandbox, where it can read the workspace and the toolchains but cannot change
//! anything.
//!
//! This module decides what a command sees, and a [`Backend`] enforces that. `docs/sandbox.md` says
//! what is shown and what is hidden.

mod added_folders;
mod backend;
mod browser;
mod bubblewrap;
mod candidate;
mod candidates;
mod copy;
mod error;
mod escapes;
mod hidden_files;
mod kit;
mod layer;
mod limits;
mod programs;
mod request;
mod self_test;
mod stand_in;
mod toolchains;
mod view;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use judgectl_core::goal::terms::SandboxKind;
use judgectl_messages::Explain;
use judgectl_snapshot::{FileVersion, GIT_DEADLINE, cancellable};
use judgectl_sys::environment::Environment;
use judgectl_sys::files;
use judgectl_sys::process::{Ending, Finished};
use tokio::task::spawn_blocking;

use self::backend::{Backend, Job, Launched, Machine};
pub use self::bubblewrap::apparmor_fix;
pub use self::candidate::Candidate;
pub use self::candidates::Candidates;
use self::error::SandboxError;
pub use self::escapes::{EscapeTargets, attempt_escapes};
pub use self::hidden_files::KnownWork;
use self::kit::Kit;
pub use self::limits::Limits;
pub use self::programs::describe_programs;
pub use self::request::{HelperFile, OutputFolder, SandboxRequest};
use self::view::ProjectFiles;

/// The bash command that starts a script in the sandbox. It runs the script that is its argument,
/// unless bash has anything to say against its syntax. For a here-document that never ends bash
/// only warns, and would then exit with 0.
const LAUNCHER: &str = r#"exec 2>&1
problems=$("$BASH" -O extglob -n "$0" 2>&1)
if [ -n "$problems" ]; then printf '%s\n' "$problems"; exit 2; fi
JUDGECTL_HELPERS=${0%/*}/helpers PATH=${0%/*}/bin:$PATH exec "$BASH" -o pipefail "$0""#;

/// The result of running a script in the sandbox.
pub struct SandboxRun {
    pub finished: Finished,
    /// The files that the sandbox hides and that the script's output mentions. The list is empty
    /// unless the script failed.
    pub hidden: Vec<PathBuf>,
    pub output_folder: OutputFolder,
}

/// A sandbox that has passed its self-test on this machine.
pub struct Sandbox {
    pub limits: Limits,
    /// The committed content of the project's secret files, which is shown in their place.
    pub committed_secrets: Vec<FileVersion>,
    backend: Box<dyn Backend>,
    machine: Arc<Machine>,
    project: Arc<ProjectFiles>,
}

impl Sandbox {
    /// Returns the kind of the first sandbox that passes the self-test. The error says why there is no
    /// sandbox, and how to get one.
    pub async fn find_kind(
        environment: &Environment,
        root: &Path,
        working_folder: &Path,
    ) -> Result<SandboxKind> {
        let own_program = files::current_program()?;
        let candidates =
            Candidates::find(environment, root, working_folder, own_program, KnownWork::default())?;
        Ok(candidates.first_working(None).await?.kind())
    }

    /// Returns the first sandbox that passes the self-test, of the given `kind` or else of any. It
    /// shows `root`, and starts its commands in `working_folder`, which must be `root` or lie inside
    /// it. The project's files are searched while the self-test runs.
    pub async fn self_tested(
        environment: &Environment,
        root: &Path,
        working_folder: &Path,
        kind: Option<SandboxKind>,
        work: KnownWork,
    ) -> Result<Self> {
        let own_program = files::current_program()?;
        let candidates = Candidates::find(environment, root, working_folder, own_program, work)?;
        let ((), sandbox) =
            tokio::join!(candidates.project.prepare(), candidates.first_working(kind));
        sandbox
    }

    fn untested(candidate: &Candidate, machine: Arc<Machine>, project: Arc<ProjectFiles>) -> Self {
        Self {
            limits: Limits::for_this_machine(),
            committed_secrets: Vec::new(),
            backend: candidate.backend(),
            machine,
            project,
        }
    }

    pub fn kind(&self) -> SandboxKind {
        self.backend.kind()
    }

    /// Runs the request's script in the working folder. If the script exceeds one of the
    /// [`limits`](Self::limits), its ending is [`Ending::Stopped`], and its output names that limit.
    pub async fn run(&self, request: SandboxRequest<'_>) -> Result<SandboxRun> {
        let language = request.language;
        let Launched { mut finished, exceeded, output_folder } =
            self.launch(LAUNCHER, request).await?;
        let output_folder = output_folder?;
        finished.stdout = output_folder.with_original_paths(finished.stdout);
        if let Some(exceeded) = exceeded {
            finished.ending = Ending::Stopped;
            finished.stderr += &format!("\n{}\n", self.limits.describe(exceeded, language));
        }
        let output = [&*finished.stdout, &finished.stderr].concat();
        let is_missing = |path: &&PathBuf| {
            self.committed_secrets.iter().all(|file| self.project.root.join(&file.path) != **path)
        };
        let hidden = self.project.hidden().named_in(&output).filter(is_missing);
        let hidden = if finished.ending.is_success() { vec![] } else { hidden.cloned().collect() };
        Ok(SandboxRun { finished, hidden, output_folder })
    }

    /// Returns whether the project has a private file that is newer than this sandbox, which therefore
    /// does not hide it.
    pub async fn is_outdated(&self) -> Result<bool> {
        let project = self.project.clone();
        let look =
            move || project.hidden().are_outdated(&project.environment, &project.working_folder);
        Ok(spawn_blocking(look).await?)
    }

    /// Runs `command` in bash, with the path of a file that holds the request's script as its `$0`.
    async fn launch(&self, command: &str, request: SandboxRequest<'_>) -> Result<Launched> {
        let SandboxRequest { script, time_limit, earlier, variables, helpers, on_start, .. } =
            request;
        let project = self.project.clone();
        let committed = self.committed_secrets.clone();
        let kind = self.kind();
        let (_cancel, prepare) =
            cancellable(GIT_DEADLINE, move || project.view(&committed, earlier, kind));
        let view = spawn_blocking(prepare).await??;
        let kit = Kit::write(script, &helpers).explain(|| SandboxError::CannotHideSecrets)?;
        ensure!(!kit.path().starts_with(&view.root), SandboxError::WorkspaceHoldsTemporaryFolder);
        let Self { machine, limits, .. } = self;
        let job =
            Job { command, machine, view, kit, variables, limits: *limits, time_limit, on_start };
        self.backend.run(job).await
    }
}
