//! The files at one moment, and what comparing such moments tells about the gates.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use judgectl_evidence::Masked;
use judgectl_evidence::change::{Change, ChangeKind};
use serde::{Deserialize, Serialize};

/// The files that differ from the base, by path.
pub type Files = BTreeMap<String, Content>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Content {
    #[serde(rename = "")]
    Removed,
    #[serde(untagged)]
    Hash(String),
}

#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub id: String,
    pub files: Files,
    /// The same files, with their patches.
    pub changes: Vec<Change<Masked>>,
}

impl Snapshot {
    pub fn differences<'s>(&'s self, other: &'s Self) -> BTreeSet<&'s str> {
        differences(&self.files, &other.files)
    }

    fn added(&self) -> BTreeSet<&str> {
        let added = self.changes.iter().filter(|change| change.kind == ChangeKind::Added);
        added.map(|change| change.path.as_str()).collect()
    }
}

pub fn differences<'f>(one: &'f Files, other: &'f Files) -> BTreeSet<&'f str> {
    let paths = one.keys().chain(other.keys());
    paths.filter(|path| one.get(*path) != other.get(*path)).map(String::as_str).collect()
}

/// What the gates have been seen to write, in all rounds so far.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct GateWrites {
    /// Files that changed during some pass.
    ever: BTreeSet<String>,
    /// The files, and the [families](family) of new files, that changed in every pass of a round.
    always: BTreeSet<String>,
}

impl GateWrites {
    pub fn has_seen(&self, path: &str) -> bool {
        self.ever.contains(path) || self.always.contains(&family(path))
    }

    /// Whether the gates write `path`, or a new file like it, on every run.
    pub fn is_output(&self, path: &str) -> bool {
        self.always.contains(path)
            || self.ever.contains(path) && self.always.contains(&family(path))
    }
}

/// The passes of the gates in one round.
#[derive(Default)]
pub struct Passes {
    count: usize,
    /// The files and families that have changed in each of them.
    constant: BTreeSet<String>,
}

impl Passes {
    /// Two would not do: a file may be saved during the first, and formatted by the second.
    const MOST: usize = 3;

    pub fn are_used_up(&self) -> bool {
        self.count >= Self::MOST
    }

    /// Takes in one pass, and returns the files that changed in it and are not the gates' output.
    pub fn add(
        &mut self,
        before: &Snapshot,
        after: &Snapshot,
        known: &mut GateWrites,
    ) -> Vec<String> {
        let (added_before, added_after) = (before.added(), after.added());
        let names = |path: &str| {
            let came_or_went = added_before.contains(path) != added_after.contains(path);
            [Some(path.to_owned()), came_or_went.then(|| family(path))].into_iter().flatten()
        };
        let written = before.differences(after);
        self.count += 1;
        let changed = written.iter().flat_map(|path| names(path));
        self.constant =
            changed.filter(|it| self.count == 1 || self.constant.contains(it)).collect();
        if self.are_used_up() {
            known.always.extend(self.constant.iter().cloned());
        }
        known.ever.extend(written.iter().map(|&path| path.to_owned()));
        let is_output = |path: &&str| names(path).any(|name| known.always.contains(&name));
        written.into_iter().filter(|path| !is_output(path)).map(str::to_owned).collect()
    }
}

/// What a report that is named after the time shares with the next one: `logs/*.xml`.
fn family(path: &str) -> String {
    let top = path.split_once('/').map_or("", |(top, _)| top);
    format!("{top}/*.{}", Path::new(path).extension().unwrap_or_default().display())
}
