//! A run: the state of one goal or review, as the sum of its ledger's entries.
//!
//! `docs/architecture.md` draws the phases.

mod apply;
mod branch;
pub mod checkpoint;
mod entry;
pub mod event;
mod folders;
mod leg;
mod phase;
mod transition;

use std::path::Path;
use std::time::Duration;

use judgectl_evidence::activity::Remark;
use judgectl_evidence::check::CheckRun;
use judgectl_evidence::{Masked, TreeId};

pub use self::branch::Branch;
use self::checkpoint::{Checkpoint, best_round};
pub use self::entry::*;
pub use self::folders::Folders;
pub use self::leg::Leg;
pub use self::phase::{Conclusion, Phase, State};
pub use self::transition::{Fact, NewRun, Transition};
use crate::agent::Agent;
use crate::goal::terms::{Spend, Terms};
use crate::obstacle::Obstacle;
use crate::round::continuation::continuation;
use crate::round::decision::{Decision, Outcome};
use crate::round::record::RoundRecord;
use crate::round::snapshot::SnapshotId;
use crate::time::{Timestamp, Uptime};

/// How long a round's last snapshot is trusted for a release. A turn that ends later than this has
/// waited for something else, such as another hook, which may have written a file.
const SNAPSHOT_LIFETIME: Duration = Duration::from_millis(100);

/// One goal or review, from its start to its end.
#[derive(Clone, Debug)]
pub struct Run {
    /// The name by which the person refers to the run.
    pub id: String,
    pub start: Start,
    pub folders: Folders,
    pub turns: Turns,
    /// The checkpoints after the start, oldest first.
    pub checkpoints: Vec<Checkpoint>,
    /// What the person said while the goal was halted, or on resuming it.
    pub user_remarks: Vec<Remark>,
    /// The host process that last drove the run.
    pub host: Option<Host>,
    /// The time at which the last host process took over the run or last began a turn.
    pub host_seen_at: Timestamp,
    /// When the run halted, paused or ended, if no turn or round has followed.
    pub stopped_at: Option<Timestamp>,
    pub obstacle: Option<Obstacle>,
    /// The branch that the work is committed to, if the goal was queued.
    pub branch: Option<Branch>,
    phase: Phase,
    /// The run's legs, oldest first. Setting, amending or resuming the goal begins a leg with fresh
    /// limits, so there is always at least one.
    legs: Vec<Leg>,
    meter: Meter,
    /// The id of the stored round history that lists the changes to protected files which the
    /// person has accepted.
    accepted_changes: Option<AttachmentId>,
    unmasked_attachments: Vec<AttachmentId>,
}

/// What is known about the files and the gates before the work.
#[derive(Clone, Debug)]
pub struct Start {
    /// The time at which the files were in the state that the diff starts from.
    pub at: Timestamp,
    /// The earlier, unfinished run from which this run inherits its base snapshot and its gate
    /// results from before the work.
    pub predecessor: Option<Predecessor>,
    pub prior_work: PriorWork,
    pub preparation: Option<Preparation>,
}

/// Whether the work began before the goal was set, as with `/judge` alone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PriorWork {
    #[default]
    None,
    /// Work began before the goal was set, and the diff shows it because the base snapshot is
    /// older.
    InDiff,
    /// Work began before the goal was set, and the base snapshot already includes it, so only the
    /// agent's edit calls show it.
    InEditCalls,
}

/// What the run remembers of the agent's turns.
#[derive(Clone, Debug, Default)]
pub struct Turns {
    /// Whether any turn has ever begun.
    pub has_begun: bool,
    /// The time of the last ledger entry that was written during a turn, or that ended one.
    last_seen_at: Timestamp,
    /// The index in the journal at which the latest turn began.
    pub latest_start: usize,
    /// The index in the journal at which the first turn since the last round began.
    pub first_unjudged_start: Option<usize>,
    /// The agent's last final message, shortened.
    pub last_answer: Masked,
    /// How many turns since the last round have started a background job and been deferred.
    pub deferred_count: usize,
    /// The ids of the background jobs that were running when a turn was last deferred or decided.
    known_jobs: Vec<String>,
}

/// The latest readings of the clock and of the session's cost that have been counted towards the
/// run's limits.
#[derive(Clone, Copy, Debug, Default)]
struct Meter {
    uptime: Uptime,
    /// The total cost of the session, as the host last reported it.
    session_cost_usd: Option<f64>,
}

impl Turns {
    /// Returns whether the agent started a background job in the turn that ended with `stop`.
    pub fn has_new_job(&self, stop: &Stop) -> bool {
        stop.jobs.iter().any(|job| !self.known_jobs.contains(job))
    }
}

impl Run {
    pub fn phase(&self) -> &Phase {
        &self.phase
    }

    pub fn state(&self) -> State {
        self.phase.state()
    }

    pub fn is_running(&self) -> bool {
        self.state() == State::Running
    }

    pub fn has_ended(&self) -> bool {
        self.state() == State::Ended
    }

