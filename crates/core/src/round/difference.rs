//! The ways in which a queued goal's branch can differ from the files that were judged.

use judgectl_evidence::Masked;
use judgectl_evidence::paths::{is_rebuildable, is_runnable};
use judgectl_evidence::secrets::is_secret_file;
use judgectl_messages::Language;
use serde::{Deserialize, Serialize};

/// One reason why a fresh checkout of the branch is not what was judged.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Difference {
    pub kind: DifferenceKind,
    /// The paths that differ, one on each line, or the output of the command that failed.
    pub detail: Masked,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DifferenceKind {
    /// The commit could not be made or checked, as when a hook refuses it.
    NotCommitted,
    /// The commit holds something that was not judged, as when a hook formats a file.
    Rewritten,
    /// The commit lacks files of the work, or has other content for them.
    Missing,
    /// A folder has a `.git` of its own, so a commit could hold only a link to it.
    NestedRepository,
    /// The work changed files that `worktree_setup` wrote, and those are never committed.
    SetupFileChanged,
    /// A gate or `worktree_setup` failed in a fresh checkout of the commit.
    CheckFails,
    /// The work or its commits hold a private file of the person's, or text from one.
    Private,
}

impl DifferenceKind {
    /// Returns the words that introduce a difference's detail.
    pub fn heading(self, language: Language) -> String {
        match self {
            Self::NotCommitted => language.difference_not_committed(),
            Self::Rewritten => language.difference_rewritten(),
            Self::Missing => language.difference_missing(),
            Self::NestedRepository => language.difference_nested_repository(),
            Self::SetupFileChanged => language.difference_setup_file_changed(),
            Self::CheckFails => language.difference_check_fails(),
            Self::Private => language.difference_private(),
        }
    }

    /// Returns what the agent is told to do about this kind of difference.
    pub(super) fn advice(self, language: Language) -> String {
        match self {
            Self::NotCommitted => language.prompt_fix_commit(),
            Self::Rewritten => language.prompt_check_rewritten(),
            Self::Missing | Self::CheckFails => language.prompt_add_missing(),
            Self::NestedRepository => language.prompt_remove_nested_repository(),
            Self::SetupFileChanged => language.prompt_restore_setup_file(),
            Self::Private => language.prompt_remove_private(),
        }
    }
}

/// Returns whether a file that the worktree has, and a fresh checkout lacks, keeps the goal from
/// being met even if every check passes without it.
///
/// Tests may not cover new code, so code always counts. Where no check can show that a file is not
/// needed, everything counts except a tool's output, logs and local variables.
pub fn is_missed(path: &str, has_checks: bool) -> bool {
    let is_local = path.ends_with(".log") || is_secret_file(path) && path.contains(".env");
    !is_rebuildable(path) && (is_runnable(path) || !has_checks && !is_local)
}
