//! The only way to change a run. The engine reports a [`Fact`], or a session takes an event, and the
//! core answers with the [`Transition`]s that the engine then writes to the ledger.

use std::path::PathBuf;

use judgectl_evidence::Masked;

use super::checkpoint::Checkpoint;
use super::entry::{
    CommitRecord, Entry, Frozen, Host, PendingRound, Place, Predecessor, Preparation,
};
use super::{PriorWork, Run};
use crate::goal::terms::Terms;
use crate::obstacle::Obstacle;
use crate::round::decision::Decision;
use crate::time::Uptime;

/// A ledger entry that the core crate has approved. Nothing outside that crate can make one, and
/// the ledger accepts nothing else.
#[derive(Clone, Debug, PartialEq)]
pub struct Transition(Box<Entry>);

impl Transition {
    pub(crate) fn new(entry: Entry) -> Self {
        Self(Box::new(entry))
    }

    pub fn entry(&self) -> &Entry {
        &self.0
    }

    pub fn into_entry(self) -> Entry {
        *self.0
    }
}

/// Everything that a run begins with, whichever command sets it.
pub struct NewRun {
    pub workspace: Place,
    pub frozen: Frozen,
    pub predecessor: Option<Predecessor>,
    pub prior_work: PriorWork,
    /// What it cost to have a judge list the goal's requirements.
    pub listing_cost_usd: f64,
}

impl NewRun {
    /// Returns the first entries of the run's ledger.
    pub fn transitions(self) -> Vec<Transition> {
        let Self { workspace: Place { folder, base }, frozen, predecessor, .. } = self;
        let adopted = match self.prior_work {
            PriorWork::None => None,
            PriorWork::InDiff => Some(Entry::Adopted { has_base: true }),
            PriorWork::InEditCalls => Some(Entry::Adopted { has_base: false }),
        };
        let listed = after_listing(&frozen.terms, self.listing_cost_usd);
        let started = Entry::Started { folder, frozen, base, continues: predecessor };
        [started].into_iter().chain(adopted).chain(listed).map(Transition::new).collect()
    }
}

/// Returns the ledger entries that follow new terms: the cost of listing their requirements, and a
/// halt if the judge who listed them found that they contradict each other.
fn after_listing(terms: &Terms, cost_usd: f64) -> Vec<Entry> {
    let spent = (cost_usd > 0.0).then_some(Entry::Spent(cost_usd));
    let halt = |detail| Entry::Halted { decision: Decision::Contradictory, detail };
    spent.into_iter().chain(terms.goal.conflict.clone().map(halt)).collect()
}

/// Something that the engine has observed or done.
#[derive(Clone, Debug)]
pub enum Fact {
    /// A review was started in this host.
    Hosted(Host),
    Prepared(Preparation),
    Moved {
        session_folder: PathBuf,
        to: Place,
        keeps_last: bool,
    },
    FolderAdded(Place),
    Checkpointed(Checkpoint),
    TurnBegan {
        session_cost_usd: Option<f64>,
        journal_length: usize,
    },
    Blocked(Obstacle),
    Unblocked,
    /// A round has finished. `legs` is the number of legs that the run had when the round began,
    /// which shows whether the goal was amended meanwhile.
    RoundFinished {
        round: Box<PendingRound>,
        legs: usize,
    },
    /// A background job's end or the person's prompt will start another turn.
    AnotherTurnIsDue,
    /// The one round of `judgectl check` is over, and no turn has to end.
    SingleRoundEnded,
    /// The round of `judgectl check` has used up `--max-time`.
    TimeRanOut,
    /// These files changed between the release and the end of the host.
    ChangedAfterRelease(Vec<Masked>),
    /// The run works in the queue's worktree for this branch.
    Queued(String),
    Committed(CommitRecord),
    /// The person interrupted judgectl before the first turn, or during `judgectl check`.
    Interrupted,
    /// judgectl failed, with this error.
    Failed(Masked),
    /// The run's stored state is not as judgectl left it.
    Damaged(Masked),
}

impl Run {
    /// Returns what `fact` changes in the run, if it changes anything.
    pub fn react(&self, fact: Fact, now: Uptime) -> Option<Transition> {
        let halt = |decision, detail| Entry::Halted { decision, detail };
        let entry = match fact {
            Fact::Checkpointed(checkpoint) => Entry::Checkpointed(checkpoint),
            Fact::ChangedAfterRelease(late_changes) => {
                self.released_snapshot().filter(|_| !late_changes.is_empty())?;
                Entry::Withdrawn { late_changes }
            }
            Fact::Committed(commit) => self.committed(commit),
            _ if self.has_ended() => return None,
            Fact::Queued(_) if self.branch.is_some() => return None,
            Fact::Queued(branch) => Entry::Queued { branch },
            Fact::Damaged(detail) => halt(Decision::StateEdited, detail),
            Fact::Hosted(host) => Entry::Hosted(host),
            Fact::Prepared(preparation) => Entry::Prepared(preparation),
            Fact::Moved { session_folder, to, keeps_last } => {
                Entry::Moved { session_folder, to, keeps_last }
            }
            Fact::FolderAdded(place) => Entry::Added(place),
            // A halt keeps its cause until the person has dealt with it.
            _ if !self.is_running() => return None,
            Fact::Failed(detail) => halt(Decision::NotJudged, detail),
            Fact::TimeRanOut => halt(Decision::TimeLimit, Masked::default()),
            Fact::Interrupted => halt(Decision::Interrupted, Masked::default()),
            Fact::TurnBegan { session_cost_usd, journal_length } => {
                Entry::TurnBegan { session_cost_usd, events: journal_length }
            }
            Fact::Blocked(obstacle) => Entry::Blocked(obstacle),
            Fact::Unblocked => Entry::Unblocked,
            // The person has amended the goal, so the round judged terms that no longer hold.
            Fact::RoundFinished { legs, .. } if legs != self.legs().len() => return None,
            Fact::RoundFinished { round, .. } => Entry::RoundFinished(*round),
            Fact::AnotherTurnIsDue => Entry::Deferred(self.pending_round()?.stop.clone()),
            Fact::SingleRoundEnded => Entry::Decided {
                decision: self.decide_pending(now, None, &[])?,
                session_cost_usd: None,
                late_changes: Vec::new(),
            },
        };
        Some(Transition::new(entry))
    }

    /// Returns the ledger entries that replace a run's present terms with new ones.
    pub(crate) fn amendment(frozen: Frozen, listing_cost_usd: f64) -> Vec<Entry> {
        let listed = after_listing(&frozen.terms, listing_cost_usd);
        [Entry::Amended(frozen)].into_iter().chain(listed).collect()
    }

    /// Returns the ledger entries that record that the person has resumed the run.
    ///
    /// This is the only place where a change to a protected file is accepted: the halt has just
    /// shown the person that change, and told them that resuming accepts it.
    pub(crate) fn resumption(&self) -> Vec<Entry> {
        let accepted =
            (self.decision() == Decision::ProtectedPath).then_some(Entry::ProtectedChangesAccepted);
        accepted.into_iter().chain([Entry::Resumed]).collect()
    }
}
