//! Finds the agent's own runs of a test command, and whether anything may have changed since.

use judgectl_shell::outline::{Outline, SimpleCommand};

use super::checks::{CheckRun, find_runs};
use super::runners::recognise;
use super::{CheckKind, CheckResult};
use crate::event::{Action, LogEvent, Status, Step};
use crate::paths::is_docs;
use crate::text::among;

/// The programs that are known to change no file. Any other command makes earlier test runs stale.
const READ_ONLY_PROGRAMS: &str =
    "cat cd cut date diff echo grep head jq ls nl printf pwd rg sleep tail test tr true wc which";
const READ_ONLY_GIT_COMMANDS: &str = "add branch commit diff log push rev-parse show status";

/// What the agent did about one test command during a turn.
#[derive(Debug, Default)]
pub struct AgentTests {
    /// Whether the agent tried to run the test command at all.
    pub has_tried: bool,
    /// The agent's runs of the test command since files last may have changed, oldest first.
    runs: Vec<AgentRun>,
    /// Whether a build has passed since the agent last may have changed files.
    has_built: bool,
}

/// One run of a test command by the agent.
#[derive(Debug)]
pub struct AgentRun {
    pub has_passed: bool,
    /// Whether a build passed between the agent's last change to files and this test run.
    pub follows_build: bool,
    pub output: String,
    /// The arguments that limited this test run to a part of the test suite.
    narrowed_by: Option<String>,
}

impl AgentTests {
    /// Reads the agent's runs of `command` from the `events` of a turn.
    pub fn find(events: &[LogEvent], command: &str) -> Self {
        let mut found = Self::default();
        let outline = Outline::parse(command);
        let Some(wanted) = find_runs(&outline, Status::Ok, "").pop() else { return found };
        for event in events {
            match event {
                LogEvent::Step(step) if step.status != Status::Refused => found.add(step, &wanted),
                _ => {}
            }
        }
        found
    }

    /// Returns the agent's last run of the whole test suite, unless files may have changed since.
    pub fn whole_run(&self) -> Option<&AgentRun> {
        self.runs.iter().rfind(|run| run.narrowed_by.is_none())
    }

    /// Returns the agent's last run that included the test with this full name, unless files may
    /// have changed since.
    pub fn run_of(&self, test: &str) -> Option<&AgentRun> {
        let includes_test = |path: &str| {
            let rest = test.strip_prefix(path.trim_start_matches("./").trim_end_matches('/'));
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with([':', '/', '[']))
        };
        self.runs.iter().rfind(|run| match &run.narrowed_by {
            None => true,
            Some(words) => {
                !words.split(' ').any(|word| word.starts_with('-'))
                    && words.split(' ').any(includes_test)
            }
        })
    }

    fn add(&mut self, step: &Step, wanted: &CheckRun) {
        match &step.action {
            Action::Shell { command } => self.add_script(&Outline::parse(command), step, wanted),
            Action::Edit { path, .. } if !is_docs(path) => self.note_change(),
            Action::Other { tool, .. } if tool.starts_with("mcp__") => self.note_change(),
            Action::Edit { .. } | Action::Read { .. } | Action::Other { .. } => {}
        }
    }

    fn add_script(&mut self, script: &Outline, step: &Step, wanted: &CheckRun) {
        let last_change = script.commands.iter().rposition(may_change_files);
        if last_change.is_some() || script.is_partial {
            self.note_change();
        }
        for run in find_runs(script, step.status, &step.output) {
            let is_wanted = run.runner.suite == wanted.runner.suite;
            self.has_tried |= is_wanted;
            if script.is_partial || last_change.is_some_and(|index| index + 1 >= run.position) {
                continue;
            }
            self.has_built |=
                run.runner.kind == CheckKind::Build && run.result == CheckResult::Passed;
            let has_result = matches!(run.result, CheckResult::Passed | CheckResult::Failed);
            if is_wanted && has_result && run.identity.includes(&wanted.identity) {
                // The command itself may name the folder of the tests, which narrows nothing.
                let narrowed_by = run.runner.narrowed_by;
                self.runs.push(AgentRun {
                    has_passed: run.result == CheckResult::Passed,
                    follows_build: self.has_built,
                    output: step.output.clone(),
                    narrowed_by: narrowed_by
                        .filter(|words| Some(words) != wanted.runner.narrowed_by.as_ref()),
                });
            }
        }
    }

    fn note_change(&mut self) {
        self.runs.clear();
        self.has_built = false;
    }
}

fn may_change_files(command: &SimpleCommand) -> bool {
    let is_scratch = |path: &String| path.starts_with("/dev/") || path.starts_with("/tmp/");
    if !command.writes.iter().all(is_scratch) {
        return true;
    }
    if let Some(inner) = &command.inner {
        return inner.commands.iter().any(may_change_files);
    }
    match command.program() {
        ("", _) => false,
        ("git", [name, ..]) => !among(READ_ONLY_GIT_COMMANDS, name),
        ("tee", paths) => !paths.iter().all(|path| path.starts_with('-') || is_scratch(path)),
        (_, args) if recognise(command).is_some() => {
            args.iter().any(|arg| arg.contains("fix") && !arg.contains('/') || arg == "--write")
        }
        (program, _) => !among(READ_ONLY_PROGRAMS, program),
    }
}
