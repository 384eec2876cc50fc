//! Questions one judge in one round. The judge is asked again after the trials that it requests,
//! and once more after a failure that a retry can fix.

use std::collections::VecDeque;

use judgectl_evidence::check::CheckRun;
use judgectl_evidence::trial::Trial;
use judgectl_evidence::{Masked, masked};

use super::check::{Check, CheckedFiles, Requester};
use crate::goal::terms::Terms;
use crate::judge::reply::{self, Expected, Opinion, Subject, Verdict};
use crate::judge::{Failure, Try};
use crate::obstacle::{Obstacle, RateLimitRetry};
use crate::round::record::{Answer, Attempt, RoundRecord};
use crate::time::Timestamp;

/// The number of failed requests or unreadable replies after which a judge is not asked again in a
/// round.
const MAX_FAILURES: usize = 2;
/// The maximum number of trials that are run for one reply of a judge.
const MAX_TRIALS: usize = 5;
/// The text that is appended to the packet when a judge objected only to waived criteria. The judge
/// is asked again because its objection may also concern the goal's own text, which no waiver
/// covers.
const ONLY_WAIVED: &str = "\n# Second try\nYour first reply objected only to criteria that the \
    person has waived. Answer again, with OK for those. If anything else in the goal is unmet, the \
    verdict is still NG, and NEXT says what.\n";

/// The state of the exchange with one judge during one round.
pub struct Questioning<'a> {
    terms: &'a Terms,
    /// The judge's index in the panel.
    index: usize,
    answer: Answer,
    /// The trial commands to run before the judge is asked again, each with the numbers of the
    /// criteria that it tests.
    queued_trials: VecDeque<(Masked, Vec<usize>)>,
    requests: usize,
    failures: usize,
    is_settled: bool,
    is_reminded_of_waivers: bool,
    /// The time at which the judge's usage limit resets, if its last request hit that limit.
    reset: Option<Timestamp>,
    limits_waited_out: usize,
}

impl<'a> Questioning<'a> {
    /// Begins the questioning of the judge at this `index` of the panel.
    pub fn new(index: usize, terms: &'a Terms) -> Self {
        let answer = Answer { judge: terms.panel[index].name.clone(), ..Answer::default() };
        Self {
            terms,
            index,
            answer,
            queued_trials: VecDeque::new(),
            requests: 0,
            failures: 0,
            is_settled: false,
            is_reminded_of_waivers: false,
            reset: None,
            limits_waited_out: 0,
        }
    }

    /// Queues the trials that this judge most recently asked for in the `earlier` rounds, so that
    /// they run again before it is asked.
    pub fn after(mut self, earlier: &[&RoundRecord]) -> Self {
        let mut answers = earlier.iter().rev().flat_map(|round| &round.answers);
        let Some(last) = answers.find(|answer| answer.judge == self.answer.judge) else {
            return self;
        };
        if self.terms.may_ask_for_trials(0) {
            for trial in &last.trials {
                self.queue(trial.command.clone(), trial.criteria.clone());
            }
            self.queue_request(&last.opinion(self.terms));
            self.queued_trials.drain(..self.queued_trials.len().saturating_sub(2 * MAX_TRIALS));
        }
        self
    }

    /// Gives the judge the trial results of a recorded round that is being judged again.
    pub fn seeing(mut self, recorded: &RoundRecord) -> Self {
        self.answer.trials.extend(recorded.trials().map(|(_, trial)| trial.clone()));
        self
    }

    /// Returns the next trial to run. All queued trials run before the judge is asked again.
    pub fn next_trial(&self) -> Option<Check> {
        let (script, _) = self.queued_trials.front()?;
        let requester = Requester::Judge(self.index);
        Some(Check { script: script.clone(), requester, files: CheckedFiles::Current })
    }

    pub fn observe_trial(&mut self, run: CheckRun) -> Trial {
        let trial = Trial {
            command: run.command,
            exit: run.ending.code(),
            ending: run.ending,
            output: run.output,
            duration: run.duration,
            request: self.requests,
            criteria: self.queued_trials.pop_front().unwrap_or_default().1,
        };
        self.answer.trials.push(trial.clone());
        trial
    }

    pub fn needs_try(&self) -> bool {
        !self.is_settled && self.failures < MAX_FAILURES
    }

