//! Finds what changed since the manifest was written.

use std::collections::{BTreeSet, HashSet};
use std::ffi::{OsStr, OsString};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{io, thread};

use judgectl_evidence::findings::Protected;
use judgectl_evidence::paths::{is_build_output, is_tool_folder};
use rustix::fs::{AtFlags, Mode, OFlags, Stat};

use crate::git_index::IndexEntry;
use crate::ignore_rules::{CurrentRules, Scope, Scopes};
use crate::manifest::{Folder, Index, Manifest};
use crate::omissions::{BulkFilter, InitialOmissions};
use crate::repository::{Repository, is_registered_worktree};
use crate::stamp::{self, Stamp};
use crate::tree_edits::{MAX_COPIED_BYTES, TreeEdits};
use crate::{MAX_BYTES, MAX_FILES, SnapshotError, Store, file_names, ignore_rules};

/// The number of files for which starting another thread saves time. Git uses the same figure when
/// it preloads its index.
const FILES_PER_THREAD: usize = 500;

/// One pass over the changed folders, which updates the manifest and collects the edits to the
/// tree.
pub(crate) struct Scan<'a> {
    store: &'a Store,
    pub manifest: &'a mut Manifest,
    pub edits: TreeEdits,
    /// The folders that remain to be listed. Parents sort before their children.
    pub pending: BTreeSet<PathBuf>,
    /// Whether the scan fails once it exceeds [`MAX_FILES`] or [`MAX_BYTES`].
    pub is_limited: bool,
    protected: Protected,
    scopes: Scopes,
    current_rules: CurrentRules,
    bulk: BulkFilter<'a>,
    new_files: usize,
    new_bytes: u64,
}

/// Returns the folders in which anything differs from the manifest. When nothing has changed, this
/// check is all the work that a snapshot does.
pub(crate) fn stale_folders(workspace: &Path, manifest: &Manifest) -> BTreeSet<PathBuf> {
    let files: usize = manifest.folders.values().map(|folder| folder.files.len()).sum();
    let queue = Mutex::new(manifest.folders.iter());
    let work = || -> Vec<_> {
        std::iter::from_fn(|| queue.lock().ok()?.next())
            .filter(|(path, folder)| !is_current(&workspace.join(path), folder))
            .map(|(path, _)| path.clone())
            .collect()
    };
    let threads = match files / FILES_PER_THREAD {
        0 | 1 => 1,
        wanted => wanted.min(thread::available_parallelism().map_or(1, usize::from)).min(8),
    };
    thread::scope(|scope| {
        let others: Vec<_> = (1..threads).map(|_| scope.spawn(work)).collect();
        let own = work();
        others
            .into_iter()
            .flat_map(|other| other.join().expect("a scan does not panic"))
            .chain(own)
            .collect()
    })
}

fn is_current(path: &Path, folder: &Folder) -> bool {
    let Some((fd, stat)) = open(path) else { return folder.stamp == Stamp::ABSENT };
    let stamp = |name| file_stat(&fd, name).map_or(Stamp::ABSENT, |stat| Stamp::of(&stat));
    folder.stamp == Stamp::of(&stat)
        && folder.files.iter().all(|(name, known)| stamp(name) == *known)
}

fn open(folder: &Path) -> Option<(OwnedFd, Stat)> {
    let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let fd = rustix::fs::open(folder, flags, Mode::empty()).ok()?;
    let stat = rustix::fs::fstat(&fd).ok()?;
    Some((fd, stat))
}

/// Returns the metadata of a regular file or symbolic link in `folder`. Using the folder's
/// descriptor saves the kernel from resolving the whole path for each file.
fn file_stat(folder: &OwnedFd, name: &OsStr) -> Option<Stat> {
    let stat = rustix::fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW).ok()?;
    stamp::mode(&stat).map(|_| stat)
}

impl<'a> Scan<'a> {
    pub fn new(
        store: &'a Store,
        manifest: &'a mut Manifest,
        pending: BTreeSet<PathBuf>,
        omissions: InitialOmissions,
    ) -> Result<Self, SnapshotError> {
        let protected = Protected::new(&manifest.protected_patterns)?;
        Ok(Self {
            store,
            manifest,
            edits: TreeEdits::default(),
            pending,
            is_limited: true,
            protected,
            scopes: Scopes::default(),
            current_rules: CurrentRules::default(),
            bulk: BulkFilter::new(&store.workspace, omissions),
            new_files: 0,
            new_bytes: 0,
        })
    }

