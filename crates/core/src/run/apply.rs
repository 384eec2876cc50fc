//! How each ledger entry changes a run.

use std::path::Path;
use std::time::Duration;

use super::branch::Branch;
use super::checkpoint::{Checkpoint, CheckpointReason};
use super::entry::{CommitRecord, Entry, Frozen, Judged, PendingRound, Place, Stamped};
use super::folders::Folders;
use super::leg::Leg;
use super::phase::{Conclusion, Phase, State};
use super::{Meter, PriorWork, Run, Start, Turns};
use crate::goal::terms::Spend;
use crate::round::decision::{Decision, Outcome};
use crate::round::record::Facts;
use crate::round::snapshot::SnapshotId;
use crate::time::{Timestamp, Uptime};

impl Run {
    /// Begins a run from the first line of its ledger. Returns `None` if that line starts no run.
    pub fn from_first_entry(id: String, Stamped { at, entry, .. }: Stamped) -> Option<Self> {
        let Entry::Started { folder, frozen, base, continues: predecessor } = entry else {
            return None;
        };
        let inherited = predecessor.iter().flat_map(|earlier| earlier.folders.clone()).collect();
        Some(Self {
            id,
            start: Start {
                at: predecessor.as_ref().map_or(at, |earlier| earlier.since),
                predecessor,
                prior_work: PriorWork::None,
                preparation: None,
            },
            folders: Folders::new(Place { folder, base }, inherited),
            turns: Turns::default(),
            checkpoints: Vec::new(),
            user_remarks: Vec::new(),
            host: None,
            host_seen_at: Timestamp::default(),
            stopped_at: None,
            obstacle: None,
            branch: None,
            phase: Phase::Ready,
            meter: Meter::default(),
            accepted_changes: None,
            unmasked_attachments: vec![frozen.setup.clone()],
            legs: vec![Leg { frozen, after: 0, rounds: Vec::new(), spent: Spend::default() }],
        })
    }

    /// Applies one more line of the ledger.
    ///
    /// Several processes write to a ledger, so an entry may no longer fit the phase when it arrives.
    /// Such an entry changes nothing: no round counts while a run is halted, and nothing reopens a
    /// run that has ended, except the withdrawal of its release.
    pub fn apply(&mut self, line: Stamped) {
        let is_stopped =
            |phase: &Phase| matches!(phase, Phase::Halted(_) | Phase::Paused | Phase::Ended(_));
        let (at, was_stopped) = (line.at, is_stopped(&self.phase));
        self.apply_entry(line);
        if is_stopped(&self.phase) && !was_stopped {
            self.stopped_at = Some(at);
        } else if !is_stopped(&self.phase) && !matches!(self.phase, Phase::Ready) {
            self.stopped_at = None;
        }
    }

