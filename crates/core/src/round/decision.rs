//! The decision rule. `docs/decisions.md` has it as a table, which a test walks.

use std::collections::BTreeSet;
use std::fmt;

use judgectl_evidence::check::CheckRun;
use judgectl_evidence::test_run::TestResult;
use serde::{Deserialize, Serialize};

use crate::goal::terms::{Limits, Spend, Terms};
use crate::judge::reply::{Opinion, Subject, Verdict};
use crate::round::difference::Difference;
use crate::round::record::RoundRecord;
use crate::round::standby;

/// The result of a round or a run, which determines the exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Met,
    NotMet,
    Capped,
    Stalled,
    NeedsHuman,
    Unverified,
    Cancelled,
    /// The person accepted the work as it is, although the judges did not find the goal met.
    Accepted,
}

impl Outcome {
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Met => 0,
            Self::NotMet => 1,
            Self::Capped => 3,
            Self::Stalled => 4,
            Self::NeedsHuman => 5,
            Self::Unverified => 6,
            Self::Accepted => 7,
            Self::Cancelled => 130,
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The specific cause of a round's or a run's result. Each cause maps to one [`Outcome`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Accepted,
    Stopped,
    Cleared,
    Replaced,
    Interrupted,
    StateEdited,
    Contradictory,
    ProtectedPath,
    GateCannotStart,
    Asked,
    NoVerdict,
    /// Code changed, and neither the sandbox nor the agent could run the project's tests.
    TestsNotRun,
    FilesMoving,
    /// A queued goal's commit is not what the judges said OK to.
    BranchDiffers,
    /// The host ended, or judgectl failed, before a turn was judged.
    NotJudged,
    Released,
    RoundLimit,
    TimeLimit,
    CostLimit,
    PlanMode,
    Refused,
    GateAlreadyFailing,
    Stalled,
    Split,
    WorkRemains,
}

impl Decision {
    /// Returns the decision for the limit on time or cost that `spent` has reached, if it has reached one.
    pub fn for_spend(limits: Limits, spent: Spend) -> Option<Self> {
        if limits.time.is_some_and(|limit| spent.time >= limit) {
            Some(Self::TimeLimit)
        } else if limits.usd.is_some_and(|limit| spent.usd >= limit) {
            Some(Self::CostLimit)
        } else {
            None
        }
    }

    pub fn outcome(self) -> Outcome {
        match self {
            Self::Stopped | Self::Cleared | Self::Replaced | Self::Interrupted => {
                Outcome::Cancelled
            }
            Self::StateEdited
            | Self::ProtectedPath
            | Self::GateCannotStart
            | Self::Contradictory
            | Self::PlanMode
            | Self::Asked
            | Self::Refused
            | Self::BranchDiffers
            | Self::GateAlreadyFailing
            | Self::Split => Outcome::NeedsHuman,
            Self::NoVerdict | Self::TestsNotRun | Self::FilesMoving | Self::NotJudged => {
                Outcome::Unverified
            }
            Self::Released => Outcome::Met,
            Self::Accepted => Outcome::Accepted,
            Self::RoundLimit | Self::TimeLimit | Self::CostLimit => Outcome::Capped,
            Self::Stalled => Outcome::Stalled,
            Self::WorkRemains => Outcome::NotMet,
        }
    }
}

/// The input to the decision rule: the terms, and the earlier rounds since the goal was last set,
/// amended or resumed.
#[derive(Clone, Copy)]
pub struct History<'a> {
    pub terms: &'a Terms,
    /// The number of turns that had been judged when the goal was last set, amended or resumed.
    pub after: u32,
    pub earlier: &'a [&'a RoundRecord],
}

