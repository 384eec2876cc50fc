//! The commands by which the person changes, resumes or ends a goal.

use judgectl_evidence::Masked;

use crate::goal::WaiverError;
use crate::run::{Frozen, Run};

/// The maximum number of bytes that are kept of the person's reason for a waiver or an acceptance.
const MAX_REASON_BYTES: usize = 1000;

/// A command that only the person can give.
///
/// `Resume`, `Rejudge` and `Waive` run a round, and the host must end the turn after them.
#[derive(Clone, Debug, PartialEq)]
pub enum Steering {
    /// Judge the files as they are, perhaps with a remark for the judges. After a halt for a protected
    /// file, this accepts the change.
    Resume { remark: Option<Masked> },
    /// Judge the files as they are, and accept nothing.
    Rejudge,
    /// Replace the goal's terms, and let the agent work under the new terms in the next turn.
    Amend { frozen: Box<Frozen>, listing_cost_usd: f64 },
    /// Judge the files under terms in which one more criterion no longer counts.
    Waive(Box<Frozen>),
    /// End the run with the work as it is.
    Accept { reason: Masked },
    /// End the run unverified.
    Stop,
    /// End the run unverified, because another goal takes its place.
    Replace,
}

impl Steering {
    /// Returns the command that waives one of the run's criteria, if that one may be waived.
    pub fn waive(run: &Run, criterion: usize, reason: &Masked) -> Result<Self, WaiverError> {
        let mut frozen = run.leg().frozen.clone();
        frozen.terms.goal.waive(criterion, reason.excerpt(MAX_REASON_BYTES))?;
        Ok(Self::Waive(Box::new(frozen)))
    }

    pub fn accept(reason: &Masked) -> Self {
        Self::Accept { reason: reason.trimmed().excerpt(MAX_REASON_BYTES) }
    }
}
