//! The commit from which work that is already done began.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::{Checkout, SnapshotError};

/// The commit where `HEAD` branched from a given revision, which is their merge base. All the paths
/// of its methods are absolute.
pub struct BaseCommit {
    pub(crate) checkout: Checkout,
    pub(crate) id: String,
}

impl BaseCommit {
    /// Finds the commit where `HEAD` branched from `rev`. Returns `None` if `folder` is in no
    /// repository, or if git knows no such commit.
    pub fn find(folder: &Path, rev: &str) -> Result<Option<Self>, SnapshotError> {
        let Some(checkout) = Checkout::around(folder)? else { return Ok(None) };
        if checkout.0.find_commit(rev)?.is_none() {
            return Ok(None);
        }
        Ok(Some(Self { id: checkout.0.merge_base(rev)?, checkout }))
    }

    /// Returns the commit's files and submodules.
    pub(crate) fn files(&self) -> Result<BTreeSet<PathBuf>, SnapshotError> {
        self.checkout.paths(&["ls-tree", "-r", "-z", "--name-only", "--full-tree", &self.id])
    }

    /// Returns the files that are still as this commit has them.
    pub fn unchanged_files(&self) -> Result<BTreeSet<PathBuf>, SnapshotError> {
        let committed = self.checkout.paths(&[
            "diff-tree",
            "-r",
            "-z",
            "--name-only",
            &self.id,
            "HEAD",
            "--",
        ])?;
        let mut edited = self.checkout.status(&[":/"])?.edited;
        edited.extend(self.checkout.unwatched()?);
        let mut files = self.files()?;
        files.retain(|path| !committed.contains(path) && !edited.contains(path));
        Ok(files)
    }

    /// Returns the content that this commit has at `path`.
    pub fn read(&self, path: &Path) -> Result<Vec<u8>, SnapshotError> {
        self.checkout.0.git().bytes(&["cat-file", "blob", &self.object_at(path)])
    }

    /// Returns git's name for the object that this commit has at `path`.
    pub(crate) fn object_at(&self, path: &Path) -> String {
        let name = path.strip_prefix(self.checkout.top()).unwrap_or(path);
        format!("{}:{}", self.id, name.display())
    }
}
