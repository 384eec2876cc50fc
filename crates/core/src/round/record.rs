//! What one round observed. The decision follows from this alone, live and in replay.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::judge::reply::{self, Opinion};
use crate::goal::terms::Terms;
use judgectl_evidence::Masked;
use judgectl_evidence::findings::Finding;
pub use judgectl_evidence::check::CheckRun;
use judgectl_evidence::packet::Coverage;
use judgectl_evidence::trial::{TestResult, TestRun, Trial};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RoundRecord {
    /// How many turns have been judged, this one included. Resuming judges a turn again.
    pub number: u32,
    pub gates: Vec<CheckRun>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<TestRun>,
    pub findings: Vec<Finding>,
    /// Empty when no judge was called.
    pub answers: Vec<Answer>,
    pub facts: Facts,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub judge: String,
    /// The last one counts.
    pub attempts: Vec<Attempt>,
    /// What was run for this judge, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub trials: Vec<Trial>,
    pub usage: Usage,
    pub millis: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Attempt {
    Reply(#[serde(with = "judgectl_evidence::lines")] Masked),
    Error(#[serde(with = "judgectl_evidence::lines")] Masked),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// `None` where the judge's program reports no price.
    pub usd: Option<f64>,
    /// The model that really answered, where the program says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// Why the judge saw the packet alone, where it was meant to read files too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read_nothing: Option<ReadTrouble>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReadTrouble {
    /// Its program could not be kept to the workspace, so it got no tools.
    Unconfined,
    AllFailed,
}

impl AddAssign<&Usage> for Usage {
    fn add_assign(&mut self, more: &Usage) {
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
        self.usd = [self.usd, more.usd].into_iter().flatten().reduce(|a, b| a + b);
        self.model = more.model.clone().or(self.model.take());
        self.read_nothing = more.read_nothing.or(self.read_nothing);
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Facts {
    /// A hash of the agent's changes. `None` while it has changed no file.
    pub files: Option<String>,
    /// A hash of the distinct commands and reads so far.
    pub explored: String,
    /// The tools that were refused permission in this turn.
    pub refused: Vec<String>,
    /// Files that changed while the judges read, on the second try too.
    pub moving: Vec<Masked>,
    /// How much of the change was in the judges' packets. `None` if they got none of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coverage: Option<Coverage>,
    /// Gates that could not start, now and the time before.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cannot_start: Vec<Masked>,
    /// Whether the agent was only allowed to plan.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_planning: bool,
    /// Working time and spend since the allowance began.
    pub millis: u64,
    pub usd: f64,
}

impl Attempt {
    pub fn opinion(&self, terms: &Terms) -> Opinion {
        match self {
            Self::Error(error) => Opinion::error(error),
            Self::Reply(text) => reply::read(text, terms.goal.criteria().len())
                .map(|it| it.overruled(&terms.goal))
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
                ReadTrouble::Unconfined => terms.language.judge_had_no_tools(),
                ReadTrouble::AllFailed => terms.language.judge_reads_failed(),
            })
        }));
        opinion
    }
}

impl RoundRecord {
    /// The name and opinion of each judge that was called.
    pub fn opinions(&self, terms: &Terms) -> Vec<(&str, Opinion)> {
        self.answers.iter().map(|answer| (answer.judge.as_str(), answer.opinion(terms))).collect()
    }

    /// The gates, and the default tests that count as one: those that the work broke.
    pub fn all_gates(&self) -> impl Iterator<Item = &CheckRun> {
        let broken = self.tests.iter().filter(|test| test.result == TestResult::Broken);
        self.gates.iter().chain(broken.map(|test| &test.run))
    }

    pub fn failed_gates(&self) -> impl Iterator<Item = &CheckRun> {
        self.all_gates().filter(|gate| !gate.passed)
    }

    /// Each trial, with the name of its judge.
    pub fn trials(&self) -> impl Iterator<Item = (&str, &Trial)> {
        self.answers.iter().flat_map(|it| it.trials.iter().map(|trial| (it.judge.as_str(), trial)))
    }

    /// Whether a trial that was asked for this criterion ran to its end.
    pub fn has_trial_for(&self, criterion: usize) -> bool {
        self.trials().any(|(_, trial)| trial.exit.is_some() && trial.criteria.contains(&criterion))
    }

    pub fn blocking_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.kind.is_blocking())
    }

    /// Whether the decision is still open once the gates have run.
    pub fn needs_judges(&self) -> bool {
        self.blocking_findings().next().is_none() && self.failed_gates().next().is_none()
    }

    pub fn usage(&self) -> Usage {
        let mut total = Usage::default();
        self.answers.iter().for_each(|answer| total += &answer.usage);
        total
    }
}
