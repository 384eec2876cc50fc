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
use crate::{SnapshotError, Tree, git};

const FILE: &str = "manifest";
const HEADER: &[u8] = b"judgectl manifest 2\n";

#[derive(Default)]
pub(crate) struct Manifest {
    pub tree: Option<Tree>,
    /// The protected patterns.
    pub always: Vec<String>,
    /// The ignore rules as they stood at the start.
    pub rules: Rules,
    /// By path from the workspace. What is removed stays listed as absent, so that a tracked file
    /// which the rules would ignore is seen when it comes back.
    pub folders: BTreeMap<PathBuf, Folder>,
}

pub(crate) struct Folder {
    pub stamp: Stamp,
    pub files: BTreeMap<OsString, Stamp>,
}

impl Default for Folder {
    fn default() -> Self {
        Self { stamp: Stamp::UNSURE, files: BTreeMap::new() }
    }
}

/// The manifest on disk. Names are bytes, since they need not be UTF-8.
#[derive(Serialize, Deserialize)]
struct Stored<'a> {
    tree: &'a str,
    always: Vec<&'a str>,
    /// Each folder, the text of its rules, and whether it is the top of a repository.
    rules: Vec<(&'a BStr, &'a str, bool)>,
    folders: Vec<(Stamped<'a>, Vec<Stamped<'a>>)>,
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
        let torn = || SnapshotError::damaged(dir, "the manifest is torn, or from another version");
        stored.map(Self::from).ok_or_else(torn)
    }

    pub fn save(&self, dir: &Path) -> Result<(), SnapshotError> {
        let bytes = postcard::to_extend(&Stored::from(self), HEADER.to_vec());
        let draft = dir.join(FILE).with_extension("new");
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
        let folders = stored.folders.into_iter().map(|((name, own), files)| {
            let files = files.into_iter().map(|(name, bytes)| (path(name).into(), stamp(bytes)));
            (path(name), Folder { stamp: stamp(own), files: files.collect() })
        });
        Self {
            tree: Some(Tree(stored.tree.into())),
            always: stored.always.into_iter().map(String::from).collect(),
            rules: Rules(rules.collect()),
            folders: folders.collect(),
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
            (stamped(path, &folder.stamp), files.collect())
        });
        Self {
            tree: manifest.tree.as_ref().map_or("", |tree| &tree.0),
            always: manifest.always.iter().map(String::as_str).collect(),
            rules: rules.map(|(path, layer)| (name(path), &*layer.text, layer.is_root)).collect(),
            folders: folders.collect(),
        }
    }
}