    fn apply_entry(&mut self, Stamped { at, uptime, entry }: Stamped) {
        let now = uptime.unwrap_or_else(|| Duration::from_millis(at.as_millis()).into());
        self.unmasked_attachments.extend(entry.unmasked_attachments().into_iter().cloned());
        if self.obstacle.as_ref().is_some_and(|obstacle| entry.ends(obstacle)) {
            self.count_spend(now, None);
            self.obstacle = None;
        }
        if matches!(entry, Entry::Hosted(_) | Entry::TurnBegan { .. }) {
            self.host_seen_at = at;
        }
        if self.is_in_turn() {
            self.turns.last_seen_at = at;
        }
        match (self.state(), entry) {
            (_, Entry::Paused { session_cost_usd }) => {
                self.count_spend(now, session_cost_usd);
                self.leave_turn();
            }
            (_, Entry::Checkpointed(checkpoint)) => self.checkpoints.push(checkpoint),
            (_, Entry::Committed { commit, decision }) => self.note_commit(commit, decision),
            (State::Ended, Entry::Withdrawn { late_changes }) => {
                self.withdraw(Decision::FilesMoving, |facts| facts.moving = late_changes);
            }
            (State::Ended, _) | (_, Entry::Started { .. }) => {}
            (_, Entry::Hosted(host)) => {
                self.host = Some(host);
                // Nobody knows when a turn under a killed host ended, so its time is not counted.
                self.leave_turn();
            }
            (_, Entry::Queued { branch: name }) => {
                self.branch = Some(Branch { name, commit: None })
            }
            (_, Entry::Prepared(preparation)) => self.start.preparation = Some(preparation),
            (_, Entry::Adopted { has_base: true }) => self.start.prior_work = PriorWork::InDiff,
            (_, Entry::Adopted { has_base: false }) => {
                self.start.prior_work = PriorWork::InEditCalls;
            }
            (_, Entry::Moved { session_folder, to, keeps_last }) => {
                self.folders.session = session_folder;
                self.folders.move_to(to, keeps_last);
            }
            (_, Entry::Added(place)) => self.folders.add(place),
            (_, Entry::Spent(usd)) => self.leg_mut().spent.usd += usd,
            (_, Entry::Said(remark)) => self.user_remarks.push(remark),
            (_, Entry::Amended(frozen)) => self.begin_leg(frozen),
            (_, Entry::Halted { decision, detail }) if decision != Decision::Released => {
                self.count_spend(now, None);
                let is_in_turn = self.is_in_turn();
                self.conclude(Conclusion { decision, detail: Some(detail), is_in_turn });
            }
            (State::Halted, Entry::ProtectedChangesAccepted) => self.accept_protected_changes(),
            (State::Halted, Entry::Resumed) => self.begin_leg(self.leg().frozen.clone()),
            (State::Halted, _) => {}
            (State::Running, entry) => self.apply_to_turn(entry, at, now),
        }
    }

    /// Applies a ledger entry that has an effect only while the run is neither halted nor ended.
    fn apply_to_turn(&mut self, entry: Entry, at: Timestamp, now: Uptime) {
        match entry {
            Entry::TurnBegan { session_cost_usd, events } => {
                // Waiting for background work is working time, and any other gap between turns is not.
                if !matches!(self.phase, Phase::Deferred) {
                    self.meter.uptime = now;
                }
                self.count_spend(now, session_cost_usd);
                self.enter(Phase::Working);
                self.turns.has_begun = true;
                self.turns.latest_start = events;
                self.turns.first_unjudged_start.get_or_insert(events);
            }
            Entry::RoundFinished(round) => {
                self.count_spend(now, None);
                if round.follows_turn {
                    self.turns.last_answer = round.stop.answer.clone();
                }
                self.enter(Phase::RoundPending { round: Box::new(round), since: now });
            }
            Entry::Deferred(stop) => {
                self.count_spend(now, None);
                self.enter(Phase::Deferred);
                self.turns.deferred_count += usize::from(self.turns.has_new_job(&stop));
                self.turns.last_answer = stop.answer;
                self.turns.known_jobs = stop.jobs;
            }
            Entry::Decided { decision, session_cost_usd, late_changes } => {
                let Some(round) = self.completed_round(now, session_cost_usd, &late_changes) else {
                    return;
                };
                let Phase::RoundPending { round: pending, .. } =
                    std::mem::replace(&mut self.phase, Phase::Working)
                else {
                    unreachable!("only a pending round can be completed");
                };
                let PendingRound { stop, snapshot, evidence, history, .. } = *pending;
                self.turns.known_jobs = stop.jobs;
                if let Some(snapshot) = &snapshot {
                    self.add_checkpoint(at, round.number, snapshot);
                }
                let judged =
                    Judged { round, decision, session_cost_usd, evidence, history, snapshot };
                self.count_round(now, judged);
            }
            Entry::Judged(judged) => self.count_round(now, judged),
            Entry::Blocked(obstacle) => {
                self.count_spend(now, None);
                self.obstacle = Some(obstacle);
            }
            _ => {}
        }
    }

    /// Moves the run to `phase`. If that drops a finished round before it is decided, the round
    /// never counts, but its cost is still added.
    fn enter(&mut self, phase: Phase) {
        if let Some(branch) = self.branch.as_mut().filter(|_| phase.state() == State::Running) {
            branch.commit = None;
        }
        if let Phase::RoundPending { round, .. } = std::mem::replace(&mut self.phase, phase) {
            self.leg_mut().spent.usd += round.round.usage().usd.unwrap_or_default();
        }
    }