    /// Returns the folder that the gates run in and the judges read.
    pub fn workspace(&self) -> &Path {
        &self.folders.workspace.folder
    }

    /// Returns the snapshot that the workspace's diff starts from. A check or a review stores none.
    pub fn base(&self) -> Option<&TreeId> {
        self.folders.workspace.base.as_ref()
    }

    /// Returns the agent that last drove this run.
    pub fn agent(&self) -> Agent {
        self.host.as_ref().map(|host| host.agent).unwrap_or_default()
    }

    /// Returns the results of the gates on the start's files, for those gates that were tried there.
    pub fn gates_at_start(&self) -> &[CheckRun] {
        match (&self.start.predecessor, &self.start.preparation) {
            (Some(predecessor), _) => &predecessor.gates,
            (None, Some(preparation)) => &preparation.gates,
            (None, None) => &[],
        }
    }

    /// Returns whether a new run of the same goal inherits this run's state from before the work,
    /// including its base snapshot.
    ///
    /// Only a release or the person's acceptance signs the work off. After any other end, what the
    /// agent broke would otherwise become the base of the next run.
    pub fn passes_on_its_start(&self) -> bool {
        !matches!(self.decision().outcome(), Outcome::Met | Outcome::Accepted)
    }

    /// Returns whether the files may hold an agent's work that nobody has signed off.
    pub fn may_have_left_work(&self) -> bool {
        self.passes_on_its_start() && (self.turns.has_begun || self.start.predecessor.is_some())
    }

    /// Returns the time after which the agent did nothing more, if that is known. It is unknown if
    /// the host was killed during a turn.
    pub fn idle_since(&self) -> Option<Timestamp> {
        // Ctrl-C ends the host together with the run.
        let has_stopped = !self.is_in_turn() || self.decision() == Decision::Interrupted;
        has_stopped.then(|| self.turns.last_seen_at.max(self.host_seen_at))
    }

    /// Returns the file history that lists the changes to protected files which the person accepted.
    pub fn accepted_changes(&self) -> Option<&AttachmentId> {
        self.accepted_changes.as_ref()
    }

    /// Returns whether the run is still halted for a change to a protected file.
    pub fn has_disputed_changes(&self) -> bool {
        self.state() == State::Halted
            && self.rounds().next_back().is_some_and(|last| {
                last.round.blocking_findings().any(|finding| self.is_disputed(&finding.path))
            })
    }

    /// Returns whether the last round halted for a change to the protected file at `path`, and the
    /// person has not accepted that change. The agent may then be asked to put the file back.
    pub fn is_disputed(&self, path: &str) -> bool {
        self.rounds().next_back().is_some_and(|last| {
            self.accepted_changes() != Some(&last.history)
                && last.round.blocking_findings().any(|finding| finding.path == path)
        })
    }

    /// Returns the latest decision. A run in which nothing has been decided yet is not judged.
    pub fn decision(&self) -> Decision {
        match self.phase.conclusion() {
            Some(conclusion) => conclusion.decision,
            None => self.leg().rounds.last().map_or(Decision::NotJudged, |last| last.decision),
        }
    }

    /// Returns the round that made the run's latest decision, or `None` if that decision did not
    /// come from a round.
    pub fn deciding_round(&self) -> Option<&Judged> {
        let is_halted_by_other =
            self.phase.conclusion().is_some_and(|conclusion| conclusion.detail.is_some());
        self.leg().rounds.last().filter(|_| !is_halted_by_other)
    }

    /// Returns the explanation of a halt that no round made, such as an error. It may be empty.
    pub fn detail(&self) -> &str {
        let detail = self.phase.conclusion().and_then(|conclusion| conclusion.detail.as_deref());
        detail.unwrap_or_default()
    }

    /// Returns the prompt that sends the agent back to work, if that is what was decided last.
    pub fn continuation(&self) -> Option<String> {
        let last = self.leg().rounds.last().filter(|_| self.decision() == Decision::WorkRemains)?;
        Some(continuation(self.terms(), &last.round))
    }

    /// Returns the working time and cost since the goal was last set, amended or resumed, given the
    /// clock and the session's cost so far.
    pub fn spent(&self, now: Uptime, session_cost_usd: Option<f64>) -> Spend {
        let is_clock_running = self.is_running() && self.is_in_turn() && self.obstacle.is_none();
        let time = if is_clock_running { now.since(self.meter.uptime) } else { Duration::ZERO };
        // A new host may count the session's cost from zero again.
        let usd = session_cost_usd
            .zip(self.meter.session_cost_usd)
            .map_or(0.0, |(now, before)| (now - before).max(0.0));
        self.leg().spent + Spend { time, usd }
    }

    /// Returns the working time and cost of the whole run.
    pub fn total_spent(&self) -> Spend {
        self.legs.iter().map(|leg| leg.spent).sum()
    }

    /// Returns the decision for the limit on time or cost that has been reached, if one has.
    pub fn limit_reached(&self, now: Uptime, session_cost_usd: Option<f64>) -> Option<Decision> {
        Decision::for_spend(self.terms().limits, self.spent(now, session_cost_usd))
    }

