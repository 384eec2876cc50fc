//! Sums up the agent's work, so that a stall can be seen.

use std::collections::BTreeSet;

use judgectl_evidence::check::CheckRun;
use judgectl_evidence::event::{Action, LogEvent, Status, Step};
use judgectl_evidence::findings::Finding;
use judgectl_evidence::hash;
use judgectl_evidence::paths::{is_build_output, is_source};
use serde::{Deserialize, Serialize};

use super::gate_output::GateWrites;
use super::snapshot::{Content, Files, Snapshot, differences};
use crate::time::Timestamp;

/// What one round hands to the next.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct FileHistory {
    /// The files as the round left them.
    pub files: Files,
    /// The files that changed between rounds, whoever changed them.
    touched: BTreeSet<String>,
    /// The agent's progress: each file as the last turn that changed it left it.
    own: Files,
    pub(super) gate_writes: GateWrites,
    /// Files written where snapshots do not reach.
    pub elsewhere: Files,
    /// Changes to protected files that the person has been shown. Resuming accepts them.
    pub protected: Files,
    /// When the round ended.
    pub at: Timestamp,
}

impl FileHistory {
    /// Takes in what the gates wrote when they were tried before the first turn.
    pub fn note_first_pass(&mut self, before: &Snapshot, after: &Snapshot, gates: &[CheckRun]) {
        self.gate_writes.note_start(before, after, gates);
        self.files = after.files.clone();
    }

    /// For a run's first round.
    pub fn starting_at(at: Timestamp) -> Self {
        Self { at, ..Self::default() }
    }

    /// Takes in the `files` that a turn left.
    ///
    /// A coverage file is no progress although the agent's own test run rewrites it. A source file,
    /// or one that a call names, is progress although a formatter among the gates rewrites it.
    pub fn note_turn(&mut self, files: &Files, has_acted: bool, journal: &[LogEvent]) {
        for path in differences(&self.files, files) {
            self.touched.insert(path.into());
            let is_meant = || is_source(path) || steps(journal).any(|step| names(step, path));
            if has_acted && (!self.gate_writes.has_seen(path) || is_meant()) {
                match files.get(path) {
                    Some(content) => self.own.insert(path.into(), content.clone()),
                    None => self.own.remove(path),
                };
            }
        }
    }

    /// Takes in the files that have been written where snapshots do not reach.
    pub fn note_unseen(&mut self, files: Files, has_acted: bool) {
        if has_acted {
            self.own.retain(|path, _| !self.elsewhere.contains_key(path));
            let work = files.iter().filter(|(path, _)| !is_build_output(path));
            self.own.extend(work.map(|(path, content)| (path.clone(), content.clone())));
        }
        self.elsewhere = files;
    }

    /// Whether the gates write `path` on every run, and nothing else ever has.
    pub fn is_only_gate_output(&self, path: &str) -> bool {
        self.gate_writes.is_output(path) && !self.touched.contains(path)
    }

    /// Notes the protected files that differ, and drops the findings that the person has `accepted`.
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
            // What the gates rewrite on every run could otherwise never be accepted.
            let is_rewritten = self.gate_writes.is_output(path)
                && at_turn_end.files.get(path) == self.files.get(path);
            accepted.get(path).is_none_or(|seen| seen != content && !is_rewritten)
        });
    }

    /// A hash of the agent's changes, or `None` if there are none.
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

/// Whether a call ran that could have changed a file.
pub fn has_acted(turn: &[LogEvent]) -> bool {
    steps_that_ran(turn).any(|step| !matches!(step.action, Action::Read { .. }))
}

fn names(step: &Step, path: &str) -> bool {
    match &step.action {
        Action::Edit { path: edited, .. } => edited.ends_with(path),
        Action::Shell { command } => command.contains(path),
        Action::Read { .. } | Action::Other { .. } => false,
    }
}

/// A hash of the distinct calls that ran. It changes only with a call not made before.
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

/// The tools that were refused permission, by the names that `--allowedTools` takes.
pub fn refused(turn: &[LogEvent]) -> Vec<String> {
    let refused = steps(turn).filter(|step| step.status == Status::Refused);
    let tools = refused.flat_map(|step| match &step.action {
        Action::Shell { .. } => vec!["Bash"],
        Action::Edit { .. } => vec!["Edit", "Write"],
        Action::Read { tool, .. } | Action::Other { tool, .. } => vec![tool.as_str()],
    });
    tools.collect::<BTreeSet<_>>().into_iter().map(str::to_owned).collect()
}
