//! The states of the files that a run can go back to.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use judgectl_evidence::{Masked, TreeId};
use serde::{Deserialize, Serialize};

use crate::goal::terms::Terms;
use crate::judge::reply::Verdict;
use crate::round::record::RoundRecord;
use crate::round::snapshot::SnapshotId;
use crate::time::Timestamp;

const ID_LENGTH: usize = 8;

/// A saved state of a run's files that the person can restore.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    pub at: Timestamp,
    pub reason: CheckpointReason,
    /// Each folder with the id of its snapshot, the workspace first.
    pub trees: Vec<(PathBuf, TreeId)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckpointReason {
    /// The checkpoint holds the files that this round judged. Round 0 stands for the start of the
    /// run.
    Round(u32),
    /// The checkpoint holds the files that were judged on resuming. Such a round has no number of
    /// its own.
    Resumed,
    /// The checkpoint was taken just before the guard allowed this destructive command to run.
    BeforeCommand(Masked),
    BeforeRestore,
}

/// A restore that has begun to change files, and has not changed them all.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnfinishedRestore {
    /// The checkpoint that undoes the restore.
    pub before: Checkpoint,
    pub target: Checkpoint,
    pub is_undo: bool,
}

impl UnfinishedRestore {
    /// Returns whether another restore would continue this one. That is so until the run goes on,
    /// and adds anything but a restore to its `checkpoints`.
    pub fn can_continue(&self, checkpoints: &[Checkpoint]) -> bool {
        let latest = checkpoints.iter().rev();
        latest
            .take_while(|checkpoint| checkpoint.reason == CheckpointReason::BeforeRestore)
            .any(|checkpoint| *checkpoint == self.before)
    }
}

/// The name by which the person selects a checkpoint to restore.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CheckpointName {
    Round(u32),
    Id(String),
    /// The files as they were before the last restore.
    Undo,
}

impl CheckpointName {
    pub fn parse(text: &str) -> Option<Self> {
        match text.trim().to_lowercase().as_str() {
            "undo" => Some(Self::Undo),
            id if id.len() == ID_LENGTH && id.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
                Some(Self::Id(id.into()))
            }
            number => number.parse().ok().map(Self::Round),
        }
    }
}

impl Checkpoint {
    /// Returns the checkpoint's short id. Checkpoints that hold the same files have the same id.
    pub fn id(&self) -> String {
        let parts = self
            .trees
            .iter()
            .flat_map(|(folder, tree)| [folder.as_os_str().as_encoded_bytes(), tree.0.as_bytes()]);
        judgectl_evidence::hash(parts)[..ID_LENGTH].into()
    }

    pub fn tree_of(&self, folder: &Path) -> Option<&TreeId> {
        self.trees.iter().find(|(known, _)| known == folder).map(|(_, tree)| tree)
    }

    pub fn has_name(&self, name: &CheckpointName) -> bool {
        match name {
            CheckpointName::Round(number) => self.reason == CheckpointReason::Round(*number),
            CheckpointName::Id(id) => self.id() == *id,
            CheckpointName::Undo => self.reason == CheckpointReason::BeforeRestore,
        }
    }
}

/// Returns the number of the earlier round that came closest to the goal, or `None` if no round did
/// better than the last. Each round is passed with the id of its snapshot.
///
/// Rounds are compared by their blocking findings, then by their failed gates, and then by how many
/// judges and criteria were OK. If a judge failed in the last round, verdicts are ignored, because
/// that failure says nothing about the work.
pub fn best_round(terms: &Terms, rounds: &[(&RoundRecord, &SnapshotId)]) -> Option<u32> {
    let ((last, last_tree), earlier) = rounds.split_last()?;
    let has_all_verdicts =
        last.opinions(terms).iter().all(|(_, opinion)| opinion.verdict != Verdict::Error);
    let rank = |round: &RoundRecord| {
        let opinions = if has_all_verdicts { round.opinions(terms) } else { Vec::new() };
        let judges = opinions.iter().filter(|(_, opinion)| opinion.verdict == Verdict::Ok).count();
        let marks = opinions.iter().flat_map(|(_, opinion)| opinion.criteria.values());
        let criteria = marks.filter(|mark| mark.verdict == Verdict::Ok).count();
        // A gate that fails may keep those after it from running.
        let passed = round.gates.iter().filter(|gate| gate.passed).count();
        let faults = (round.blocking_findings().count(), round.failed_gates().count());
        (Reverse(faults), passed, judges, criteria)
    };
    let mut numbered = earlier.to_vec();
    numbered.dedup_by_key(|(round, _)| round.number);
    let (best, tree) = numbered.into_iter().max_by_key(|(round, _)| rank(round))?;
    // If the files are the same, only a gate's or a judge's result varied, and there is nothing to
    // restore.
    (rank(best) > rank(last) && tree != *last_tree).then_some(best.number)
}