    /// Returns whether the judge's program has returned an error in this round, not counting usage
    /// limits that have since reset.
    pub fn has_failed(&self) -> bool {
        let errors =
            self.answer.attempts.iter().filter(|attempt| matches!(attempt, Attempt::Error(_)));
        errors.count() > self.limits_waited_out
    }

    /// Returns a copy of `round` for this judge's packet, with the judge's own trials and nothing
    /// from any other judge.
    pub fn view_of(&self, round: &RoundRecord) -> RoundRecord {
        RoundRecord { answers: vec![self.answer.clone()], ..round.clone() }
    }

    /// Returns the text to send to the judge: `packet`, followed by what was wrong with the judge's
    /// previous reply, if anything was.
    pub fn prompt(&self, packet: &Masked) -> Masked {
        let flaw = match self.answer.attempts.last() {
            Some(Attempt::Reply(text)) => reply::read(text, Expected::of(&self.terms.goal)).err(),
            _ => None,
        };
        let reminder = if self.is_reminded_of_waivers { ONLY_WAIVED } else { "" };
        masked!(
            "{}{}{}",
            packet,
            reminder,
            flaw.map(reply::ReplyError::correction).unwrap_or_default()
        )
    }

    pub fn observe(&mut self, Try { reply, usage, duration }: Try) {
        let attempt = match reply {
            Ok(reply) => Attempt::Reply(reply),
            Err(error) => {
                self.is_settled = error.failure != Failure::Transient;
                if let Failure::LimitedUntil(reset) = error.failure {
                    self.reset = Some(reset);
                }
                Attempt::Error(error.message)
            }
        };
        let opinion = attempt.opinion(self.terms);
        let wants_trials = opinion.verdict == Verdict::Unproven && !opinion.run.is_empty();
        if opinion.verdict == Verdict::Error {
            self.failures += 1;
        } else if !self.is_reminded_of_waivers && self.objects_only_to_waived(&attempt) {
            self.is_reminded_of_waivers = true;
        } else if wants_trials && self.terms.may_ask_for_trials(self.requests) {
            self.requests += 1;
            self.queue_request(&opinion);
        } else {
            self.is_settled = true;
        }
        self.answer.attempts.push(attempt);
        self.answer.usage += &usage;
        self.answer.duration += duration;
    }

    fn objects_only_to_waived(&self, attempt: &Attempt) -> bool {
        let Attempt::Reply(text) = attempt else { return false };
        let goal = &self.terms.goal;
        reply::read(text, Expected::of(goal))
            .is_ok_and(|opinion| opinion.objects_only_to_waived(goal))
    }

    pub fn verdict(&self) -> Verdict {
        self.answer.opinion(self.terms).verdict
    }

    /// Returns the judge's usage limit that is worth waiting for, after the whole `panel` has been
    /// asked. There is none if a gate failed or another judge did not say OK, because the round is
    /// then decided without the limited judge.
    pub fn limit_to_wait_out(
        panel: &[Self],
        round: &RoundRecord,
        retry: &mut RateLimitRetry,
        now: Timestamp,
    ) -> Option<Obstacle> {
        let may_release = |judge: &Self| judge.reset.is_some() || judge.verdict() == Verdict::Ok;
        if !round.needs_judges() || !panel.iter().all(may_release) {
            return None;
        }
        let (reset, judge) =
            panel.iter().filter_map(|judge| Some((judge.reset?, &judge.answer.judge))).max()?;
        Some(Obstacle::JudgeLimit { judge: judge.clone(), until: retry.wait_until(reset, now)? })
    }

    /// Records that the judge's usage limit has reset, so that it is asked again. The request that
    /// hit the limit no longer counts as a failure.
    pub fn observe_reset(&mut self) {
        if self.reset.take().is_some() {
            self.is_settled = false;
            self.failures -= 1;
            self.limits_waited_out += 1;
        }
    }

    pub fn finish(self) -> Answer {
        self.answer
    }

    fn queue_request(&mut self, opinion: &Opinion) {
        let is_open = |number: &usize| !opinion.passes(Subject::Criterion(*number));
        let open: Vec<_> = (1..=self.terms.goal.criteria().len()).filter(is_open).collect();
        for command in opinion.run.iter().take(MAX_TRIALS) {
            self.queue(command.clone(), open.clone());
        }
    }

    fn queue(&mut self, command: Masked, criteria: Vec<usize>) {
        self.queued_trials.retain(|(other, _)| *other != command);
        self.queued_trials.push_back((command, criteria));
    }
}
