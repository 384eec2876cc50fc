//! Keeps a folder equal to a stack of other folders, and copies only what has changed on either side
//! since the last time.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, Metadata, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use judgectl_sys::{files, resources};
use rayon::prelude::*;

use super::relocation::Relocation;

/// The part of a disk, as a divisor of its size, that copying leaves free for the person's programs.
const SPARE_DISK: u64 = 50;
/// The file size from which the free disk space is checked before a file is copied.
const LARGE_FILE_BYTES: u64 = 1 << 20;

/// The record of the files and subfolders that were copied into a mirrored folder at its last
/// update, by name.
#[derive(Default)]
pub struct Mirrored(HashMap<OsString, Entry>);

enum Entry {
    Folder(Mirrored),
    File { original: Stamp, copy: Stamp, bytes: u64 },
}

/// A file's inode, size and timestamps, of which at least one changes whenever a file does.
#[derive(PartialEq, Eq)]
struct Stamp([i64; 6]);

impl Stamp {
    fn of(file: &Metadata) -> Self {
        let (inode, size) = (file.ino() as i64, file.size() as i64);
        Self([inode, size, file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()])
    }
}

/// The original paths from which one file or folder of the sandbox's copy is made. A folder may
/// have several, of which the earlier hide the later.
struct Source {
    paths: Vec<PathBuf>,
    metadata: Metadata,
}

/// The plan for filling the sandbox's copy of the file system, beyond the folder that it starts
/// from: which subfolders come from elsewhere, and how the project's paths are rewritten.
pub struct Plan {
    /// The folders of the sandbox's copy that take their content from elsewhere, each with its
    /// source folders, the topmost layer first.
    pub grafts: Vec<(PathBuf, Vec<PathBuf>)>,
    pub relocation: Relocation,
}

impl Mirrored {
    /// Updates the existing `folder` to hold the merged content of the source folders in `stack`. A
    /// directory entry in them that is neither a file, a link nor a folder is left out, and hides
    /// those beneath it.
    pub fn update(mut self, folder: &Path, stack: &[PathBuf], plan: &Plan) -> io::Result<Self> {
        let wanted = wanted_entries(folder, stack, plan);
        let mut present = HashMap::new();
        for entry in folder.read_dir()? {
            let entry = entry?;
            if wanted.contains_key(&entry.file_name()) {
                present.insert(entry.file_name(), entry.metadata()?);
            } else {
                remove(&entry.path())?;
            }
        }
        let work: Vec<_> = (wanted.into_iter())
            .map(|(name, source)| (present.remove(&name), self.0.remove(&name), source, name))
            .collect();
        let update = |(present, known, source, name): (_, _, Source, OsString)| {
            let entry = update_entry(&folder.join(&name), &source, present, known, plan);
            entry.map(|entry| Some((name, entry?))).transpose()
        };
        work.into_par_iter().filter_map(update).collect::<Result<_, _>>().map(Self)
    }

    pub fn bytes(&self) -> u64 {
        let bytes = |entry: &Entry| match entry {
            Entry::Folder(folder) => folder.bytes(),
            Entry::File { bytes, .. } => *bytes,
        };
        self.0.values().map(bytes).sum()
    }
}

fn wanted_entries(folder: &Path, stack: &[PathBuf], plan: &Plan) -> HashMap<OsString, Source> {
    let mut wanted: HashMap<OsString, Source> = HashMap::new();
    for entry in stack.iter().flat_map(|layer| layer.read_dir()).flatten().flatten() {
        let Ok(metadata) = entry.metadata() else { continue };
        match wanted.get_mut(&entry.file_name()) {
            None => {
                _ = wanted.insert(entry.file_name(), Source { paths: vec![entry.path()], metadata })
            }
            Some(above) if above.metadata.is_dir() && metadata.is_dir() => {
                above.paths.push(entry.path());
                above.metadata = metadata;
            }
            Some(_) => {}
        }
    }
    for (place, paths) in plan.grafts.iter().filter(|(place, _)| place.parent() == Some(folder)) {
        let metadata = paths.last().and_then(|lowest| lowest.metadata().ok());
        if let Some((name, metadata)) = place.file_name().zip(metadata) {
            wanted.insert(name.into(), Source { paths: paths.clone(), metadata });
        }
    }
    wanted.retain(|name, Source { metadata, .. }| {
        (metadata.is_dir() || metadata.is_file() || metadata.is_symlink()) && !is_pytest_cache(name)
    });
    wanted
}

