//! When a turn that left jobs in the background is not judged yet.
//!
//! A build will end, and the agent is right to wait for it. A server never will. Nothing says which
//! a job is, so a round that would release never waits, and any other goes by what the job does.

use crate::round::decision::{Decision, Outcome};
use crate::run::{Run, Stop};

/// How many turns running may each start a job and go unjudged.
const MOST_PUT_OFF: usize = 3;
/// For how many milliseconds jobs may be idle before the round is decided.
const BRIEFLY: u64 = 2_000;
const FOR_A_NEW_JOB: u64 = 30_000;

pub fn may_put_off(run: &Run, stop: &Stop) -> bool {
    run.put_off_count < MOST_PUT_OFF || !run.has_new_job(stop)
}

pub struct Waiting {
    /// `None` where the agent does nothing but wait, so that only `max_time` ends it.
    idle_limit: Option<u64>,
    busy_at: u64,
}

/// What the jobs' processes are doing.
#[derive(Clone, Copy, Debug, Default)]
pub struct JobsSeen {
    /// One has ended, or the person has typed a prompt. Either starts another turn.
    pub is_turn_due: bool,
    pub is_busy: bool,
    pub is_listening: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaitStep {
    LookAgain,
    /// Drop the held round, which then costs none of the allowance.
    PutOff,
    Decide,
}

impl Waiting {
    /// `None` if the round that `run` holds is to be decided at once.
    pub fn begin(run: &Run, now: u64) -> Option<Self> {
        let (held, decision) = (run.held()?, run.rule(now, None, &[])?);
        let can_change = decision == Decision::FilesMoving
            || matches!(decision.outcome(), Outcome::NotMet | Outcome::Stalled | Outcome::Capped);
        let files_before =
            run.rounds().next_back().and_then(|last| last.round.facts.files.as_ref());
        let idle_limit = match held.round.facts.files.as_ref() == files_before {
            _ if run.has_new_job(&held.stop) => Some(FOR_A_NEW_JOB),
            true => None,
            false => Some(BRIEFLY),
        };
        let has_jobs = !held.stop.jobs.is_empty() && run.terms().mode.is_goal();
        (has_jobs && can_change && may_put_off(run, &held.stop))
            .then_some(Self { idle_limit, busy_at: now })
    }

    pub fn observe(&mut self, run: &Run, seen: JobsSeen, now: u64) -> WaitStep {
        if seen.is_busy {
            self.busy_at = now;
        }
        let idle_limit = if seen.is_listening { Some(BRIEFLY) } else { self.idle_limit };
        if seen.is_turn_due {
            WaitStep::PutOff
        } else if idle_limit.is_some_and(|limit| now - self.busy_at >= limit)
            || run.limit_reached(now, None).is_some()
        {
            WaitStep::Decide
        } else {
            WaitStep::LookAgain
        }
    }
}
