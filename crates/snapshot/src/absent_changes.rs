//! Finds the committed or staged work that the workspace does not show, and so no diff has.

use std::fs;
use std::path::PathBuf;

use bstr::ByteSlice;

use crate::repository::{GitDirs, Repository};
use crate::{SnapshotError, Store, first_snapshot, git};

/// A changed path, relative to the workspace, that is not checked out.
pub(crate) enum AbsentChange {
    Submodule(PathBuf),
    OutsideSparseCheckout(PathBuf),
}

impl From<AbsentChange> for SnapshotError {
    fn from(change: AbsentChange) -> Self {
        match change {
            AbsentChange::Submodule(path) => {
                Self::SubmoduleNotCheckedOut { path: path.display().to_string() }
            }
            AbsentChange::OutsideSparseCheckout(path) => {
                Self::OutsideSparseCheckout { path: path.display().to_string() }
            }
        }
    }
}

impl Store {
    /// Returns the files and submodules that have been committed or staged since the store's start,
    /// and are not checked out. A merge in a sparse checkout brings such changes.
    pub fn changes_not_checked_out(&self) -> Result<Vec<PathBuf>, SnapshotError> {
        let dirs = self.workspace.ancestors().find_map(GitDirs::at);
        if !dirs.is_some_and(|dirs| dirs.may_be_partly_checked_out()) {
            return Ok(Vec::new());
        }
        let start = fs::read_to_string(self.dir.join(first_snapshot::START_COMMIT_FILE)).ok();
        let Some((repository, start)) = Repository::find(&self.workspace)?.zip(start) else {
            return Ok(Vec::new());
        };
        let Some(start) = repository.find_commit(&start)? else { return Ok(Vec::new()) };
        let path_of =
            |(AbsentChange::Submodule(path) | AbsentChange::OutsideSparseCheckout(path))| path;
        let mut paths =
            Vec::from_iter(self.absent_changes(&repository, &start)?.into_iter().map(path_of));
        paths.sort();
        paths.dedup();
        Ok(paths)
    }

    /// Returns the files and submodules that the staged changes or the commits after `base` touch,
    /// and that are not checked out.
    pub(crate) fn absent_changes(
        &self,
        repository: &Repository,
        base: &str,
    ) -> Result<Vec<AbsentChange>, SnapshotError> {
        let options = ["-r", "-z", "--relative", "--ignore-submodules=none"];
        let mut listing = Vec::new();
        if GitDirs::at(&repository.top).is_none_or(|dirs| dirs.may_be_partly_checked_out()) {
            let staged = ["-c", "core.fsmonitor=", "diff-index", "--cached"];
            listing = repository.git().bytes(&[&staged[..], &options, &[base, "--"]].concat())?;
        }
        if let Some(head) = repository.find_commit("HEAD")?.filter(|head| head != base) {
            let committed = [&["diff-tree"][..], &options, &[base, &head]].concat();
            listing.extend(repository.git().bytes(&committed)?);
        }
        let mut changes = Vec::new();
        let mut missing = Vec::new();
        // Each change has the form `:MODE MODE ID ID STATUS<nul>PATH<nul>`.
        for [fields, path] in Vec::from_iter(listing.split_str("\0")).as_chunks().0 {
            let path = git::path(path).to_owned();
            let is_submodule =
                fields.fields_with(|c| c == ' ').nth(1) == Some(git::SUBMODULE_MODE.as_bytes());
            if is_submodule && !self.workspace.join(&path).join(".git").exists() {
                changes.push(AbsentChange::Submodule(path));
            } else if self.workspace.join(&path).symlink_metadata().is_err() {
                missing.push(path);
            }
        }
        if !missing.is_empty() {
            let index = repository.index(&self.dir)?;
            missing.retain(|path| index.is_outside_sparse_checkout(path));
            changes.extend(missing.into_iter().map(AbsentChange::OutsideSparseCheckout));
        }
        Ok(changes)
    }
}
