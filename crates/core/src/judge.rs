//! What asking a judge once comes to, whatever its kind.

use judgectl_evidence::Masked;

use crate::round::record::Usage;

#[derive(Clone, Debug, PartialEq)]
pub struct Try {
    pub reply: Result<Masked, JudgeError>,
    /// A try that failed may have been paid for too.
    pub usage: Usage,
    pub millis: u64,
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
    /// Once a usage limit resets, at this many milliseconds since the Unix epoch.
    LimitedUntil(u64),
}
