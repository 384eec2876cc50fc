//! A list of what the person had at the start of a run, beyond the files in its first checkpoint.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::PoisonError;

use crate::git::{self, Git};
use crate::ignore_rules::Scopes;
use crate::{SnapshotError, Store};

const FILE: &str = "inventory-at-start";

/// The paths and git stashes that existed when a run started, and that no snapshot holds.
pub struct StartInventory {
    /// The absolute paths that the run's first checkpoint left out. The contents of a folder are
    /// not listed.
    pub left_out: BTreeSet<PathBuf>,
    /// The commit ids of the repository's stashes.
    pub stashes: Vec<String>,
}

/// How a store's snapshots treat a file.
pub enum Coverage {
    /// A snapshot has included the file.
    Included,
    /// The ignore rules frozen at the run's start leave the file out of snapshots. The path is the
    /// outermost one that a rule matches.
    Ignored(PathBuf),
    /// The file is newer than the last snapshot, or was left out for another reason.
    Unseen,
}

impl Store {
    pub(crate) fn save_start_inventory(&self) -> Result<(), SnapshotError> {
        let list = ["rev-list", "--walk-reflogs", "refs/stash", "--"];
        let stashes = Git::User(&self.workspace).line_if_success(&list)?.unwrap_or_default();
        let left_out = self.ignored();
        let left_out: Vec<_> = left_out.iter().map(|path| path.as_os_str().as_bytes()).collect();
        let bytes = postcard::to_stdvec(&(left_out, stashes)).unwrap_or_default();
        fs::write(self.dir.join(FILE), bytes).map_err(SnapshotError::io(&self.dir))
    }

    /// Reads the list of skipped paths and git stashes that existed at the run's start. Returns
    /// `None` for a store that was created before inventories were kept.
    pub fn start_inventory(&self) -> Option<StartInventory> {
        let bytes = fs::read(self.dir.join(FILE)).ok()?;
        let (left_out, stashes): (Vec<&[u8]>, &str) = postcard::from_bytes(&bytes).ok()?;
        Some(StartInventory {
            left_out: left_out.into_iter().map(|path| git::path(path).to_owned()).collect(),
            stashes: stashes.lines().map(String::from).collect(),
        })
    }

    /// Returns the files at or below the absolute `path` that a snapshot has included.
    pub fn included_at(&self, path: &Path) -> Vec<PathBuf> {
        let manifest = self.manifest.lock().unwrap_or_else(PoisonError::into_inner);
        let Some((manifest, inside)) =
            manifest.as_ref().zip(path.strip_prefix(&self.workspace).ok())
        else {
            return Vec::new();
        };
        let folders = manifest.folders.range(inside.to_owned()..);
        let folders = folders.take_while(|(folder, _)| folder.starts_with(inside));
        let below =
            folders.flat_map(|(path, folder)| folder.files.keys().map(|name| path.join(name)));
        let own = manifest.has_file(inside).then(|| inside.to_owned());
        own.into_iter().chain(below).map(|file| self.workspace.join(file)).collect()
    }

    /// Returns how snapshots treat `file`, an absolute path in the workspace. No process is started.
    pub fn coverage_of(&self, file: &Path) -> Coverage {
        let manifest = self.manifest.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(manifest) = &*manifest else { return Coverage::Unseen };
        if file.strip_prefix(&self.workspace).is_ok_and(|path| manifest.has_file(path)) {
            return Coverage::Included;
        }
        let mut scopes = Scopes::default();
        let is_ignored = |path: &&Path| {
            let scope = scopes.of(path.parent().unwrap_or(path), &manifest.rules);
            scope.ignores(path, *path != file)
        };
        let outermost = file.ancestors().take_while(is_ignored).last();
        outermost.map_or(Coverage::Unseen, |path| Coverage::Ignored(path.to_owned()))
    }
}
