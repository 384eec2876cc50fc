//! The whole masked diff as a file, for what does not fit in a packet.

use std::fs;
use std::path::PathBuf;

use judgectl_evidence::Masked;
use judgectl_evidence::change::Change;
use judgectl_evidence::evidence::whole_diff;
use judgectl_evidence::secrets::Masker;
use judgectl_sys::files;
use tempfile::TempDir;

/// Alone in a private folder, which goes when this is dropped.
pub struct DiffFile {
    pub path: PathBuf,
    _folder: TempDir,
}

impl DiffFile {
    /// `None` if nothing changed or it cannot be written. The packet then names no file.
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
