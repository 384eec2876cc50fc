//! Works out what each criterion's OK rests on: a trial that a judge cited, or only reading.

use judgectl_evidence::check::Exit;
use judgectl_evidence::trial::Trial;
use serde::Serialize;

use super::record::RoundRecord;
use crate::goal::terms::Terms;

/// The evidence for one criterion in one round.
#[derive(Debug, PartialEq)]
pub struct Proof<'r> {
    pub criterion: usize,
    /// The trials that an OK cites for the criterion and that exited with 0 on the judged files, each
    /// with the name of its judge.
    pub trials: Vec<(&'r str, &'r Trial)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    Trial,
    Reading,
}

/// The result that a trial which passes now had on the files before the work. A later variant is
/// stronger evidence that the work made it pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Comparison {
    Unknown,
    PassedBefore,
    FailedBefore,
}

impl Comparison {
    pub fn of(trial: &Trial) -> Self {
        match trial.before.as_ref().map(|run| &run.ending) {
            Some(Exit::Code(0)) => Self::PassedBefore,
            Some(Exit::Code(_)) => Self::FailedBefore,
            // A script that was cut short may only have been slow.
            Some(Exit::TimedOut(_) | Exit::NotStarted | Exit::Killed(_)) | None => Self::Unknown,
        }
    }
}

impl Proof<'_> {
    pub fn basis(&self) -> Basis {
        if self.trials.is_empty() { Basis::Reading } else { Basis::Trial }
    }

    /// Returns the strongest evidence, among a criterion's cited trials, that the work made a trial
    /// pass, or `None` if the judges only read the work for that criterion.
    pub fn comparison(&self) -> Option<Comparison> {
        self.trials.iter().map(|(_, trial)| Comparison::of(trial)).max()
    }
}

/// Returns, for each criterion that is not waived, the passing trials that judges cited for it. The
/// list is empty for a review, and for a round that asked no judge.
pub fn of<'r>(round: &'r RoundRecord, terms: &Terms) -> Vec<Proof<'r>> {
    if round.answers.is_empty() || terms.mode.is_review() {
        return Vec::new();
    }
    let proof = |criterion| {
        let trials = round.answers.iter().flat_map(|answer| {
            let cited = answer.trials_showing(criterion, terms).into_iter();
            cited.map(|trial| (answer.judge.as_str(), trial))
        });
        Proof { criterion, trials: trials.collect() }
    };
    let numbers = 1..=terms.goal.criteria().len();
    numbers.filter(|&number| !terms.goal.is_waived(number)).map(proof).collect()
}
