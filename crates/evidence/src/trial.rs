//! The results of commands that ran in the sandbox: a judge's trials, and the project's own tests.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Masked;
use crate::check::{CheckRun, Exit};

/// A command that a judge asked for and that judgectl ran in the sandbox, with its result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trial {
    pub command: Masked,
    /// The command's exit code, or `None` if it did not start or was killed.
    pub exit: Option<i32>,
    pub ending: Exit,
    #[serde(with = "crate::lines")]
    pub output: Masked,
    #[serde(rename = "millis", with = "crate::millis")]
    pub duration: Duration,
    /// The number of the judge's request in this round that the trial answers, counting from 1. It
    /// is 0 if the judge asked for the trial in an earlier round.
    pub request: usize,
    /// The numbers of the criteria that the judge had marked as unproven when it asked for this
    /// trial.
    pub criteria: Vec<usize>,
}

/// One run of a test command that judgectl detected by itself, because the goal has no gate.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestRun {
    #[serde(flatten)]
    pub run: CheckRun,
    pub result: TestResult,
}

/// The result of running the project's own tests. Only `Broken` stops the goal from being met.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TestResult {
    Passed,
    /// The tests passed on the files as they were when the goal began, and fail now.
    Broken,
    /// The tests fail, and are not known to have passed when the goal began.
    Red,
    NoTests,
    TooSlow,
    CannotRun,
}
