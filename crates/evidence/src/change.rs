//! One file's part in a diff.

use serde::{Deserialize, Serialize};

use crate::secrets::{Masker, is_secret_file};
use crate::{Masked, masked};

/// `Patch` is `String` as git gave it, and `Masked` from then on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change<Patch = String> {
    /// Relative to the workspace, with `/` between the parts. A rename is a removal and an addition.
    pub path: String,
    pub kind: ChangeKind,
    /// Unified hunks, from the first `@@` line on. `None` for a binary or oversized file.
    pub patch: Option<Patch>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Added,
    Modified,
    Removed,
}

impl Change {
    /// A secret file's patch is dropped. The path stays as it is, since files are matched by it.
    pub fn masked(self, masker: &Masker) -> Change<Masked> {
        let patch = self.patch.filter(|_| !is_secret_file(&self.path));
        Change { path: self.path, kind: self.kind, patch: patch.map(|patch| masker.mask(&patch)) }
    }
}

/// Every change, uncut.
pub fn whole_diff(changes: &[Change<Masked>], masker: &Masker) -> Masked {
    let file = |change: &Change<Masked>| {
        let patch = change.patch.clone().unwrap_or("(content not shown)\n".into());
        masked!("=== {}\n{}", masker.mask(&change.path).on_one_line(), patch)
    };
    changes.iter().map(file).collect()
}
