//! Bulky folders that git would track but that snapshots leave out, and how they are reported.
//!
//! A tool-like name or a marker file only makes a folder a candidate. The folder is left out when
//! it is measured to be bulky, and [`Store::omitted`] then reports it.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, Metadata};
use std::ops::ControlFlow;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::PoisonError;
use std::time::SystemTime;

use judgectl_evidence::paths::is_tool_folder;
use judgectl_sys::files::changed_at;

use crate::ignore_rules::{Rules, Scopes};
use crate::manifest::Manifest;
use crate::tree_edits::MAX_COPIED_BYTES;
use crate::{SnapshotError, Store, git};

/// The most new content that one snapshot copies from one folder that a tool seems to fill, such as
/// `node_modules`.
const FOLDER_LIMIT: Size = Size { files: 1_000, bytes: 50_000_000 };
/// The most new content that one snapshot copies in total from all the folders that tools seem to
/// fill, such as `node_modules`.
const TOTAL_LIMIT: Size = Size { files: 5_000, bytes: 200_000_000 };

/// The files by which tools mark a cache or a Python virtual environment.
const MARKER_FILES: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

/// The name of the file in a store that holds its [`InitialOmissions`].
const FILE: &str = "omitted-at-start";

#[derive(Clone, Copy, Default)]
struct Size {
    files: usize,
    bytes: u64,
}

impl Size {
    fn plus(self, other: Self) -> Self {
        Self { files: self.files + other.files, bytes: self.bytes + other.bytes }
    }

    fn exceeds(self, limit: Self) -> bool {
        self.files > limit.files || self.bytes > limit.bytes
    }
}

/// Returns whether the name of `folder`, or a marker file in it, suggests that a tool fills it.
fn is_tool_like(workspace: &Path, folder: &Path) -> bool {
    is_tool_folder(&folder.to_string_lossy())
        || MARKER_FILES.iter().any(|marker| workspace.join(folder).join(marker).exists())
}

/// The paths that a store's first snapshot left out although git would track them.
///
/// Later snapshots keep leaving them out. Their files would otherwise show as added, and a restore
/// would delete them.
pub(crate) struct InitialOmissions {
    /// The time when the store was created, on the clock that dates files.
    created_at: SystemTime,
    /// The paths that the first snapshot left out although git would track them. Stores from before
    /// this record existed have `None`, and left out every folder that a tool seems to fill,
    /// whatever its size.
    paths: Option<BTreeSet<PathBuf>>,
}

impl InitialOmissions {
    pub fn load(store: &Path) -> Self {
        let bytes = fs::read(store.join(FILE)).unwrap_or_default();
        match postcard::from_bytes::<(SystemTime, Vec<&[u8]>)>(&bytes) {
            Ok((created_at, paths)) => Self {
                created_at,
                paths: Some(paths.into_iter().map(|path| git::path(path).to_owned()).collect()),
            },
            Err(_) => Self { created_at: creation_time(store), paths: None },
        }
    }

    /// Returns an empty record of the paths left out of snapshots, for use during the first
    /// snapshot.
    pub fn none() -> Self {
        Self { created_at: SystemTime::UNIX_EPOCH, paths: Some(BTreeSet::new()) }
    }

    /// Records in `store` what its first snapshot, described by `manifest`, left out.
    pub fn save(store: &Store, manifest: &Manifest) -> Result<(), SnapshotError> {
        let paths = Some(unignored_skipped_paths(&store.workspace, manifest));
        Self { created_at: creation_time(&store.dir), paths }.write(&store.dir)
    }

    pub fn write(&self, store: &Path) -> Result<(), SnapshotError> {
        let paths = self.paths.iter().flatten();
        let paths: Vec<_> = paths.map(|path| path.as_os_str().as_bytes()).collect();
        let bytes = postcard::to_stdvec(&(self.created_at, paths));
        fs::write(store.join(FILE), bytes.unwrap_or_default()).map_err(SnapshotError::io(store))
    }

    /// Returns this record of omitted paths, with its creation time replaced by that of the
    /// snapshot store in `other`.
    pub fn dated_like(self, other: &Path) -> Self {
        Self { created_at: Self::load(other).created_at, ..self }
    }