    fn leave_turn(&mut self) {
        match &mut self.phase {
            Phase::Halted(conclusion) | Phase::Ended(conclusion) => conclusion.is_in_turn = false,
            Phase::Working | Phase::RoundPending { .. } | Phase::Deferred => {
                self.enter(Phase::Paused);
            }
            Phase::Ready | Phase::Paused | Phase::SentBack => {}
        }
    }

    /// Enters the phase that follows a decision.
    fn conclude(&mut self, conclusion: Conclusion) {
        let terms = self.terms();
        self.enter(match conclusion.decision.outcome() {
            Outcome::Met | Outcome::Cancelled | Outcome::Accepted => Phase::Ended(conclusion),
            _ if terms.is_single_round() => Phase::Ended(conclusion),
            Outcome::NotMet => Phase::SentBack,
            _ if terms.mode.is_review() => Phase::Ended(conclusion),
            _ => Phase::Halted(conclusion),
        });
    }

    fn count_round(&mut self, now: Uptime, judged: Judged) {
        self.count_spend(now, judged.session_cost_usd);
        self.conclude(Conclusion { decision: judged.decision, detail: None, is_in_turn: false });
        self.turns.first_unjudged_start = None;
        self.turns.deferred_count = 0;
        let leg = self.leg_mut();
        leg.spent.usd += judged.round.usage().usd.unwrap_or_default();
        leg.rounds.push(judged);
    }

    /// Adds the working time and the cost since the last readings to the current leg of the run.
    fn count_spend(&mut self, now: Uptime, session_cost_usd: Option<f64>) {
        if self.is_running() {
            self.leg_mut().spent = self.spent(now, session_cost_usd);
            let session_cost_usd = session_cost_usd.or(self.meter.session_cost_usd);
            self.meter = Meter { uptime: now, session_cost_usd };
        }
    }

    fn add_checkpoint(&mut self, at: Timestamp, round: u32, SnapshotId(trees): &SnapshotId) {
        let reason = if round > self.turns_judged() {
            CheckpointReason::Round(round)
        } else {
            CheckpointReason::Resumed
        };
        // If the counts differ, only the first tree is known to belong to its folder.
        let known = if trees.len() == self.folders.snapshotted().count() { trees.len() } else { 1 };
        let folders = self.folders.snapshotted().map(Path::to_owned);
        let trees = folders.zip(trees.iter().cloned()).take(known).collect();
        self.checkpoints.push(Checkpoint { at, reason, trees });
    }

    fn accept_protected_changes(&mut self) {
        let halted = self.deciding_round().filter(|last| last.decision == Decision::ProtectedPath);
        if let Some(history) = halted.map(|last| last.history.clone()) {
            self.accepted_changes = Some(history);
        }
    }

    fn note_commit(&mut self, commit: CommitRecord, decision: Option<Decision>) {
        if let Some(decision) = decision {
            // The work goes on, or is committed again under the outcome that it now has.
            self.withdraw(decision, |facts| facts.branch = commit.differences);
        } else if let Some(branch) = &mut self.branch {
            branch.commit = Some(commit);
        }
    }

    /// Puts `decision` in the place of a release. `add_cause` completes the round's facts, so that a
    /// replay comes to the same decision.
    fn withdraw(&mut self, decision: Decision, add_cause: impl FnOnce(&mut Facts)) {
        if self.decision() == Decision::Released
            && let Some(last) = self.leg_mut().rounds.last_mut()
        {
            last.decision = decision;
            add_cause(&mut last.round.facts);
            self.conclude(Conclusion { decision, detail: None, is_in_turn: false });
        }
    }

    fn begin_leg(&mut self, frozen: Frozen) {
        self.enter(Phase::Ready);
        let after = self.turns_judged();
        self.legs.push(Leg { frozen, after, rounds: Vec::new(), spent: Spend::default() });
        self.meter.session_cost_usd = None;
        self.turns.first_unjudged_start = None;
        self.turns.deferred_count = 0;
    }

    fn leg_mut(&mut self) -> &mut Leg {
        self.legs.last_mut().expect("a run begins with a leg")
    }
}
