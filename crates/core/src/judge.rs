//! The result of one request to a judge, for every kind of judge.

pub mod reply;

use std::ops::AddAssign;
use std::time::Duration;

use judgectl_evidence::Masked;
use judgectl_evidence::check::Script;
use serde::{Deserialize, Serialize};

use crate::time::Timestamp;

/// The result of one request to a judge.
#[derive(Clone, Debug, PartialEq)]
pub struct Try {
    pub reply: Result<Masked, JudgeError>,
    /// The trials that the reply asks for with `RUN` lines.
    pub requests: Vec<TrialRequest>,
    /// The tokens and cost of the request. A request that failed may still have been billed.
    pub usage: Usage,
    pub duration: Duration,
}

/// A judge's request to have a script run.
#[derive(Clone, Debug, PartialEq)]
pub struct TrialRequest {
    pub script: Script,
    pub on: TrialFiles,
}

/// The files that a judge wants its script run on: those after the work, those before it, or both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TrialFiles {
    #[default]
    After,
    Before,
    Both,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JudgeError {
    pub failure: Failure,
    /// The error message from the judge's program.
    pub message: Masked,
}

/// The kind of a judge's failure, which says whether a retry can succeed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// A retry may succeed. This covers outages, timeouts and any error that is not known to be
    /// permanent.
    Transient,
    /// A retry fails until the person fixes something, such as a missing login, no credit or an
    /// unknown model.
    Permanent,
    /// The judge has reached a usage limit, and a retry can succeed after this time.
    LimitedUntil(Timestamp),
}

/// The tokens and money that a judge used.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// The cost in US dollars, or `None` if the judge reports none and has no prices.
    pub usd: Option<f64>,
    /// The name of the model that actually answered, if the judge's program reports it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// The reason why a judge that should have been able to read the workspace saw only its packet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read_nothing: Option<ReadFailure>,
    /// Whether a policy kept the `trial` tool from a judge that would otherwise have had it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub lacked_trial_tool: bool,
}

/// The prices of a million tokens, in US dollars.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Prices {
    pub input: f64,
    pub output: f64,
}

impl Prices {
    pub fn of(self, usage: &Usage) -> f64 {
        (usage.input_tokens as f64 * self.input + usage.output_tokens as f64 * self.output) / 1e6
    }
}

/// A reason why a judge could not read any file of the workspace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReadFailure {
    /// The judge was given no tools, because its reads could not be restricted to the workspace.
    Unconfined,
    /// The judge's server or model takes no tool calls.
    NoToolCalls,
    /// Every attempt of the judge to read a file failed.
    AllFailed,
}

impl Usage {
    /// Returns the tokens and money that a judge used after `earlier`, where both this usage and
    /// `earlier` are running totals.
    pub fn since(&self, earlier: &Self) -> Self {
        Self {
            input_tokens: self.input_tokens.saturating_sub(earlier.input_tokens),
            output_tokens: self.output_tokens.saturating_sub(earlier.output_tokens),
            usd: self.usd.map(|usd| (usd - earlier.usd.unwrap_or_default()).max(0.0)),
            ..self.clone()
        }
    }
}

impl AddAssign<&Usage> for Usage {
    fn add_assign(&mut self, more: &Usage) {
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
        self.usd = [self.usd, more.usd].into_iter().flatten().reduce(|a, b| a + b);
        self.model = more.model.clone().or(self.model.take());
        self.lacked_trial_tool = self.lacked_trial_tool || more.lacked_trial_tool;
        self.read_nothing = self.read_nothing.or(more.read_nothing);
    }
}
