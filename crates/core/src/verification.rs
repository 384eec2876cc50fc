//! Decides whether a recorded release holds on another machine's files.

use judgectl_evidence::Masked;
use judgectl_evidence::check::{CheckRun, Exit};
use judgectl_evidence::file_digests::Difference;
use judgectl_evidence::secrets::Masker;
use judgectl_evidence::test_report::TestReport;
use judgectl_evidence::test_run::{TestResult, TestRun};
use serde::Serialize;

use crate::recording::{Case, Recording};
use crate::round::decision::Outcome;

/// The result of running one of a released goal's gates, test commands or trials again. The
/// variants are ordered from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Holds,
    CannotRun,
    Fails,
}

/// A gate, test command or trial that a goal's release rests on, and that can be run again.
pub enum Claim<'r> {
    Gate(&'r Masked),
    Tests(&'r TestRun),
    Trial { name: String, script: &'r Masked },
}

/// The result of running one of a released goal's gates, test commands or trials again on this
/// machine.
#[derive(Serialize)]
pub struct Checked {
    /// `gate`, `tests`, or the trial's id and judge.
    pub name: String,
    pub result: Standing,
    #[serde(flatten)]
    pub run: CheckRun,
}

#[derive(Serialize)]
pub struct Verification {
    /// How the files differ from the judged ones, or `None` if the recording does not identify those.
    pub differences: Option<Vec<(Masked, Difference)>>,
    pub checks: Vec<Checked>,
}

/// Returns the round that released the recording's goal, if one did.
pub fn release(recording: &Recording) -> Option<Case<'_>> {
    let is_met = |case: &Case| {
        recording.ended == Outcome::Met
            && case.history().decide(&case.recorded.round).outcome() == Outcome::Met
    };
    recording.cases().last().filter(is_met)
}

/// Returns the gates, the tests and the passing cited trials of the `release`.
pub fn claims<'r>(release: &Case<'r>) -> Vec<Claim<'r>> {
    let round = &release.recorded.round;
    let gates = round.gates.iter().map(|gate| Claim::Gate(&gate.command));
    let has_passed =
        |test: &&TestRun| matches!(test.result, TestResult::Passed | TestResult::TooSlow);
    let tests = round.tests.iter().filter(has_passed).map(Claim::Tests);
    let trials = round.answers.iter().flat_map(|answer| {
        let cited =
            answer.cited_trials(&release.leg.terms).into_iter().filter(|trial| trial.passes());
        cited.map(|trial| Claim::Trial {
            name: format!("{} {}", trial.id, answer.judge),
            script: &trial.script.shown,
        })
    });
    gates.chain(tests).chain(trials).collect()
}

impl Standing {
    /// Returns whether a released goal's gate or trial still passes, fails or cannot run here,
    /// given its new `run`.
    pub fn of_script(run: &CheckRun) -> Self {
        // A recording has a mark where the script had a secret.
        let is_altered = run.command.contains("[masked");
        match run.passed {
            true => Self::Holds,
            false if is_altered || run.ending == Exit::NotStarted || run.could_not_start() => {
                Self::CannotRun
            }
            false => Self::Fails,
        }
    }

    /// Returns whether the `recorded` tests still pass, fail or cannot run here, given the `report`
    /// on their new run. A test may fail only if the recording excused it as already failing.
    pub fn of_tests(recorded: &TestRun, report: &TestReport, masker: &Masker) -> Self {
        let excused = recorded.counts.map_or(0, |counts| counts.excused);
        let failures =
            report.failures().map(|case| masker.mask(&case.id.to_string()).on_one_line());
        let unlisted = failures.filter(|name| !recorded.failing_before.contains(name)).count();
        // A long list of excused tests is recorded only in part.
        let has_new_failure = unlisted > excused.saturating_sub(recorded.failing_before.len());
        let may_fail_as_a_whole = !recorded.run.passed && report.has_named_pass();
        if !has_new_failure && !report.is_empty() && (report.run.passed || may_fail_as_a_whole) {
            Self::Holds
        } else if recorded.agent_output.is_some() || report.has_timed_out() && !has_new_failure {
            // The sandbox could not run these tests for the release either, or this machine is slower.
            Self::CannotRun
        } else if report.is_empty() {
            Self::Fails
        } else {
            Self::of_script(&CheckRun { passed: false, ..report.run.clone() })
        }
    }

    pub fn outcome(self) -> Outcome {
        match self {
            Self::Holds => Outcome::Met,
            Self::Fails => Outcome::NotMet,
            Self::CannotRun => Outcome::Unverified,
        }
    }
}

impl Verification {
    pub fn standing(&self) -> Standing {
        let of_files = match &self.differences {
            Some(differences) if !differences.is_empty() => Standing::Fails,
            None if self.checks.is_empty() => Standing::CannotRun,
            _ => Standing::Holds,
        };
        self.checks.iter().map(|check| check.result).fold(of_files, Ord::max)
    }
}
