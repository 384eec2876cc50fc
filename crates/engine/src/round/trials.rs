//! Runs a round's commands in the sandbox: the judges' trials, and the project's own tests.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use judgectl_core::round::record::CheckRun;
use judgectl_core::judge::reply::Verdict;
use judgectl_core::round::{Questioning, SandboxEnd, SandboxRun, TestJob};
use judgectl_core::run::event::{Examiner, RunEvent};
use judgectl_core::goal::terms::Trials;
use judgectl_evidence::Masked;
use judgectl_snapshot::EarlierFile;

use super::{RoundRunner, gates};
use judgectl_sys::process::{Ending, Finished};
use crate::sandbox::Sandbox;

/// A `gate_timeout` that is shorter takes its place.
const DEADLINE: Duration = Duration::from_secs(5 * 60);
/// What a trial prints is its point, also when it exits with 0.
const OUTPUT_BYTES: usize = 4000;

pub async fn run_test(runner: &RoundRunner<'_>, job: &TestJob) -> Result<SandboxRun> {
    (runner.watch)(RunEvent::Began(Examiner::Gate(job.place)));
    let earlier = match runner.workspace.as_ref().filter(|_| job.is_at_start) {
        Some(workspace) => workspace.at_start().await?,
        None => Vec::new(),
    };
    let seen = run(runner, &job.command, earlier).await;
    let verdict = if seen.run.passed && !job.is_at_start { Verdict::Ok } else { Verdict::Ng };
    (runner.watch)(RunEvent::Answered(Examiner::Gate(job.place), verdict));
    Ok(seen)
}

/// Runs the trials that the judge in this `seat` is waiting for, one after another.
pub async fn run_waiting(runner: &RoundRunner<'_>, seat: usize, questioning: &mut Questioning<'_>) {
    while let Some(command) = questioning.next_trial() {
        (runner.watch)(RunEvent::TrialBegan(seat, command.clone()));
        let trial = questioning.observe_trial(run(runner, &command, Vec::new()).await);
        (runner.watch)(RunEvent::TrialEnded(seat, trial));
    }
}

/// A command that the sandbox cannot take is not run at all, and its result says why.
async fn run(runner: &RoundRunner<'_>, command: &Masked, earlier: Vec<EarlierFile>) -> SandboxRun {
    match in_sandbox(runner, command, earlier).await {
        Ok(finished) => {
            let code = match finished.ending {
                Ending::Exited(status) => status.code(),
                _ => None,
            };
            let end = code.map_or(SandboxEnd::Ended, SandboxEnd::Exit);
            SandboxRun { run: gates::record(command, finished, runner.masker, OUTPUT_BYTES), end }
        }
        Err(error) => {
            let run = CheckRun {
                command: command.clone(),
                passed: false,
                ending: "not run".into(),
                ran_no_tests: false,
                output: runner.masker.mask(&format!("{error:#}")).excerpt(1000),
                millis: 0,
            };
            SandboxRun { run, end: SandboxEnd::NotStarted }
        }
    }
}

async fn in_sandbox(
    runner: &RoundRunner<'_>,
    command: &str,
    earlier: Vec<EarlierFile>,
) -> Result<Finished> {
    if let Trials::Unavailable(reason) = &runner.contract.terms.trials {
        bail!("{reason}");
    }
    // The machine may have changed since the goal was set, so each round has its own proof.
    let workspace = runner.workspace.as_ref().context("there is no workspace")?;
    let proof = || Sandbox::proven(runner.environment, &workspace.root);
    let sandbox = workspace.sandbox.get_or_init(proof).await;
    let sandbox = sandbox.as_ref().map_err(|error| anyhow!("{error:#}"))?;
    sandbox.run(command, earlier, DEADLINE.min(runner.contract.setup.gate_timeout)).await
}
