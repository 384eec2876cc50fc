//! The record of what one round observed. Decisions are computed from these records alone, both
//! live and in replay.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::goal::terms::{Spend, Terms};
use crate::judge::reply::{self, Expected, Opinion};
use crate::judge::{ReadFailure, Usage};
use judgectl_evidence::Masked;
use judgectl_evidence::check::CheckRun;
use judgectl_evidence::findings::Finding;
use judgectl_evidence::packet::Coverage;
use judgectl_evidence::trial::{TestResult, TestRun, Trial};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RoundRecord {
    /// The round's number, which is the count of turns judged so far, including this one. A round
    /// on resuming judges the last turn again and repeats its number.
    pub number: u32,
    pub gates: Vec<CheckRun>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<TestRun>,
    pub findings: Vec<Finding>,
    /// The answer of each judge. The list is empty if no judge was asked.
    pub answers: Vec<Answer>,
    pub facts: Facts,
}

/// Everything that one judge replied, requested and used in one round.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub judge: String,
    /// The judge's replies and errors, in order. Only the last attempt determines its verdict.
    pub attempts: Vec<Attempt>,
    /// The trials that were run for this judge, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub trials: Vec<Trial>,
    pub usage: Usage,
    #[serde(rename = "millis", with = "judgectl_evidence::millis")]
    pub duration: Duration,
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
    /// The other checkouts that hold work of the agent's which the workspace lacks.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub other_checkouts: Vec<Masked>,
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
    pub fn opinion(&self, terms: &Terms) -> Opinion {
        match self {
            Self::Error(error) => Opinion::error(error),
            Self::Reply(text) => reply::read(text, Expected::of(&terms.goal))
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
    pub fn opinion(&self, terms: &Terms) -> Opinion {
        let silence = || Opinion::error(&terms.language.empty_reply());
        let mut opinion =
            self.attempts.last().map_or_else(silence, |attempt| attempt.opinion(terms));
        opinion.notes.extend(self.usage.read_nothing.map(|trouble| {
            judgectl_evidence::secrets::remask(&match trouble {
                ReadFailure::Unconfined => terms.language.judge_had_no_tools(),
                ReadFailure::AllFailed => terms.language.judge_reads_failed(),
            })
        }));
        opinion
    }
}

impl RoundRecord {
    /// Returns the name and opinion of each judge that was asked in this round.
    pub fn opinions(&self, terms: &Terms) -> Vec<(&str, Opinion)> {
        self.answers.iter().map(|answer| (answer.judge.as_str(), answer.opinion(terms))).collect()
    }

    /// Returns the results of the gates, followed by those of the default tests that the work
    /// broke, which count as failed gates.
    pub fn all_gates(&self) -> impl Iterator<Item = &CheckRun> {
        let broken = self.tests.iter().filter(|test| test.result == TestResult::Broken);
        self.gates.iter().chain(broken.map(|test| &test.run))
    }

    pub fn failed_gates(&self) -> impl Iterator<Item = &CheckRun> {
        self.all_gates().filter(|gate| !gate.passed)
    }

    /// Returns each trial of the round, with the name of the judge that asked for it.
    pub fn trials(&self) -> impl Iterator<Item = (&str, &Trial)> {
        self.answers
            .iter()
            .flat_map(|answer| answer.trials.iter().map(|trial| (answer.judge.as_str(), trial)))
    }

    /// Returns whether a trial that was requested for this criterion ran until it exited.
    pub fn has_trial_for(&self, criterion: usize) -> bool {
        self.trials().any(|(_, trial)| trial.exit.is_some() && trial.criteria.contains(&criterion))
    }

    pub fn blocking_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.kind.is_blocking())
    }

    /// Returns whether the judges' verdicts can still decide the round, because no check failed and
    /// no protected file changed.
    pub fn needs_judges(&self) -> bool {
        self.blocking_findings().next().is_none() && !self.has_failed_checks()
    }

    /// Returns whether a gate failed, or the gates could not run on all of the work.
    pub fn has_failed_checks(&self) -> bool {
        self.failed_gates().next().is_some() || !self.facts.other_checkouts.is_empty()
    }

    pub fn usage(&self) -> Usage {
        let mut total = Usage::default();
        self.answers.iter().for_each(|answer| total += &answer.usage);
        total
    }
}