/// Returns whether a file is one of pytest's compiled tests, whose tracebacks lead to the original.
fn is_pytest_cache(name: &OsString) -> bool {
    name.to_str().is_some_and(|name| name.ends_with(".pyc") && name.contains("-pytest-"))
}

/// Brings the copied file or folder at `place` up to date with its original, and returns the record
/// of it. Returns `None` if the original has gone or cannot be read.
fn update_entry(
    place: &Path,
    source: &Source,
    present: Option<Metadata>,
    known: Option<Entry>,
    plan: &Plan,
) -> io::Result<Option<Entry>> {
    let original = Stamp::of(&source.metadata);
    let known = match (known, &present) {
        (Some(Entry::File { original: was, copy, bytes }), Some(present))
            if was == original && copy == Stamp::of(present) =>
        {
            return Ok(Some(Entry::File { original, copy, bytes }));
        }
        (Some(Entry::Folder(known)), _) => known,
        _ => Mirrored::default(),
    };
    let kept = present.as_ref().filter(|present| present.is_dir() && source.metadata.is_dir());
    if present.is_some() && kept.is_none() {
        remove(place)?;
    }

    if source.metadata.is_dir() {
        if kept.is_none() {
            fs::create_dir(place)?;
        }
        // The owner keeps full access, which is needed to update the folder.
        let mode = source.metadata.mode() | 0o700;
        if kept.is_none_or(|kept| kept.mode() != mode) {
            fs::set_permissions(place, Permissions::from_mode(mode))?;
        }
        let folder = known.update(place, &source.paths, plan)?;
        files::copy_modification_time(&source.metadata, place)?;
        return Ok(Some(Entry::Folder(folder)));
    }
    match copy_file(source, place, &plan.relocation) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) => {
            return Ok(None);
        }
        result => result?,
    }
    // Build tools compare these times, so a warm build stays warm.
    files::copy_modification_time(&source.metadata, place)?;
    let copy = place.symlink_metadata()?;
    Ok(Some(Entry::File { original, copy: Stamp::of(&copy), bytes: size_on_disk(&copy) }))
}

fn copy_file(source: &Source, place: &Path, relocation: &Relocation) -> io::Result<()> {
    let (original, size) = (&source.paths[0], source.metadata.len());
    if source.metadata.is_symlink() {
        let target = relocation.apply_to_value(original.read_link()?.as_os_str());
        return files::make_link(target.as_ref(), place);
    }
    if Relocation::may_apply_to(original, size)
        && let Some(content) = relocation.apply(&fs::read(original)?)
    {
        fs::write(place, content)?;
        return fs::set_permissions(place, source.metadata.permissions());
    }
    if size >= LARGE_FILE_BYTES {
        let space = resources::disk_space(&relocation.mirror)?;
        if space.available < size + space.total / SPARE_DISK {
            return Err(ErrorKind::StorageFull.into());
        }
    }
    // This makes a clone, which takes no room, on APFS, Btrfs and XFS.
    fs::copy(original, place).map(drop)
}

/// Removes whatever is at `path`, also folders that a command has made unreadable. No link is followed.
pub fn remove(path: &Path) -> io::Result<()> {
    let metadata = path.symlink_metadata()?;
    if !metadata.is_dir() {
        return fs::remove_file(path);
    }
    if metadata.mode() & 0o700 != 0o700 {
        fs::set_permissions(path, Permissions::from_mode(0o700))?;
    }
    let entries = path.read_dir()?.collect::<io::Result<Vec<_>>>()?;
    entries.par_iter().try_for_each(|entry| match entry.file_type()?.is_dir() {
        true => remove(&entry.path()),
        false => fs::remove_file(entry.path()),
    })?;
    fs::remove_dir(path)
}

/// Returns the bytes that a file takes on disk. Folders are not counted.
pub fn size_on_disk(file: &Metadata) -> u64 {
    if file.is_dir() { 0 } else { file.blocks() * 512 }
}
