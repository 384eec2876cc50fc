//! Decides what a queue does with a goal that an earlier queue may have worked on.

use crate::goal::terms::Terms;
use crate::round::decision::{Decision, Outcome};
use crate::run::Run;

/// What a queue does with one goal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QueueStep {
    /// Start a new run.
    Begin,
    /// Continue the earlier run, which was cut short.
    Continue,
    /// Keep the earlier run's outcome. If that is a halt, only the person may resume it.
    KeepOutcome,
}

/// Returns whether `run` was started for the goal in `terms`.
///
/// The criteria are not compared, because a judge may have listed them after the goal was read.
pub fn is_run_of(run: &Run, terms: &Terms) -> bool {
    let first = &run.legs()[0].frozen.terms;
    first.goal.text == terms.goal.text
        && first.goal.files == terms.goal.files
        && !first.is_single_round()
}

/// Returns what to do with a goal that is now queued under `terms`, given its latest `earlier` run.
pub fn next_step(earlier: &Run, terms: &Terms) -> QueueStep {
    let first = &earlier.legs()[0].frozen.terms;
    // A run that lacked one of the gates or protected patterns says nothing about that one.
    let had_all_checks = terms.gates.iter().all(|gate| first.gates.contains(gate))
        && terms.protect.iter().all(|pattern| first.protect.contains(pattern));
    if !had_all_checks || earlier.decision().outcome() == Outcome::Cancelled {
        QueueStep::Begin
    } else if is_cut_short(earlier) {
        QueueStep::Continue
    } else {
        QueueStep::KeepOutcome
    }
}

/// Returns whether the run stopped for an outside reason, and not because of its work or a limit.
pub fn is_cut_short(run: &Run) -> bool {
    run.is_running() || run.decision() == Decision::NotJudged
}
