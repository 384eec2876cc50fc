//! Runs one of the project's test commands in the sandbox, and reads what its runners report.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::Result;
use judgectl_core::round::test_step::{TestJob, TestedFiles};
use judgectl_evidence::Masked;
use judgectl_evidence::activity::shows_passes;
use judgectl_evidence::check::{CheckRun, Exit};
use judgectl_evidence::test_report::{ReportedTests, TestReport};
use judgectl_runners::nearest::{self, ChangedFile, TestFile, runner_of_file};
use judgectl_runners::{HELPERS, LAUNCHER, selection_files};
use judgectl_snapshot::FileVersion;
use judgectl_sys::{files, text};

use super::checks::{PASSED_GATE_BYTES, record, without_output};
use super::{RoundRunner, Workspace};
use crate::goal::detect::{Build, Definition};
use crate::sandbox::{HelperFile, OutputFolder, SandboxRequest, SandboxRun};

/// The maximum number of bytes that are read from one test runner's report file. It is ample for
/// half a million tests.
const MAX_REPORT_BYTES: u64 = 256 << 20;

/// Runs the project's tests in one workspace.
#[derive(Clone, Copy)]
pub struct TestRunner<'a> {
    pub round: &'a RoundRunner<'a>,
    pub workspace: &'a Workspace,
    pub time_limit: Duration,
}

impl TestRunner<'_> {
    /// Runs the test `job` to its end. While it runs, `reports` holds the folder to which its test
    /// runners write their reports.
    pub async fn run(&self, job: &TestJob, reports: &OnceLock<OutputFolder>) -> TestReport {
        let report = self.try_to_run(job, reports).await;
        let report = report.unwrap_or_else(|error| {
            self.report(self.round.not_started(&job.command, &error), ReportedTests::default())
        });
        let (ending, tests) = (&report.run.ending, report.tests.cases.len());
        tracing::debug!(is_whole = job.is_whole_suite(), %ending, tests, "ran a test command");
        report
    }

    /// Returns the partial results of a test `job` that is still running after `elapsed`.
    pub fn so_far(
        &self,
        job: &TestJob,
        reports: Option<&OutputFolder>,
        elapsed: Duration,
    ) -> TestReport {
        let tests = reports.map(|folder| self.read_reports(folder, "")).unwrap_or_default();
        self.report(without_output(&job.command, Exit::TimedOut(elapsed), elapsed), tests)
    }

    /// Returns the test files of the test `command` that are most closely related to the agent's
    /// changes, grouped into batches.
    pub async fn nearest(&self, command: &str, failing: &[String]) -> Result<Vec<Vec<String>>> {
        let definition = Definition::of(command, &self.workspace.project(&[]));
        let tests = self.workspace.paths().await?.into_iter().filter_map(|path| {
            runner_of_file(&path)
                .filter(|runner| definition.can_select(*runner) && !path.starts_with("../"))?;
            let text = text::read(&self.workspace.working_folder.join(&path), text::SMALL).ok()?;
            Some(TestFile { path, text })
        });
        let tests: Vec<_> = tests.collect();
        let snapshot = self.workspace.own_latest();
        let changes = snapshot.changes.iter().map(|change| ChangedFile {
            path: &change.path,
            patch: change.patch.as_deref().unwrap_or_default(),
        });
        Ok(nearest::batches(&Vec::from_iter(changes), &tests, failing))
    }

    async fn try_to_run(
        &self,
        job: &TestJob,
        reports: &OnceLock<OutputFolder>,
    ) -> Result<TestReport> {
        let earlier = self.earlier_files(&job.files).await?;
        let definition = Definition::of(&job.command, &self.workspace.project(&earlier));
        let build = self.build(&job.command);
        let script = match &build {
            Some(build) => format!("{} && {}", build.clean_script(), job.command),
            None => job.command.to_string(),
        };
        let helpers =
            HELPERS.iter().map(|file| HelperFile { name: file.name, text: file.text.into() });
        let selection = selection_files(&job.selection).into_iter();
        let selection = selection.map(|(name, text)| HelperFile { name, text: text.into() });
        let launcher = format!("\"$BASH\" \"$JUDGECTL_HELPERS/{LAUNCHER}\"");
        let request = SandboxRequest {
            earlier,
            variables: vec![("JUDGECTL_TEST_COMMAND".into(), script)],
            helpers: helpers.chain(selection).collect(),
            on_start: &|folder| _ = reports.set(folder.clone()),
            ..SandboxRequest::new(&launcher, self.time_limit, self.round.contract.terms.language)
        };

        let SandboxRun { finished, hidden, output_folder } =
            self.round.run_request(self.workspace, request).await?;
        let tests = self.read_reports(&output_folder, &finished.stdout);
        let prints_passes = shows_passes(&[&*finished.stdout, &finished.stderr].concat());
        let run = CheckRun {
            hidden: self.round.names_of(&hidden, self.workspace),
            ..record(
                &job.command,
                finished,
                &self.workspace.current_masker(self.round.masker),
                PASSED_GATE_BYTES,
            )
        };
        Ok(TestReport {
            prints_passes,
            is_placeholder: definition.is_placeholder(),
            ..self.report(run, tests)
        })
    }

    fn report(&self, run: CheckRun, tests: ReportedTests) -> TestReport {
        let build = self.build(&run.command).map(|build| self.round.masker.mask(&build.command()));
        TestReport { run, tests, prints_passes: false, is_placeholder: false, build }
    }

    fn build(&self, command: &Masked) -> Option<Build> {
        let snapshot = self.workspace.own_latest();
        let changed: Vec<_> = snapshot.changes.iter().map(|change| change.path.as_str()).collect();
        Build::find(command, &self.workspace.project(&[]), &self.workspace.store, &changed)
    }

    async fn earlier_files(&self, files: &TestedFiles) -> Result<Vec<FileVersion>> {
        if *files == TestedFiles::Current {
            return Ok(Vec::new());
        }
        let mut earlier = self.workspace.files_at_start().await?;
        if let TestedFiles::Reverted(paths) = files {
            earlier.retain(|file| {
                paths.contains(&self.workspace.store.name_of(&file.path.to_string_lossy()))
            });
        }
        Ok(earlier)
    }

    /// Reads the test results from the test runners' report files in `folder`, and from the test
    /// command's `output`. The tests can write to that folder, so only its regular files are read.
    fn read_reports(&self, folder: &OutputFolder, output: &str) -> ReportedTests {
        let is_regular =
            |path: &PathBuf| path.symlink_metadata().is_ok_and(|found| found.is_file());
        let reports = files::entries(folder.path()).filter(is_regular).filter_map(|path| {
            let text = text::read_start(&path, MAX_REPORT_BYTES).ok()?;
            Some((
                path.file_name()?.to_str()?.to_owned(),
                folder.with_original_paths(String::from_utf8_lossy(&text).into_owned()),
            ))
        });
        let mut reports: Vec<_> = reports.collect();
        reports.sort();
        judgectl_runners::read(&reports, output, &self.workspace.working_folder.to_string_lossy())
    }
}
