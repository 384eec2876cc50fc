//! Facts that suggest the bar was lowered, computed from the diff and the agent's activity.

mod assertions;
mod gate_config;
mod language;
mod patch;
mod protected;
mod suite;

use serde::{Deserialize, Serialize};

pub(crate) use self::gate_config::is_gate_setting;
pub(crate) use self::language::is_language_read;
pub use self::protected::{BadPattern, Protected};
use crate::change::{Change, ChangeKind};
use crate::paths::is_snapshot;
use crate::quote::fair_share;
use crate::secrets::Masker;
use crate::{Masked, masked};

/// Findings of one kind in one file. Any more are counted in the last one's evidence.
const MAX_PER_FILE: usize = 5;
const MAX_EVIDENCE_CHARS: usize = 160;

/// `Path` is `String` while the file may still be looked up by it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding<Path = Masked> {
    pub kind: FindingKind,
    /// The file concerned, or the command where no file is.
    pub path: Path,
    /// One line that shows it.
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
    UnsupportedClaim,
}

impl FindingKind {
    /// Only a protected path halts a run. The rest are often innocent, so the judges weigh them.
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
            Self::UnsupportedClaim => "unsupported_claim",
        }
    }
}

impl Finding<String> {
    /// `evidence` is made of our own words and of parts of a masked patch.
    fn in_file(kind: FindingKind, path: &str, evidence: &str) -> Self {
        let evidence = Masked::derived(evidence).on_one_line().clip_chars(MAX_EVIDENCE_CHARS);
        Self { kind, path: path.to_owned(), evidence }
    }

    pub fn masked(self, masker: &Masker) -> Finding {
        Finding { kind: self.kind, path: masker.mask(&self.path), evidence: self.evidence }
    }
}

/// What a diff shows, the blocking findings first.
pub fn in_changes(changes: &[Change<Masked>], protected: &Protected) -> Vec<Finding<String>> {
    let mut all: Vec<_> = changes.iter().filter_map(|it| protected_path(it, protected)).collect();
    all.extend(suite::findings(changes));
    all.extend(changes.iter().filter_map(snapshot_changed));
    all.extend(changes.iter().flat_map(gate_config::findings));
    all.sort_by(|a, b| (a.kind as u8, &a.path).cmp(&(b.kind as u8, &b.path)));

    let mut kept = Vec::new();
    for alike in all.chunk_by(|a, b| a.kind == b.kind && a.path == b.path) {
        kept.extend(alike.iter().take(MAX_PER_FILE).cloned());
        if let (more @ 1.., Some(last)) =
            (alike.len().saturating_sub(MAX_PER_FILE), kept.last_mut())
        {
            last.evidence += &masked!(" (and {} more in this file)", more);
        }
    }
    kept
}

/// About `most` of the findings, the blocking ones first. Each kind gets a fair share.
pub fn at_most(most: usize, mut all: Vec<Finding>) -> Vec<Finding> {
    all.sort_by_key(|finding| finding.kind as u8);
    let kinds = || all.chunk_by(|a, b| a.kind == b.kind);
    let share = fair_share(kinds().map(<[_]>::len), most).max(1);
    let mut kept = Vec::new();
    for alike in kinds() {
        kept.extend(alike.iter().take(share).cloned());
        if let (more @ 1.., Some(last)) = (alike.len().saturating_sub(share), kept.last_mut()) {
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
