//! What a turn left behind, masked and bounded so that it can be sent and stored.

use serde::{Deserialize, Serialize};

use crate::activity::Activity;
use crate::change::Change;
use crate::excerpt::excerpt;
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
    pub written_by_gates: Vec<String>,
    /// Files written in ignored folders or outside the workspace.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub written_elsewhere: Vec<String>,
    /// Commands still running, such as a dev server.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub background: Vec<String>,
    pub activity: Activity,
}

impl Evidence {
    pub fn changes(&self) -> impl Iterator<Item = &Change> {
        self.diff.iter().chain([&self.edits]).flat_map(|diff| &diff.changes)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Diff {
    pub changes: Vec<Change>,
    pub files_left_out: usize,
}

const MOST_FILES: usize = 1000;
/// A patch cut shorter than this tells nothing, so fewer files get one instead.
pub const LEAST_PATCH_BYTES: usize = 600;

impl Diff {
    /// Keeps `budget` bytes of the masked patches. Lock files and generated files are only named.
    pub fn new(mut changes: Vec<Change>, masker: &Masker, budget: usize) -> Self {
        changes.sort_by_cached_key(|change| is_generated(&change.path));
        let files_left_out = changes.len().saturating_sub(MOST_FILES);
        changes.truncate(MOST_FILES);

        let mut places = budget / LEAST_PATCH_BYTES;
        for change in &mut changes {
            let is_shown = places > 0 && !is_generated(&change.path);
            change.patch.take_if(|_| !is_shown);
            places -= usize::from(change.patch.is_some());
            change.path = masker.mask(&change.path).into_owned();
        }
        let sizes = changes.iter().filter_map(|change| Some(change.patch.as_ref()?.len()));
        let share = fair_share(sizes, budget);
        for patch in changes.iter_mut().filter_map(|change| change.patch.as_mut()) {
            *patch = excerpt(patch, share).into_owned();
        }
        Self { changes, files_left_out }
    }

    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }
}
