//! Questions one judge in one round. The judge is asked again after the trials that it requests with
//! `RUN` lines, once after an OK for which it ran nothing, and once after a failure that a retry can
//! fix. If it cannot answer, a standby may take its seat.

use std::mem::take;
use std::time::Duration;

use judgectl_evidence::check::CheckRun;
use judgectl_evidence::packet::trial_report;
use judgectl_evidence::picture::Picture;
use judgectl_evidence::quote::quote;
use judgectl_evidence::secrets::remask;
use judgectl_evidence::trial::{Trial, TrialId};
use judgectl_evidence::{Masked, masked};

use super::check::Check;
use super::standby;
use super::trials::{Refusal, TrialQueue};
use crate::goal::terms::{Terms, Trials};
use crate::judge::reply::{self, Expected, Opinion, ReplyError, Subject, Verdict};
use crate::judge::{Failure, TrialRequest, Try};
use crate::obstacle::{Obstacle, RateLimitRetry};
use crate::round::record::{Answer, Attempt, RoundRecord};
use crate::time::Timestamp;

/// The number of failed requests or unreadable replies after which a judge is not asked again in a
/// round.
const MAX_FAILURES: usize = 2;
/// The maximum number of a judge's replies in one round whose `RUN` lines are run.
const MAX_REQUESTS: usize = 2;
/// The maximum number of trials that are run for one reply of a judge.
const MAX_TRIALS_PER_REQUEST: usize = 5;
/// How much of an objection in a broken reply is shown to the judge again.
const MAX_OBJECTION_BYTES: usize = 1000;
/// The text that is appended to the packet when a judge objected only to waived criteria. The judge
/// is asked again because its objection may also concern the goal's own text, which no waiver
/// covers.
const ONLY_WAIVED: &str = "\n# Second try\nYour first reply objected only to criteria that the \
    person has waived. Answer again, with OK for those. If anything else in the goal is unmet, the \
    verdict is still NG, and NEXT says what.\n";
const RAN_NOTHING: &str = "\n# Second try\nYour first reply said OK, but code has changed and you \
    ran nothing. Try to break it with at least one trial, and then answer again in the same form.\n";

/// The initial state for asking one judge in a round, such as the trials that it cited in earlier
/// rounds.
#[derive(Default)]
pub struct Opening {
    /// The id of the judge's latest trial in the earlier rounds.
    pub last_id: TrialId,
    /// The trials that the judge cited in earlier rounds.
    pub repeated: Vec<Trial>,
    /// Whether the files from before the work are known.
    pub has_base: bool,
    /// Whether a judge that says OK without running any trial is asked again, and told to run one.
    pub expects_trial: bool,
    /// Whether the judge has already said NG to this very work, so that no standby may replace it.
    pub has_rejected: bool,
}

/// The state of the exchange with one judge during one round.
pub struct Questioning<'a> {
    terms: &'a Terms,
    /// The judge's attempts so far. Its trials are kept in `trials` until the end.
    answer: Answer,
    trials: TrialQueue,
    /// The trials that the judge's last reply asked for.
    just_requested: Vec<TrialId>,
    /// What the judge is told about its last reply.
    remark: Masked,
    requests: usize,
    failures: usize,
    is_settled: bool,
    is_reminded_of_waivers: bool,
    expects_trial: bool,
    has_rejected: bool,
    /// The earliest reset time of the usage limits that a panel judge and its standbys have hit,
    /// and the name of the judge that hit that limit.
    reset: Option<(Timestamp, String)>,
    limits_waited_out: usize,
}

impl<'a> Questioning<'a> {
    /// Begins the questioning of the judge at this `index` of the panel.
    pub fn new(index: usize, terms: &'a Terms, opening: Opening) -> Self {
        let judge = terms.panel[index].name.clone();
        let answer = Answer { judge, format: Expected::of(terms).format, ..Answer::default() };
        let mut trials = TrialQueue::new(index, opening.last_id, opening.has_base);
        opening.repeated.into_iter().for_each(|trial| trials.repeat(trial));
        Self {
            terms,
            answer,
            trials,
            just_requested: Vec::new(),
            remark: Masked::default(),
            requests: 0,
            failures: 0,
            is_settled: false,
            is_reminded_of_waivers: false,
            expects_trial: opening.expects_trial,
            has_rejected: opening.has_rejected,
            reset: None,
            limits_waited_out: 0,
        }
    }

