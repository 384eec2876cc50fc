//! What the last snapshot saw, kept on disk between processes.

mod version_1;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::BStr;
use serde::{Deserialize, Serialize};

use crate::rules::{Layer, Rules};
use crate::stamp::Stamp;
use crate::{SnapshotError, TreeId, git};

const FILE: &str = "manifest";
const HEADER: &[u8] = b"judgectl manifest 2\n";

#[derive(Default)]
pub(crate) struct Manifest {
    pub tree: Option<TreeId>,
    /// The protected patterns.
    pub always: Vec<String>,
    /// The ignore rules as they stood at the start.
    pub rules: Rules,
    /// By path from the workspace. What is removed stays listed as absent, so that a tracked file
    /// which the rules would ignore is seen when it comes back.
    pub folders: BTreeMap<PathBuf, Folder>,
    pub index: Option<Index>,
}

/// The index of the workspace's repository, as it was when it was last read.
pub(crate) struct Index {
    path: PathBuf,
    stamp: Stamp,
}

impl Index {
    pub fn at(path: PathBuf) -> Self {
        let stamp = rustix::fs::stat(&path).map_or(Stamp::ABSENT, |stat| Stamp::of(&stat));
        Self { path, stamp }
    }

    /// Git replaces the file whenever it writes it, so no change keeps the stamp.
    pub fn has_changed(&self) -> bool {
        Self::at(self.path.clone()).stamp != self.stamp
    }
}

pub(crate) struct Folder {
    pub stamp: Stamp,
    pub files: BTreeMap<OsString, Stamp>,
    /// The files and folders in it that are left out.
    pub passed_over: Vec<OsString>,
}

impl Default for Folder {
    fn default() -> Self {
        Self { stamp: Stamp::UNSURE, files: BTreeMap::new(), passed_over: Vec::new() }
    }
}

/// The manifest on disk. Names are bytes, since they need not be UTF-8.
#[derive(Serialize, Deserialize)]
struct Stored<'a> {
    tree: &'a str,
    always: Vec<&'a str>,
    /// Each folder, the text of its rules, and whether it is the top of a repository.
    rules: Vec<(&'a BStr, &'a str, bool)>,
    /// Each folder, its files, and what is passed over in it.
    folders: Vec<(Stamped<'a>, Vec<Stamped<'a>>, Vec<&'a BStr>)>,
    index: Option<Stamped<'a>>,
}

/// A name and its stamp. Postcard copies a slice at once, and a number or an array byte by byte.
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
        // The guard may take a checkpoint while a round, or another call's guard, takes one too.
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
        let stamp = |bytes: &BStr| bytes[..].as_array().copied().map_or(Stamp::UNSURE, Stamp);
        let rules = stored.rules.into_iter();
        let rules =
            rules.map(|(name, text, is_root)| (path(name), Layer::new(text.into(), is_root)));
        let folders = stored.folders.into_iter().map(|((name, own), files, passed_over)| {
            let files = files.into_iter().map(|(name, bytes)| (path(name).into(), stamp(bytes)));
            let passed_over = passed_over.into_iter().map(|name| path(name).into()).collect();
            (path(name), Folder { stamp: stamp(own), files: files.collect(), passed_over })
        });
        Self {
            tree: Some(TreeId(stored.tree.into())),
            always: stored.always.into_iter().map(String::from).collect(),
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
            let passed_over = folder.passed_over.iter().map(|it| name(Path::new(it)));
            (stamped(path, &folder.stamp), files.collect(), passed_over.collect())
        });
        Self {
            tree: manifest.tree.as_ref().map_or("", |tree| &tree.0),
            always: manifest.always.iter().map(String::as_str).collect(),
            rules: rules.map(|(path, layer)| (name(path), &*layer.text, layer.is_root)).collect(),
            folders: folders.collect(),
            index: manifest.index.as_ref().map(|index| stamped(&index.path, &index.stamp)),
        }
    }
}
