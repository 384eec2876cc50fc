//! What asking a judge once comes to, whatever its kind.

pub mod reply;

use std::ops::AddAssign;
use std::time::Duration;

use judgectl_evidence::Masked;
use serde::{Deserialize, Serialize};

use crate::time::Timestamp;

#[derive(Clone, Debug, PartialEq)]
pub struct Try {
    pub reply: Result<Masked, JudgeError>,
    /// A try that failed may have been paid for too.
    pub usage: Usage,
    pub duration: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JudgeError {
    pub failure: Failure,
    /// In the words of the judge's program.
    pub message: Masked,
}

/// Whether asking again can help.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// It may: an outage, a deadline, or anything not known to last.
    Passing,
    /// Not until a person acts: no login, no credit, no such model.
    Lasting,
    /// Once a usage limit resets, at this time.
    LimitedUntil(Timestamp),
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
