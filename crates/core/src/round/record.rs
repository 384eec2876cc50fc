//! The record of what one round observed. Decisions are computed from these records alone, both
//! live and in replay.

use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize};

use crate::goal::terms::{Spend, Terms};
use crate::judge::reply::{self, Expected, Opinion, ReplyFormat, Verdict, citations};
use crate::judge::{ReadFailure, Usage};
use crate::round::difference::Difference;
use judgectl_evidence::Masked;
use judgectl_evidence::check::CheckRun;
use judgectl_evidence::findings::Finding;
use judgectl_evidence::packet::Coverage;
use judgectl_evidence::secrets::remask;
use judgectl_evidence::test_run::TestRun;
use judgectl_evidence::trial::{Trial, TrialId};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RoundRecord {
    /// The round's number, which is the count of turns judged so far, including this one. A round
    /// on resuming judges the last turn again and repeats its number.
    pub number: u32,
    pub gates: Vec<CheckRun>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<TestRun>,
    pub findings: Vec<Finding>,
    /// The counterexamples that still failed, and so sent the agent back without a judge being asked.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub counterexamples: Vec<Counterexample>,
    /// The answer of each judge. The list is empty if no judge was asked.
    pub answers: Vec<Answer>,
    pub facts: Facts,
}

/// A failing trial that a judge cited for an NG.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Counterexample {
    pub judge: String,
    pub trial: Trial,
}

/// Everything that one judge replied, requested and used in one round.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub judge: String,
    /// The judge's replies and errors, in order. Only the last attempt determines its verdict.
    pub attempts: Vec<Attempt>,
    /// The form of reply that the judge was asked for.
    #[serde(default = "format_before_version_3")]
    pub format: ReplyFormat,
    /// The trials that were run for this judge, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "numbered")]
    pub trials: Vec<Trial>,
    pub usage: Usage,
    #[serde(rename = "millis", with = "judgectl_evidence::millis")]
    pub duration: Duration,
    /// The failed answers of the judges that this judge replaced on the panel, in the order in
    /// which they were asked.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replaced: Vec<Answer>,
}

fn format_before_version_3() -> ReplyFormat {
    ReplyFormat::VerdictWithReason
}

