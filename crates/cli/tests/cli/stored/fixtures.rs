//! Finds the fixtures, and files a stored run where its release would have put it.

use std::path::PathBuf;

use judgectl_testkit::{FakeHost, Reaction, Sandbox, repository};
use serde_json::Value;

use super::relocation::{folder_name, relocate};
use crate::common::{JUDGECTL, status};
use crate::support::files;

/// Returns the path of a fixture, such as `v1/recording.json`.
pub fn fixture(name: &str) -> PathBuf {
    repository().join("crates/cli/tests/cli/fixtures").join(name)
}

/// Copies a stored run into the sandbox's state folder, and returns the run's folder.
pub fn install_run(sandbox: &Sandbox, name: &str) -> PathBuf {
    let runs = sandbox.home().join(".local/state/judgectl/runs");
    let run = runs.join(folder_name(sandbox.workspace())).join("20260101-000000-000-abcd");
    for (path, bytes) in files(&fixture(name)) {
        sandbox.write(run.join(path), bytes);
    }
    run
}

/// Rebuilds the repository of a halted run, and installs the run so that it can be resumed.
///
/// The script `committed` makes the files of the first commit, and `halted` those of the halt.
pub fn halted_run(name: &str, committed: &str, halted: &str) -> Sandbox {
    let sandbox = Sandbox::new(JUDGECTL);
    shell(&sandbox, committed);
    let sandbox = sandbox.with_git();
    shell(&sandbox, halted);
    let session = FakeHost::open(&sandbox).close().session;
    relocate(&sandbox, &install_run(&sandbox, name), &session);
    sandbox
}

#[track_caller]
pub fn shell(sandbox: &Sandbox, script: &str) {
    sandbox.command("sh").args(["-ec", script]).run().assert_code(0);
}

/// Runs judgectl, which must succeed, and returns its standard output.
#[track_caller]
pub fn output_of(sandbox: &Sandbox, args: &[&str]) -> String {
    sandbox.judgectl(args).run().assert_code(0).stdout
}

/// Exports the newest run to `exported.json` in the home folder, and returns the recording.
#[track_caller]
pub fn export(sandbox: &Sandbox) -> Value {
    output_of(sandbox, &["export", "--output", "../home/exported.json"]);
    serde_json::from_str(&sandbox.read("../home/exported.json")).unwrap()
}

/// Returns the `expected` outcome of each round of a recording.
pub fn outcomes(recording: &Value) -> Vec<&str> {
    let legs = recording["legs"].as_array().unwrap();
    let rounds = legs.iter().flat_map(|leg| leg["rounds"].as_array().unwrap());
    rounds.map(|round| round["expected"].as_str().unwrap()).collect()
}

/// Types `/judge-resume` in the session that the stored run belongs to.
#[track_caller]
pub fn resume_in_session(sandbox: &Sandbox) -> Reaction {
    let report = status(sandbox);
    let mut host = FakeHost::resume(sandbox, report["session"].as_str().unwrap());
    host.type_line("/judge-resume")
}
