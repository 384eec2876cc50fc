//! What a turn left behind, masked and bounded so that it can be sent and stored.

use serde::{Deserialize, Serialize};

use crate::Masked;
use crate::activity::Activity;
use crate::change::{Change, ChangeKind};
use crate::paths::is_generated;
use crate::quote::fair_share;
use crate::secrets::Masker;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Evidence {
    /// The diff since the goal began. `None` where there is no workspace to compare.
    pub diff: Option<Diff>,
    /// Changes known only from the agent's edit calls.
    #[serde(skip_serializing_if = "Diff::is_empty")]
    pub edits: Diff,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub written_by_gates: Vec<Masked>,
    /// Files written in ignored folders or outside the workspace.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub written_elsewhere: Vec<Masked>,
    /// Commands still running, such as a dev server.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub background: Vec<Masked>,
    pub activity: Activity,
}

impl Evidence {
    /// The paths of the pictures that the work touched, ignored ones included.
    pub fn pictures(&self) -> impl Iterator<Item = &Masked> {
        let paths = self.changes().map(|change| &change.path).chain(&self.written_elsewhere);
        paths.filter(|path| crate::paths::is_picture(path))
    }

    pub fn changes(&self) -> impl Iterator<Item = &FileDiff> {
        self.diff.iter().chain([&self.edits]).flat_map(|diff| &diff.changes)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Diff {
    pub changes: Vec<FileDiff>,
    pub files_left_out: usize,
}

/// A [`Change`] as it is stored and shown.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileDiff {
    pub path: Masked,
    pub kind: ChangeKind,
    #[serde(default, with = "crate::lines::option", skip_serializing_if = "Option::is_none")]
    pub patch: Option<Masked>,
}

const MOST_FILES: usize = 1000;
/// A patch cut shorter than this tells nothing, so fewer files get one instead.
pub const LEAST_PATCH_BYTES: usize = 600;

impl Diff {
    /// Keeps `budget` bytes of the masked patches. Lock files and generated files are only named.
    pub fn new(mut changes: Vec<Change<Masked>>, masker: &Masker, budget: usize) -> Self {
        changes.sort_by_cached_key(|change| is_generated(&change.path));
        let files_left_out = changes.len().saturating_sub(MOST_FILES);
        changes.truncate(MOST_FILES);

        let mut places = budget / LEAST_PATCH_BYTES;
        for change in &mut changes {
            let is_shown = places > 0 && !is_generated(&change.path);
            change.patch.take_if(|_| !is_shown);
            places -= usize::from(change.patch.is_some());
        }
        let sizes = changes.iter().filter_map(|change| Some(change.patch.as_ref()?.len()));
        let share = fair_share(sizes, budget);
        let shown = changes.into_iter().map(|Change { path, kind, patch }| FileDiff {
            path: masker.mask(&path),
            kind,
            patch: patch.map(|patch| patch.excerpt(share)),
        });
        Self { changes: shown.collect(), files_left_out }
    }

    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }
}