    /// Returns whether the first snapshot left out `path`, or a folder that contains it.
    pub fn contains(&self, workspace: &Path, path: &Path) -> bool {
        match &self.paths {
            Some(paths) => path.ancestors().any(|ancestor| paths.contains(ancestor)),
            None => {
                let metadata = workspace.join(path).symlink_metadata();
                let created = metadata.and_then(|found| found.created().or(found.modified()));
                is_tool_like(workspace, path) && created.is_ok_and(|time| time <= self.created_at)
            }
        }
    }

    /// Returns whether `path` was deleted, or anything in it that is not ignored was changed, after
    /// the store was created.
    fn has_changed(&self, workspace: &Path, path: &Path, rules: &Rules) -> bool {
        let path = workspace.join(path);
        let is_newer = |metadata: &Metadata| changed_at(metadata) > self.created_at;
        let mut stop_if_newer = |_: &Path, metadata: &Metadata| match is_newer(metadata) {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(true),
        };
        path.symlink_metadata().map_or(true, |metadata| is_newer(&metadata))
            || walk(&path, rules, &mut Scopes::default(), &mut stop_if_newer).is_break()
    }
}

/// Returns when `store` was created. Its `HEAD` file is written then, and never again.
fn creation_time(store: &Path) -> SystemTime {
    let modified = store.join("HEAD").metadata().and_then(|metadata| metadata.modified());
    modified.unwrap_or(SystemTime::UNIX_EPOCH)
}

/// Decides, during one scan, which new files and folders are left out for their bulk.
pub(crate) struct BulkFilter<'a> {
    workspace: &'a Path,
    initial: InitialOmissions,
    /// A cache of [`Self::tool_root`], by folder.
    tool_roots: HashMap<PathBuf, Option<PathBuf>>,
    /// A cache of [`Self::is_bulky`], by tool-like folder.
    verdicts: HashMap<PathBuf, bool>,
    /// The number and size of the new files that this scan has accepted so far from folders that
    /// tools seem to fill.
    accepted: Size,
}

impl<'a> BulkFilter<'a> {
    pub fn new(workspace: &'a Path, initial: InitialOmissions) -> Self {
        Self {
            workspace,
            initial,
            tool_roots: HashMap::new(),
            verdicts: HashMap::new(),
            accepted: Size::default(),
        }
    }

    /// Returns the outermost folder that a tool seems to fill, such as `node_modules`, and that is
    /// `folder` or contains it. The workspace itself never counts as one.
    pub fn tool_root(&mut self, folder: &Path) -> Option<PathBuf> {
        let parent = folder.parent()?;
        if let Some(known) = self.tool_roots.get(folder) {
            return known.clone();
        }
        let root = (self.tool_root(parent))
            .or_else(|| is_tool_like(self.workspace, folder).then(|| folder.to_owned()));
        self.tool_roots.insert(folder.to_owned(), root.clone());
        root
    }

    /// Returns whether a snapshot leaves out `path` for its bulk. The path is neither ignored nor
    /// in the manifest yet.
    pub fn omits(&mut self, path: &Path, is_dir: bool, manifest: &Manifest) -> bool {
        let folder = if is_dir { path } else { path.parent().unwrap_or(path) };
        self.initial.contains(self.workspace, path)
            || self.tool_root(folder).is_some_and(|root| self.is_bulky(root, manifest))
    }

