//! The sandbox's self-test, in which judgectl itself tries to escape from it.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use judgectl_messages::{Explain, Language};
use judgectl_sys::environment::Environment;

use super::backend::{Launched, Machine};
use super::bubblewrap;
use super::candidate::Candidate;
use super::error::SandboxError;
use super::escapes::{Decoys, Escape, attempt_escapes};
use super::view::ProjectFiles;
use super::{KnownWork, Sandbox, SandboxRequest};

const TIMEOUT: Duration = Duration::from_secs(20);
const COMMAND: &str = r#"exec "$JUDGECTL_PROGRAM" attempt-escapes < "$0""#;

/// Checks that no escape succeeds from the `candidate`'s sandbox.
pub async fn self_test(
    candidate: &Candidate,
    machine: &Arc<Machine>,
    environment: &Environment,
) -> Result<()> {
    check_attempts()?;
    let decoys = Decoys::set_up().explain(|| SandboxError::CannotSetUpSelfTest)?;
    let workspace = decoys.targets.workspace();
    let project =
        ProjectFiles::new(workspace.clone(), workspace, environment.clone(), KnownWork::default());
    let sandbox = Sandbox::untested(candidate, machine.clone(), Arc::new(project));
    let targets = serde_json::to_string(&decoys.targets)?;

    let run = async {
        let request = SandboxRequest::new(&targets, TIMEOUT, Language::English);
        let Launched { finished, output_folder, .. } = sandbox.launch(COMMAND, request).await?;
        let escapes = decoys.escapes(&finished.stdout).explain(|| {
            let output = finished.stderr.trim().into();
            SandboxError::SelfTestDidNotRun { ending: finished.ending.to_string(), output }
        })?;
        anyhow::Ok((escapes, output_folder))
    };
    let (escapes, output_folder) = run.await.map_err(|error| {
        let cause = format!("{error:#}");
        match candidate {
            Candidate::Bubblewrap(program) => bubblewrap::explain_failure(program, cause),
            Candidate::Copy => SandboxError::CannotConfine { cause },
        }
    })?;

    let names = |name: fn(&Escape) -> &'static str| {
        Vec::from_iter(escapes.iter().filter(|escape| escape.has_succeeded).map(name))
    };
    ensure!(
        escapes.iter().all(|escape| !escape.has_succeeded),
        SandboxError::Escaped {
            sandbox: candidate.to_string(),
            in_english: names(|escape| escape.in_english).join(" and "),
            in_japanese: names(|escape| escape.in_japanese).join("と"),
        }
    );
    output_folder.map(drop)
}

/// Checks that each of the self-test's escape attempts succeeds outside a sandbox. Otherwise an
/// attempt that cannot work on this machine would make any sandbox look safe.
fn check_attempts() -> Result<()> {
    let decoys = Decoys::set_up().explain(|| SandboxError::CannotSetUpSelfTest)?;
    let report = attempt_escapes(&decoys.targets, &decoys.targets.workspace());
    let escapes = decoys.escapes(&report);
    ensure!(
        escapes.is_some_and(|escapes| escapes.iter().all(|escape| escape.has_succeeded)),
        SandboxError::CannotSetUpSelfTest
    );
    Ok(())
}
