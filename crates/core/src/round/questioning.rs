//! Asking one judge in one round: again after the trials that it asks for, and once more if it
//! fails, unless that cannot help.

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

const MOST_FAILURES: usize = 2;
/// In one request.
const MOST_TRIALS: usize = 5;
/// Such a reply may also rest on the goal's own text, which no waiver covers.
const ONLY_WAIVED: &str = "\n# Second try\nYour first reply objected only to criteria that the \
    person has waived. Answer again, with OK for those. If anything else in the goal is unmet, the \
    verdict is still NG, and NEXT says what.\n";

pub struct Questioning<'a> {
    terms: &'a Terms,
    /// The judge's index in the panel.
    index: usize,
    answer: Answer,
    /// The commands to run before the next try, each with the criteria that it is to show.
    waiting: VecDeque<(Masked, Vec<usize>)>,
    requests: usize,
    failures: usize,
    is_settled: bool,
    is_reminded_of_waivers: bool,
    /// When the usage limit ends that the last try met.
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
            waiting: VecDeque::new(),
            requests: 0,
            failures: 0,
            is_settled: false,
            is_reminded_of_waivers: false,
            reset: None,
            limits_waited_out: 0,
        }
    }

    /// Begins with the latest commands that this judge asked for in the `earlier` rounds.
    pub fn after(mut self, earlier: &[&RoundRecord]) -> Self {
        let mut answers = earlier.iter().rev().flat_map(|round| &round.answers);
        let Some(last) = answers.find(|answer| answer.judge == self.answer.judge) else {
            return self;
        };
        if self.terms.may_ask_for_trials(0) {
            let tried = last.trials.iter().map(|it| (it.command.clone(), it.criteria.clone()));
            tried.for_each(|(command, criteria)| self.queue(command, criteria));
            self.queue_request(&last.opinion(self.terms));
            self.waiting.drain(..self.waiting.len().saturating_sub(2 * MOST_TRIALS));
        }
        self
    }

    /// Shows it the trials of a round that was recorded, and is now judged again.
    pub fn seeing(mut self, recorded: &RoundRecord) -> Self {
        self.answer.trials.extend(recorded.trials().map(|(_, trial)| trial.clone()));
        self
    }

    /// Returns the next trial to run. Trials come before the next try.
    pub fn next_trial(&self) -> Option<Check> {
        let (script, _) = self.waiting.front()?;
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
            criteria: self.waiting.pop_front().unwrap_or_default().1,
        };
        self.answer.trials.push(trial.clone());
        trial
    }

    pub fn needs_try(&self) -> bool {
        !self.is_settled && self.failures < MOST_FAILURES
    }

    /// Whether its program has given an error in this round.
    pub fn has_failed(&self) -> bool {
        let errors = self.answer.attempts.iter().filter(|it| matches!(it, Attempt::Error(_)));
        errors.count() > self.limits_waited_out
    }

    /// `round` as this judge is to be told of it: with its own trials, and nothing of another judge.
    pub fn view_of(&self, round: &RoundRecord) -> RoundRecord {
        RoundRecord { answers: vec![self.answer.clone()], ..round.clone() }
    }

    /// What to send: `packet`, and after an unreadable reply what was wrong with that.
    pub fn prompt(&self, packet: &Masked) -> Masked {
        let flaw = match self.answer.attempts.last() {
            Some(Attempt::Reply(text)) => reply::read(text, Expected::of(&self.terms.goal)).err(),
            _ => None,
        };
        let reminder = if self.is_reminded_of_waivers { ONLY_WAIVED } else { "" };
        masked!("{}{}{}", packet, reminder, flaw.map(reply::Flaw::correction).unwrap_or_default())
    }

    pub fn observe(&mut self, Try { reply, usage, duration }: Try) {
        let attempt = match reply {
            Ok(reply) => Attempt::Reply(reply),
            Err(error) => {
                self.is_settled = error.failure != Failure::Passing;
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
        } else if !self.is_reminded_of_waivers && self.rests_on_waived(&attempt) {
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

    fn rests_on_waived(&self, attempt: &Attempt) -> bool {
        let (Attempt::Reply(text), goal) = (attempt, &self.terms.goal) else { return false };
        reply::read(text, Expected::of(goal)).is_ok_and(|it| it.rests_on_waived(goal))
    }

    pub fn verdict(&self) -> Verdict {
        self.answer.opinion(self.terms).verdict
    }

    /// The usage limit to wait out, once the whole `panel` has been asked. Any answer but OK decides
    /// the round without the judge that is limited, and so does a failed gate.
    pub fn limit_to_wait_out(
        panel: &[Self],
        round: &RoundRecord,
        retry: &mut RateLimitRetry,
        now: Timestamp,
    ) -> Option<Obstacle> {
        let may_release = |it: &Self| it.reset.is_some() || it.verdict() == Verdict::Ok;
        if !round.needs_judges() || !panel.iter().all(may_release) {
            return None;
        }
        let (reset, judge) =
            panel.iter().filter_map(|it| Some((it.reset?, &it.answer.judge))).max()?;
        Some(Obstacle::JudgeLimit { judge: judge.clone(), until: retry.wait_until(reset, now)? })
    }

    /// A try that met a limit which has now ended counts as no failure.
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
        for command in opinion.run.iter().take(MOST_TRIALS) {
            self.queue(command.clone(), open.clone());
        }
    }

    fn queue(&mut self, command: Masked, criteria: Vec<usize>) {
        self.waiting.retain(|(other, _)| *other != command);
        self.waiting.push_back((command, criteria));
    }
}
