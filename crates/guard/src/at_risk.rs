//! Describes the data that a command would remove or overwrite, and decides how to protect it.

use std::path::{Path, PathBuf};

use judgectl_evidence::paths::{is_build_output, is_rebuildable, is_source};
use judgectl_evidence::secrets::is_secret_file;

use crate::paths;

/// The data that a command would remove. Only inspecting the disk can show whether that loses work.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AtRisk {
    /// The files that `path` matches. `**` in the path matches any number of folders, as in a
    /// search by `find`.
    Files { path: PathBuf, is_recursive: bool },
    /// The files that `path` matches, whose content would be overwritten or edited in place.
    Written { path: PathBuf, harm: Harm },
    /// The files that copying or moving `source` to `target` would overwrite. With `is_merged`, the
    /// content of the folder `source` goes straight into the folder `target`.
    CopiedOver { source: PathBuf, target: PathBuf, is_merged: bool },
    /// The files and folders that `path` matches, any of which may be lost in a way that cannot be
    /// foreseen: they move among temporary files, or files of unknown names are written among them.
    Exposed { path: PathBuf },
    /// The files under the git `pathspecs` whose git status is listed in `reach`, except those that
    /// match the `.gitignore`-style patterns in `spared`. An empty `reach` means that git keeps a
    /// copy of what it removes, as `git stash` does.
    Changes { folder: PathBuf, pathspecs: Vec<String>, reach: Vec<GitStatus>, spared: Vec<String> },
    /// The files whose git status is listed in `reach`, inside each submodule under the git
    /// `pathspecs`.
    Submodules { folder: PathBuf, pathspecs: Vec<String>, reach: Vec<GitStatus> },
    /// The ignored files under the git `pathspecs` that `revision` has too. Git overwrites them
    /// without a word when it checks that revision out or merges it. With `is_replayed`, the files
    /// of the commits after that revision count too.
    Incoming { folder: PathBuf, revision: String, pathspecs: Vec<String>, is_replayed: bool },
    /// The commits that would be dropped from the current branch by resetting it to `target`.
    Commits { folder: PathBuf, target: String },
    /// The commits that only the branch `name` contains, when it is deleted or moved to `target`.
    Branch { folder: PathBuf, name: String, target: Option<String> },
    /// The most recent entries that are already in git's stash. `newest` is their number.
    Stash { folder: PathBuf, newest: usize },
    /// The entry of git's stash at `position`, or any entry if that is unknown, which would be
    /// applied to the files and dropped. If the changes `unless_changed` exist, the script stashes
    /// them first and takes that entry instead.
    Unstash { folder: PathBuf, position: Option<usize>, unless_changed: Option<Box<AtRisk>> },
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

/// What a command would do to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Harm {
    /// A part of the content would change.
    Edit,
    /// All of the content would be replaced.
    Overwrite,
    /// The file would be deleted by its own name, or reverted to its version in git.
    Removal,
    /// The file would be deleted as part of a folder or a glob.
    BulkRemoval,
}

/// Whose content a file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Projects,
    Machines,
    Persons,
}

/// What must happen before a command may harm a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precaution {
    None,
    /// The file is probably output, so if it is large, one copy in a run is enough.
    CopyOnce,
    Copy,
    Ask,
}

/// A file that a command would harm.
pub struct FileAtRisk<'a> {
    pub path: &'a Path,
    pub standing: GitStatus,
    pub content: Content,
    pub harm: Harm,
    /// True if checkpoints can bring the file back, provided that it is the project's.
    pub is_in_checkpoints: bool,
}

impl FileAtRisk<'_> {
    /// Returns what keeps the harm to this file from losing work. `origin` gives the file's state
    /// when the goal began. It is slow, so it is called only if the other tests do not decide.
    pub fn precaution(&self, workspace: &Path, origin: impl FnOnce() -> Origin) -> Precaution {
        let name = &paths::without_shared_prefix(workspace, self.path);
        match (self.content, self.harm) {
            (Content::Machines, _) => Precaution::None,
            (Content::Persons, _) => self.for_persons_file(name, origin()),
            (Content::Projects, _) if !self.holds_work(name) => Precaution::None,
            (Content::Projects, Harm::Edit | Harm::Overwrite) => {
                let is_only_copy = !self.is_in_checkpoints && origin() == Origin::Uncommitted;
                if is_only_copy { Precaution::Copy } else { Precaution::None }
            }
            (Content::Projects, Harm::Removal | Harm::BulkRemoval) => match origin() {
                Origin::Uncommitted => Precaution::Ask,
                Origin::Committed if self.harm == Harm::BulkRemoval => Precaution::Ask,
                Origin::Committed | Origin::New => Precaution::None,
            },
        }
    }

    /// No checkpoint holds a file of the person's, so it needs a question or a copy. A new one is
    /// most likely the agent's, but the person may have made it meanwhile.
    fn for_persons_file(&self, name: &str, origin: Origin) -> Precaution {
        let is_log = self.path.extension().is_some_and(|extension| extension == "log");
        match origin {
            Origin::New if is_log => Precaution::None,
            Origin::New => Precaution::CopyOnce,
            _ if is_log => Precaution::CopyOnce,
            _ if is_rebuildable(name) && !is_secret_file(name) => Precaution::Copy,
            Origin::Uncommitted if self.harm != Harm::Edit => Precaution::Ask,
            Origin::Uncommitted | Origin::Committed => Precaution::Copy,
        }
    }

    /// Returns whether this file of the project's is more than a tool's output or a copy of a commit.
    fn holds_work(&self, name: &str) -> bool {
        match self.standing {
            GitStatus::Committed => self.harm == Harm::BulkRemoval,
            // The folder's name counts for nothing here, since somebody chose to track the file.
            GitStatus::Edited => !is_rebuildable(name.rsplit('/').next().unwrap_or(name)),
            GitStatus::Untracked => {
                !is_rebuildable(name) || is_source(name) && !is_build_output(name)
            }
            GitStatus::Unversioned | GitStatus::Ignored => !is_rebuildable(name),
        }
    }
}
