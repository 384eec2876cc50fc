//! Distinguishes the agent's work from the person's, by the state of the files when the goal began.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use judgectl_guard::Origin;
use judgectl_snapshot::{Commit, Coverage, Owner, StartCheckpoint, StartInventory, Store};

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
    inventory: OnceCell<Option<StartInventory>>,
}

impl Baseline {
    pub fn of(stores: Vec<Store>) -> Self {
        let folder = |store: Store| {
            Some(FolderBaseline {
                start: store.start_checkpoint()?,
                store,
                present: OnceCell::new(),
                uncommitted: OnceCell::new(),
                inventory: OnceCell::new(),
            })
        };
        Self(stores.into_iter().filter_map(folder).collect())
    }

    /// Returns whether `time` is after the goal began.
    pub fn is_after_start(&self, time: SystemTime) -> bool {
        self.0.first().is_some_and(|folder| time > folder.start.at)
    }

    /// Returns whether there is a goal, and `stash` of the checkout `top` is older than it.
    pub fn had_stash(&self, top: &Path, stash: &Commit) -> bool {
        let folder = self.0.iter().find(|folder| folder.store.workspace().starts_with(top));
        match folder.and_then(FolderBaseline::inventory) {
            Some(inventory) => inventory.stashes.contains(&stash.id),
            None => !self.0.is_empty() && !self.is_after_start(stash.authored),
        }
    }

    /// Returns how the goal's snapshots treat `file`, or `None` if it is in none of their folders.
    pub fn coverage_of(&self, file: &Path) -> Option<Coverage> {
        Some(self.folder_containing(file)?.store.coverage_of(file))
    }

    /// Returns whether `file` is new since the goal began, or was then committed or uncommitted.
    /// `target` is the path that the command names: the file itself, or a folder that contains it.
    pub fn origin(&self, file: &Path, target: &Path) -> Origin {
        let folder = self.folder_containing(file);
        // Asking the first snapshot takes a process, so a file that it cannot hold is not looked up.
        let is_included =
            |folder: &&FolderBaseline| matches!(folder.store.coverage_of(file), Coverage::Included);
        match folder.filter(is_included).and_then(|folder| folder.origin(file)) {
            Some(origin) => origin,
            // An old file that was moved here keeps its date.
            None if !self.is_new(file) => Origin::Uncommitted,
            // An editor may have saved an old file as a new one.
            None if folder.is_some_and(|folder| folder.left_out(file)) => Origin::Uncommitted,
            None if folder.is_some() || target == file || self.is_new(target) => Origin::New,
            None => Origin::Uncommitted,
        }
    }

    /// Returns whether `file` held uncommitted work of the person's when the goal began.
    pub fn was_uncommitted(&self, file: &Path) -> bool {
        self.folder_containing(file).is_none_or(|folder| match folder.origin(file) {
            Some(origin) => origin == Origin::Uncommitted,
            // `git stash --all` and `git add --force` take ignored files too.
            None => file.ancestors().any(|ignored_as| {
                folder.left_out(ignored_as) && Owner::of_ignored(file, ignored_as) == Owner::Person
            }),
        })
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
    fn inventory(&self) -> Option<&StartInventory> {
        self.inventory.get_or_init(|| self.store.start_inventory()).as_ref()
    }

    /// Returns whether `path` existed when the goal began, but was left out of the first snapshot.
    fn left_out(&self, path: &Path) -> bool {
        self.inventory().is_some_and(|inventory| inventory.left_out.contains(path))
    }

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
