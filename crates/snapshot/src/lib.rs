//! Snapshots of a workspace, kept in a private git directory.
//!
//! Git stores and compares the trees, but never sees the workspace. This crate walks the workspace
//! itself, and compares it with a manifest of the last snapshot, under the ignore rules of the
//! start. As a result, no edit to the person's index, attributes, config or `.gitignore` hides a
//! change, none of their hooks or filters runs, and a snapshot that finds no change starts no
//! process.

mod absent_changes;
mod base_commit;
mod checkout;
mod committed_secrets;
mod diff;
mod error;
mod file_names;
mod file_versions;
mod first_snapshot;
mod git;
mod git_index;
mod ignore_rules;
mod manifest;
mod omissions;
mod other_checkouts;
mod ownership;
mod pack;
mod package;
mod patch;
mod reduced_repository;
mod repository;
mod restore;
mod revision;
mod scan;
mod stamp;
mod stand_in_repository;
mod start_checkpoint;
mod start_inventory;
mod tracked_files;
mod tree;
mod tree_edits;
mod worktree;

use std::collections::HashMap;
use std::io::{self, BufRead};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use bstr::ByteVec;
pub use judgectl_evidence::TreeId;
use judgectl_sys::files;
use judgectl_sys::process::blocking;
pub use judgectl_sys::process::blocking::{CancelOnDrop, cancellable};

pub use self::base_commit::BaseCommit;
pub use self::checkout::{Checkout, CheckoutStatus, Commit};
pub use self::committed_secrets::committed_secret_files;
pub use self::diff::ChangedFile;
pub use self::error::SnapshotError;
pub use self::file_versions::{FileContent, FileVersion};
use self::git::Git;
use self::manifest::{Index, Manifest};
use self::omissions::InitialOmissions;
pub use self::other_checkouts::{other_checkouts, work_missing_from};
pub use self::ownership::{
    FilesByOwner, Owner, holds_secrets, is_certificate, is_history, is_installed, unignored_since,
};
pub use self::package::repository_around;
pub use self::patch::Patch;
pub use self::reduced_repository::create_reduced_repository;
pub use self::repository::is_linked_worktree;
pub use self::restore::{RestorePlan, Restored, Untouched};
pub use self::revision::{commit_at, commit_of, file_at, head_moved_at, is_merged};
use self::scan::Scan;
pub use self::stand_in_repository::{LayeredWorkspace, StandIn};
pub use self::start_checkpoint::StartCheckpoint;
pub use self::start_inventory::{Coverage, StartInventory};
pub use self::tree_edits::MAX_COPIED_BYTES;
pub use self::worktree::{Worktree, same_folder_in_checkout, worktrees};

/// The time limit for one git command. It is ample for copying the largest snapshot to a slow disk.
pub const GIT_DEADLINE: Duration = blocking::DEFAULT_DEADLINE;

/// The maximum number of new files that one snapshot may copy. Files that the workspace's
/// repository tracks are not counted.
pub const MAX_FILES: usize = 20_000;
/// The maximum total size, in bytes, of the new files that one snapshot may copy.
pub const MAX_BYTES: u64 = 500_000_000;

/// The private git directory that holds one run's snapshots of one folder. Two processes may take
/// snapshots at the same time, and each gets a correct tree.
///
/// The methods of a store block. Use [`cancellable`] to call them from an async task.
pub struct Store {
    dir: PathBuf,
    workspace: PathBuf,
    /// The path of the run's working folder, relative to the workspace. It is empty unless the run
    /// works in a package inside a larger repository.
    package: PathBuf,
    /// The cached manifest, which records the files that the last snapshot saw. A failed snapshot
    /// clears the cache, because it may have updated the manifest only in part.
    manifest: Mutex<Option<Manifest>>,
    /// The commits that the first snapshot has compared with the workspace, by their checkout and
    /// id. The base of a run's diff is often one of these commits.
    compared: Mutex<HashMap<(PathBuf, String), tracked_files::CommitComparison>>,
}

impl Store {
    /// Creates a store in `dir`, and takes its first snapshot of `workspace`. Files that match
    /// `protected_patterns` are included even if git ignores them, unless they are in build output.
    pub fn create(
        dir: &Path,
        workspace: &Path,
        protected_patterns: &[String],
    ) -> Result<Self, SnapshotError> {
        Self::create_around(dir, workspace, workspace, protected_patterns)
    }

    /// Creates a store as [`Self::create`] does, for a run whose `working_folder` may be a package
    /// inside the `workspace`.
    pub fn create_around(
        dir: &Path,
        workspace: &Path,
        working_folder: &Path,
        protected_patterns: &[String],
    ) -> Result<Self, SnapshotError> {
        files::create_private_folder(dir).map_err(SnapshotError::io(dir))?;
        // Only an existing store may lack its workspace.
        workspace.metadata().map_err(SnapshotError::io(workspace))?;
        let store = Self::at(dir, workspace, working_folder)?;
        store.save_package()?;
        let manifest = first_snapshot::take(&store, protected_patterns)?;
        InitialOmissions::save(&store, &manifest)?;
        manifest.save(&store.dir)?;
        Ok(Self { manifest: Mutex::new(Some(manifest)), ..store })
    }

    /// Opens the snapshot store in `dir`. If its workspace has been deleted, its snapshot is the
    /// empty tree.
    pub fn open(dir: &Path, working_folder: &Path) -> Result<Self, SnapshotError> {
        let manifest = Manifest::load(dir)?;
        if !["HEAD", "config", "objects/pack", "refs"].iter().all(|part| dir.join(part).exists()) {
            return Err(SnapshotError::IncompleteStore { dir: dir.display().to_string() });
        }
        let store = Self::at(dir, package::workspace_of(dir, working_folder), working_folder)?;
        Ok(Self { manifest: Mutex::new(Some(manifest)), ..store })
    }

