//! What came of running a command in the sandbox: a judge's trial, or the project's own tests.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Masked;
use crate::check::{CheckRun, Exit};

/// A command that a judge asked for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trial {
    pub command: Masked,
    /// `None` if it did not start, or was ended.
    pub exit: Option<i32>,
    pub ending: Exit,
    #[serde(with = "crate::lines")]
    pub output: Masked,
    #[serde(rename = "millis", with = "crate::millis")]
    pub duration: Duration,
    /// Which of the judge's requests in this round it answers. 0 is one of an earlier round.
    pub request: usize,
    /// The criteria that the judge held unproven when it asked.
    pub criteria: Vec<usize>,
}

/// A test command that judgectl found itself, since no gate was set.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestRun {
    #[serde(flatten)]
    pub run: CheckRun,
    pub result: TestResult,
}

/// Only `Broken` blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TestResult {
    Passed,
    /// It passed on the files as they were at the start, and fails now.
    Broken,
    /// It fails, and is not known to have passed at the start.
    Red,
    NoTests,
    TooSlow,
    CannotRun,
}
