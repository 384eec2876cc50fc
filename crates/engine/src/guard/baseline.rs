//! Distinguishes the agent's work from the person's, by the state of the files when the goal began.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use judgectl_evidence::secrets::is_secret_file;
use judgectl_guard::Origin;
use judgectl_snapshot::{StartCheckpoint, Store};

/// The state of a run's folders when its goal began. Outside a goal it is empty, and every file
/// counts as the person's.
pub struct Baseline(Vec<FolderBaseline>);

struct FolderBaseline {
    store: Store,
    start: StartCheckpoint,
    /// The files that existed when the goal began, loaded on first use. The inner value is `None`
    /// if the snapshots cannot be read.
    present: OnceCell<Option<HashSet<PathBuf>>>,
    uncommitted: OnceCell<Option<HashSet<PathBuf>>>,
}

impl Baseline {
    pub fn of(stores: Vec<Store>) -> Self {
        let folder = |store: Store| {
            Some(FolderBaseline {
                start: store.start_checkpoint()?,
                store,
                present: OnceCell::new(),
                uncommitted: OnceCell::new(),
            })
        };
        Self(stores.into_iter().filter_map(folder).collect())
    }

    /// Returns whether `time` is after the goal began.
    pub fn is_after_start(&self, time: SystemTime) -> bool {
        self.0.first().is_some_and(|folder| time > folder.start.at)
    }

    /// Returns whether `file` is new since the goal began, or was then committed or uncommitted.
    /// `target` is the path that the command names: the file itself, or a folder that contains it.
    pub fn origin(&self, file: &Path, target: &Path) -> Origin {
        let folder = self.folder_containing(file);
        match folder.and_then(|folder| folder.origin(file)) {
            Some(origin) => origin,
            // An old file that was moved here keeps its date.
            None if !self.is_new(file) => Origin::Uncommitted,
            None if folder.is_some() && !is_secret_file(&file.to_string_lossy()) => Origin::New,
            // No checkpoint holds this file, and an editor may have saved an old one as new.
            None if target != file && self.is_new(target) => Origin::New,
            None if target == file && !is_secret_file(&file.to_string_lossy()) => Origin::New,
            None => Origin::Uncommitted,
        }
    }

    /// Returns whether `file` held uncommitted work of the person's when the goal began.
    pub fn was_uncommitted(&self, file: &Path) -> bool {
        self.folder_containing(file)
            .is_none_or(|folder| folder.origin(file) == Some(Origin::Uncommitted))
    }

    fn folder_containing(&self, file: &Path) -> Option<&FolderBaseline> {
        self.0.iter().find(|folder| file.starts_with(folder.store.workspace()))
    }

    fn is_new(&self, path: &Path) -> bool {
        let made = path
            .symlink_metadata()
            .and_then(|metadata| metadata.created().or_else(|_| metadata.modified()));
        made.is_ok_and(|made| self.is_after_start(made))
    }
}

impl FolderBaseline {
    /// Returns whether `file` was committed when the goal began, or `None` if the first snapshot
    /// does not have it.
    fn origin(&self, file: &Path) -> Option<Origin> {
        let holds =
            |files: &Option<HashSet<_>>| files.as_ref().is_none_or(|files| files.contains(file));
        let Self { store, start, .. } = self;
        holds(self.present.get_or_init(|| store.present_at(start).ok())).then(|| {
            let uncommitted = self.uncommitted.get_or_init(|| store.uncommitted_at(start).ok());
            if holds(uncommitted) { Origin::Uncommitted } else { Origin::Committed }
        })
    }
}
