//! The files of a run at one moment.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use judgectl_evidence::change::{Change, ChangeKind};
use judgectl_evidence::{Masked, TreeId};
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

/// Identifies the state of all a run's folders, with one tree for each and the workspace first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "StoredSnapshotId")]
pub struct SnapshotId(pub Vec<TreeId>);

#[derive(Deserialize)]
#[serde(untagged)]
enum StoredSnapshotId {
    List(Vec<TreeId>),
    /// Ledger format 2 joined the ids with spaces.
    Joined(String),
}

impl From<StoredSnapshotId> for SnapshotId {
    fn from(stored: StoredSnapshotId) -> Self {
        match stored {
            StoredSnapshotId::List(trees) => Self(trees),
            StoredSnapshotId::Joined(ids) => {
                Self(ids.split(' ').map(|id| TreeId(id.into())).collect())
            }
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub id: SnapshotId,
    pub files: Files,
    /// The files that differ from the base, with their patches.
    pub changes: Vec<Change<Masked>>,
    /// The work that has no diff: new folders that were left out for their size, and changed files
    /// that are not checked out.
    pub omitted: Vec<String>,
    /// When each of the `files` was last written, or for a removed one when it may last have been there.
    pub written_at: BTreeMap<String, SystemTime>,
    /// When git last moved `HEAD`, as it does for a stash, a reset or a checkout.
    pub head_moved_at: Option<SystemTime>,
}

impl Snapshot {
    /// Returns the paths of the files that differ between the two snapshots.
    pub fn differences<'s>(&'s self, other: &'s Self) -> BTreeSet<&'s str> {
        differences(&self.files, &other.files)
    }

    /// Returns the changed files that have been written since the `earlier` snapshot, and yet have the
    /// same content. They may have had another in between, as after `git stash` and `git stash pop`.
    pub(super) fn rewritten_since(&self, earlier: &Self) -> BTreeSet<String> {
        let written = self
            .written_at
            .iter()
            .filter(|(path, time)| earlier.written_at.get(*path) != Some(time));
        let paths = written.map(|(path, _)| path);
        paths.filter(|path| self.files.get(*path) == earlier.files.get(*path)).cloned().collect()
    }

    /// Returns the files that have been changed or [rewritten](Self::rewritten_since) since the
    /// `earlier` snapshot.
    pub(super) fn written_since(&self, earlier: &Self) -> BTreeSet<String> {
        let mut paths = self.rewritten_since(earlier);
        paths.extend(self.differences(earlier).into_iter().map(str::to_owned));
        paths
    }

    pub(super) fn has_head_moved_since(&self, earlier: &Self) -> bool {
        self.head_moved_at != earlier.head_moved_at
    }

    /// Returns whether the files are those of the `earlier` snapshot, and none has been rewritten.
    pub fn is_undisturbed_since(&self, earlier: &Self) -> bool {
        self.id == earlier.id && self.written_at == earlier.written_at
    }

    /// Returns the paths of the files that the base does not have.
    pub(super) fn added(&self) -> BTreeSet<&str> {
        let added = self.changes.iter().filter(|change| change.kind == ChangeKind::Added);
        added.map(|change| change.path.as_str()).collect()
    }
}

/// Returns the paths whose content differs between the two sets of files.
pub fn differences<'f>(one: &'f Files, other: &'f Files) -> BTreeSet<&'f str> {
    let paths = one.keys().chain(other.keys());
    paths.filter(|path| one.get(*path) != other.get(*path)).map(String::as_str).collect()
}
