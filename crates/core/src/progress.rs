//! Tells the agent's work from what gates write, and sums it up so that a stall can be seen.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use judgectl_evidence::event::{Action, LogEvent, Status, Step};
use judgectl_evidence::findings::Finding;
use judgectl_evidence::hash;
use judgectl_evidence::paths::is_source;

/// The files that differ from the base, each with a hash of its content, or "" if it is gone.
pub type Files = BTreeMap<String, String>;

/// What one round hands to the next.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Traces {
    /// Files that only gates change, as they last left them. `None` is as in the base.
    pub by_gates: BTreeMap<String, Option<String>>,
    /// Files written where snapshots do not reach.
    pub elsewhere: Files,
    /// Changes to protected files that the person has been shown. Resuming accepts them.
    pub protected: Files,
    /// When the round ended, in milliseconds since the Unix epoch.
    pub at: u64,
}

impl Traces {
    /// Updates `by_gates`, given the files just `before` the gates ran and just `after`.
    ///
    /// A coverage file stays the gates' although the agent's own test run rewrites it. A source
    /// file stays the agent's although a formatter among the gates rewrites it.
    pub fn attribute(&mut self, before: &Files, after: &Files, journal: &[LogEvent]) {
        let written = differing(before, after).into_iter().map(str::to_owned);
        let paths: BTreeSet<String> = written.chain(self.by_gates.keys().cloned()).collect();
        for path in paths {
            let as_left = self.by_gates.get(&path).and_then(Option::as_ref);
            let touched = before.get(&path) != as_left;
            if touched && (is_source(&path) || steps(journal).any(|step| names(step, &path))) {
                self.by_gates.remove(&path);
            } else {
                let left = after.get(&path).cloned();
                self.by_gates.insert(path, left);
            }
        }
    }

    /// Drops the `protected_path` findings that the gates caused or the person has `accepted`.
    pub fn settle_protected(
        &mut self,
        findings: &mut Vec<Finding<String>>,
        files: &Files,
        accepted: &Files,
    ) {
        self.protected.clear();
        findings.retain(|Finding { kind, path, .. }| {
            if !kind.is_blocking() {
                return true;
            }
            self.protected.extend(files.get(path).map(|content| (path.clone(), content.clone())));
            !self.by_gates.contains_key(path) && files.get(path) != accepted.get(path)
        });
    }

    /// A hash of the agent's changes, or `None` if there are none.
    pub fn fingerprint(&self, files: &Files) -> Option<String> {
        let own = files.iter().filter(|(path, _)| !self.by_gates.contains_key(*path));
        let parts: Vec<_> = own.chain(&self.elsewhere).flat_map(<[_; 2]>::from).collect();
        (!parts.is_empty()).then(|| hash(parts))
    }
}

fn differing<'f>(one: &'f Files, other: &'f Files) -> BTreeSet<&'f str> {
    let paths = one.keys().chain(other.keys());
    paths.filter(|path| one.get(*path) != other.get(*path)).map(String::as_str).collect()
}

pub fn steps(journal: &[LogEvent]) -> impl Iterator<Item = &Step> {
    journal.iter().filter_map(|event| match event {
        LogEvent::Step(step) => Some(step),
        _ => None,
    })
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
    let ran = steps(journal).filter(|step| step.status != Status::Refused);
    let calls = ran.map(|step| match &step.action {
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
