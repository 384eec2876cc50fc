//! Runs the gates.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use judgectl_core::round::record::CheckRun;
use judgectl_core::judge::reply::Verdict;
use judgectl_core::run::event::{Examiner, RunEvent};
use judgectl_evidence::Masked;
use judgectl_evidence::activity::ran_no_tests;
use judgectl_evidence::secrets::Masker;

use super::RoundRunner;
use judgectl_sys::process::{Ending, Finished};

const PASSED_BYTES: usize = 1500;
const FAILED_BYTES: usize = 6000;

/// One after another, and all of them, so that the agent learns every failure in one round.
///
/// With a time for them `in_all`, those that do not end within it are left out.
pub async fn run(
    runner: &RoundRunner<'_>,
    root: &Path,
    in_all: Option<Duration>,
) -> Result<Vec<CheckRun>> {
    let (shown, setup) = (&runner.contract.terms.gates, &runner.contract.setup);
    let (began, mut runs) = (Instant::now(), Vec::new());
    for (place, (command, script)) in shown.iter().zip(&setup.gates).enumerate() {
        (runner.watch)(RunEvent::Began(Examiner::Gate(place)));
        let left = in_all.map(|time| time.saturating_sub(began.elapsed()));
        let limit = left.unwrap_or(Duration::MAX).min(setup.gate_timeout);
        let finished = setup.shell.program(script).in_folder(root).run(limit).await;
        let finished = finished.with_context(|| format!("cannot start the gate `{command}`"))?;
        if left.is_some_and(|left| finished.ending == Ending::TimedOut(left)) {
            break;
        }
        let run = record(command, finished, runner.masker, PASSED_BYTES);
        let verdict = if run.passed { Verdict::Ok } else { Verdict::Ng };
        (runner.watch)(RunEvent::Answered(Examiner::Gate(place), verdict));
        runs.push(run);
    }
    Ok(runs)
}

/// What is kept of a command's run, masked and cut. Of one that passed, `if_passed` bytes.
pub fn record(command: &Masked, finished: Finished, masker: &Masker, if_passed: usize) -> CheckRun {
    let (passed, output) = (finished.ending.is_success(), finished.stdout + &finished.stderr);
    let budget = if passed { if_passed } else { FAILED_BYTES };
    CheckRun {
        command: command.clone(),
        passed,
        ending: masker.mask(&finished.ending.to_string()),
        ran_no_tests: ran_no_tests(&output),
        output: masker.mask(&output).part(str::trim_end).excerpt(budget),
        millis: finished.took.as_millis() as u64,
    }
}
