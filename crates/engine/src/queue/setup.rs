//! Prepares a goal's worktree, and remembers what that wrote so that it is never committed.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};
use judgectl_sys::process::Program;
use judgectl_sys::{files, text};
use serde::{Deserialize, Serialize};

use super::error::QueueError;
use super::{GoalWorktree, Repository, output_of};
use crate::goal::detect::{self, Project};

/// The variable that tells the `worktree_setup` command where the person's own checkout is.
const CHECKOUT: &str = "JUDGECTL_CHECKOUT";
const MAX_RECORD_BYTES: u64 = 64 << 20;

/// The stored record of how a queued goal's worktree was prepared: its starting commit, its
/// `worktree_setup` command, and the files that the command wrote.
#[derive(Default, Serialize, Deserialize)]
pub struct SetupRecord {
    /// The commit that the worktree was created at.
    pub fork: Option<String>,
    pub command: Option<String>,
    /// The files and empty folders that the `worktree_setup` command wrote and git does not ignore,
    /// as paths from the top of the worktree.
    pub written: BTreeSet<String>,
}

impl GoalWorktree<'_> {
    /// Runs the `worktree_setup` command, if there is one, for at most `limit`.
    pub async fn set_up(&self, command: Option<&str>, limit: Duration) -> Result<()> {
        let mut record = self.setup_record();
        if record.fork.is_none() {
            record.fork = Some(self.git(["rev-parse", "HEAD"]).await?);
        }
        record.command = command.map(String::from);
        let mut result = Ok(());
        if let Some(command) = command {
            let before = self.uncommitted().await?;
            result = self.run_setup(command, &self.workspace(), limit).await;
            record.written.extend(self.uncommitted().await?.difference(&before).cloned());
            // The agent's own `git add` and `git commit -a` then pass these files over as well.
            let edited = self.paths(&["diff", "-z", "--name-only", "HEAD"]).await?;
            self.update_index("--skip-worktree", edited.intersection(&record.written)).await?;
        }
        text::write(&self.top.with_extension("setup"), serde_json::to_vec(&record)?)?;
        result
    }

    /// Refuses a worktree whose checks could not run for lack of dependencies, and proposes the
    /// `worktree_setup` that installs them.
    pub fn check_dependencies(&self, has_gates: bool) -> Result<()> {
        let Repository { top, prefix, environment, .. } = self.repository;
        let (own_folder, workspace) = (top.join(prefix), self.workspace());
        let project = Project::new(&self.top, &workspace);
        let has_active_python =
            ["VIRTUAL_ENV", "CONDA_PREFIX"].iter().any(|name| environment.var(name).is_some());
        let commands =
            detect::missing_setup(&project, &Project::new(top, &own_folder), has_active_python);
        if commands.is_empty() || !has_gates && detect::tests(&project).is_empty() {
            return Ok(());
        }
        bail!(QueueError::NoDependencies { setup: commands.join(" && ") })
    }

    pub(super) async fn run_setup(
        &self,
        command: &str,
        folder: &Path,
        limit: Duration,
    ) -> Result<()> {
        let Repository { environment, top, .. } = self.repository;
        let shell = Program::new(["/bin/sh", "-c", command]).within(environment).env(CHECKOUT, top);
        let finished = shell.in_folder(folder).run(limit).await?;
        let failure = |ending, output| QueueError::SetupFailed { ending, output };
        output_of(finished, environment, folder, failure).map(drop)
    }

    pub(super) fn setup_record(&self) -> SetupRecord {
        let stored = text::read(&self.top.with_extension("setup"), MAX_RECORD_BYTES);
        serde_json::from_str(&stored.unwrap_or_default()).unwrap_or_default()
    }

    async fn uncommitted(&self) -> Result<BTreeSet<String>> {
        let files =
            self.paths(&["ls-files", "-z", "--modified", "--others", "--exclude-standard"]).await?;
        Ok(&files | &self.empty_folders().await?)
    }

    /// Returns the outermost folders that git does not ignore and that hold no file. Each ends in a slash.
    pub(super) async fn empty_folders(&self) -> Result<BTreeSet<String>> {
        let mut found = self
            .paths(&["ls-files", "-z", "--others", "--directory", "--exclude-standard"])
            .await?;
        found.retain(|path| holds_no_file(&self.top.join(path)));
        Ok(found)
    }
}

fn holds_no_file(path: &Path) -> bool {
    path.is_dir() && !path.is_symlink() && files::entries(path).all(|entry| holds_no_file(&entry))
}
