//! Describes the data that a command would remove or overwrite, and decides how to protect it.

use std::path::{Path, PathBuf};

use judgectl_evidence::paths::{is_build_output, is_rebuildable, is_source};
use judgectl_evidence::secrets::is_secret_file;

use crate::paths;

/// The data that a command would remove or overwrite. Only inspecting the disk can show whether
/// that loses work.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AtRisk {
    /// The files that a command would delete, given as the glob `path`. `**` in the path matches
    /// any number of folders, as in a search by `find`.
    Files { path: PathBuf, is_recursive: bool },
    /// The files that `path` matches, whose content would be overwritten or edited in place.
    Written { path: PathBuf, harm: Harm },
    /// The files that copying or moving `source` to `target` would overwrite. With `is_merged`, the
    /// content of the folder `source` goes straight into the folder `target`.
    CopiedOver { source: PathBuf, target: PathBuf, is_merged: bool },
    /// The files and folders that `path` matches, any of which a command may destroy in a way that
    /// cannot be foreseen: for example, they are moved to a temporary folder, or files with unknown
    /// names are written among them.
    Exposed { path: PathBuf },
    /// The files that a command would discard: those under the git `pathspecs` whose git status is
    /// listed in `reach`, except those that match the `.gitignore`-style patterns in `spared`. An
    /// empty `reach` means that git keeps a copy of what it removes, as `git stash` does.
    Changes { folder: PathBuf, pathspecs: Vec<String>, reach: Vec<GitStatus>, spared: Vec<String> },
    /// The files that a git command would discard inside each submodule under the git `pathspecs`.
    /// Only files whose git status is listed in `reach` are affected.
    Submodules { folder: PathBuf, pathspecs: Vec<String>, reach: Vec<GitStatus> },
    /// The git-ignored files under the git `pathspecs` that also exist in `revision`. Git
    /// overwrites them without warning when it checks that revision out or merges it. If
    /// `is_replayed` is set, as for a rebase, the files of the commits after that revision count
    /// too.
    Incoming { folder: PathBuf, revision: String, pathspecs: Vec<String>, is_replayed: bool },
    /// The commits that would be dropped from the current branch by resetting it to `target`.
    Commits { folder: PathBuf, target: String },
    /// The commits that only the branch `name` contains, when it is deleted or moved to `target`.
    Branch { folder: PathBuf, name: String, target: Option<String> },
    /// The existing entries of git's stash that a command would drop, counted from the most recent.
    /// `newest` is the number of entries.
    Stash { folder: PathBuf, newest: usize },
    /// The entry of git's stash that a command such as `git stash pop` would apply and drop. It is
    /// the one at `position`, or any entry if the position is unknown. If the uncommitted changes
    /// described by `unless_changed` exist, the script stashes them first, and so pops its own
    /// entry instead.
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

/// The owner of a file's content: the project, the machine (generated or installed files), or the
/// person (private files).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Projects,
    Machines,
    Persons,
}

/// The precaution that is needed before a command may change or delete a file: none, making a
/// backup copy, or asking the person.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precaution {
    None,
    /// Back up the file, which is probably generated output. If it is large, one backup copy per
    /// run is enough.
    CopyOnce,
    Copy,
    Ask,
}

/// A file that a command would edit, overwrite or delete.
pub struct FileAtRisk<'a> {
    pub path: &'a Path,
    pub standing: GitStatus,
    pub content: Content,
    pub harm: Harm,
    /// True if the file can be restored from judgectl's checkpoints, provided that it belongs to
    /// the project and is not a private or machine-generated file.
    pub is_in_checkpoints: bool,
}

impl FileAtRisk<'_> {
    /// Returns the precaution, such as a backup copy or asking the person, that keeps a change to
    /// this file from losing work. `origin` gives the file's state when the goal began. Calling
    /// `origin` is slow, so it is called only if the other checks do not decide.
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

    /// Returns the precaution for one of the person's private files. No checkpoint holds such a
    /// file, so it usually needs the person's approval or a backup copy. A file created after the
    /// goal began is most likely the agent's, but the person may have created it meanwhile.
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

    /// Returns whether this project file holds work worth protecting, rather than being a tool's
    /// output or an unchanged copy of a committed file. A committed file does count when it is
    /// deleted as part of a folder or a glob.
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
