//! Runs a [`Check`]: a gate in the workspace, or a trial in the sandbox.

use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use judgectl_core::goal::terms::Trials;
use judgectl_core::judge::reply::Verdict;
use judgectl_core::round::check::{Check, CheckedFiles, Location, Requester};
use judgectl_core::run::event::{Examiner, RunEvent};
use judgectl_evidence::Masked;
use judgectl_evidence::activity::ran_no_tests;
use judgectl_evidence::check::{CheckRun, Exit, Script};
use judgectl_evidence::secrets::{Masker, is_secret_file};
use judgectl_messages::{Explain, describe, errors};
use judgectl_snapshot::FileVersion;
use judgectl_sys::process::{Ending, Finished};

use super::{RoundRunner, Workspace};
use crate::pictures;
use crate::sandbox::{Sandbox, SandboxRequest, SandboxRun};

/// How long a check in the sandbox may take, unless `gate_timeout` is shorter.
const SANDBOX_TIMEOUT: Duration = Duration::from_secs(5 * 60);
/// The maximum number of times that a judge's script is run. It is run again if a new private file,
/// which it may have read, appeared meanwhile.
const MAX_TRIAL_TRIES: usize = 2;
/// How many bytes are kept of the output of a gate that passed.
pub(super) const PASSED_GATE_BYTES: usize = 1500;
/// How many bytes are kept of the output of a check that passed in the sandbox. It is more than for
/// a gate, because a judge requests a trial to see its output.
const PASSED_SANDBOX_BYTES: usize = 4000;
/// How many bytes are kept of the output of a check that failed.
const FAILED_BYTES: usize = 6000;

errors! {
    enum CheckError {
        CannotStartGate { gate: Masked } =>
            "cannot start the gate `{gate}`" "ゲート `{gate}` を起動できません",
            hint "Check that the workspace and your shell still exist."
                "作業フォルダとシェルが残っているか確認してください。";
        PrivateFilesKeepAppearing =>
            "the output is withheld, because new files that git ignores kept appearing in the workspace, and the trial may have read them"
            "git が無視する新しいファイルが作業フォルダに増え続け、試行がそれを読んだ可能性があるため、出力を伏せました",
            hint "Stop the program that writes them, or add their pattern to `share` in your own config."
                "それらを書き込むプログラムを止めるか、自分の設定の `share` にそのパターンを追加してください。";
    }
}

