//! The ways in which a queued goal's branch can differ from the files that were judged.

use std::collections::BTreeSet;
use std::path::Path;

use judgectl_evidence::Masked;
use judgectl_evidence::check::CheckRun;
use judgectl_evidence::paths::{is_rebuildable, is_runnable};
use judgectl_evidence::secrets::is_secret_file;
use judgectl_evidence::test_run::{TestResult, TestRun};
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
    /// Returns the heading that is shown above the paths or output which say how a queued goal's
    /// branch differs from the judged files.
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

/// What the engine observed of a released goal's worktree and its commit. Paths are from the top of
/// the worktree, and those of folders end in a slash.
#[derive(Default)]
pub struct BranchFacts {
    /// The files that the work has added or changed, as the judges saw them.
    pub changed: BTreeSet<String>,
    /// The files that the branch has added, changed or removed.
    pub on_branch: BTreeSet<String>,
    pub tracked: BTreeSet<String>,
    pub written_by_setup: BTreeSet<String>,
    /// The files of the work that the commit lacks, and that no tool can make again.
    pub left_out: BTreeSet<String>,
    /// The files that now differ from the judged ones, or from the commit.
    pub rewritten: BTreeSet<String>,
    /// The committed files to which a checkout gives other content.
    pub altered_by_checkout: BTreeSet<String>,
    /// The new empty folders, and the uncommitted code that a call of the agent wrote by name. Only a
    /// gate can show that the work does without them.
    pub possibly_needed: BTreeSet<String>,
    /// The folders of the work that have a `.git` of their own, and are not submodules.
    pub nested_repositories: BTreeSet<String>,
    /// The files and commits that hold one of the person's private files, or text from one.
    pub private: BTreeSet<String>,
}

impl BranchFacts {
    /// Returns the paths for each way in which the branch differs from what was released with these
    /// `gates` and `tests`.
    pub fn differences(
        self,
        gates: &[CheckRun],
        tests: &[TestRun],
    ) -> Vec<(DifferenceKind, BTreeSet<String>)> {
        if !self.private.is_empty() {
            return vec![(DifferenceKind::Private, self.private)];
        }
        let (of_setup, missing) = (self.changed_setup_files(), self.missing(gates, tests));
        let all = [
            (DifferenceKind::Rewritten, self.rewritten),
            (DifferenceKind::SetupFileChanged, of_setup),
            (DifferenceKind::NestedRepository, self.nested_repositories),
            (DifferenceKind::Missing, missing),
        ];
        all.into_iter().filter(|(_, paths)| !paths.is_empty()).collect()
    }

    fn changed_setup_files(&self) -> BTreeSet<String> {
        let is_changed = |path: &&String| {
            self.on_branch.contains(*path)
                || self.changed.contains(*path)
                    && (self.tracked.contains(*path) || !is_rebuildable(path))
        };
        self.written_by_setup.iter().filter(is_changed).cloned().collect()
    }

    fn missing(&self, gates: &[CheckRun], tests: &[TestRun]) -> BTreeSet<String> {
        // The sandbox hides ignored and secret files from the project's tests, and gates are run
        // again without them. So either shows that the files which were left out are not needed.
        let has_passed_in_sandbox =
            |test: &TestRun| test.result == TestResult::Passed && test.agent_output.is_none();
        let has_gates = !gates.is_empty();
        let has_checks = has_gates || tests.iter().any(has_passed_in_sandbox);
        let is_lacking = |path: &&String| {
            !self.nested_repositories.iter().any(|folder| Path::new(path).starts_with(folder))
                && (is_missed(path, has_checks) || self.is_judged_work(path) || path.ends_with('/'))
        };
        (self.left_out.iter().filter(is_lacking))
            .chain(&self.altered_by_checkout)
            .chain(self.possibly_needed.iter().filter(|_| !has_gates))
            .filter(|path| {
                !self.rewritten.contains(*path) && !self.written_by_setup.contains(*path)
            })
            .cloned()
            .collect()
    }

    /// Returns whether the judges were shown the file at `path` as part of the work, so that the
    /// commit must hold it. A local file such as `.env` may stay uncommitted, unless such files are
    /// all of the work or the branch has lost a file of the same name.
    fn is_judged_work(&self, path: &str) -> bool {
        let name = Path::new(path).file_name();
        self.changed.contains(path)
            && (is_missed(path, false)
                || self.on_branch.is_empty()
                || self.on_branch.iter().any(|other| Path::new(other).file_name() == name))
    }
}

/// Returns whether a file that the worktree has, and a fresh checkout lacks, keeps the goal from
/// being met even if every check passes without it.
///
/// Tests may not cover new code, so code always counts. Where no check can show that a file is not
/// needed, everything counts except a tool's output, logs and local `.env` files.
fn is_missed(path: &str, has_checks: bool) -> bool {
    let is_local = path.ends_with(".log") || is_secret_file(path) && path.contains(".env");
    !is_rebuildable(path) && (is_runnable(path) || !has_checks && !is_local)
}
