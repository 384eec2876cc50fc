//! Works out which of the project's files a command sees.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use judgectl_core::goal::terms::SandboxKind;
use judgectl_messages::Explain;
use judgectl_snapshot::{FileVersion, GIT_DEADLINE, LayeredWorkspace, cancellable};
use judgectl_sys::environment::Environment;
use tokio::task::spawn_blocking;

use super::error::SandboxError;
use super::hidden_files::{HiddenFiles, KnownWork};
use super::layer::Layer;
use super::stand_in::StandIns;

/// A project's folders, with the hidden files and stand-in git repositories that its sandboxed
/// commands share, so that these are worked out only once.
pub struct ProjectFiles {
    /// The folder that the sandbox shows. For a package of a monorepo, it is the whole repository.
    pub root: PathBuf,
    /// The folder in which commands start, which is the root or lies inside it.
    pub working_folder: PathBuf,
    pub environment: Environment,
    work: KnownWork,
    hidden: OnceLock<HiddenFiles>,
    stand_ins: StandIns,
}

/// The project as one sandboxed command sees it: the root folder, with a layer over it that hides
/// or replaces files.
pub struct View {
    pub root: PathBuf,
    /// The folder in which the command starts. If the work created it, it is missing among the
    /// files from before the work.
    pub working_folder: PathBuf,
    pub layer: Layer,
    /// The stand-in git repository that the sandbox shows at `.git` in place of the real one.
    pub stand_in: Option<PathBuf>,
}

impl ProjectFiles {
    pub fn new(
        root: PathBuf,
        working_folder: PathBuf,
        environment: Environment,
        work: KnownWork,
    ) -> Self {
        let (hidden, stand_ins) = Default::default();
        Self { root, working_folder, environment, work, hidden, stand_ins }
    }

    /// Finds the files to hide and builds the stand-in git repository on background threads, since
    /// every sandboxed command needs them.
    pub async fn prepare(self: &Arc<Self>) {
        let project = self.clone();
        let hidden = spawn_blocking(move || _ = project.hidden());
        let project = self.clone();
        let (_cancel, stand_in) =
            cancellable(GIT_DEADLINE, move || _ = project.stand_ins.whole(&project.root));
        // Whatever is not ready is worked out by the first view.
        let _ = tokio::join!(hidden, spawn_blocking(stand_in));
    }

    pub fn hidden(&self) -> &HiddenFiles {
        self.hidden
            .get_or_init(|| HiddenFiles::find(&self.environment, &self.working_folder, &self.work))
    }

    /// Returns the project as a sandboxed command sees it, with the `earlier` file versions in
    /// place of the current ones, and with the `committed` content of the secret files.
    pub fn view(
        &self,
        committed: &[FileVersion],
        earlier: Vec<FileVersion>,
        kind: SandboxKind,
    ) -> Result<View> {
        let root = self.root.clone();
        let layer = Layer::over(&root, self.hidden(), committed, &earlier, kind);
        let layer = layer.explain(|| SandboxError::CannotHideSecrets)?;
        let replaced = Vec::from_iter(earlier.into_iter().map(|file| file.path));
        let shown = LayeredWorkspace { layer: &layer.files(), replaced: &replaced };
        let stand_in = self.stand_ins.get(&root, &shown);
        Ok(View { root, working_folder: self.working_folder.clone(), layer, stand_in })
    }
}