    /// Begins the questioning of a whole panel about a `recorded` round. Each judge is shown all the
    /// trials that were recorded.
    pub fn of_recorded(terms: &'a Terms, recorded: &RoundRecord) -> Vec<Self> {
        let begin = |index| {
            let mut questioning = Self::new(index, terms, Opening::default());
            recorded.trials().for_each(|(_, trial)| questioning.trials.add_recorded(trial.clone()));
            questioning
        };
        (0..terms.panel.len()).map(begin).collect()
    }

    /// Queues a trial that the judge asks for with its tool, and returns the trial's id.
    pub fn request_trial(&mut self, request: TrialRequest) -> Result<TrialId, Refusal> {
        self.trials.request(request, 0, Vec::new())
    }

    /// Returns the next trial script to run for the judge. All queued trials run before the judge
    /// is asked again.
    pub fn next_trial(&self) -> Option<Check> {
        self.trials.next()
    }

    /// Returns how much longer this judge's trials may run in this round.
    pub fn trial_time_left(&self) -> Duration {
        self.trials.time_left()
    }

    /// Records the result of running the next queued trial script, and returns the trial if it
    /// needs no further run.
    pub fn observe_trial(&mut self, run: CheckRun) -> Option<&Trial> {
        self.trials.observe(run)
    }

    pub fn trials(&self) -> &[Trial] {
        self.trials.all()
    }

