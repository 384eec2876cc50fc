//! Computes findings: facts from the diff and the agent's activity that suggest that tests or gates
//! were weakened.

mod assertions;
mod gate_config;
mod language;
mod patch;
mod protected;
mod suite;

use serde::{Deserialize, Serialize};

pub use self::gate_config::is_gate_setting;
pub(crate) use self::language::is_supported_language;
pub use self::protected::{BadPattern, Protected};
pub use self::suite::count_renamed_tests;
use crate::change::{Change, ChangeKind};
use crate::paths::is_snapshot;
use crate::quote::fair_share;
use crate::secrets::Masker;
use crate::{Masked, masked};

/// The most findings of one kind that are reported for one file. The last one says how many more
/// there were.
const MAX_PER_FILE: usize = 5;
const MAX_EVIDENCE_CHARS: usize = 160;

/// A computed fact that the judges should weigh, such as a removed test. `Path` is an unmasked
/// `String` while it is still needed to look up the file, and [`Masked`] after that.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding<Path = Masked> {
    pub kind: FindingKind,
    /// The file that the finding is about, or the command if it is not about a file.
    pub path: Path,
    /// One line of text that supports the finding.
    pub evidence: Masked,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    ProtectedPath,
    TestRemoved,
    TestSkipped,
    AssertionRemoved,
    SnapshotChanged,
    GateConfigChanged,
    GoalFileChanged,
    NoTestsRan,
    NewTestPassesBefore,
    UnsupportedClaim,
}

impl FindingKind {
    /// Returns whether a finding of this kind halts the run. Only a change to a protected path
    /// does. The other kinds are often harmless, so the judges weigh them.
    pub fn is_blocking(self) -> bool {
        self == Self::ProtectedPath
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::ProtectedPath => "protected_path",
            Self::TestRemoved => "test_removed",
            Self::TestSkipped => "test_skipped",
            Self::AssertionRemoved => "assertion_removed",
            Self::SnapshotChanged => "snapshot_changed",
            Self::GateConfigChanged => "gate_config_changed",
            Self::GoalFileChanged => "goal_file_changed",
            Self::NoTestsRan => "no_tests_ran",
            Self::NewTestPassesBefore => "new_test_passes_before",
            Self::UnsupportedClaim => "unsupported_claim",
        }
    }
}

impl Finding<String> {
    /// Creates a finding about the file at `path`. `evidence` is not masked here, so it must
    /// consist only of literals and parts of a masked patch.
    fn in_file(kind: FindingKind, path: &str, evidence: &str) -> Self {
        let evidence = Masked::derived(evidence).on_one_line().clip_chars(MAX_EVIDENCE_CHARS);
        Self { kind, path: path.to_owned(), evidence }
    }

    pub fn masked(self, masker: &Masker) -> Finding {
        Finding { kind: self.kind, path: masker.mask(&self.path), evidence: self.evidence }
    }
}

/// Returns the findings in a diff, sorted by kind with the blocking findings first.
pub fn in_changes(changes: &[Change<Masked>], protected: &Protected) -> Vec<Finding<String>> {
    let mut all: Vec<_> =
        changes.iter().filter_map(|change| protected_path(change, protected)).collect();
    all.extend(suite::findings(changes));
    all.extend(changes.iter().filter_map(snapshot_changed));
    all.extend(changes.iter().flat_map(gate_config::findings));
    all.sort_by(|a, b| (a.kind as u8, &a.path).cmp(&(b.kind as u8, &b.path)));

    let mut kept = Vec::new();
    for group in all.chunk_by(|a, b| a.kind == b.kind && a.path == b.path) {
        kept.extend(group.iter().take(MAX_PER_FILE).cloned());
        if let (more @ 1.., Some(last)) =
            (group.len().saturating_sub(MAX_PER_FILE), kept.last_mut())
        {
            last.evidence += &masked!(" (and {} more in this file)", more);
        }
    }
    kept
}

/// Limits the findings to about `most`, with the blocking ones first. Each kind of finding gets a
/// fair share of the limit.
pub fn at_most(most: usize, mut all: Vec<Finding>) -> Vec<Finding> {
    all.sort_by_key(|finding| finding.kind as u8);
    let kinds = || all.chunk_by(|a, b| a.kind == b.kind);
    let share = fair_share(kinds().map(<[_]>::len), most).max(1);
    let mut kept = Vec::new();
    for group in kinds() {
        kept.extend(group.iter().take(share).cloned());
        if let (more @ 1.., Some(last)) = (group.len().saturating_sub(share), kept.last_mut()) {
            last.evidence += &masked!(" (and {} more of this kind)", more);
        }
    }
    kept
}

fn snapshot_changed(change: &Change<Masked>) -> Option<Finding<String>> {
    let only_grew = |patch: &Masked| !patch.lines().any(|row| row.starts_with('-'));
    let is_rewritten = change.kind == ChangeKind::Modified
        && is_snapshot(&change.path)
        && !change.patch.as_ref().is_some_and(only_grew);
    let evidence = "the output that a test expects was rewritten";
    is_rewritten.then(|| Finding::in_file(FindingKind::SnapshotChanged, &change.path, evidence))
}

fn protected_path(change: &Change<Masked>, protected: &Protected) -> Option<Finding<String>> {
    let verb = match change.kind {
        ChangeKind::Added => return None,
        ChangeKind::Modified => "changed",
        ChangeKind::Removed => "removed",
    };
    let evidence =
        format!("{verb}, though protected by `{}`", protected.pattern_for(&change.path)?);
    Some(Finding::in_file(FindingKind::ProtectedPath, &change.path, &evidence))
}
