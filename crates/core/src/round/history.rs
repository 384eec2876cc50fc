//! Tracks the agent's changes and tool calls across rounds, so that a lack of progress can be
//! detected.

use std::collections::BTreeSet;

use judgectl_evidence::check::CheckRun;
use judgectl_evidence::event::{Action, LogEvent, Status, Step};
use judgectl_evidence::findings::Finding;
use judgectl_evidence::hash;
use judgectl_evidence::paths::{is_build_output, is_source};
use serde::{Deserialize, Serialize};

use super::cited_trials::CitedTrials;
use super::gate_output::GateWrites;
use super::snapshot::{Content, Files, Snapshot, differences};
use super::test_history::TestHistory;
use crate::time::Timestamp;

/// The state that each round passes on to the next: who changed which files, which tests have
/// passed, and which trials the judges cited.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Carryover {
    /// The files that differed from the base at the end of the last round.
    pub files: Files,
    /// The files that changed between rounds, whoever changed them.
    touched: BTreeSet<String>,
    /// The files that count as the agent's progress, each with its content after the last turn that
    /// changed it.
    own: Files,
    pub(super) gate_writes: GateWrites,
    /// The files that were written in places that snapshots do not cover, such as ignored folders.
    pub elsewhere: Files,
    /// The changes to protected files that the person was shown when the run halted for them.
    /// Resuming the run accepts them.
    pub protected: Files,
    pub(super) cited_trials: CitedTrials,
    pub(super) tests: TestHistory,
    /// The time at which the last round ended.
    pub at: Timestamp,
}

impl Carryover {
    /// Records which files the gates wrote when they were tried before the first turn.
    pub fn note_first_pass(&mut self, before: &Snapshot, after: &Snapshot, gates: &[CheckRun]) {
        self.gate_writes.note_start(before, after, gates);
        self.files = after.files.clone();
    }

    /// Returns an empty history for the first round of a run that started at `at`.
    pub fn starting_at(at: Timestamp) -> Self {
        Self { at, ..Self::default() }
    }

    /// Records the state of the `files` at the end of a turn, and which changes count as the
    /// agent's progress.
    ///
    /// A file that the gates also write, such as a coverage report, is not progress even if the
    /// agent's own test run rewrote it. A source file, or a file that a tool call names, is
    /// progress even if a gate reformats it.
    pub fn note_turn(&mut self, files: &Files, has_acted: bool, journal: &[LogEvent]) {
        for path in differences(&self.files, files) {
            self.touched.insert(path.into());
            let is_deliberate =
                || is_source(path) || steps(journal).any(|step| mentions_path(step, path));
            if has_acted && (!self.gate_writes.has_seen(path) || is_deliberate()) {
                match files.get(path) {
                    Some(content) => self.own.insert(path.into(), content.clone()),
                    None => self.own.remove(path),
                };
            }
        }
    }

    /// Records the files that have been written in places that snapshots do not cover.
    pub fn note_unseen(&mut self, files: Files, has_acted: bool) {
        if has_acted {
            self.own.retain(|path, _| !self.elsewhere.contains_key(path));
            let work = files.iter().filter(|(path, _)| !is_build_output(path));
            self.own.extend(work.map(|(path, content)| (path.clone(), content.clone())));
        }
        self.elsewhere = files;
    }

    /// Returns whether the gates write `path` on every run and nothing else has ever changed it.
    pub fn is_only_gate_output(&self, path: &str) -> bool {
        self.gate_writes.is_output(path) && !self.touched.contains(path)
    }

    /// Records which protected files have changed, and removes from `findings` the changes that the
    /// person has `accepted`.
    pub fn settle_protected(
        &mut self,
        findings: &mut Vec<Finding<String>>,
        at_turn_end: &Snapshot,
        judged: &Snapshot,
        accepted: &Files,
    ) {
        self.protected.clear();
        findings.retain(|Finding { kind, path, .. }| {
            let Some(content) = judged.files.get(path).filter(|_| kind.is_blocking()) else {
                return true;
            };
            self.protected.insert(path.clone(), content.clone());
            // A file that the gates rewrite on every run never matches its accepted content, so it
            // would otherwise halt the run forever.
            let is_rewritten = self.gate_writes.is_output(path)
                && at_turn_end.files.get(path) == self.files.get(path);
            accepted.get(path).is_none_or(|seen| seen != content && !is_rewritten)
        });
    }

    /// Returns a hash of the agent's changes to files, or `None` if it has changed none.
    pub fn fingerprint(&self) -> Option<String> {
        let parts = self.own.iter().flat_map(|(path, content)| match content {
            Content::Hash(hash) => [path.as_str(), hash],
            Content::Removed => [path, ""],
        });
        (!self.own.is_empty()).then(|| hash(parts))
    }
}

fn steps(journal: &[LogEvent]) -> impl Iterator<Item = &Step> {
    journal.iter().filter_map(|event| match event {
        LogEvent::Step(step) => Some(step),
        _ => None,
    })
}

/// Returns the tool calls that were not refused permission.
pub fn steps_that_ran(journal: &[LogEvent]) -> impl Iterator<Item = &Step> {
    steps(journal).filter(|step| step.status != Status::Refused)
}

/// Returns whether the agent made a tool call in `turn` that could have changed a file.
pub fn has_acted(turn: &[LogEvent]) -> bool {
    steps_that_ran(turn).any(|step| !matches!(step.action, Action::Read { .. }))
}

fn mentions_path(step: &Step, path: &str) -> bool {
    match &step.action {
        Action::Edit { path: edited, .. } => edited.ends_with(path),
        Action::Shell { command } => command.contains(path),
        Action::Read { .. } | Action::Other { .. } => false,
    }
}

/// Returns a hash of the distinct tool calls that ran. The hash changes only when the agent makes a
/// call that it has not made before.
pub fn explored(journal: &[LogEvent]) -> String {
    let calls = steps_that_ran(journal).map(|step| match &step.action {
        Action::Shell { command } => ["", command],
        Action::Edit { path, .. } => ["", path],
        Action::Read { tool, target: input } | Action::Other { tool, input } => {
            [tool.as_str(), input]
        }
    });
    hash(calls.collect::<BTreeSet<[&str; 2]>>().into_iter().flatten())
}

/// Returns the tools that were refused permission in `turn`, under the names that `--allowedTools`
/// accepts.
pub fn refused(turn: &[LogEvent]) -> Vec<String> {
    let refused = steps(turn).filter(|step| step.status == Status::Refused);
    let tools = refused.flat_map(|step| match &step.action {
        Action::Shell { .. } => vec!["Bash"],
        Action::Edit { .. } => vec!["Edit", "Write"],
        Action::Read { tool, .. } | Action::Other { tool, .. } => vec![tool.as_str()],
    });
    tools.collect::<BTreeSet<_>>().into_iter().map(str::to_owned).collect()
}