    /// Adds `folder` and its ancestors to the manifest, and queues the new ones to be listed.
    pub fn add_folder(&mut self, folder: &Path) -> &mut Folder {
        for new in folder.ancestors() {
            if self.manifest.folders.contains_key(new) {
                break;
            }
            self.manifest.folders.insert(new.to_owned(), Folder::default());
            self.pending.insert(new.to_owned());
        }
        self.manifest.folders.get_mut(folder).expect("the folder was just added")
    }

    /// Adds to the manifest the files that git has started to track since the last snapshot. No
    /// ignore rule leaves a tracked file out.
    pub fn track_new_files(&mut self) -> Result<(), SnapshotError> {
        let Some(repository) = Repository::find(&self.store.workspace)? else { return Ok(()) };
        self.manifest.index = Some(Index::at(repository.index_file()));
        for IndexEntry { path, .. } in repository.index(&self.store.dir)?.entries() {
            let Some((folder, name)) = path.parent().zip(path.file_name()) else { continue };
            let known = self.manifest.folders.get(folder);
            if known.is_none_or(|known| !known.files.contains_key(name))
                && self
                    .store
                    .workspace
                    .join(path)
                    .symlink_metadata()
                    .is_ok_and(|metadata| !metadata.is_dir())
            {
                self.add_folder(folder).files.insert(name.into(), Stamp::UNKNOWN);
                // Any ancestor may list the next folder down as skipped, so all are listed again.
                self.pending.extend(folder.ancestors().map(Path::to_owned));
            }
        }
        Ok(())
    }

    /// Counts a file of this `size` that must be copied, and fails once the snapshot exceeds
    /// [`MAX_FILES`] or [`MAX_BYTES`].
    pub fn count_against_limits(&mut self, size: u64) -> Result<(), SnapshotError> {
        self.new_files += 1;
        self.new_bytes += Some(size).filter(|&size| size <= MAX_COPIED_BYTES).unwrap_or(0);
        if self.is_limited && (self.new_files > MAX_FILES || self.new_bytes > MAX_BYTES) {
            return Err(SnapshotError::TooLarge {
                workspace: self.store.workspace.display().to_string(),
            });
        }
        Ok(())
    }

    /// Lists one folder, and brings its part of the manifest up to date.
    pub fn visit(&mut self, path: &Path) -> Result<(), SnapshotError> {
        let absolute = self.store.workspace.join(path);
        // If the parent has become a symbolic link, this path still opens but must count as absent.
        let parent = path.parent().and_then(|parent| self.manifest.folders.get(parent));
        let opened =
            open(&absolute).filter(|_| parent.is_none_or(|parent| parent.stamp != Stamp::ABSENT));
        // The listing comes first, because measuring a folder's bulk consults its manifest entry.
        self.add_folder(path);
        let listing = match opened {
            Some(_) => self.classify(path).map_err(SnapshotError::io(&absolute))?,
            None => Listing::default(),
        };
        let mut folder = std::mem::take(self.add_folder(path));
        let was_absent = folder.stamp == Stamp::ABSENT;
        folder.stamp = opened.as_ref().map_or(Stamp::ABSENT, |(_, stat)| Stamp::if_settled(stat));
        if was_absent != opened.is_none() {
            let below =
                self.manifest.folders.range(path.to_owned()..).skip(1).map(|(known, _)| known);
            self.pending.extend(below.take_while(|known| known.starts_with(path)).cloned());
        }

        folder.skipped = listing.skipped;
        let is_first_snapshot = self.manifest.tree.is_none();
        let mut present = HashSet::with_capacity(listing.files.len());
        if let Some((fd, _)) = &opened {
            for new in listing.new_folders {
                self.add_folder(&new);
            }
            for name in listing.files {
                // The first snapshot has stamped the files that it borrows a moment ago.
                if is_first_snapshot && folder.files.get(&name).is_some_and(Stamp::is_of_file) {
                    present.insert(name);
                    continue;
                }
                let Some(stat) = file_stat(fd, &name) else { continue };
                let known = folder.files.insert(name.clone(), Stamp::if_settled(&stat));
                // Tool-like folders have limits of their own, and never make a snapshot fail.
                if known.is_none() && self.bulk.tool_root(path).is_none() {
                    self.count_against_limits(stat.st_size as u64)?;
                }
                if known != Some(Stamp::of(&stat)) {
                    self.edits.copy.push(path.join(&name));
                }
                present.insert(name);
            }
        }
        for (name, stamp) in &mut folder.files {
            if !present.contains(name) && std::mem::replace(stamp, Stamp::ABSENT) != Stamp::ABSENT {
                self.edits.remove.push(path.join(name));
            }
        }
        *self.add_folder(path) = folder;
        Ok(())
    }