    /// Returns whether a turn has begun whose end the host has not reported yet.
    pub fn is_in_turn(&self) -> bool {
        self.phase.is_in_turn()
    }

    pub fn legs(&self) -> &[Leg] {
        &self.legs
    }

    /// Returns the current leg, which is the part of the run since the goal was last set, amended
    /// or resumed.
    pub fn leg(&self) -> &Leg {
        self.legs.last().expect("a run begins with a leg")
    }

    pub fn terms(&self) -> &Terms {
        &self.leg().frozen.terms
    }

    /// Returns every decided round, oldest first.
    pub fn rounds(&self) -> impl DoubleEndedIterator<Item = &Judged> {
        self.legs.iter().flat_map(|leg| &leg.rounds)
    }

    /// Returns the rounds that judged the goal in its present wording, oldest first.
    pub fn rounds_on_this_goal(&self) -> Vec<&RoundRecord> {
        self.judged_on_this_goal().map(|judged| &judged.round).collect()
    }

    /// Returns the number of the round whose files came nearest to the goal, unless that is the last.
    pub fn best_round(&self) -> Option<u32> {
        let with_snapshots = self
            .judged_on_this_goal()
            .filter_map(|judged| Some((&judged.round, judged.snapshot.as_ref()?)));
        best_round(self.terms(), &Vec::from_iter(with_snapshots))
    }

    fn judged_on_this_goal(&self) -> impl Iterator<Item = &Judged> {
        let legs = self.legs.iter().filter(|leg| leg.frozen.terms.goal == self.terms().goal);
        legs.flat_map(|leg| &leg.rounds)
    }

    pub fn turns_judged(&self) -> u32 {
        self.rounds().next_back().map_or(0, |judged| judged.round.number)
    }

    /// Returns the number of the next round. A round that follows no turn, as on resuming, keeps the
    /// number of the last one.
    pub fn next_round_number(&self, follows_turn: bool) -> u32 {
        if follows_turn { self.turns_judged() + 1 } else { self.turns_judged().max(1) }
    }

    /// Returns whether the round after a turn may be decided by a counterexample alone.
    ///
    /// A judge's script can be wrong, so the judges are always asked in the last allowed round, and in
    /// the first round after the person has changed or resumed the goal.
    pub fn may_skip_judges(&self) -> bool {
        let leg = self.leg();
        let count = self.next_round_number(true).saturating_sub(leg.after);
        !leg.rounds.is_empty() && self.terms().limits.rounds.is_some_and(|max| count < max)
    }

    /// Returns the ids of the values stored beside the ledger that hold unmasked commands and
    /// paths. They are removed when the run ends.
    pub fn unmasked_attachments(&self) -> &[AttachmentId] {
        &self.unmasked_attachments
    }

    /// Returns the round that has finished and waits for the end of its turn to be decided.
    pub fn pending_round(&self) -> Option<&PendingRound> {
        match &self.phase {
            Phase::RoundPending { round, .. } => Some(round),
            _ => None,
        }
    }

    /// Decides the pending round, if there is one, without changing the run.
    pub fn decide_pending(
        &self,
        now: Uptime,
        session_cost_usd: Option<f64>,
        late_changes: &[Masked],
    ) -> Option<Decision> {
        let round = self.completed_round(now, session_cost_usd, late_changes)?;
        let leg = self.leg();
        Some(leg.with_history(leg.rounds.len(), |history| history.decide(&round)))
    }

    /// Returns the snapshot that the files must be compared with before the pending round may release.
    pub fn snapshot_to_confirm(&self, now: Uptime) -> Option<&SnapshotId> {
        let Phase::RoundPending { round, since } = &self.phase else { return None };
        // The clock starts again when the machine does.
        let is_old = now < *since || now.since(*since) > SNAPSHOT_LIFETIME;
        let would_release = || self.decide_pending(now, None, &[]) == Some(Decision::Released);
        round.snapshot.as_ref().filter(|_| is_old && would_release())
    }

    /// Returns the snapshot that the run was released on, if it was released.
    pub fn released_snapshot(&self) -> Option<&SnapshotId> {
        let released = self.deciding_round().filter(|last| last.decision == Decision::Released);
        released?.snapshot.as_ref()
    }

    /// Returns the pending round's record, with its number, working time and cost filled in.
    fn completed_round(
        &self,
        now: Uptime,
        session_cost_usd: Option<f64>,
        late_changes: &[Masked],
    ) -> Option<RoundRecord> {
        let pending = self.pending_round()?;
        let spent = self.spent(now, session_cost_usd);
        let mut round = pending.round.clone();
        round.number = self.next_round_number(pending.follows_turn);
        round.facts.working_time = spent.time;
        round.facts.usd = spent.usd + round.usage().usd.unwrap_or_default();
        round.facts.moving.extend_from_slice(late_changes);
        Some(round)
    }
}