impl RoundRunner<'_> {
    /// Runs `check` in `workspace` for at most `limit`. For a gate, it also reports the
    /// start and the result to the views.
    pub(super) async fn run_check(
        &self,
        check: &Check,
        workspace: &Workspace,
        limit: Duration,
    ) -> Result<CheckRun> {
        let examiner = match check.requester {
            Requester::Gate(index) => Some(Examiner::Gate(index)),
            Requester::Judge(_) => None,
        };
        examiner.into_iter().for_each(|examiner| (self.watch)(RunEvent::Began(examiner)));
        let run = match (check.location(), check.requester) {
            (Location::Workspace, Requester::Gate(index)) => {
                self.run_gate(index, &check.script.shown, workspace, limit).await?
            }
            _ => {
                let earlier = match check.files {
                    CheckedFiles::Current => Vec::new(),
                    CheckedFiles::AtStart => workspace.files_at_start().await?,
                };
                self.run_trial(&check.script, workspace, earlier, limit.min(SANDBOX_TIMEOUT))
                    .await?
            }
        };
        tracing::debug!(requester = ?check.requester, files = ?check.files, ending = %run.ending, "ran a check");
        let verdict = if run.passed { Verdict::Ok } else { Verdict::Ng };
        examiner
            .into_iter()
            .for_each(|examiner| (self.watch)(RunEvent::Answered(examiner, verdict)));
        Ok(run)
    }

    /// Runs the gate exactly as it was typed. `shown` is the same script with its secrets masked.
    async fn run_gate(
        &self,
        index: usize,
        shown: &Masked,
        workspace: &Workspace,
        limit: Duration,
    ) -> Result<CheckRun> {
        let setup = &self.contract.setup;
        if setup.is_untrusted {
            let script = Script::new(&setup.gates[index], self.masker);
            let run = self.run_in_sandbox(&script, workspace, Vec::new(), limit).await;
            return Ok(CheckRun { command: shown.clone(), ..run });
        }
        let program = setup.shell.program(&setup.gates[index]).in_folder(&workspace.working_folder);
        let finished = program.run(limit).await;
        let finished = finished.explain(|| CheckError::CannotStartGate { gate: shown.clone() })?;
        workspace.note_secret_files();
        Ok(record(shown, finished, &workspace.current_masker(self.masker), PASSED_GATE_BYTES))
    }

    /// Runs a judge's `script`. If it may have read a private file that was created meanwhile, its
    /// result is dropped, and it runs again in a sandbox that hides that file. If such files keep
    /// appearing, the judge gets the exit code alone.
    async fn run_trial(
        &self,
        script: &Script,
        workspace: &Workspace,
        earlier: Vec<FileVersion>,
        limit: Duration,
    ) -> Result<CheckRun> {
        let mut tries_left = MAX_TRIAL_TRIES;
        loop {
            let sandbox = self.sandbox(workspace).await;
            let run = self.run_in_sandbox(script, workspace, earlier.clone(), limit).await;
            match sandbox {
                Ok(sandbox) if sandbox.is_outdated().await? => workspace.discard_sandbox(),
                _ => return Ok(run),
            }
            tries_left -= 1;
            if tries_left == 0 {
                let reason = CheckError::PrivateFilesKeepAppearing.into();
                let output = self.masker.mask(&describe(&reason, self.contract.terms.language));
                return Ok(CheckRun { output, pictures: Vec::new(), ..run });
            }
        }
    }

    /// Runs `script` in the sandbox. If that cannot be done, the result's output says why.
    pub(super) async fn run_in_sandbox(
        &self,
        script: &Script,
        workspace: &Workspace,
        earlier: Vec<FileVersion>,
        limit: Duration,
    ) -> CheckRun {
        let language = self.contract.terms.language;
        let request = SandboxRequest::new(script.exact(), limit, language);
        match self.run_request(workspace, SandboxRequest { earlier, ..request }).await {
            Ok(SandboxRun { finished, hidden, output_folder }) => CheckRun {
                hidden: self.names_of(&hidden, workspace),
                pictures: pictures::in_folder(output_folder.path(), self.masker),
                ..record(
                    &script.shown,
                    finished,
                    &workspace.current_masker(self.masker),
                    PASSED_SANDBOX_BYTES,
                )
            },
            Err(error) => self.not_started(&script.shown, &error),
        }
    }

    pub(super) async fn run_request(
        &self,
        workspace: &Workspace,
        mut request: SandboxRequest<'_>,
    ) -> Result<SandboxRun> {
        let sandbox = self.sandbox(workspace).await?;
        // The snapshots hold a private file if it is protected.
        request.earlier.retain(|file| {
            let path = workspace.root.join(&file.path);
            let path = path.to_string_lossy();
            is_secret_file(&path) || !self.masker.is_private(&path)
        });
        sandbox.run(request).await
    }

    /// Returns the round's sandbox, which is set up by the first call.
    pub(super) async fn sandbox(&self, workspace: &Workspace) -> Result<Rc<Sandbox>> {
        let terms = &self.contract.terms;
        if let Trials::Unavailable(reason) = &terms.trials {
            bail!("{reason}");
        }
        // The machine may have changed since the goal was set, so each round tests the sandbox.
        let self_test = async || {
            let Workspace { root, working_folder, .. } = workspace;
            let work = workspace.known_work();
            let mut sandbox =
                Sandbox::self_tested(self.environment, root, working_folder, terms.sandbox, work)
                    .await?;
            sandbox.committed_secrets = workspace.secret_files_at_start()?;
            anyhow::Ok(Rc::new(sandbox))
        };
        let cell = workspace.sandbox();
        let sandbox = cell.get_or_init(self_test).await.as_ref().cloned();
        sandbox.map_err(|error| anyhow!(describe(error, terms.language)))
    }

    pub(super) fn names_of(&self, paths: &[PathBuf], workspace: &Workspace) -> Vec<Masked> {
        paths.iter().map(|path| self.masker.mask(&workspace.name_of(path))).collect()
    }

    /// Returns the record of a `command` that the sandbox could not start because of `error`.
    pub(super) fn not_started(&self, command: &Masked, error: &anyhow::Error) -> CheckRun {
        let reason = describe(error, self.contract.terms.language);
        CheckRun {
            output: self.masker.mask(&reason).excerpt(1000),
            ..without_output(command, Exit::NotStarted, Duration::ZERO)
        }
    }
}

/// Returns the record of a `command` that has not passed, and whose output is not known.
pub(super) fn without_output(command: &Masked, ending: Exit, duration: Duration) -> CheckRun {
    CheckRun {
        command: command.clone(),
        passed: false,
        ending,
        ran_no_tests: false,
        output: Masked::default(),
        duration,
        hidden: Vec::new(),
        pictures: Vec::new(),
    }
}

/// Converts a finished script into a [`CheckRun`] with masked and shortened output. If the script
/// passed, at most `passed_bytes` of its output are kept.
pub(super) fn record(
    command: &Masked,
    finished: Finished,
    masker: &Masker,
    passed_bytes: usize,
) -> CheckRun {
    let passed = finished.ending.is_success();
    let killed = || Exit::Killed(masker.mask(&finished.ending.to_string()));
    let ending = match finished.ending {
        Ending::Exited(status) => status.code().map_or_else(killed, Exit::Code),
        Ending::TimedOut(limit) => Exit::TimedOut(limit),
        Ending::Flooded | Ending::Stopped => killed(),
    };
    let output = finished.stdout + &finished.stderr;
    let kept_bytes = if passed { passed_bytes } else { FAILED_BYTES };
    CheckRun {
        command: command.clone(),
        passed,
        ending,
        ran_no_tests: ran_no_tests(&output),
        output: masker.mask(&output).part(str::trim_end).excerpt(kept_bytes),
        duration: finished.took,
        hidden: Vec::new(),
        pictures: Vec::new(),
    }
}
