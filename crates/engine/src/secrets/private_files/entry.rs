//! What is remembered of one private file, and how it is recognised in another place.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use judgectl_evidence::change::{escaped_lines, is_binary};
use judgectl_evidence::hash;
use judgectl_evidence::secrets::{Fingerprint, Privacy};
use judgectl_sys::{clock, files, text};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// How many bytes at the beginning and at the end of one private file are fingerprinted, and how
/// many of all private files together.
const START_BYTES: u64 = 64 << 10;
const END_BYTES: u64 = 16 << 10;
const TEXT_BUDGET: u64 = 2 << 20;
/// The size up to which a private file counts as small. Small files share a separate budget of
/// bytes to fingerprint, so that large data cannot crowd out a password.
const SMALL_FILE_BYTES: u64 = 2 << 10;
/// How much of the start of a file is hashed to recognise a copy of it.
const HASHED_BYTES: u64 = 4 << 10;
/// The size below which two files can be equal by chance, so that equal content does not mark a
/// file as a copy of a private one.
const MIN_COPY_BYTES: u64 = 8;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    id: Option<FileId>,
    /// When the file was first found among the private ones.
    pub first_seen_at: Option<SystemTime>,
    /// The file's size and change time when it was last read.
    stamp: Option<(u64, SystemTime)>,
    prints: Vec<Fingerprint>,
    /// The file as it was when the latest run started, if it was there.
    pub start: Option<Original>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Original {
    /// The size and the hash of a private file at the run's start, unless it is itself a copy of a
    /// project file.
    pub content: Option<(u64, String)>,
    pub prints: Vec<Fingerprint>,
}

/// Identifies a file across renames. An inode is used again after a deletion, but then with another
/// time of creation.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct FileId {
    inode: u64,
    created: SystemTime,
}

/// The bytes that have been read so far to fingerprint private files, counted separately for small
/// files and for the others.
#[derive(Default)]
pub struct TextBudget([u64; 2]);

/// An index of the private files from the run's start, by inode and by size, for recognising one
/// that has been moved or copied.
#[derive(Default)]
pub struct Originals<'a> {
    by_inode: HashMap<u64, (FileId, &'a OsStr)>,
    by_size: HashMap<u64, Vec<(&'a Original, &'a OsStr)>>,
    has_folders: bool,
}

impl FileId {
    fn of(metadata: &Metadata) -> Option<Self> {
        let created = metadata.created().or_else(|_| metadata.modified()).ok()?;
        Some(Self { inode: metadata.ino(), created })
    }
}

impl Entry {
    pub fn is_of_start(&self) -> bool {
        self.start.is_some()
    }

    pub fn created(&self) -> Option<SystemTime> {
        self.id.map(|id| id.created)
    }

    pub fn fingerprints(&self) -> impl Iterator<Item = Fingerprint> {
        self.prints.iter().chain(self.start.iter().flat_map(|start| &start.prints)).copied()
    }

    /// Reads the private file at `path` again and renews its text fingerprints, if it has changed.
    pub fn update(&mut self, path: &Path, privacy: Privacy, budget: &mut TextBudget) {
        let Ok(metadata) = path.symlink_metadata() else { return };
        self.first_seen_at.get_or_insert_with(clock::now);
        let stamp = Some((metadata.len(), files::changed_at(&metadata)));
        if std::mem::replace(&mut self.stamp, stamp) == stamp {
            return;
        }
        self.id = FileId::of(&metadata);
        let spent = &mut budget.0[usize::from(metadata.len() > SMALL_FILE_BYTES)];
        let bytes = (metadata.is_file() && *spent < TEXT_BUDGET)
            .then(|| start_and_end(path, metadata.len()));
        let bytes =
            bytes.and_then(Result::ok).filter(|bytes| !is_binary(bytes)).unwrap_or_default();
        *spent += bytes.len() as u64;
        // Text that is not UTF-8 has one form in a command's output, and another in a diff.
        let forms = [String::from_utf8_lossy(&bytes), escaped_lines(&bytes).into()];
        let prints = |text: &str| Fingerprint::of_file(&path.to_string_lossy(), text, privacy);
        self.prints = forms.iter().flat_map(|text| prints(text)).collect();
    }