/// Reads a list of trials, and numbers those that were stored without an id.
fn numbered<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Trial>, D::Error> {
    let mut trials = Vec::<Trial>::deserialize(from)?;
    for (number, trial) in (1..).zip(&mut trials) {
        if trial.id == TrialId::default() {
            trial.id = TrialId(number);
        }
    }
    Ok(trials)
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Attempt {
    Reply(#[serde(with = "judgectl_evidence::lines")] Masked),
    Error(#[serde(with = "judgectl_evidence::lines")] Masked),
}

/// The measurements of a round that the decision rule needs besides the checks and the verdicts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Facts {
    /// A hash of the agent's changes to files, or `None` if it has not changed any.
    pub files: Option<String>,
    /// A hash of the distinct tool calls that the agent has made so far.
    pub explored: String,
    /// The tools that were refused permission in this turn.
    pub refused: Vec<String>,
    /// The files that kept changing while the gates ran or the judges read, even when the round
    /// tried again.
    pub moving: Vec<Masked>,
    /// The amount of the diff that was included in the judges' packets, or `None` if they were sent
    /// no diff.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coverage: Option<Coverage>,
    /// The gates whose command could not be started, both in this round and the previous time that
    /// they ran.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cannot_start: Vec<Masked>,
    /// The gates that failed before the goal was set, and whose failure the work has not changed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub already_failing: Vec<Masked>,
    /// The repository's other checkouts, such as git worktrees, that hold work of the agent's which
    /// the workspace lacks.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub other_checkouts: Vec<Masked>,
    /// How a queued goal's commit differed from the files that the judges said OK to.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub branch: Vec<Difference>,
    /// Whether the agent was only allowed to plan.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_planning: bool,
    /// The working time since the goal was last set, amended or resumed.
    #[serde(rename = "millis", with = "judgectl_evidence::millis")]
    pub working_time: Duration,
    /// The cost in US dollars since the goal was last set, amended or resumed.
    pub usd: f64,
}

impl Facts {
    /// Returns the working time and cost that counted towards the limits when the round was
    /// decided.
    pub fn spent(&self) -> Spend {
        Spend { time: self.working_time, usd: self.usd }
    }
}

impl Attempt {
    pub fn opinion(&self, terms: &Terms, format: ReplyFormat) -> Opinion {
        match self {
            Self::Error(error) => Opinion::error(error),
            Self::Reply(text) => reply::read(text, Expected { format, ..Expected::of(terms) })
                .map(|opinion| opinion.without_waived(&terms.goal))
                .unwrap_or_else(|_| {
                    Opinion::error(&match text.trim() {
                        "" => terms.language.empty_reply(),
                        _ => terms.language.unreadable_reply(&text.trimmed().clip(200)),
                    })
                }),
        }
    }
}

impl Answer {
    /// Returns the name of the panel judge that this answer counts for, even if a standby gave the
    /// answer.
    pub fn seat(&self) -> &String {
        &self.replaced.first().unwrap_or(self).judge
    }

    /// Returns the answers of the judges that this judge replaced on the panel, followed by this
    /// answer.
    pub fn with_replaced(&self) -> impl Iterator<Item = &Self> {
        self.replaced.iter().chain([self])
    }

    pub fn opinion(&self, terms: &Terms) -> Opinion {
        let silence = || Opinion::error(&terms.language.empty_reply());
        let mut opinion = self
            .attempts
            .last()
            .map_or_else(silence, |attempt| attempt.opinion(terms, self.format));
        opinion.notes.extend(self.usage.read_nothing.map(|trouble| {
            remask(&match trouble {
                ReadFailure::Unconfined => terms.language.judge_had_no_tools(),
                ReadFailure::NoToolCalls => terms.language.judge_takes_no_tools(),
                ReadFailure::AllFailed => terms.language.judge_reads_failed(),
            })
        }));
        if self.usage.lacked_trial_tool {
            opinion.notes.push(remask(&terms.language.judge_had_no_trial_tool()));
        }
        for replaced in self.replaced.iter().filter(|replaced| replaced.judge != self.judge) {
            let reason = replaced.opinion(terms).reason.on_one_line();
            opinion.notes.push(remask(&terms.language.asked_in_place_of(&replaced.judge, &reason)));
        }
        opinion
    }

    /// Returns the trials that the judge cites for an OK on `criterion`, and that exited with 0 on
    /// the judged files.
    pub fn trials_showing(&self, criterion: usize, terms: &Terms) -> Vec<&Trial> {
        if self.trials.is_empty() {
            return Vec::new();
        }
        let opinion = self.opinion(terms);
        let Some(mark) =
            opinion.criteria.get(&criterion).filter(|mark| mark.verdict == Verdict::Ok)
        else {
            return Vec::new();
        };
        let cited = citations(&mark.reason);
        // Before there were citations, a trial stood for the criteria that it was requested for.
        let is_cited = |trial: &Trial| match self.format {
            ReplyFormat::VerdictAlone => cited.contains(&trial.id),
            ReplyFormat::VerdictWithReason => trial.criteria.contains(&criterion),
        };
        self.trials.iter().filter(|trial| trial.passes() && is_cited(trial)).collect()
    }

    /// Returns the failing trials that the judge cites for an NG.
    pub fn counterexamples(&self, terms: &Terms) -> Vec<&Trial> {
        let opinion = self.opinion(terms);
        let cited =
            if opinion.verdict == Verdict::Ng { opinion.cited_against() } else { Vec::new() };
        self.trials.iter().filter(|trial| trial.fails() && cited.contains(&trial.id)).collect()
    }

    /// Returns the trials that the judge cites for an OK, although they failed on the judged files.
    pub fn failed_citations(&self, terms: &Terms) -> Vec<&Trial> {
        let mut cited = self.cited_trials(terms);
        cited.retain(|trial| trial.fails() && self.opinion(terms).verdict == Verdict::Ok);
        cited
    }

    /// Returns every trial that the judge's verdict cites, for the work or against it.
    pub fn cited_trials(&self, terms: &Terms) -> Vec<&Trial> {
        if self.trials.is_empty() {
            return Vec::new();
        }
        let opinion = self.opinion(terms);
        let reasons = opinion.criteria.values().map(|mark| &mark.reason).chain([&opinion.reason]);
        let cited: Vec<_> = reasons.chain(&opinion.next).flat_map(|text| citations(text)).collect();
        self.trials.iter().filter(|trial| cited.contains(&trial.id)).collect()
    }
}

impl RoundRecord {
    /// Returns the answer from the panel's judge of this name, or from its standby.
    pub fn answer_from(&self, seat: &str) -> Option<&Answer> {
        self.answers.iter().find(|answer| answer.seat() == seat)
    }

    /// Returns the name and opinion of each judge that was asked in this round.
    pub fn opinions(&self, terms: &Terms) -> Vec<(&str, Opinion)> {
        self.answers.iter().map(|answer| (answer.judge.as_str(), answer.opinion(terms))).collect()
    }

    /// Returns the results of the gates, followed by those of the default tests that send
    /// the agent back, which count as failed gates.
    pub fn all_gates(&self) -> impl Iterator<Item = &CheckRun> {
        let blocking = self.tests.iter().filter(|test| test.blocks());
        self.gates.iter().chain(blocking.map(|test| &test.run))
    }

    pub fn failed_gates(&self) -> impl Iterator<Item = &CheckRun> {
        self.all_gates().filter(|gate| !gate.passed)
    }

    /// Returns each trial of the round, with the name of the judge that asked for it.
    pub fn trials(&self) -> impl Iterator<Item = (&str, &Trial)> {
        let repeated = self.counterexamples.iter().map(|each| (each.judge.as_str(), &each.trial));
        let requested = (self.answers.iter())
            .flat_map(|answer| answer.trials.iter().map(|trial| (answer.judge.as_str(), trial)));
        repeated.chain(requested)
    }

    /// Returns the person's files that the sandbox hides, and that a failed run of the tests or of
    /// a trial has named.
    pub fn hidden_files(&self) -> impl Iterator<Item = &Masked> {
        let of_trials =
            self.trials().flat_map(|(_, trial)| &trial.after).flat_map(|run| &run.hidden);
        self.tests.iter().flat_map(|test| &test.run.hidden).chain(of_trials)
    }

    /// Returns whether `judge`'s `trial` is a counterexample, from this round or an earlier one.
    pub fn is_counterexample(&self, judge: &str, trial: &Trial, terms: &Terms) -> bool {
        let mut own = self.answers.iter().filter(|answer| answer.judge == judge);
        self.counterexamples.iter().any(|each| each.judge == judge && each.trial == *trial)
            || own.any(|answer| answer.counterexamples(terms).contains(&trial))
    }

    pub fn blocking_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.kind.is_blocking())
    }

    /// Returns whether the judges' verdicts can still decide the round, because no check failed and
    /// no protected file changed.
    pub fn needs_judges(&self) -> bool {
        self.blocking_findings().next().is_none() && !self.has_failed_checks()
    }

    /// Returns whether a gate or a counterexample failed, or the gates could not run on all of the
    /// work.
    pub fn has_failed_checks(&self) -> bool {
        self.failed_gates().next().is_some()
            || !self.counterexamples.is_empty()
            || !self.facts.other_checkouts.is_empty()
    }

    pub fn usage(&self) -> Usage {
        let mut total = Usage::default();
        self.answers
            .iter()
            .flat_map(Answer::with_replaced)
            .for_each(|answer| total += &answer.usage);
        total
    }
}
