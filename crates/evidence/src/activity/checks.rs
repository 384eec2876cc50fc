//! Finds the test, build and lint commands in one shell call, and works out the result of each.

use judgectl_shell::outline::{Operator, Outline, SimpleCommand};

use super::output::RunnerOutput;
use super::runners::{CheckRunner, recognise};
use super::{CheckKind, CheckResult};
use crate::event::Status;
use crate::plain;

/// The length of the longest command that can count as a test, build or lint command. A longer one
/// is mostly data, and is not worth the memory.
const MAX_COMMAND_BYTES: usize = 16 * 1024;

/// The value of `narrowed_by` for a Go test run that only repeated results cached before the
/// session.
pub const CACHED: &str = "the cache: every result is `(cached)`, so no test was executed";

/// One test, build or lint command that was found in a shell call.
pub struct CheckRun {
    /// The command as it was typed, including its pipes and the `cd` before it.
    pub command: String,
    pub identity: CheckIdentity,
    pub runner: CheckRunner,
    pub result: CheckResult,
    /// True if every test result came from Go's test cache.
    pub is_cached: bool,
    /// The number of commands in the same shell call that had run when this check ended.
    pub position: usize,
}

/// The key that identifies two commands as runs of the same check. It ignores pipes, redirections,
/// wrappers and verbosity options.
pub struct CheckIdentity {
    folder: Option<String>,
    words: String,
}

impl CheckIdentity {
    fn new(command: &SimpleCommand, folder: Option<&str>) -> Self {
        #[rustfmt::skip]
        const NEUTRAL: &[&str] = &[
            "-q", "-qq", "--quiet", "-v", "-vv", "--verbose", "--silent", "-x", "--", "--nocapture",
            "--no-fail-fast", "-count=1", "run",
        ];
        let (program, args) = command.program();
        let args = args
            .iter()
            .map(String::as_str)
            .filter(|arg| !NEUTRAL.contains(arg) && !arg.starts_with("--tb="));
        let words = [program].into_iter().chain(args).collect::<Vec<_>>().join(" ");
        Self { folder: folder.map(|folder| folder.trim_end_matches('/').to_owned()), words }
    }

    pub fn is_same_check(&self, other: &Self) -> bool {
        self.words == other.words && self.has_same_folder(other)
    }

    /// Returns whether this test, build or lint command runs in the same folder as `other` and has
    /// every word of `other`, such as `--workspace`, and perhaps more.
    pub fn includes(&self, other: &Self) -> bool {
        other.words.split(' ').all(|word| self.words.split(' ').any(|own| own == word))
            && self.has_same_folder(other)
    }

    fn has_same_folder(&self, other: &Self) -> bool {
        match (&self.folder, &other.folder) {
            // Agents often `cd` to the absolute path of the folder that they are already in.
            (Some(folder), None) | (None, Some(folder)) => folder.starts_with(['/', '~']),
            (one, other) => one == other,
        }
    }
}