    /// Returns the record of the private file at `path`, which is there at the start of a run.
    pub fn at_start(path: &Path, budget: &mut TextBudget) -> Self {
        let mut entry = Self::default();
        entry.update(path, Privacy::Whole, budget);
        let size = entry.stamp.map_or(0, |(size, _)| size);
        let content = Some((size, content_hash(path).unwrap_or_default()));
        let prints = std::mem::take(&mut entry.prints);
        Self { start: Some(Original { content, prints }), ..entry }
    }
}

impl<'a> Originals<'a> {
    pub fn among(entries: impl Iterator<Item = (&'a OsStr, &'a Entry)>) -> Self {
        let mut originals = Self::default();
        for (path, entry) in entries {
            let Some(start @ Original { content: Some((size, hash)), .. }) = &entry.start else {
                continue;
            };
            originals.by_inode.extend(entry.id.map(|id| (id.inode, (id, path))));
            originals.has_folders |= hash.is_empty();
            if *size >= MIN_COPY_BYTES && !hash.is_empty() {
                originals.by_size.entry(*size).or_default().push((start, path));
            }
        }
        originals
    }

    /// Returns whether a private file from the run's start had this `inode`, so that a file with it
    /// is worth a call of [`Self::origin_of`].
    pub fn has_inode(&self, inode: u64) -> bool {
        self.by_inode.contains_key(&inode)
    }

    /// Returns whether the file at `path` has the content of a private file.
    pub fn is_copy(&self, path: &Path) -> bool {
        !self.equal_to(path).is_empty()
    }

    /// Returns the original path of the private file that has been moved or copied to `path`, alone
    /// or inside a folder.
    pub fn origin_of(&self, path: &Path) -> Option<&'a OsStr> {
        if self.by_inode.is_empty() {
            return None;
        }
        let moved = |metadata: &Metadata| {
            let (id, origin) = self.by_inode.get(&metadata.ino())?;
            (FileId::of(metadata) == Some(*id)).then_some(*origin)
        };
        let metadata = path.symlink_metadata().ok()?;
        let mut folders = path.ancestors().skip(1).filter(|_| self.has_folders);
        moved(&metadata)
            .or_else(|| self.copied(path, &metadata).next())
            .or_else(|| folders.find_map(|folder| moved(&folder.symlink_metadata().ok()?)))
    }

    /// Returns those of `paths` to which a private file has been moved or copied, each with that
    /// file's [original path](Self::origin_of).
    pub fn found_among<'p>(&self, paths: &'p [PathBuf]) -> Vec<(&'p PathBuf, &'a OsStr)> {
        if self.by_inode.is_empty() {
            return Vec::new();
        }
        paths.par_iter().filter_map(|path| Some((path, self.origin_of(path)?))).collect()
    }

    /// Returns the paths of the private files whose content the file at `path` has.
    pub fn equal_to(&self, path: &Path) -> Vec<&'a OsStr> {
        let metadata = (!self.by_size.is_empty()).then(|| path.symlink_metadata().ok()).flatten();
        metadata.iter().flat_map(|metadata| self.copied(path, metadata)).collect()
    }

    fn copied(
        &self,
        path: &Path,
        metadata: &Metadata,
    ) -> impl Iterator<Item = &'a OsStr> + use<'a, '_> {
        let same_size = self.by_size.get(&metadata.len());
        let own = same_size.and_then(|_| content_hash(path));
        let equal = same_size
            .into_iter()
            .flatten()
            .filter(move |(start, _)| start.content.as_ref().map(|(_, hash)| hash) == own.as_ref());
        equal.map(|(_, origin)| *origin)
    }
}

/// Reads the parts of a file of this `size` that `head` and `tail` would show.
fn start_and_end(path: &Path, size: u64) -> io::Result<Vec<u8>> {
    if size <= START_BYTES + END_BYTES {
        return text::read_start(path, size);
    }
    Ok([text::read_start(path, START_BYTES)?, text::read_end(path, END_BYTES)?].join(&b'\n'))
}

fn content_hash(path: &Path) -> Option<String> {
    // Opening a pipe would block.
    let is_regular = path.symlink_metadata().is_ok_and(|metadata| metadata.is_file());
    Some(hash([is_regular.then(|| text::read_start(path, HASHED_BYTES))?.ok()?])[..16].into())
}
