//! Describes the data that a command would remove, and decides whether that loses anyone's work.

use std::path::{Path, PathBuf};

use judgectl_evidence::paths::{is_build_output, is_rebuildable, is_source, is_user_data};
use judgectl_evidence::secrets::is_secret_file;

use crate::paths;

/// The data that a command would remove. Only inspecting the disk can show whether that loses work.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AtRisk {
    /// The files that `path` matches. `**` in the path matches any number of folders, as in a
    /// search by `find`.
    Files { path: PathBuf, is_recursive: bool },
    /// The files under the git `pathspecs` whose git status is listed in `reach`, except those that
    /// match the `.gitignore`-style patterns in `spared`. An empty `reach` means that git keeps a
    /// copy of what it removes, as `git stash` does.
    Changes { folder: PathBuf, pathspecs: Vec<String>, reach: Vec<GitStatus>, spared: Vec<String> },
    /// The files whose git status is listed in `reach`, inside each submodule under the git
    /// `pathspecs`.
    Submodules { folder: PathBuf, pathspecs: Vec<String>, reach: Vec<GitStatus> },
    /// The commits that would be dropped from the current branch by resetting it to `target`.
    Commits { folder: PathBuf, target: String },
    /// The commits that only the branch `name` contains, when it is deleted or moved to `target`.
    Branch { folder: PathBuf, name: String, target: Option<String> },
    /// The most recent entries that are already in git's stash. `newest` is their number.
    Stash { folder: PathBuf, newest: usize },
}

/// The git status of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GitStatus {
    Committed,
    /// The file is tracked, and differs from the last commit.
    Edited,
    Untracked,
    Ignored,
    /// The file is not in a git repository.
    Unversioned,
}

/// The state that a file was in when the goal began.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The file was created after the goal began.
    New,
    /// The file matched the last commit when the goal began, so any edit to it is the agent's.
    Committed,
    /// The file had the person's uncommitted work when the goal began, or its state then is
    /// unknown.
    Uncommitted,
}

/// A file that a command would delete, or revert to its version in git.
pub struct FileAtRisk<'a> {
    pub path: &'a Path,
    pub standing: GitStatus,
    /// The outermost file or folder in the path that an ignore rule matches, if the file is
    /// ignored.
    pub ignored_as: Option<&'a Path>,
    /// True if the file would be deleted as part of a folder or a glob, rather than by its own
    /// name.
    pub is_bulk_deleted: bool,
}

impl FileAtRisk<'_> {
    /// Returns whether deleting or reverting this file would lose work. `origin` gives the file's
    /// state when the goal began. It is slow, so it is called only if the other tests do not
    /// decide.
    pub fn loses_work(&self, workspace: &Path, origin: impl FnOnce() -> Origin) -> bool {
        let name = &paths::without_shared_prefix(workspace, self.path);
        let is_work = match self.standing {
            GitStatus::Committed => self.is_bulk_deleted,
            // The folder's name counts for nothing here, since somebody chose to track the file.
            GitStatus::Edited => !is_rebuildable(name.rsplit('/').next().unwrap_or(name)),
            GitStatus::Untracked => {
                !is_rebuildable(name) || is_source(name) && !is_build_output(name)
            }
            GitStatus::Unversioned => !is_rebuildable(name),
            GitStatus::Ignored => {
                let ignored_as =
                    paths::without_shared_prefix(workspace, self.ignored_as.unwrap_or(self.path));
                !is_rebuildable(name) && (is_secret_file(name) || is_user_data(name, &ignored_as))
            }
        };
        is_work
            && match origin() {
                Origin::New => false,
                Origin::Committed => self.is_bulk_deleted,
                Origin::Uncommitted => true,
            }
    }
}
