//! The record of what the last snapshot saw, which is kept on disk between processes.

mod version_1;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::BStr;
use serde::{Deserialize, Serialize};

use crate::ignore_rules::{FolderRules, Rules};
use crate::stamp::Stamp;
use crate::{SnapshotError, TreeId, git};

const FILE: &str = "manifest";
const HEADER: &[u8] = b"judgectl manifest 2\n";

#[derive(Default)]
pub(crate) struct Manifest {
    pub tree: Option<TreeId>,
    /// The patterns of protected files, which a snapshot includes even if git ignores them.
    pub protected_patterns: Vec<String>,
    /// The ignore rules as they stood at the start.
    pub rules: Rules,
    /// The scanned folders, keyed by their path relative to the workspace. Removed files and
    /// folders stay listed as absent, so that a tracked file which matches an ignore rule is seen
    /// when it comes back.
    pub folders: BTreeMap<PathBuf, Folder>,
    pub index: Option<Index>,
}

/// The path of the repository's git index, and the digest of that file's metadata when it was last
/// read.
pub(crate) struct Index {
    path: PathBuf,
    stamp: Stamp,
}

impl Index {
    pub fn at(path: PathBuf) -> Self {
        let stamp = rustix::fs::stat(&path).map_or(Stamp::ABSENT, |stat| Stamp::of(&stat));
        Self { path, stamp }
    }

    /// Returns whether git has written the index since it was last read. Git replaces the file on
    /// every write, so the stamp always changes.
    pub fn has_changed(&self) -> bool {
        Self::at(self.path.clone()).stamp != self.stamp
    }
}

pub(crate) struct Folder {
    pub stamp: Stamp,
    pub files: BTreeMap<OsString, Stamp>,
    /// The names of this folder's files and subfolders that the snapshot leaves out.
    pub skipped: Vec<OsString>,
}

impl Default for Folder {
    fn default() -> Self {
        Self { stamp: Stamp::UNKNOWN, files: BTreeMap::new(), skipped: Vec::new() }
    }
}

/// The manifest in its on-disk form. Names are bytes, since they need not be UTF-8.
#[derive(Serialize, Deserialize)]
struct Stored<'a> {
    tree: &'a str,
    protected_patterns: Vec<&'a str>,
    /// For each folder with ignore rules: its path, the text of the rules, and whether it is the
    /// top of a repository.
    rules: Vec<(&'a BStr, &'a str, bool)>,
    /// For each scanned folder: its path and its files, each with a digest of its metadata, and the
    /// names that were skipped in it.
    folders: Vec<(Stamped<'a>, Vec<Stamped<'a>>, Vec<&'a BStr>)>,
    index: Option<Stamped<'a>>,
}

/// A file's or folder's name with its stamp, which is a digest of its metadata. The stamp is a byte
/// slice because postcard copies a slice at once, but a number or an array byte by byte.
type Stamped<'a> = (&'a BStr, &'a BStr);

impl Manifest {
    pub fn load(dir: &Path) -> Result<Self, SnapshotError> {
        let bytes = fs::read(dir.join(FILE)).map_err(|error| SnapshotError::damaged(dir, error))?;
        let stored = match bytes.strip_prefix(HEADER).map(postcard::take_from_bytes) {
            Some(Ok((stored, []))) => Some(stored),
            _ => version_1::read(&bytes),
        };
        let unreadable = || SnapshotError::UnreadableManifest { dir: dir.display().to_string() };
        stored.map(Self::from).ok_or_else(unreadable)
    }

    /// Returns whether the manifest lists the file at `path`, which is relative to the workspace.
    pub fn has_file(&self, path: &Path) -> bool {
        let folder = path.parent().and_then(|parent| self.folders.get(parent));
        folder.zip(path.file_name()).is_some_and(|(folder, name)| folder.files.contains_key(name))
    }

    pub fn save(&self, dir: &Path) -> Result<(), SnapshotError> {
        let bytes = postcard::to_extend(&Stored::from(self), HEADER.to_vec());
        let draft = dir.join(FILE).with_extension("new");
        // Another process, such as the guard of a tool call, may be saving the manifest at the same
        // time.
        let lock = fs::File::open(dir).map_err(SnapshotError::io(dir))?;
        lock.lock().map_err(SnapshotError::io(dir))?;
        fs::write(&draft, bytes.expect("a vector grows as needed"))
            .and_then(|()| fs::rename(&draft, dir.join(FILE)))
            .map_err(SnapshotError::io(dir))
    }
}

impl From<Stored<'_>> for Manifest {
    fn from(stored: Stored) -> Self {
        let path = |name: &BStr| git::path(name).to_owned();
        let stamp = |bytes: &BStr| bytes[..].as_array().copied().map_or(Stamp::UNKNOWN, Stamp);
        let rules = stored.rules.into_iter();
        let rules =
            rules.map(|(name, text, is_root)| (path(name), FolderRules::new(text.into(), is_root)));
        let folders = stored.folders.into_iter().map(|((name, own), files, skipped)| {
            let files = files.into_iter().map(|(name, bytes)| (path(name).into(), stamp(bytes)));
            let skipped = skipped.into_iter().map(|name| path(name).into()).collect();
            (path(name), Folder { stamp: stamp(own), files: files.collect(), skipped })
        });
        Self {
            tree: Some(TreeId(stored.tree.into())),
            protected_patterns: stored.protected_patterns.into_iter().map(String::from).collect(),
            rules: Rules(rules.collect()),
            folders: folders.collect(),
            index: stored.index.map(|(name, own)| Index { path: path(name), stamp: stamp(own) }),
        }
    }
}

impl<'a> From<&'a Manifest> for Stored<'a> {
    fn from(manifest: &'a Manifest) -> Self {
        let name = |path: &'a Path| BStr::new(path.as_os_str().as_bytes());
        let stamped = |path, stamp: &'a Stamp| (name(path), BStr::new(&stamp.0));
        let rules = manifest.rules.0.iter();
        let folders = manifest.folders.iter().map(|(path, folder)| {
            let files = folder.files.iter().map(|(file, stamp)| stamped(Path::new(file), stamp));
            let skipped = folder.skipped.iter().map(|skipped| name(Path::new(skipped)));
            (stamped(path, &folder.stamp), files.collect(), skipped.collect())
        });
        Self {
            tree: manifest.tree.as_ref().map_or("", |tree| &tree.0),
            protected_patterns: manifest.protected_patterns.iter().map(String::as_str).collect(),
            rules: rules.map(|(path, layer)| (name(path), &*layer.text, layer.is_root)).collect(),
            folders: folders.collect(),
            index: manifest.index.as_ref().map(|index| stamped(&index.path, &index.stamp)),
        }
    }
}