    /// Returns whether a request for trials in the judge's next reply would be granted.
    pub fn may_ask_for_trials(&self) -> bool {
        self.terms.trials == Trials::On
            && self.requests < MAX_REQUESTS
            && self.trials.check_limits().is_ok()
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

    /// Returns the name of the judge to ask, which is a standby's name if one has replaced the
    /// panel's judge.
    pub fn judge(&self) -> &str {
        &self.answer.judge
    }

    /// Returns the name of the judge that was originally on the panel, even if a standby has
    /// replaced it.
    pub fn seat(&self) -> &str {
        self.answer.seat()
    }

    /// Returns what was wrong with the judge's last reply. It goes after the packet, and is empty if
    /// nothing was.
    pub fn remark(&self) -> &Masked {
        &self.remark
    }

    /// Returns the next message for a conversation in which the judge still has the packet, and the
    /// pictures that go with that message.
    pub fn follow_up(&self) -> (Masked, Vec<Picture>) {
        let news = || self.trials().iter().filter(|trial| self.just_requested.contains(&trial.id));
        let results: Masked = news().map(trial_report).collect();
        if results.is_empty() {
            return (self.remark.trimmed(), Vec::new());
        }
        let last = if self.may_ask_for_trials() { "" } else { " Nothing more will be run." };
        let text = masked!("# Trials\n{}\nAnswer again, in the same form.{}\n", results, last);
        (text, news().flat_map(Trial::pictures).cloned().collect())
    }

    pub fn observe(&mut self, Try { reply, requests, usage, duration }: Try) {
        self.answer.usage += &usage;
        self.answer.duration += duration;
        match reply {
            Ok(reply) => {
                self.just_requested.clear();
                self.remark = Masked::default();
                match reply::read(&reply, Expected::of(self.terms)) {
                    Ok(opinion) => self.observe_opinion(&opinion, &requests),
                    Err(error) => self.observe_unreadable(error),
                }
                self.answer.attempts.push(Attempt::Reply(reply));
            }
            Err(error) => {
                self.failures += 1;
                self.is_settled = error.failure != Failure::Transient;
                if let Failure::LimitedUntil(reset) = error.failure {
                    let limit = (reset, self.answer.judge.clone());
                    self.reset = self.reset.take().into_iter().chain([limit]).min();
                }
                if let Some(objection) = reply::objection_in(&error.message) {
                    self.remark = masked!(
                        "\n# Second try\nYour first reply did not arrive whole. It said:\n{}\nAnswer again.\n",
                        quote(&remask(objection), MAX_OBJECTION_BYTES)
                    );
                }
                self.answer.attempts.push(Attempt::Error(error.message));
            }
        }
    }

    fn observe_unreadable(&mut self, error: ReplyError) {
        self.failures += 1;
        self.remark = error.correction();
    }

    fn observe_opinion(&mut self, opinion: &Opinion, requests: &[TrialRequest]) {
        let wants_trials = opinion.verdict == Verdict::Unproven && !requests.is_empty();
        let has_run_nothing = opinion.verdict == Verdict::Ok && self.trials().is_empty();
        if !self.is_reminded_of_waivers && opinion.objects_only_to_waived(&self.terms.goal) {
            self.is_reminded_of_waivers = true;
            self.remark = ONLY_WAIVED.into();
        } else if wants_trials && self.may_ask_for_trials() {
            self.queue_requests(opinion, requests);
        } else if has_run_nothing && self.expects_trial && self.may_ask_for_trials() {
            self.expects_trial = false;
            self.remark = RAN_NOTHING.into();
        } else {
            self.is_settled = true;
            let passed = opinion.criteria.values().filter(|mark| mark.verdict == Verdict::Ok);
            let cited: Vec<_> = passed.flat_map(|mark| reply::citations(&mark.reason)).collect();
            if opinion.verdict == Verdict::Ok && self.terms.trials == Trials::On {
                self.trials.compare_with_start(&cited);
            }
        }
    }

    fn queue_requests(&mut self, opinion: &Opinion, requests: &[TrialRequest]) {
        self.requests += 1;
        let is_open = |number: &usize| !opinion.passes(Subject::Criterion(*number));
        let open: Vec<_> = (1..=self.terms.goal.criteria().len()).filter(is_open).collect();
        for (index, request) in requests.iter().enumerate().take(MAX_TRIALS_PER_REQUEST) {
            if !requests[..index].contains(request) {
                self.just_requested.extend(self.trials.request(
                    request.clone(),
                    self.requests,
                    open.clone(),
                ));
            }
        }
    }

    pub fn verdict(&self) -> Verdict {
        self.answer.opinion(self.terms).verdict
    }

    /// Replaces each judge that could not answer with a standby judge that has not been asked yet,
    /// and returns whether any was replaced. No standby is paid for a round that is already
    /// decided.
    pub fn call_standbys(panel: &mut [Self], round: &RoundRecord) -> bool {
        let is_vacant =
            |seat: &Self| !seat.has_rejected && standby::may_replace(&seat.answer, seat.terms);
        let may_release = |seat: &Self| is_vacant(seat) || seat.verdict() == Verdict::Ok;
        let Some(terms) = panel.first().map(|seat| seat.terms) else { return false };
        if !round.needs_judges() || !panel.iter().all(may_release) {
            return false;
        }
        let asked = || panel.iter().flat_map(|seat| seat.answer.with_replaced());
        let mut free: Vec<_> = terms.standbys.iter().map(|standby| standby.name.clone()).collect();
        free.retain(|name| asked().all(|answer| answer.judge != *name));

        let mut has_changed = false;
        for (seat, standby) in panel.iter_mut().filter(|seat| is_vacant(seat)).zip(free) {
            seat.hand_over(standby);
            has_changed = true;
        }
        has_changed
    }

    /// Replaces the judge that is being asked with another `judge`, which inherits the trials that
    /// have been run so far.
    fn hand_over(&mut self, judge: String) {
        let mut last = take(&mut self.answer);
        let mut replaced = take(&mut last.replaced);
        let format = last.format;
        replaced.push(last);
        self.answer = Answer { judge, format, replaced, ..Answer::default() };
        self.just_requested.clear();
        self.remark = Masked::default();
        self.requests = 0;
        self.failures = 0;
        self.limits_waited_out = 0;
        self.is_settled = false;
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
        let may_release = |seat: &Self| seat.limit().is_some() || seat.verdict() == Verdict::Ok;
        if !round.needs_judges() || !panel.iter().all(may_release) {
            return None;
        }
        let (reset, judge) = panel.iter().filter_map(Self::limit).max()?;
        Some(Obstacle::JudgeLimit { judge: judge.clone(), until: retry.wait_until(*reset, now)? })
    }

    /// Returns the reset time of the usage limit that keeps a panel judge or its standby from
    /// giving a verdict, and the name of the judge that hit it.
    fn limit(&self) -> Option<&(Timestamp, String)> {
        let is_open = |(_, judge): &&(Timestamp, String)| {
            *judge == self.answer.judge || standby::may_replace(&self.answer, self.terms)
        };
        self.reset.as_ref().filter(is_open)
    }

    /// Records that a judge's usage limit has reset, so that the judge is asked again. The request
    /// that hit the limit no longer counts as a failure.
    pub fn observe_reset(&mut self) {
        let Some((_, judge)) = self.limit().cloned() else { return };
        self.reset = None;
        if judge != self.answer.judge {
            return self.hand_over(judge);
        }
        self.is_settled = false;
        self.failures -= 1;
        self.limits_waited_out += 1;
    }

    pub fn finish(self) -> Answer {
        Answer { trials: self.trials.all().into(), ..self.answer }
    }
}
