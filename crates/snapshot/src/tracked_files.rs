//! Compares the files that git tracks with the workspace and a commit, by their metadata alone.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use judgectl_evidence::secrets::is_secret_file;
use rayon::prelude::*;
use rustix::fs::{AtFlags, Mode, OFlags, Stat};

use crate::git_index::{GitIndex, IndexEntry};
use crate::repository::CommitFiles;
use crate::stamp::{self, Stamp};
use crate::tree_edits::{MAX_COPIED_BYTES, TreeEntry};

/// The files of a commit, sorted by whether the workspace is known to have them unchanged.
pub(crate) struct CommitComparison {
    /// The commit's files that the workspace has unchanged, by their paths in the workspace.
    pub borrowed: Vec<TreeEntry>,
    pub others: CommitFiles,
    pub index: GitIndex,
}

/// Tracked files that the workspace has in one folder. All paths are relative to the workspace.
#[derive(Default)]
pub(crate) struct TrackedFolder {
    pub path: PathBuf,
    /// The name of each tracked file with the digest of its metadata, which is unknown unless the
    /// file is among the `unchanged`.
    pub stamps: Vec<(OsString, Stamp)>,
    pub sizes: Vec<u64>,
    pub submodules: Vec<PathBuf>,
    /// The files that are byte for byte as in the commit, each with its position among the commit's.
    pub unchanged: Vec<(usize, TreeEntry)>,
}

/// Finds which files in the git `index` are unchanged from the `committed` ones, for the repository
/// at `base` in the `workspace`, and groups the results by folder. A folder is returned several
/// times if its subfolders come between its files.
pub(crate) fn examine(
    workspace: &Path,
    base: &Path,
    index: &GitIndex,
    committed: &CommitFiles,
) -> Vec<TrackedFolder> {
    let have_same_folder = |one: &IndexEntry, other: &IndexEntry| {
        one.path.parent().map(Path::as_os_str) == other.path.parent().map(Path::as_os_str)
    };
    let neighbours = index.entries().par_chunk_by(have_same_folder);
    neighbours.filter_map(|entries| examine_folder(workspace, base, entries, committed)).collect()
}

/// Finds which files of the git index `entries`, which are all in one folder, are unchanged from
/// the `committed` ones. Returns `None` if that folder is gone.
fn examine_folder(
    workspace: &Path,
    base: &Path,
    entries: &[IndexEntry],
    committed: &CommitFiles,
) -> Option<TrackedFolder> {
    let path: PathBuf = base.join(entries.first()?.path.parent()?).components().collect();
    let flags = OFlags::DIRECTORY | OFlags::CLOEXEC;
    let opened = rustix::fs::open(workspace.join(&path), flags, Mode::empty()).ok()?;
    let mut folder = TrackedFolder { path, ..TrackedFolder::default() };
    for entry in entries {
        let Some(name) = entry.path.file_name() else { continue };
        let Ok(stat) = rustix::fs::statat(&opened, name, AtFlags::SYMLINK_NOFOLLOW) else {
            continue;
        };
        let path = folder.path.join(name);
        let Some(mode) = stamp::mode(&stat) else {
            folder.submodules.push(path);
            continue;
        };
        let mut stamp = Stamp::UNKNOWN;
        if let Some(position) = position_if_unchanged(entry, &stat, committed) {
            let id = committed[position].0.id.clone();
            folder.unchanged.push((position, TreeEntry { path, mode: mode.into(), id }));
            stamp = Stamp::of(&stat);
        }
        folder.stamps.push((name.to_owned(), stamp));
        folder.sizes.push(stat.st_size as u64);
    }
    Some(folder)
}

/// Returns the position of a tracked file among the `committed` ones, if a snapshot may refer to its
/// blob there.
fn position_if_unchanged(
    entry: &IndexEntry,
    stat: &Stat,
    committed: &CommitFiles,
) -> Option<usize> {
    let path = entry.path.as_os_str();
    let position =
        committed.binary_search_by_key(&path, |(object, _)| object.path.as_os_str()).ok()?;
    let (object, blob_size) = &committed[position];
    // The file and its blob differ in size if git converts the file, as for line endings or LFS.
    let size = stat.st_size as u64;
    let is_unchanged = entry.vouches_for(object, stat)
        && *blob_size == Some(size)
        && size <= MAX_COPIED_BYTES
        && !is_secret_file(&path.to_string_lossy());
    is_unchanged.then_some(position)
}
