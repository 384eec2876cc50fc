//! Lists the sandboxes that this machine may have, and picks the first that proves itself.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use judgectl_core::goal::terms::SandboxKind;
use judgectl_messages::Explain;
use judgectl_sys::environment::Environment;

use super::backend::Machine;
use super::bubblewrap::bundled_with;
use super::candidate::Candidate;
use super::error::SandboxError;
use super::self_test::self_test;
use super::toolchains::{Project, Toolchains};
use super::view::ProjectFiles;
use super::{KnownWork, Sandbox};

/// The sandbox back ends that can be tried for one project on this machine.
pub struct Candidates {
    /// The sandbox back ends to try, the best first.
    pub all: Vec<Candidate>,
    machine: Arc<Machine>,
    pub(super) project: Arc<ProjectFiles>,
}

impl Candidates {
    /// Finds the sandbox back ends that this machine may support, without starting any.
    /// `own_program` is the judgectl binary.
    pub fn find(
        environment: &Environment,
        root: &Path,
        working_folder: &Path,
        own_program: PathBuf,
        work: KnownWork,
    ) -> Result<Self> {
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
        let bash = find("bash").explain(|| SandboxError::NoBash)?;
        let bubblewraps = [find("bwrap"), find("codex").and_then(|codex| bundled_with(&codex))];
        let mut all: Vec<_> =
            bubblewraps.into_iter().flatten().map(Candidate::Bubblewrap).collect();
        all.dedup();
        all.push(Candidate::Copy);

        let project = Project { root: &root, working_folder: &working_folder };
        let toolchains = Toolchains::find(environment, &project);
        Ok(Self {
            all,
            machine: Arc::new(Machine { bash, own_program, toolchains }),
            project: Arc::new(ProjectFiles::new(root, working_folder, environment.clone(), work)),
        })
    }

    /// Returns the candidate's sandbox if it passes the self-test.
    pub async fn test(&self, candidate: &Candidate) -> Result<Sandbox> {
        self_test(candidate, &self.machine, &self.project.environment).await?;
        Ok(Sandbox::untested(candidate, self.machine.clone(), self.project.clone()))
    }

    /// Returns the first sandbox that passes its self-test, or else the reason why the best one
    /// does not.
    pub async fn first_working(&self, kind: Option<SandboxKind>) -> Result<Sandbox> {
        let mut first_failure = None;
        let is_wanted = |candidate: &&Candidate| kind.is_none_or(|kind| kind == candidate.kind());
        for candidate in self.all.iter().filter(is_wanted) {
            match self.test(candidate).await {
                Ok(sandbox) => return Ok(sandbox),
                Err(error) => first_failure.get_or_insert(error),
            };
        }
        Err(first_failure.unwrap_or_else(|| anyhow!(SandboxError::NoBubblewrap)))
    }
}