    /// Returns whether the tool-like folder `root` has too much new content to copy. Files that are
    /// ignored or already in the manifest do not count, so a marker file such as `CACHEDIR.TAG`
    /// cannot make a source folder bulky.
    fn is_bulky(&mut self, root: PathBuf, manifest: &Manifest) -> bool {
        if let Some(&verdict) = self.verdicts.get(&root) {
            return verdict;
        }
        let mut size = Size::default();
        let mut measure = |absolute: &Path, metadata: &Metadata| {
            let path = absolute.strip_prefix(self.workspace).unwrap_or(absolute);
            if self.initial.contains(self.workspace, path) {
                return ControlFlow::Continue(false);
            }
            if !metadata.is_dir() && !manifest.has_file(path) {
                let bytes = if metadata.len() <= MAX_COPIED_BYTES { metadata.len() } else { 0 };
                size = size.plus(Size { files: 1, bytes });
            }
            match size.exceeds(FOLDER_LIMIT) || self.accepted.plus(size).exceeds(TOTAL_LIMIT) {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(true),
            }
        };
        let absolute = self.workspace.join(&root);
        let is_bulky =
            walk(&absolute, &manifest.rules, &mut Scopes::default(), &mut measure).is_break();
        if !is_bulky {
            self.accepted = self.accepted.plus(size);
        }
        self.verdicts.insert(root, is_bulky);
        is_bulky
    }
}

/// Calls `visit` for everything under `folder` that `rules` do not ignore. `visit` either stops the
/// walk, or says whether to descend into the folder that it was given.
fn walk(
    folder: &Path,
    rules: &Rules,
    scopes: &mut Scopes,
    visit: &mut impl FnMut(&Path, &Metadata) -> ControlFlow<(), bool>,
) -> ControlFlow<()> {
    let scope = scopes.of(folder, rules);
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let path = entry.path();
        let Ok(metadata) = entry.metadata() else { continue };
        if entry.file_name() == ".git" || scope.ignores(&path, metadata.is_dir()) {
            continue;
        }
        if visit(&path, &metadata)? && metadata.is_dir() {
            walk(&path, rules, scopes, visit)?;
        }
    }
    ControlFlow::Continue(())
}

/// Returns the paths that the last snapshot skipped although the frozen rules do not ignore them.
fn unignored_skipped_paths(workspace: &Path, manifest: &Manifest) -> BTreeSet<PathBuf> {
    let mut scopes = Scopes::default();
    let mut paths = BTreeSet::new();
    for (path, folder) in &manifest.folders {
        for name in &folder.skipped {
            let parent = workspace.join(path);
            let scope = scopes.of(&parent, &manifest.rules);
            let absolute = parent.join(name);
            let Ok(metadata) = absolute.symlink_metadata() else { continue };
            if !scope.ignores(&absolute, metadata.is_dir()) {
                paths.insert(path.join(name));
            }
        }
    }
    paths
}

impl Store {
    /// Returns the folders that may hold changes which the last snapshot does not show, relative to
    /// the workspace.
    ///
    /// Git would have tracked these folders under the ignore rules of the start. They were left out
    /// for their bulk, or because they are large and became ignored later. A folder that was
    /// already left out at the start is returned only if it has since changed or been deleted.
    /// Finding that out takes a walk through the folder, which a snapshot does not pay for.
    pub fn omitted(&self) -> Vec<PathBuf> {
        self.omitted_folders(false)
    }

    /// Returns the folders of [`Self::omitted`], and also those that are unchanged since the store
    /// was created. Use it when the diff's base is older than the store, as a [`Self::revision`]
    /// is.
    pub fn all_omitted(&self) -> Vec<PathBuf> {
        self.omitted_folders(true)
    }

    fn omitted_folders(&self, include_unchanged: bool) -> Vec<PathBuf> {
        let manifest = self.manifest.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(manifest) = &*manifest else { return Vec::new() };
        let initial = InitialOmissions::load(&self.dir);
        let mut paths = unignored_skipped_paths(&self.workspace, manifest);
        paths.extend(initial.paths.iter().flatten().cloned());
        paths.retain(|path| {
            include_unchanged
                || !initial.contains(&self.workspace, path)
                || initial.has_changed(&self.workspace, path, &manifest.rules)
        });

        // A partly copied `node_modules` is named once, and not once for each package in it.
        let mut filter = BulkFilter::new(&self.workspace, initial);
        let roots: BTreeSet<_> =
            paths.into_iter().map(|path| filter.tool_root(&path).unwrap_or(path)).collect();
        let mut folders = Vec::from_iter(roots);
        folders.dedup_by(|later, earlier| later.starts_with(earlier));
        folders
    }
}
