//! The branch on which a queued goal's work reaches the person.

use super::Run;
use super::entry::{CommitRecord, Entry};
use crate::round::decision::Decision;
use crate::round::difference::Difference;

#[derive(Clone, Debug)]
pub struct Branch {
    pub name: String,
    /// The result of committing the latest work, or `None` if that has not been tried yet.
    pub commit: Option<CommitRecord>,
}

impl Run {
    /// Returns whether this is a queued goal whose latest work has not been committed. A release
    /// is not final until it has been.
    pub fn awaits_commit(&self) -> bool {
        self.branch.as_ref().is_some_and(|branch| branch.commit.is_none())
    }

    pub fn commit(&self) -> Option<&CommitRecord> {
        self.branch.as_ref()?.commit.as_ref()
    }

    /// Returns how the branch differed from the files of the last round, if it did.
    pub fn branch_differences(&self) -> &[Difference] {
        self.leg().rounds.last().map_or(&[], |last| &last.round.facts.branch)
    }

    /// Returns the ledger entry that records `commit`. If the commit differs from the files that
    /// the goal was released on, the round that released it is decided again.
    pub(super) fn committed(&self, commit: CommitRecord) -> Entry {
        let is_withdrawn = self.decision() == Decision::Released && !commit.differences.is_empty();
        let leg = self.leg();
        let decision = leg.rounds.split_last().filter(|_| is_withdrawn).map(|(last, earlier)| {
            let mut round = last.round.clone();
            round.facts.branch = commit.differences.clone();
            leg.with_history(earlier.len(), |history| history.decide(&round))
        });
        Entry::Committed { commit, decision }
    }
}
