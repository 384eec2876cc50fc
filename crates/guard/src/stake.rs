//! What a command takes away, and whether anyone would miss it.

use std::path::{Path, PathBuf};

use judgectl_evidence::paths::{is_build_output, is_hand_made, is_rebuildable, is_source};
use judgectl_evidence::secrets::is_secret_file;

use crate::paths;

/// What a command takes away. Only a look at the disk can tell whether that is a loss.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stake {
    /// The files that `path` names. In it, `**` stands for any folders, as `find` searches them.
    Files { path: PathBuf, is_recursive: bool },
    /// Those files under git's `pathspecs` whose standing is in `reach`. With none in reach, git
    /// keeps what it takes. It leaves what is `spared`, in patterns like those of `.gitignore`.
    Changes { folder: PathBuf, pathspecs: Vec<String>, reach: Vec<Standing>, spared: Vec<String> },
    /// The same, inside each submodule under `pathspecs`.
    Submodules { folder: PathBuf, pathspecs: Vec<String>, reach: Vec<Standing> },
    /// The commits that the current branch would leave behind on its way to `target`.
    Commits { folder: PathBuf, target: String },
    /// The commits that only this branch holds, as it is deleted or moved to `target`.
    Branch { folder: PathBuf, name: String, target: Option<String> },
    /// The `newest` entries that are in git's stash already.
    Stash { folder: PathBuf, newest: usize },
}

/// What git knows of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Committed,
    /// Tracked, and not as in the last commit.
    Edited,
    Untracked,
    Ignored,
    /// There is no repository to ask.
    Unversioned,
}

/// How a file stood when the goal began.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// It has been made since.
    New,
    /// It was as in the last commit, so any edit is the agent's.
    Committed,
    /// It was the person's alone, or nothing is known.
    Uncommitted,
}

/// A file that a command would remove, or put back as git has it.
pub struct DoomedFile<'a> {
    pub path: &'a Path,
    pub standing: Standing,
    /// The outermost file or folder that a rule ignores, if one does.
    pub ignored_as: Option<&'a Path>,
    /// Whether it goes with a folder or a pattern that is deleted, and not by its own name.
    pub is_swept: bool,
}

impl DoomedFile<'_> {
    /// `origin` takes time, and is asked last.
    pub fn is_a_loss(&self, workspace: &Path, origin: impl FnOnce() -> Origin) -> bool {
        let name = &paths::seen_from(workspace, self.path);
        let is_work = match self.standing {
            Standing::Committed => self.is_swept,
            // The folder's name counts for nothing here, since somebody chose to track the file.
            Standing::Edited => !is_rebuildable(name.rsplit('/').next().unwrap_or(name)),
            Standing::Untracked => {
                !is_rebuildable(name) || is_source(name) && !is_build_output(name)
            }
            Standing::Unversioned => !is_rebuildable(name),
            Standing::Ignored => {
                let ignored_as = paths::seen_from(workspace, self.ignored_as.unwrap_or(self.path));
                !is_rebuildable(name) && (is_secret_file(name) || is_hand_made(name, &ignored_as))
            }
        };
        is_work
            && match origin() {
                Origin::New => false,
                Origin::Committed => self.is_swept,
                Origin::Uncommitted => true,
            }
    }
}
