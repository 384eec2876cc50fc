//! The states of the files that a run can go back to.

use std::cmp::Reverse;
use std::path::PathBuf;

use judgectl_evidence::{Masked, TreeId};
use serde::{Deserialize, Serialize};

use crate::goal::terms::Terms;
use crate::judge::reply::Verdict;
use crate::round::record::RoundRecord;
use crate::round::snapshot::SnapshotId;
use crate::time::Timestamp;

const ID_LENGTH: usize = 8;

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
    /// The files as judged. Round 0 is the start.
    Round(u32),
    /// A round that judged the last turn again, and so has no number of its own.
    Resumed,
    /// The guard let this discarding command through.
    BeforeCommand(Masked),
    BeforeRestore,
}

/// How the person names a checkpoint.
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
            id if id.len() == ID_LENGTH && id.bytes().all(|it| it.is_ascii_hexdigit()) => {
                Some(Self::Id(id.into()))
            }
            number => number.parse().ok().map(Self::Round),
        }
    }
}

impl Checkpoint {
    /// Equal files give equal ids.
    pub fn id(&self) -> String {
        let parts = self
            .trees
            .iter()
            .flat_map(|(folder, tree)| [folder.as_os_str().as_encoded_bytes(), tree.0.as_bytes()]);
        judgectl_evidence::hash(parts)[..ID_LENGTH].into()
    }

    pub fn has_name(&self, name: &CheckpointName) -> bool {
        match name {
            CheckpointName::Round(number) => self.reason == CheckpointReason::Round(*number),
            CheckpointName::Id(id) => self.id() == *id,
            CheckpointName::Undo => self.reason == CheckpointReason::BeforeRestore,
        }
    }
}

/// The number of the round that came nearest to the goal, if that was nearer than the last one.
/// Each round comes with the id of its snapshot.
///
/// Rounds compare by their blocking findings, then their failed gates, and then by how many judges and
/// criteria were OK. A judge that failed says nothing about the work, so then the judges are left out.
pub fn best_round(terms: &Terms, rounds: &[(&RoundRecord, &SnapshotId)]) -> Option<u32> {
    let ((last, last_tree), earlier) = rounds.split_last()?;
    let is_heard = last.opinions(terms).iter().all(|(_, it)| it.verdict != Verdict::Error);
    let nearness = |round: &RoundRecord| {
        let opinions = if is_heard { round.opinions(terms) } else { Vec::new() };
        let judges = opinions.iter().filter(|(_, it)| it.verdict == Verdict::Ok).count();
        let marks = opinions.iter().flat_map(|(_, it)| it.criteria.values());
        let criteria = marks.filter(|mark| mark.verdict == Verdict::Ok).count();
        // A gate that fails may keep those after it from running.
        let passed = round.gates.iter().filter(|gate| gate.passed).count();
        let faults = (round.blocking_findings().count(), round.failed_gates().count());
        (Reverse(faults), passed, judges, criteria)
    };
    let mut numbered = earlier.to_vec();
    numbered.dedup_by_key(|(round, _)| round.number);
    let (best, tree) = numbered.into_iter().max_by_key(|(round, _)| nearness(round))?;
    // With the same files, it was a gate or a judge that changed its mind.
    (nearness(best) > nearness(last) && tree != *last_tree).then_some(best.number)
}
