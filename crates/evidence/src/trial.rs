//! The results of scripts that ran in the sandbox: a judge's trials, and the project's own tests.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::check::{CheckRun, Exit, Script};
use crate::picture::Picture;
use crate::{Masked, Piece};

/// The number by which a judge cites one of its trials, such as T1. The numbering continues through
/// all the rounds of a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TrialId(pub usize);

impl fmt::Display for TrialId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "T{}", self.0)
    }
}

impl Piece for TrialId {}

/// A script that a judge wrote and that judgectl ran in the sandbox, with its results.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trial {
    #[serde(default)]
    pub id: TrialId,
    #[serde(rename = "command")]
    pub script: Script,
    /// The result of the trial's script on the files that were judged, if it ran on them.
    #[serde(flatten)]
    pub after: Option<TrialRun>,
    /// The result of the trial's script on the files as they were before the work, if it ran on
    /// them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<TrialRun>,
    /// The numbers of the criteria that the judge had marked as unproven when it asked for this
    /// trial.
    pub criteria: Vec<usize>,
    /// The number of the judge's reply in this round whose `RUN` line asked for the trial, counting
    /// from 1. It is 0 for any other trial.
    pub request: usize,
}

/// The result of running a trial's script on one state of the files.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TrialRun {
    /// The exit code, or `None` if the script did not start or was killed.
    pub exit: Option<i32>,
    pub ending: Exit,
    #[serde(with = "crate::lines")]
    pub output: Masked,
    #[serde(rename = "millis", with = "crate::millis")]
    pub duration: Duration,
    /// The paths of the person's private files that the sandbox hid from the trial's script, and
    /// that the output of this failed run names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hidden: Vec<Masked>,
    /// The pictures that the script wrote. They are stored with the round's evidence.
    #[serde(skip)]
    pub pictures: Vec<Picture>,
}

impl From<CheckRun> for TrialRun {
    fn from(CheckRun { ending, output, duration, hidden, pictures, .. }: CheckRun) -> Self {
        Self { exit: ending.code(), ending, output, duration, hidden, pictures }
    }
}

impl Trial {
    /// Returns whether the script exited with 0 on the files that were judged.
    pub fn passes(&self) -> bool {
        self.after.as_ref().is_some_and(|run| run.exit == Some(0))
    }

    /// Returns whether the script ran on the files that were judged, and did not exit with 0.
    pub fn fails(&self) -> bool {
        !self.passes() && self.after.as_ref().is_some_and(|run| run.ending != Exit::NotStarted)
    }

    /// Returns the results of running the trial's script: first on the files before the work, then
    /// on the judged files, where each exists.
    pub fn runs(&self) -> impl Iterator<Item = &TrialRun> {
        self.before.iter().chain(&self.after)
    }

    pub fn duration(&self) -> Duration {
        self.runs().map(|run| run.duration).sum()
    }

    pub fn pictures(&self) -> impl Iterator<Item = &Picture> {
        self.runs().flat_map(|run| &run.pictures)
    }
}

/// A picture that a judge's trial wrote, as it is stored with the round's evidence.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TrialPicture {
    pub judge: String,
    pub trial: TrialId,
    #[serde(flatten)]
    pub picture: Picture,
}