impl History<'_> {
    /// Applies the decision rule to `round`.
    pub fn decide(&self, round: &RoundRecord) -> Decision {
        if round.blocking_findings().next().is_some() {
            return Decision::ProtectedPath;
        }
        if !round.facts.cannot_start.is_empty() {
            return Decision::GateCannotStart;
        }
        let opinions = round.opinions(self.terms);
        let any = |verdict| opinions.iter().any(|(_, opinion)| opinion.verdict == verdict);
        if any(Verdict::Ask) {
            Decision::Asked
        } else if round.has_failed_checks() || any(Verdict::Ng) || any(Verdict::Unproven) {
            self.work_remains(round)
        } else if any(Verdict::Error) || !self.is_complete(round) {
            Decision::NoVerdict
        } else if round.tests.iter().any(|test| test.result == TestResult::NotRun) {
            Decision::TestsNotRun
        } else if !round.facts.moving.is_empty() {
            Decision::FilesMoving
        } else if !round.facts.branch.is_empty() {
            self.branch_differs(round)
        } else {
            Decision::Released
        }
    }

    /// Decides a round whose queue branch differs from the judged files. The agent gets one turn to
    /// fix each kind of difference, as far as the limits allow, and otherwise the run halts.
    fn branch_differs(&self, round: &RoundRecord) -> Decision {
        let is_new = |difference: &Difference| {
            let mut known = self.earlier.iter().flat_map(|earlier| &earlier.facts.branch);
            known.all(|known| known.kind != difference.kind)
        };
        if round.facts.branch.iter().any(is_new) && self.limit_reached(round).is_none() {
            Decision::WorkRemains
        } else {
            Decision::BranchDiffers
        }
    }

    /// Returns the decision for the limit that allows no turn after `round`, if there is one.
    fn limit_reached(&self, round: &RoundRecord) -> Option<Decision> {
        let limits = self.terms.limits;
        if limits.rounds.is_some_and(|max| round.number.saturating_sub(self.after) >= max) {
            Some(Decision::RoundLimit)
        } else {
            Decision::for_spend(limits, round.facts.spent())
        }
    }

    /// Returns whether every gate and default test ran and every judge answered. A missing result
    /// never counts as OK.
    fn is_complete(&self, round: &RoundRecord) -> bool {
        let Terms { gates, panel, .. } = self.terms;
        let frozen_tests = self.terms.default_tests();
        // The tests that the project has gained since the goal was set come last.
        let tests = round.tests.iter().take(frozen_tests.len());
        !panel.is_empty()
            && round.gates.iter().map(|gate| &gate.command).eq(gates)
            && tests.map(|test| &test.run.command).eq(frozen_tests)
            && round.tests.iter().all(|test| test.result != TestResult::Unfinished)
            && standby::fills_panel(&round.answers, self.terms)
    }

    /// Decides whether a round that found the goal unmet sends the agent back to work or halts the
    /// run.
    fn work_remains(&self, round: &RoundRecord) -> Decision {
        let facts = &round.facts;
        let files_before = self.earlier.last().and_then(|last| last.facts.files.as_ref());
        if let Some(limit) = self.limit_reached(round) {
            limit
        } else if self.terms.mode.is_review() {
            Decision::WorkRemains
        } else if facts.is_planning && facts.files.as_ref() == files_before {
            Decision::PlanMode
        } else if !facts.refused.is_empty() && facts.files.as_ref() == files_before {
            Decision::Refused
        } else if !round.counterexamples.is_empty() {
            // A judge's script can be wrong, so it never halts the run.
            Decision::WorkRemains
        } else if self.is_only_old_failure(round) {
            Decision::GateAlreadyFailing
        } else if self.is_stalled(round) {
            Decision::Stalled
        } else if self.lasting_split(round).is_some() {
            Decision::Split
        } else {
            Decision::WorkRemains
        }
    }

    /// Returns whether every judge says OK, and only gates that failed before the goal still block.
    /// The agent must have been told so in the round before, and have had a turn to fix them.
    fn is_only_old_failure(&self, round: &RoundRecord) -> bool {
        let Some(last) = self.earlier.last().filter(|last| last.number < round.number) else {
            return false;
        };
        let is_old = |gate: &CheckRun| {
            [round, last].iter().all(|round| round.facts.already_failing.contains(&gate.command))
        };
        round.failed_gates().all(is_old)
            && round.facts.other_checkouts.is_empty()
            && self.is_complete(round)
            && round.opinions(self.terms).iter().all(|(_, opinion)| opinion.verdict == Verdict::Ok)
    }

    /// Returns whether both this round and the previous one repeated the files and failures of an
    /// earlier round.
    fn is_stalled(&self, round: &RoundRecord) -> bool {
        let earlier = self.without_skipped();
        if earlier.len() < 2 {
            return false;
        }
        let rounds = || earlier.iter().copied().chain([round]);
        let is_research = rounds().all(|round| round.facts.files.is_none());
        let states: Vec<_> = rounds()
            .map(|round| {
                let explored = is_research.then_some(&round.facts.explored);
                (&round.facts.files, explored, self.failures(round))
            })
            .collect();
        let repeats = |index: usize| states[..index].contains(&states[index]);
        repeats(states.len() - 1) && repeats(states.len() - 2)
    }

    /// Returns the gates that failed in `round` or, if none did, the parts of the goal that judges
    /// objected to. The judges' names and wording are left out, because a change in those is not
    /// progress.
    pub fn failures<'r>(&self, round: &'r RoundRecord) -> (Vec<&'r str>, BTreeSet<Subject>) {
        let gates: Vec<_> = round.failed_gates().map(|gate| gate.command.as_str()).collect();
        let opinions = self.deciding_opinions(round);
        let objections = opinions.iter().flat_map(|(_, opinion)| opinion.objections());
        (gates, objections.map(|(subject, _)| subject).collect())
    }

    /// Returns the earlier rounds, except those in which no judge was asked because a judge's
    /// earlier trial (a counterexample) still failed.
    fn without_skipped(&self) -> Vec<&RoundRecord> {
        self.earlier.iter().copied().filter(|round| round.counterexamples.is_empty()).collect()
    }

    /// Returns the judges' opinions if they decided `round`, and none if a check had already
    /// failed. After a failed gate, judges are consulted only so that they can say ASK.
    fn deciding_opinions<'r>(&self, round: &'r RoundRecord) -> Vec<(&'r str, Opinion)> {
        if round.needs_judges() { round.opinions(self.terms) } else { Vec::new() }
    }

    /// Returns the judge that has been the only one to object to a criterion, or to the whole goal,
    /// for three rounds in a row, together with what it objects to.
    pub fn lasting_split<'r>(&self, round: &'r RoundRecord) -> Option<(&'r str, Subject)> {
        let [first, second] = *self.without_skipped().last_chunk()?;
        let before = [first, second].map(|round| lone_objections(&self.deciding_opinions(round)));
        let now = lone_objections(&self.deciding_opinions(round));
        now.into_iter().find(|lone| before.iter().all(|before| before.contains(lone)))
    }
}

/// Returns each objection of one judge to something that all the other judges passed.
fn lone_objections<'r>(opinions: &[(&'r str, Opinion)]) -> Vec<(&'r str, Subject)> {
    let passed_by = |subject| opinions.iter().filter(|(_, other)| other.passes(subject)).count();
    let mut lone = Vec::new();
    for (judge, opinion) in opinions {
        let subjects: Vec<_> =
            opinion.objections().into_iter().map(|(subject, _)| subject).collect();
        for &subject in subjects.iter().chain(subjects.first().map(|_| &Subject::WholeGoal)) {
            if opinions.len() > 1 && passed_by(subject) == opinions.len() - 1 {
                lone.push((*judge, subject));
            }
        }
    }
    lone
}
