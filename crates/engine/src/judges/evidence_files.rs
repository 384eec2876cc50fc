//! Writes the evidence that does not fit in a packet to files that the judges can read.

use std::fs;
use std::path::{Path, PathBuf};

use judgectl_evidence::Masked;
use judgectl_evidence::activity::Activity;
use judgectl_evidence::change::Change;
use judgectl_evidence::evidence::whole_diff;
use judgectl_evidence::packet::all_calls;
use judgectl_evidence::secrets::Masker;
use judgectl_sys::files;
use tempfile::TempDir;

/// Two files for the judges to read: the whole masked diff, and the agent's tool calls with their
/// output. They are alone in a private folder, which is deleted when this value is dropped.
pub struct EvidenceFiles {
    pub diff: PathBuf,
    pub calls: PathBuf,
    _folder: TempDir,
}

impl EvidenceFiles {
    /// Writes the masked diff and the agent's tool calls to files that the judges can read. Returns
    /// `None` if nothing changed or they cannot be written, and the packet then names no file and
    /// holds all that it can itself.
    pub fn write(changes: &[Change<Masked>], activity: &Activity, masker: &Masker) -> Option<Self> {
        if changes.is_empty() {
            return None;
        }
        let folder = files::private_temporary_folder().ok()?;
        let root = folder.path().canonicalize().ok()?;
        let [diff, calls] = ["changes.diff", "calls.txt"].map(|name| root.join(name));
        fs::write(&diff, whole_diff(changes.to_vec(), masker).as_str()).ok()?;
        fs::write(&calls, all_calls(activity).as_str()).ok()?;
        Some(Self { diff, calls, _folder: folder })
    }

    pub fn folder(&self) -> Option<&Path> {
        self.diff.parent()
    }
}