    /// Lists the folder at `path`, and decides which of its entries belong in the snapshot.
    fn classify(&mut self, path: &Path) -> io::Result<Listing> {
        let absolute = self.store.workspace.join(path);
        let known_files = &self.manifest.folders[path].files;
        let is_known = |name: &OsStr| {
            known_files.contains_key(name) || self.manifest.folders.contains_key(&path.join(name))
        };
        let entries = match file_names::list(&absolute, is_known) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            entries => entries?,
        };
        let (folders, files): (Vec<_>, Vec<_>) = (entries.into_iter())
            .filter(|(name, _)| !name.eq_ignore_ascii_case(".git"))
            .partition(|(_, is_dir)| *is_dir);

        let scope = self.scopes.of(&absolute, &self.manifest.rules);
        let mut listing = Listing::default();
        for (name, _) in files {
            let is_included = known_files.contains_key(&name) || {
                let file = path.join(&name);
                let is_left_out = scope.ignores(&absolute.join(&name), false)
                    || self.bulk.omits(&file, false, self.manifest);
                !is_left_out
                    || !is_build_output(&path.to_string_lossy())
                        && self.protected.matches(&self.store.name_of(&file.to_string_lossy()))
            };
            match is_included {
                true => listing.files.push(name),
                false => listing.skipped.push(name),
            }
        }
        for (name, _) in folders {
            let folder = path.join(&name);
            if self.manifest.folders.contains_key(&folder)
                || self.store.runs_folder() == Some(&folder)
                || is_registered_worktree(&absolute.join(&name))
            {
                continue;
            }
            match self.skips_folder(&folder, &scope) {
                true => listing.skipped.push(name),
                false => listing.new_folders.push(folder),
            }
        }
        Ok(listing)
    }

    /// Returns whether the snapshot leaves out `folder`, which is not in the manifest yet. `scope`
    /// holds the ignore rules in effect in its parent.
    fn skips_folder(&mut self, folder: &Path, scope: &Scope) -> bool {
        let workspace = &self.store.workspace;
        let absolute = workspace.join(folder);
        let is_first_snapshot = self.manifest.tree.is_none();
        let is_skipped = if scope.ignores(&absolute, true) {
            // An ignored folder is entered only to look for protected files, and ignored files in
            // build output are never protected.
            self.manifest.protected_patterns.is_empty()
                || is_tool_folder(&folder.to_string_lossy())
                || self.bulk.tool_root(folder).is_some() && ignore_rules::is_large(&absolute)
        } else {
            // Many tools put a `.gitignore` in their own folder. What it ignores is not bulk.
            if is_first_snapshot
                && self.bulk.tool_root(folder).is_some_and(|root| root == folder)
                && !absolute.join(".git").exists()
            {
                self.manifest.rules.read(&absolute, &[]);
            }
            self.bulk.omits(folder, true, self.manifest)
        };
        is_skipped
            || !is_first_snapshot && self.current_rules.is_large_and_ignored(workspace, folder)
    }
}

/// The entries of one folder, sorted by what a snapshot does with them.
#[derive(Default)]
struct Listing {
    /// The names of the files that belong in the snapshot.
    files: Vec<OsString>,
    /// The subfolders to scan that are not in the manifest yet, relative to the workspace.
    new_folders: Vec<PathBuf>,
    /// The names of the files and subfolders that are left out.
    skipped: Vec<OsString>,
}
