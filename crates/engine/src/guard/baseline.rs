//! Tells the agent's work from the person's, by how things stood when the goal began.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use judgectl_evidence::secrets::is_secret_file;
use judgectl_guard::Origin;
use judgectl_snapshot::{StartCheckpoint, Store};

/// With no goal it knows nothing, and all counts as the person's.
pub struct Baseline(Vec<FolderBaseline>);

struct FolderBaseline {
    store: Store,
    beginning: StartCheckpoint,
    /// `None` inside, if the snapshots cannot be read.
    present: OnceCell<Option<HashSet<PathBuf>>>,
    uncommitted: OnceCell<Option<HashSet<PathBuf>>>,
}

impl Baseline {
    pub fn of(stores: Vec<Store>) -> Self {
        let folder = |store: Store| {
            let (present, uncommitted) = Default::default();
            Some(FolderBaseline {
                beginning: store.start_checkpoint()?,
                store,
                present,
                uncommitted,
            })
        };
        Self(stores.into_iter().filter_map(folder).collect())
    }

    pub fn is_since(&self, time: SystemTime) -> bool {
        self.0.first().is_some_and(|folder| time > folder.beginning.at)
    }

    /// `target` is what the command names: the file itself, or a folder around it.
    pub fn origin(&self, file: &Path, target: &Path) -> Origin {
        let folder = self.around(file);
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

    /// Whether `file` held work of the person's that git did not have.
    pub fn was_uncommitted(&self, file: &Path) -> bool {
        self.around(file).is_none_or(|folder| folder.origin(file) == Some(Origin::Uncommitted))
    }

    fn around(&self, file: &Path) -> Option<&FolderBaseline> {
        self.0.iter().find(|folder| file.starts_with(folder.store.workspace()))
    }

    fn is_new(&self, path: &Path) -> bool {
        let made = path.symlink_metadata().and_then(|it| it.created().or_else(|_| it.modified()));
        made.is_ok_and(|made| self.is_since(made))
    }
}

impl FolderBaseline {
    /// `None` if the first snapshot lacks the file.
    fn origin(&self, file: &Path) -> Option<Origin> {
        let holds = |files: &Option<HashSet<_>>| files.as_ref().is_none_or(|it| it.contains(file));
        let Self { store, beginning, .. } = self;
        holds(self.present.get_or_init(|| store.present_at(beginning).ok())).then(|| {
            match holds(self.uncommitted.get_or_init(|| store.uncommitted_at(beginning).ok())) {
                true => Origin::Uncommitted,
                false => Origin::Committed,
            }
        })
    }
}
