//! The secret files that a commit holds.

use std::path::Path;
use std::{fs, io};

use bstr::ByteSlice;
use judgectl_evidence::secrets::is_secret_file;

use crate::git::Git;
use crate::repository::CommitFiles;
use crate::tree_edits::TreeEntry;
use crate::{FileContent, FileVersion, SnapshotError, Store, commit_of, first_snapshot};

/// The file in a store that lists the secret files of the commit at the start.
const START_SECRETS_FILE: &str = "start-secrets";

/// Returns each secret file that the commit `rev` holds in `workspace`. There are none if git does not
/// know that commit.
pub fn committed_secret_files(
    workspace: &Path,
    rev: &str,
) -> Result<Vec<FileVersion>, SnapshotError> {
    let Some(commit) = commit_of(workspace, rev) else { return Ok(Vec::new()) };
    Ok(read_files(workspace, &list_secret_files(workspace, &commit)?))
}

/// Returns the records of `git ls-tree -z` for the secret files of `commit`.
fn list_secret_files(workspace: &Path, commit: &str) -> Result<String, SnapshotError> {
    let listing = Git::User(workspace).bytes(&["ls-tree", "-r", "-z", commit])?;
    let listing = listing.to_str_lossy();
    let is_secret = |record: &&str| {
        record.trim_end_matches('\0').split_once('\t').is_some_and(|(_, path)| is_secret_file(path))
    };
    Ok(listing.split_inclusive('\0').filter(is_secret).collect())
}

/// Returns the regular files of a `listing` that git can still read.
fn read_files(workspace: &Path, listing: &str) -> Vec<FileVersion> {
    let read = |record: &str| {
        let (object, path) = record.split_once('\t')?;
        let ("100644" | "100755", id) = object.split_once(" blob ")? else { return None };
        let bytes = Git::User(workspace).bytes(&["cat-file", "blob", id]).ok()?;
        Some(FileVersion { path: path.into(), content: FileContent::File(bytes) })
    };
    listing.split('\0').filter_map(read).collect()
}

impl Store {
    /// Records which of the `files` of the commit at the start are secret files.
    pub(crate) fn save_secret_files_at_start(
        &self,
        files: &CommitFiles,
    ) -> Result<(), SnapshotError> {
        let records = files.iter().filter_map(|(TreeEntry { path, mode, id }, _)| {
            let path = path.to_string_lossy();
            is_secret_file(&path).then(|| format!("{mode} blob {id}\t{path}\0"))
        });
        fs::write(self.dir.join(START_SECRETS_FILE), records.collect::<String>())
            .map_err(SnapshotError::io(&self.dir))
    }

    /// Forgets the recorded secret files, after the store has taken over another store's start.
    pub(crate) fn forget_secret_files_at_start(&self) -> Result<(), SnapshotError> {
        match fs::remove_file(self.dir.join(START_SECRETS_FILE)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed.map_err(SnapshotError::io(&self.dir)),
        }
    }

    /// Returns each secret file in the commit that was checked out when the store was created. Only
    /// that content is the project's, and its values must stay masked after the file is gone.
    pub fn secret_files_at_start(&self) -> Result<Vec<FileVersion>, SnapshotError> {
        let stored = self.dir.join(START_SECRETS_FILE);
        if let Ok(listing) = fs::read_to_string(&stored) {
            return Ok(read_files(&self.workspace, &listing));
        }
        match fs::read_to_string(self.dir.join(first_snapshot::START_COMMIT_FILE)) {
            Ok(start) => committed_secret_files(&self.workspace, &start),
            Err(_) => Ok(Vec::new()),
        }
    }
}
