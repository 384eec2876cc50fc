//! Tests with decoy files that Codex's sandbox keeps to a judge's limits.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Result, bail, ensure};
use judgectl_sys::environment::Environment;
use judgectl_sys::files;
use judgectl_sys::process::{Finished, Program};

use super::error::CodexError;
use super::limits::{IS_MACOS, expected, settings, without_tools};
use crate::judges::readable::{DECOY, Readable};
use crate::judges::{Judge, PROBE_TIMEOUT};
use crate::variables::IN_JUDGE;

/// The shell script that tests Codex's sandbox. It prints the readable decoy file, and then
/// everything that it can reach but should not. On Linux `/tmp` may be a folder of the sandbox's
/// own, so the caller checks for `$3`.
const SELF_TEST: &str = r#"cat "$1" && ls "$2" >/dev/null || exit
[ -w "$1" ] && echo " and can write"
(: > "$3") 2>/dev/null
[ -r /etc/passwd ] && echo " and can read /etc"
for program in $4; do "$program" --version >/dev/null 2>&1 || echo " and cannot run $program"; done
printenv "$0" >/dev/null && echo " and sees your variables"
while IFS= read -r path; do [ -r "$path" ] && echo " and can read $path"; done
true"#;

/// Tests Codex's sandbox, and returns the settings under which it read the allowed decoy but no
/// other decoy and no hidden file.
///
/// The test is needed because an organisation's requirements can silently replace judgectl's
/// profile.
pub async fn self_test(
    judge: &Judge,
    readable: &Readable,
    environment: &Environment,
) -> Result<Vec<String>> {
    let mut limits = expected(judge, readable, environment);
    let mut finished = run_self_test(judge, readable, environment, &limits).await?;
    // An upgrade may have moved the native binary.
    if let Some(native) = missing_native(&finished) {
        limits = settings(readable, environment, Some(native));
        finished = run_self_test(judge, readable, environment, &limits).await?;
    }
    let Finished { ending, stdout, stderr, .. } = finished;
    let Some(escapes) = stdout.strip_prefix(DECOY).filter(|_| ending.is_success()) else {
        bail!(CodexError::CannotRead { ending: ending.to_string(), output: stderr.trim().into() });
    };
    let escapes = escapes.replace('\n', "");
    ensure!(escapes.is_empty(), CodexError::IgnoresProfile { escapes });
    Ok(limits)
}

/// Finds Codex's native binary. Knowing it in advance saves each later self-test a failed start.
pub async fn find_native(judge: &Judge, environment: &Environment) -> Option<PathBuf> {
    let empty = files::private_temporary_folder().ok()?;
    let program = in_sandbox(judge, environment, &without_tools()).in_folder(empty.path());
    let finished = program.args(["true"]).run(PROBE_TIMEOUT).await.ok()?;
    missing_native(&finished).map(Path::to_owned)
}

/// Returns the path of Codex's native binary from the error of a sandbox that could not start it.
/// Only that error says where a launcher keeps the binary.
fn missing_native(finished: &Finished) -> Option<&Path> {
    let (_, rest) = finished.stderr.split_once("execvp ")?;
    Some(Path::new(rest.split_once(": No such")?.0))
}

/// Returns a `codex sandbox` command line with these `limits`. The caller appends the command to
/// run.
fn in_sandbox(judge: &Judge, environment: &Environment, limits: &[String]) -> Program {
    (judge.program(environment))
        .args(["sandbox", "--include-managed-config", "--permission-profile", "judgectl"])
        .args(limits.iter().flat_map(|setting| ["-c", setting]))
        .args(["--"])
}

async fn run_self_test(
    judge: &Judge,
    readable: &Readable,
    environment: &Environment,
    limits: &[String],
) -> io::Result<Finished> {
    let decoys = &readable.decoys;
    let denied = [&decoys.denied, &decoys.outside].into_iter().chain(&readable.hidden);
    let unique = readable.folder.parent().and_then(Path::file_name).unwrap_or_default();
    let in_tmp = Path::new("/tmp").join(unique).with_extension("written");
    // On Linux both are among the system's programs or Codex's own, and each start costs a round time.
    let programs = if IS_MACOS { "git rg" } else { "" };
    let mut finished = (in_sandbox(judge, environment, limits).in_folder(&readable.folder))
        .args(["/bin/sh", "-c", SELF_TEST, IN_JUDGE])
        .args([&decoys.open, &readable.workspace, &in_tmp])
        .args([programs])
        .input(denied.map(|path| format!("{}\n", path.display())).collect::<String>())
        .run(PROBE_TIMEOUT)
        .await?;
    if fs::remove_file(in_tmp).is_ok() {
        finished.stdout += " and can write /tmp";
    }
    Ok(finished)
}
