//! One file's part in a diff.

use serde::{Deserialize, Serialize};

use crate::excerpt::plain;
use crate::secrets::{Masker, is_secret_file};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    /// Relative to the workspace, with `/` between the parts. A rename is a removal and an addition.
    pub path: String,
    pub kind: ChangeKind,
    /// Unified hunks, from the first `@@` line on. `None` for a binary or oversized file.
    #[serde(default, with = "crate::lines::option", skip_serializing_if = "Option::is_none")]
    pub patch: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Added,
    Modified,
    Removed,
}

impl Change {
    /// Comes before anything quotes or cuts the patch. A secret file's is dropped.
    pub fn masked(self, masker: &Masker) -> Self {
        let patch = self.patch.filter(|_| !is_secret_file(&self.path));
        Self { patch: patch.map(|patch| masker.mask(&plain(&patch)).into_owned()), ..self }
    }
}
