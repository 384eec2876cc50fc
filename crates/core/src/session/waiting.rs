//! Decides how long a finished round waits for the jobs that the agent left in the background.
//!
//! A build will end, and may still change the files or the agent's answer. A server will never end.
//! Nothing says which kind a job is, so the wait depends on what the job is seen to do.

use std::time::Duration;

use crate::round::decision::{Decision, Outcome};
use crate::run::{Run, Stop};
use crate::time::Uptime;

/// How many turns in a row may each start a job and go unjudged.
const MAX_DEFERRALS: usize = 3;
/// How long to wait for an idle job that is a server, or that was already there in an earlier turn.
const SHORT_WAIT: Duration = Duration::from_secs(2);
/// How long to wait for an idle job that this turn started.
const NEW_JOB_WAIT: Duration = Duration::from_secs(30);

/// Returns whether the turn that ended with `stop` may go unjudged until its background work ends.
pub fn may_defer(run: &Run, stop: &Stop) -> bool {
    run.turns.deferred_count < MAX_DEFERRALS || !run.turns.has_new_job(stop)
}

/// The state of a finished round's wait for the agent's background jobs.
pub struct Waiting {
    would_release: bool,
    may_defer: bool,
    /// How long the background jobs may be idle before the round is decided. It is `None` if the
    /// agent is doing nothing but waiting for them, in which case only `max_time` limits the wait.
    idle_limit: Option<Duration>,
    last_busy_at: Uptime,
}

/// The observed state of the agent's background jobs, while a finished round waits for them.
#[derive(Clone, Copy, Debug, Default)]
pub struct JobsSeen {
    /// Whether a job has ended, which makes the host start another turn.
    pub has_one_ended: bool,
    pub have_all_ended: bool,
    pub is_busy: bool,
    pub is_listening: bool,
    /// Whether the person has typed a prompt, which starts another turn too.
    pub is_prompt_waiting: bool,
    /// Whether the files differ from those that were judged. See [`Waiting::compares_files`].
    pub have_files_changed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaitStep {
    KeepWaiting,
    /// Drop the pending round, so that it uses up none of the allowed rounds.
    Defer,
    Decide,
}

impl Waiting {
    /// Begins waiting for the agent's background jobs, or returns `None` if the run's pending round
    /// is to be decided at once.
    ///
    /// A release that `is_confirmed_later`, when the host and its jobs have ended, need not wait.
    pub fn begin(run: &Run, is_confirmed_later: bool, now: Uptime) -> Option<Self> {
        let pending = run.pending_round()?;
        let decision = run.decide_pending(now, None, &[])?;
        let would_release = decision == Decision::Released;
        let may_defer = may_defer(run, &pending.stop);
        let could_improve = decision == Decision::FilesMoving
            || matches!(decision.outcome(), Outcome::NotMet | Outcome::Stalled | Outcome::Capped);
        let has_reason = could_improve && may_defer || would_release && !is_confirmed_later;
        if !has_reason || pending.stop.jobs.is_empty() || run.terms().mode.is_review() {
            return None;
        }

        let files_before =
            run.rounds().next_back().and_then(|last| last.round.facts.files.as_ref());
        let is_only_waiting = !would_release && pending.round.facts.files.as_ref() == files_before;
        let idle_limit = if run.turns.has_new_job(&pending.stop) {
            Some(NEW_JOB_WAIT)
        } else {
            (!is_only_waiting).then_some(SHORT_WAIT)
        };
        Some(Self { would_release, may_defer, idle_limit, last_busy_at: now })
    }

    /// Returns whether the files must be compared when a job ends. A job that changed nothing leaves
    /// a release standing, so that the judges are not paid twice.
    pub fn compares_files(&self) -> bool {
        self.would_release
    }

    pub fn observe(&mut self, run: &Run, seen: JobsSeen, now: Uptime) -> WaitStep {
        if seen.is_busy {
            self.last_busy_at = now;
        }
        let is_outdated = seen.has_one_ended && (!self.would_release || seen.have_files_changed);
        let idle_limit = if seen.is_listening { Some(SHORT_WAIT) } else { self.idle_limit };
        let is_idle = idle_limit.is_some_and(|limit| now.since(self.last_busy_at) >= limit);
        if seen.is_prompt_waiting || is_outdated && self.may_defer {
            WaitStep::Defer
        } else if is_outdated
            || seen.have_all_ended
            || is_idle
            || run.limit_reached(now, None).is_some()
        {
            WaitStep::Decide
        } else {
            WaitStep::KeepWaiting
        }
    }
}
