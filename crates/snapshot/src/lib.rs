//! Snapshots of a workspace, kept in a private git directory.
//!
//! Git stores and compares the trees, but is never shown the workspace. This crate walks it, against
//! a manifest of what it last saw and the ignore rules as they stood at the start. So nothing done
//! to the person's index, attributes, config or `.gitignore` hides a change, nothing of theirs is
//! run, and a snapshot that finds no change starts no process.

mod beginning;
mod checkout;
mod diff;
mod earlier;
mod error;
mod git;
mod head;
mod import;
mod manifest;
mod names;
mod omissions;
mod other_checkouts;
mod patch;
mod repository;
mod restore;
mod revision;
mod rules;
mod scan;
mod stamp;
mod start;
mod worktree;

use std::io::{self, BufRead};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use bstr::ByteVec;
pub use judgectl_evidence::TreeId;
use judgectl_sys::files;
use judgectl_sys::process::blocking;
pub use judgectl_sys::process::blocking::{CancelOnDrop, cancellable};

pub use self::beginning::Beginning;
pub use self::checkout::{Checkout, CheckoutStatus, Commit};
pub use self::diff::ChangedFile;
pub use self::earlier::{EarlierContent, EarlierFile};
pub use self::error::SnapshotError;
use self::git::Git;
pub use self::head::copy_head;
pub use self::import::MAX_COPIED_BYTES;
use self::manifest::{Index, Manifest};
use self::omissions::InitialOmissions;
pub use self::other_checkouts::{other_checkouts, work_missing_from};
pub use self::patch::Patch;
pub use self::repository::is_linked_worktree;
pub use self::restore::{Restored, Untouched};
pub use self::revision::{commit_at, commit_of, file_at};
use self::scan::Scan;
pub use self::worktree::{Worktree, counterpart, worktrees};

/// The time limit for one git command. It is ample for copying the largest snapshot to a slow disk.
pub const GIT_DEADLINE: Duration = blocking::DEFAULT_DEADLINE;

/// How many new files one snapshot may copy. What the workspace's repository tracks is not counted.
pub const MAX_FILES: usize = 20_000;
/// How many bytes those files may hold.
pub const MAX_BYTES: u64 = 500_000_000;

/// One run's private git directory. Two processes that snapshot at once each get a true tree.
///
/// Its calls block. See [`cancellable`] for making them from a task.
pub struct Store {
    dir: PathBuf,
    workspace: PathBuf,
    /// `None` after a failed snapshot, whose half-updated manifest must not be believed.
    manifest: Mutex<Option<Manifest>>,
}

impl Store {
    /// Makes a store in `dir`. Files that match the protected patterns `always` are snapshotted even if
    /// they are ignored, outside build output.
    pub fn create(dir: &Path, workspace: &Path, always: &[String]) -> Result<Self, SnapshotError> {
        files::create_private_folder(dir).map_err(SnapshotError::io(dir))?;
        // Only an existing store may lack its workspace.
        workspace.metadata().map_err(SnapshotError::io(workspace))?;
        let store = Self::at(dir, workspace)?;
        let manifest = start::manifest(&store, always)?;
        InitialOmissions::save(&store, &manifest)?;
        manifest.save(&store.dir)?;
        Ok(Self { manifest: Mutex::new(Some(manifest)), ..store })
    }

    /// Opens the store in `dir`. If `workspace` has been deleted, its snapshot is the empty tree.
    pub fn open(dir: &Path, workspace: &Path) -> Result<Self, SnapshotError> {
        let manifest = Manifest::load(dir)?;
        if !["HEAD", "config", "objects/pack", "refs"].iter().all(|part| dir.join(part).exists()) {
            return Err(SnapshotError::IncompleteStore { dir: dir.display().to_string() });
        }
        Ok(Self { manifest: Mutex::new(Some(manifest)), ..Self::at(dir, workspace)? })
    }

    fn at(dir: &Path, workspace: &Path) -> Result<Self, SnapshotError> {
        let resolve = |path: &Path| files::resolve_path(path).map_err(SnapshotError::io(path));
        Ok(Self { dir: resolve(dir)?, workspace: resolve(workspace)?, manifest: Mutex::default() })
    }

    pub fn workspace(&self) -> &Path {
        &self.workspace
    }

    /// The files as they are now.
    pub fn snapshot(&self) -> Result<TreeId, SnapshotError> {
        let mut cached = self.manifest.lock().unwrap_or_else(PoisonError::into_inner);
        let mut manifest = cached.take().map_or_else(|| Manifest::load(&self.dir), Ok)?;
        let stale = scan::stale(&self.workspace, &manifest);
        let is_index_new = manifest.index.as_ref().is_some_and(Index::has_changed);
        let tree = match manifest.tree.clone() {
            Some(tree) if stale.is_empty() && !is_index_new => tree,
            last => {
                let omissions = InitialOmissions::load(&self.dir);
                let mut scan = Scan::new(self, &mut manifest, stale, omissions)?;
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

    /// Every file in `tree`. It only reads, so it may run beside a snapshot.
    pub fn paths(&self, tree: &TreeId) -> Result<Vec<String>, SnapshotError> {
        self.read(&["ls-tree", "-r", "-z", "--name-only", "--end-of-options", &tree.0], |output| {
            output.split(0).map(|path| Ok(path?.into_string_lossy())).collect()
        })
    }

    /// The topmost files and folders that the last snapshot passed over, as full paths.
    pub fn ignored(&self) -> Vec<PathBuf> {
        let manifest = self.manifest.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(Manifest { folders, .. }) = &*manifest else { return Vec::new() };
        let paths = folders.iter().flat_map(|(path, folder)| {
            folder.passed_over.iter().map(|name| self.workspace.join(&**path).join(name))
        });
        paths.collect()
    }

    /// Where the runs are kept, from the workspace, if that lies inside it: the store's grandparent,
    /// or as near to it as is still inside.
    fn own_folder(&self) -> Option<&Path> {
        let inside = self.dir.strip_prefix(&self.workspace).ok()?;
        inside.ancestors().take(3).filter(|folder| folder.file_name().is_some()).last()
    }

    /// Runs a command that only reads objects, and so fails only if some are lost.
    fn read<T>(
        &self,
        args: &[&str],
        read: impl FnOnce(&mut dyn BufRead) -> io::Result<T>,
    ) -> Result<T, SnapshotError> {
        Git::Borrowing(&self.dir).run(args, |_| Ok(()), read).map_err(|error| match error {
            SnapshotError::Git { message, .. } => SnapshotError::damaged(&self.dir, message),
            other => other,
        })
    }
}

/// The version of the `git` on `PATH`, such as `2.47.3`.
pub fn git_version() -> Result<String, SnapshotError> {
    let line = Git::Theirs(Path::new("/")).line(&["version"])?;
    Ok(line.trim_start_matches("git version ").to_owned())
}
