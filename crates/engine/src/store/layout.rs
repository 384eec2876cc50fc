//! The names of the files in a run's folder.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use judgectl_core::run::AttachmentId;
use judgectl_messages::Explain;
use judgectl_sys::{files, text};
use serde::Serialize;

use super::error::cannot_write;

pub const LEDGER: &str = "ledger.jsonl";
pub const ATTACHMENTS: &str = "attachments";
pub const SNAPSHOTS: &str = "snapshots";
/// The folder for files that may be the person's only copy. It is never pruned.
pub const KEPT: &str = "kept";
/// The name of the file in a run's folder in which a progress view may store what it shows of a
/// round that is under way.
pub const PROGRESS: &str = "progress.json";

/// Returns a short name for a workspace's path, for use as the name of a folder.
pub fn name_for(workspace: &Path) -> String {
    judgectl_evidence::hash([workspace.as_os_str().as_encoded_bytes()])[..16].into()
}

/// Returns where the run in `run`, which began in `origin`, keeps the snapshots of `folder`.
pub fn snapshots_folder(run: &Path, origin: &Path, folder: &Path) -> PathBuf {
    if folder == origin {
        run.join(SNAPSHOTS)
    } else {
        run.join(format!("{SNAPSHOTS}-{}", name_for(folder)))
    }
}

/// Lists the folders that hold the snapshots of the run in `run`.
pub fn snapshot_folders(run: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    files::entries(run).filter(|path| {
        path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(SNAPSHOTS))
    })
}

pub fn remove_snapshots(run: &Path) {
    snapshot_folders(run).for_each(|folder| drop(fs::remove_dir_all(folder)));
}

pub fn attachment_path(run: &Path, id: &AttachmentId) -> PathBuf {
    run.join(ATTACHMENTS).join(&id.0).with_extension("json")
}

/// Stores `value` as an attachment of the run, named by its hash. The ledger stays small, and its
/// own hashes still cover the value.
pub fn attach(run: &Path, value: &impl Serialize) -> Result<AttachmentId> {
    let bytes = serde_json::to_vec(value)?;
    let id = AttachmentId(judgectl_evidence::hash([&bytes]));
    text::write(&attachment_path(run, &id), bytes).explain(|| cannot_write(run))?;
    Ok(id)
}
