use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use judgectl_evidence::findings::BadPattern;

use crate::{MAX_BYTES, MAX_FILES};

const OLDEST_GIT: &str = "2.34";

#[derive(Debug, thiserror::Error)]
pub enum SnapshotError {
    #[error("cannot start git: {0}. Install git {OLDEST_GIT} or later, and put it on PATH")]
    NoGit(io::Error),
    #[error("the git on PATH is too old. Install git {OLDEST_GIT} or later")]
    OldGit,
    #[error("`git {command}` failed: {message}. Mend that, then try again")]
    Git { command: String, message: String },
    #[error(
        "`git {command}` did not finish within {after:?}, and was ended. Check that `git status` \
         works here, then try again"
    )]
    TimedOut { command: String, after: Duration },
    #[error("git was ended, because its result was no longer wanted")]
    Cancelled,
    #[error(
        "cannot read this checkout's sparse index: {0}. That needs git 2.35 or later; with an older \
         one, run `git sparse-checkout init --cone --no-sparse-index`"
    )]
    SparseIndex(String),
    #[error("cannot use {}: {cause}. Check its permissions, and that the disk has room", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error(
        "{} is too large to snapshot: it holds over {MAX_FILES} files or {} MB that git neither tracks nor \
         ignores. Start the goal from the project's own folder, or first commit those files or list \
         them in .gitignore",
        .0.display(), MAX_BYTES / 1_000_000
    )]
    TooLarge(PathBuf),
    #[error("the snapshots in {} are missing or damaged: {reason}. Start the goal again", dir.display())]
    Damaged { dir: PathBuf, reason: String },
    #[error("{} is in no git repository: {reason}. Run from a checkout, or leave out --base", workspace.display())]
    NoRepository { workspace: PathBuf, reason: String },
    #[error(
        "git knows no commit `{0}` here. Check the spelling, or fetch it: a shallow clone may lack it"
    )]
    UnknownRevision(String),
    #[error(transparent)]
    Pattern(#[from] BadPattern),
}

impl SnapshotError {
    /// Whether the store has lost what it once held, so that trying again cannot help.
    pub fn is_damaged(&self) -> bool {
        matches!(self, Self::Damaged { .. })
    }

    pub(crate) fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { path: path.to_owned(), cause }
    }

    pub(crate) fn damaged(dir: &Path, reason: impl ToString) -> Self {
        Self::Damaged { dir: dir.to_owned(), reason: reason.to_string() }
    }
}
