//! Tells the files that the gates write on every run from files that something else is writing.
//!
//! A release needs a pass of the gates over exactly the judged files. Only the gates' own output is
//! exempt, so a file earns that name by observation: it changes in every pass, and it stays as it is
//! during a pause in which no gate runs.

use std::collections::BTreeSet;
use std::path::Path;

use judgectl_evidence::Masked;
use judgectl_evidence::check::CheckRun;
use judgectl_evidence::paths::is_source;
use serde::{Deserialize, Serialize};

use super::snapshot::Snapshot;

/// The number of times that the gates run before the round pauses to see whether another process is
/// writing files. Two would not be enough, because a file may be saved during the first pass and
/// formatted by the second.
const PASSES_BEFORE_PAUSE: usize = 3;

/// What the gates have been seen to write, in all rounds so far.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct GateWrites {
    /// The files that have changed at least once while the gates were running.
    ever: BTreeSet<String>,
    /// The files, and the [families](family) of new files, that are known to be the gates' output.
    always: BTreeSet<String>,
    /// The files that the gates write again with the same content. That happened in two passes in a
    /// row, and not in the pause after them.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    rewritten: BTreeSet<String>,
    /// The files that changed when the gates were tried before the first turn.
    at_start: BTreeSet<String>,
    /// The gates that passed when they were tried before the first turn, and so ran to their end.
    passed_at_start: Vec<Masked>,
}

impl GateWrites {
    /// Notes what changed while the gates were tried before the first turn.
    pub(super) fn note_start(&mut self, before: &Snapshot, after: &Snapshot, gates: &[CheckRun]) {
        self.at_start = before.differences(after).into_iter().map(str::to_owned).collect();
        self.ever.extend(self.at_start.iter().cloned());
        let passed = gates.iter().filter(|gate| gate.passed);
        self.passed_at_start = passed.map(|gate| gate.command.clone()).collect();
    }

    /// Returns whether `path`, or a new file like it, has ever changed while the gates ran.
    pub fn has_seen(&self, path: &str) -> bool {
        self.ever.contains(path) || self.always.contains(&family(path))
    }

    /// Returns whether the gates write `path`, or a new file like it, on every run.
    pub fn is_output(&self, path: &str) -> bool {
        self.always.contains(path)
            || self.ever.contains(path) && self.always.contains(&family(path))
    }

    /// Returns whether the gates are known to write `path`, with new or with the same content.
    fn rewrites(&self, path: &str) -> bool {
        self.rewritten.contains(path) || self.has_seen(path)
    }

    /// Returns whether a file that was there at the start could be the output of these `gates`.
    ///
    /// Such a file is part of the project, so it needs more evidence than a new file does.
    fn could_rewrite(&self, path: &str, gates: &[Masked]) -> bool {
        let ran_without_writing = gates.iter().all(|gate| self.passed_at_start.contains(gate));
        self.at_start.contains(path) || !ran_without_writing && !is_source(path)
    }
}

/// The step that a round takes after a pass of the gates, or after the pause between two passes.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum PassResult {
    /// The gates have run on the files as they now are.
    Settled,
    RunAgain,
    /// Wait with no gate running, to see whether the files still change.
    Pause,
    /// Something other than the gates keeps changing these files.
    Moving(Vec<String>),
}

/// The state of the repeated runs of all gates in one round, which tell the gates' own output from
/// files that another process writes.
#[derive(Default)]
pub(super) struct Passes {
    count: usize,
    /// The files, and the patterns of new files such as `logs/*.xml`, that have changed in every
    /// run of the gates so far.
    constant: BTreeSet<String>,
    /// The files that were written again with the same content during the last pass. The gates may
    /// have run on other content for a moment, so not even a failure counts until that is
    /// explained.
    rewritten: BTreeSet<String>,
    /// Whether the gates need not run again, because in their last run one failed or only their own
    /// output was written.
    is_conclusive: bool,
}

impl Passes {
    /// Records one pass of `gates` from the snapshots before and after it, and returns the next
    /// step. `has_failed` tells whether a gate failed in it.
    pub fn add(
        &mut self,
        (before, after): (&Snapshot, &Snapshot),
        gates: &[Masked],
        has_failed: bool,
        known: &mut GateWrites,
    ) -> PassResult {
        let added_before = before.added();
        let added_after = after.added();
        let names = |path: &str| {
            let came_or_went = added_before.contains(path) != added_after.contains(path);
            [Some(path.to_owned()), came_or_went.then(|| family(path))].into_iter().flatten()
        };
        let is_new = |path: &str| added_before.contains(path) || added_after.contains(path);
        let written = before.differences(after);
        known.ever.extend(written.iter().map(|&path| path.to_owned()));

        self.count += 1;
        let candidates =
            written.iter().filter(|path| is_new(path) || known.could_rewrite(path, gates));
        self.constant = candidates
            .flat_map(|path| names(path))
            .filter(|name| self.count == 1 || self.constant.contains(name))
            .collect();
        if self.count > PASSES_BEFORE_PAUSE {
            known.always.extend(self.constant.iter().cloned());
        }

        let is_output = |path: &&str| names(path).any(|name| known.always.contains(&name));
        let unchecked: Vec<_> =
            written.into_iter().filter(|path| !is_output(path)).map(str::to_owned).collect();
        self.is_conclusive = has_failed || unchecked.is_empty();

        // A generator or a formatter may write the same content again. Git does that only to bring
        // back what it has taken away, even if a gate has started it.
        let may_be_gates = !after.has_head_moved_since(before);
        let mut rewritten = after.rewritten_since(before);
        rewritten.retain(|path| !(may_be_gates && known.rewrites(path)));
        let rewritten_before = std::mem::replace(&mut self.rewritten, rewritten);
        if !self.rewritten.is_empty() {
            let is_habit = may_be_gates && self.rewritten.is_subset(&rewritten_before);
            return match self.count {
                ..=PASSES_BEFORE_PAUSE if is_habit => PassResult::Pause,
                ..PASSES_BEFORE_PAUSE => PassResult::RunAgain,
                _ => PassResult::Moving(self.rewritten.iter().cloned().collect()),
            };
        }
        match self.count {
            _ if self.is_conclusive => PassResult::Settled,
            ..PASSES_BEFORE_PAUSE => PassResult::RunAgain,
            PASSES_BEFORE_PAUSE if !self.constant.is_empty() => PassResult::Pause,
            _ => PassResult::Moving(unchecked),
        }
    }

    /// Compares the snapshots before and after the pause in which no gate ran, and returns the next
    /// step.
    pub fn add_pause(
        &mut self,
        (before, after): (&Snapshot, &Snapshot),
        known: &mut GateWrites,
    ) -> PassResult {
        let written = after.written_since(before);
        if !written.is_empty() {
            return PassResult::Moving(written.into_iter().collect());
        }
        known.rewritten.append(&mut self.rewritten);
        if self.is_conclusive { PassResult::Settled } else { PassResult::RunAgain }
    }
}

/// Returns a glob pattern made of the top folder and the extension of `path`, such as `logs/*.xml`.
/// A gate's report file with a timestamp in its name shares this pattern with the next report.
fn family(path: &str) -> String {
    let top = path.split_once('/').map_or("", |(top, _)| top);
    format!("{top}/*.{}", Path::new(path).extension().unwrap_or_default().display())
}
