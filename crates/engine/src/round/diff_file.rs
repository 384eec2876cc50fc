//! Writes the whole masked diff to a file, so that judges can read what does not fit in a packet.

use std::fs;
use std::path::PathBuf;

use judgectl_evidence::Masked;
use judgectl_evidence::change::Change;
use judgectl_evidence::evidence::whole_diff;
use judgectl_evidence::secrets::Masker;
use judgectl_sys::files;
use tempfile::TempDir;

/// A file with the whole masked diff. It is alone in a private folder, which is deleted when this
/// value is dropped.
pub struct DiffFile {
    pub path: PathBuf,
    _folder: TempDir,
}

impl DiffFile {
    /// Writes the diff of `changes` to a new file. Returns `None` if nothing changed or the file
    /// cannot be written, and the packet then names no diff file.
    pub fn write(changes: &[Change<Masked>], masker: &Masker) -> Option<Self> {
        if changes.is_empty() {
            return None;
        }
        let folder = files::private_temporary_folder().ok()?;
        let path = folder.path().canonicalize().ok()?.join("changes.diff");
        fs::write(&path, whole_diff(changes.to_vec(), masker).as_str()).ok()?;
        Some(Self { path, _folder: folder })
    }
}