/// Returns the test, build and lint commands that `script` ran, given the status and the output of
/// the whole shell call.
pub fn find_runs(script: &Outline, status: Status, output: &str) -> Vec<CheckRun> {
    let Outline { source, commands, is_partial } = script;
    // A part of the script that did not parse may have set the exit status.
    let status = if *is_partial { Status::Unknown } else { status };
    let pipelines: Vec<_> = script.pipelines().collect();
    let has_pipefail =
        commands.iter().any(|command| command.words.iter().any(|word| word == "pipefail"));
    let mut runs = Vec::new();
    let mut parsed_output = None;
    let mut folder = None;
    let mut position = 0;
    for (index, pipeline) in pipelines.iter().enumerate() {
        let command = &pipeline[0];
        let last = &pipeline[pipeline.len() - 1];
        position += pipeline.len();
        let later = &pipelines[index + 1..];
        let joint_after = |pipeline: &[SimpleCommand]| pipeline[pipeline.len() - 1].then;
        // The call's status is this command's, or that of one that ran only if this one passed.
        let sets_status = (pipeline.len() == 1 || has_pipefail)
            && pipelines[index..pipelines.len() - 1]
                .iter()
                .all(|pipeline| joint_after(pipeline) == Operator::And)
            && joint_after(pipelines[pipelines.len() - 1]) != Operator::Background;

        if let ("cd", [to]) = command.program() {
            folder = Some(to.as_str());
        } else if let Some(inner) = &command.inner {
            let status = if sets_status { status } else { Status::Unknown };
            let inner = find_runs(inner, status, output);
            runs.extend(inner.into_iter().map(|run| CheckRun { position, ..run }));
        } else if command.span.len() <= MAX_COMMAND_BYTES
            && let Some(runner) = recognise(command)
        {
            let (report, lines) = parsed_output.get_or_insert_with(|| {
                let output = plain(output);
                let is_notice = output == "(Bash completed with no output)";
                (RunnerOutput::read(&output), if is_notice { 0 } else { output.lines().count() })
            });
            let is_incomplete = status == Status::Unknown || last.then == Operator::Background;
            let signals = CheckSignals {
                status: if sets_status { status } else { Status::Unknown },
                is_last: later.is_empty(),
                shows_failures: !is_incomplete
                    && pipeline[1..].iter().all(|filter| shows_failures(filter, *lines)),
                shows_all: !is_incomplete
                    && pipeline[1..].iter().all(|filter| shows_all(filter, *lines)),
                is_silent: *lines == 0 && command.writes.is_empty(),
                guards_tests: pipeline.len() == 1
                    && last.then == Operator::And
                    && later
                        .iter()
                        .find(|next| joint_after(next) != Operator::And || is_test(next))
                        .is_some_and(|next| is_test(next)),
            };
            let result = signals.result(runner.kind, report);
            let typed = source.get(command.span.start..last.span.end).unwrap_or(source);
            runs.push(CheckRun {
                command: folder
                    .map_or_else(|| typed.to_owned(), |to| format!("cd {to} && {typed}")),
                identity: CheckIdentity::new(command, folder),
                is_cached: runner.kind == CheckKind::Test
                    && result == CheckResult::Passed
                    && report.passed
                    && !report.has_uncached_pass,
                runner,
                result,
                position,
            });
            if result == CheckResult::Failed && sets_status && status == Status::Failed {
                // What follows `&&` never ran.
                break;
            }
        }
    }
    runs
}

fn is_test(pipeline: &[SimpleCommand]) -> bool {
    recognise(&pipeline[0]).is_some_and(|runner| runner.kind == CheckKind::Test)
}

/// What the exit status and the output of a whole shell call can show about one command in it.
struct CheckSignals {
    /// The command's own status, or `Unknown` if a pipe or a later command hides it.
    status: Status,
    is_last: bool,
    /// True if a failure of the command would have been visible in the output.
    shows_failures: bool,
    /// True if no line of the command's output was filtered out. This matters because the tail of
    /// Cargo's output often shows only a target that has no tests.
    shows_all: bool,
    is_silent: bool,
    /// True if the command is followed by tests that run only if it passes.
    guards_tests: bool,
}

impl CheckSignals {
    fn result(&self, kind: CheckKind, report: &RunnerOutput) -> CheckResult {
        use CheckResult::{Failed, NoTests, Passed, Unknown};
        let has_failed = self.status == Status::Failed && self.is_last;
        match kind {
            CheckKind::Test if report.failed => Failed,
            CheckKind::Test
                if report.ran_no_tests() && (report.has_overall_summary || self.shows_all) =>
            {
                NoTests
            }
            _ if self.status == Status::Ok => Passed,
            _ if has_failed => Failed,
            CheckKind::Test
                if report.passed && (report.has_overall_summary || self.shows_failures) =>
            {
                Passed
            }
            CheckKind::Test if report.errors => Failed,
            CheckKind::Test => Unknown,
            _ if self.guards_tests && (report.passed || report.failed) => Passed,
            _ if report.errors => Failed,
            _ if report.clean || self.is_silent && self.shows_failures && self.is_last => Passed,
            _ => Unknown,
        }
    }
}

/// Returns whether a failure message would pass through the pipeline stage `filter`. `lines` is the
/// number of lines that the pipeline printed.
fn shows_failures(filter: &SimpleCommand, lines: usize) -> bool {
    match filter.program() {
        ("tail", _) => true,
        ("grep" | "egrep" | "rg", args) => {
            let names = |word| args.iter().any(|arg| arg.to_ascii_lowercase().contains(word));
            let is_inverted = args.iter().any(|arg| arg.starts_with('-') && arg.contains('v'));
            is_inverted != (names("fail") || names("test result"))
        }
        _ => shows_all(filter, lines),
    }
}

/// Returns whether the pipeline stage `filter` passed on all of its input. `lines` is the number of
/// lines that the pipeline printed.
fn shows_all(filter: &SimpleCommand, lines: usize) -> bool {
    let count = |arg: &String| arg.trim_start_matches(['-', 'n']).parse().ok();
    match filter.program() {
        ("head" | "tail", args) => lines < args.iter().find_map(count).unwrap_or(10),
        (program, _) => matches!(program, "tee" | "cat"),
    }
}