    fn at(dir: &Path, workspace: &Path, working_folder: &Path) -> Result<Self, SnapshotError> {
        let resolve = |path: &Path| files::resolve_path(path).map_err(SnapshotError::io(path));
        let package =
            working_folder.strip_prefix(workspace).map(Path::to_owned).unwrap_or_default();
        Ok(Self {
            dir: resolve(dir)?,
            workspace: resolve(workspace)?,
            package,
            manifest: Mutex::default(),
            compared: Mutex::default(),
        })
    }

    pub fn workspace(&self) -> &Path {
        &self.workspace
    }

    /// Takes a snapshot of the workspace, and returns the id of its tree.
    pub fn snapshot(&self) -> Result<TreeId, SnapshotError> {
        self.take_snapshot(true)
    }

    /// Takes a snapshot even if the new files exceed [`MAX_FILES`] or [`MAX_BYTES`]. A restore needs
    /// that, since it may be the way to get rid of them.
    pub fn snapshot_without_limits(&self) -> Result<TreeId, SnapshotError> {
        self.take_snapshot(false)
    }

    fn take_snapshot(&self, is_limited: bool) -> Result<TreeId, SnapshotError> {
        let mut cached = self.manifest.lock().unwrap_or_else(PoisonError::into_inner);
        let mut manifest = cached.take().map_or_else(|| Manifest::load(&self.dir), Ok)?;
        let stale = scan::stale_folders(&self.workspace, &manifest);
        let is_index_new = manifest.index.as_ref().is_some_and(Index::has_changed);
        let tree = match manifest.tree.clone() {
            Some(tree) if stale.is_empty() && !is_index_new => tree,
            last => {
                let omissions = InitialOmissions::load(&self.dir);
                let mut scan = Scan::new(self, &mut manifest, stale, omissions)?;
                scan.is_limited = is_limited;
                if is_index_new {
                    scan.track_new_files()?;
                }
                while let Some(folder) = scan.pending.pop_first() {
                    scan.visit(&folder)?;
                }
                let tree = scan.edits.apply(self, last.as_ref())?;
                manifest.tree = Some(tree.clone());
                manifest.save(&self.dir)?;
                tree
            }
        };
        *cached = Some(manifest);
        Ok(tree)
    }

    /// Returns the name of every file in `tree`. This method only reads, so it may run during a
    /// snapshot.
    pub fn paths(&self, tree: &TreeId) -> Result<Vec<String>, SnapshotError> {
        self.read(&["ls-tree", "-r", "-z", "--name-only", "--end-of-options", &tree.0], |output| {
            output.split(0).map(|path| Ok(self.name_of(&path?.into_string_lossy()))).collect()
        })
    }

    /// Lists every file in `tree`, with its mode and the id of its content.
    pub fn blobs(&self, tree: &TreeId) -> Result<BlobListing, SnapshotError> {
        let list = ["ls-tree", "-r", "-z", "--end-of-options", &tree.0];
        let listing = self.read(&list, git::read_all)?.into_string_lossy();
        let listing = BlobListing(listing);
        if self.package.as_os_str().is_empty() {
            return Ok(listing);
        }
        let record = |(path, blob)| format!("{blob}\t{}\0", self.name_of(path));
        Ok(BlobListing(listing.files().map(record).collect()))
    }

    /// Returns the absolute paths of the files and folders that the last snapshot skipped. The
    /// contents of a skipped folder are not listed.
    pub fn ignored(&self) -> Vec<PathBuf> {
        let manifest = self.manifest.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(Manifest { folders, .. }) = &*manifest else { return Vec::new() };
        let paths = folders.iter().flat_map(|(path, folder)| {
            folder.skipped.iter().map(|name| self.workspace.join(&**path).join(name))
        });
        paths.collect()
    }

    /// Returns the folder that holds judgectl's runs, relative to the workspace, if the store is
    /// inside the workspace. That folder is the store's grandparent, or the outermost folder below
    /// it that is still inside the workspace.
    fn runs_folder(&self) -> Option<&Path> {
        let inside = self.dir.strip_prefix(&self.workspace).ok()?;
        inside.ancestors().take(3).filter(|folder| folder.file_name().is_some()).last()
    }

    /// Runs a git command that only reads objects. Such a command fails only if objects are lost,
    /// so a failure is reported as damage to the store.
    fn read<T>(
        &self,
        args: &[&str],
        read: impl FnOnce(&mut dyn BufRead) -> io::Result<T>,
    ) -> Result<T, SnapshotError> {
        Git::PrivateWithAlternates(&self.dir).run(args, |_| Ok(()), read).map_err(|error| {
            match error {
                SnapshotError::Git { message, .. } => SnapshotError::damaged(&self.dir, message),
                other => other,
            }
        })
    }
}

/// The files of a tree, in the form of `git ls-tree -z`.
pub struct BlobListing(String);

impl BlobListing {
    /// Returns the name of each file, with the id of its content and any mode other than 100644.
    pub fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        let records = self.0.split('\0').filter_map(|record| record.split_once('\t'));
        records.map(|(blob, name)| (name, blob.strip_prefix("100644 blob ").unwrap_or(blob)))
    }
}

/// Returns the version of the `git` on the PATH, such as `2.47.3`.
pub fn git_version() -> Result<String, SnapshotError> {
    let line = Git::User(Path::new("/")).line(&["version"])?;
    Ok(line.trim_start_matches("git version ").to_owned())
}
