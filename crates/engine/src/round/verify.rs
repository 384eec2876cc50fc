//! Runs a recorded release's checks again. A recording may come from anyone, so even its gates run
//! only in the sandbox.

use std::path::Path;
use std::sync::OnceLock;

use anyhow::Result;
use judgectl_core::recording::Case;
use judgectl_core::round::default_tests::MAX_TEST_TIME;
use judgectl_core::round::test_step::TestJob;
use judgectl_core::verification::{self, Checked, Claim, Standing, Verification};
use judgectl_evidence::check::CheckRun;
use judgectl_evidence::test_run::TestRun;
use judgectl_snapshot::{Store, repository_around};
use judgectl_sys::environment::Environment;
use judgectl_sys::files;

use super::test_runs::TestRunner;
use super::{RoundRunner, Workspace};
use crate::goal::contract::Contract;
use crate::secrets;

/// Runs the checks of a recorded `release` again on the files in `folder`, and compares those files
/// with the judged ones. The recording's own file, at `recording_path`, may lie among them.
pub async fn verify(
    release: &Case<'_>,
    folder: &Path,
    recording_path: &Path,
    environment: &Environment,
) -> Result<Verification> {
    let contract = &Contract::for_verifying(&release.leg.terms);
    let masker = &secrets::masker(environment, [folder]);
    let snapshots = files::private_temporary_folder()?;
    let root = repository_around(folder, &environment.home);
    let workspace =
        &Workspace::new(Store::create_around(snapshots.path(), root, folder, &[])?, None);
    workspace.snapshot(masker, environment).await?;
    let exempt = workspace.name_of(&files::resolve_path(recording_path)?);
    let comparison = release.recorded.evidence.files.clone().and_then(|judged| {
        workspace.begin_summary(masker, move |files| judged.differences(files, Some(&exempt)))
    });

    let runner = RoundRunner {
        environment,
        contract,
        masker,
        workspace: None,
        earlier: &[],
        watch: &|_| {},
    };
    let mut checks = Vec::new();
    for claim in verification::claims(release) {
        let (name, script) = match claim {
            Claim::Tests(recorded) => {
                let tests = TestRunner { round: &runner, workspace, time_limit: MAX_TEST_TIME };
                let (result, run) = run_tests(tests, recorded).await;
                checks.push(Checked { name: "tests".into(), result, run });
                continue;
            }
            Claim::Gate(script) => ("gate".into(), script),
            Claim::Trial { name, script } => (name, script),
        };
        let limit = contract.setup.gate_timeout;
        let run = runner.run_in_sandbox(&script.clone().into(), workspace, Vec::new(), limit).await;
        checks.push(Checked { name, result: Standing::of_script(&run), run });
    }
    let differences = match comparison {
        Some(comparison) => Some(comparison.finish().await?),
        None => None,
    };
    Ok(Verification { differences, checks })
}

/// Runs the `recorded` tests, and once more if they fail, as a round does.
async fn run_tests(runner: TestRunner<'_>, recorded: &TestRun) -> (Standing, CheckRun) {
    let job = TestJob::whole_suite(&recorded.run.command);
    let run = async || {
        let report = runner.run(&job, &OnceLock::new()).await;
        (Standing::of_tests(recorded, &report, runner.round.masker), report.run)
    };
    match run().await {
        (Standing::Fails, _) => run().await,
        first => first,
    }
}
