//! What the last snapshot saw, kept on disk between processes.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::rules::{Layer, Rules};
use crate::stamp::Stamp;
use crate::{SnapshotError, Tree, git};

const FILE: &str = "manifest";
const HEADER: &[u8] = b"judgectl manifest 1\n";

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

impl Manifest {
    pub fn load(dir: &Path) -> Result<Self, SnapshotError> {
        let bytes = fs::read(dir.join(FILE)).map_err(|error| SnapshotError::damaged(dir, error))?;
        let manifest = bytes.strip_prefix(HEADER).and_then(|body| Reader(body).manifest());
        manifest.ok_or_else(|| {
            SnapshotError::damaged(dir, "the manifest is torn, or from another version")
        })
    }

    pub fn save(&self, dir: &Path) -> Result<(), SnapshotError> {
        let mut out = Writer(HEADER.to_vec());
        out.bytes(self.tree.as_ref().map_or("", |tree| &tree.0).as_bytes());
        out.list(self.always.iter(), |out, pattern| out.bytes(pattern.as_bytes()));
        out.list(self.rules.0.iter(), |out, (folder, layer)| {
            out.bytes(folder.as_os_str().as_bytes());
            out.bytes(layer.text.as_bytes());
            out.number(layer.is_root.into());
        });
        out.list(self.folders.iter(), |out, (path, folder)| {
            out.bytes(path.as_os_str().as_bytes());
            out.number(folder.stamp.0);
            out.list(folder.files.iter(), |out, (name, stamp)| {
                out.bytes(name.as_bytes());
                out.number(stamp.0);
            });
        });
        let draft = dir.join(FILE).with_extension("new");
        fs::write(&draft, out.0)
            .and_then(|()| fs::rename(&draft, dir.join(FILE)))
            .map_err(SnapshotError::io(dir))
    }
}

/// Length-prefixed fields: names can hold any byte, and every round reads all of them.
struct Writer(Vec<u8>);

impl Writer {
    fn number(&mut self, number: u64) {
        self.0.extend(number.to_le_bytes());
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.number(bytes.len() as u64);
        self.0.extend(bytes);
    }

    fn list<T>(&mut self, items: impl ExactSizeIterator<Item = T>, write: impl Fn(&mut Self, T)) {
        self.number(items.len() as u64);
        items.for_each(|item| write(self, item));
    }
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn manifest(&mut self) -> Option<Manifest> {
        let manifest = Manifest {
            tree: Some(Tree(self.text()?)),
            always: self.list(Self::text)?,
            rules: Rules(
                self.list(|it| Some((it.path()?, Layer::new(it.text()?, it.number()? != 0))))?,
            ),
            folders: self.list(|it| Some((it.path()?, it.folder()?)))?,
        };
        self.0.is_empty().then_some(manifest)
    }

    fn folder(&mut self) -> Option<Folder> {
        let stamp = Stamp(self.number()?);
        Some(Folder {
            stamp,
            files: self.list(|it| Some((it.path()?.into(), Stamp(it.number()?))))?,
        })
    }

    fn number(&mut self) -> Option<u64> {
        Some(u64::from_le_bytes(self.0.split_off(..8)?.try_into().ok()?))
    }

    fn bytes(&mut self) -> Option<&'a [u8]> {
        let length = usize::try_from(self.number()?).ok()?;
        self.0.split_off(..length)
    }

    fn text(&mut self) -> Option<String> {
        String::from_utf8(self.bytes()?.to_vec()).ok()
    }

    fn path(&mut self) -> Option<PathBuf> {
        Some(git::path(self.bytes()?).to_owned())
    }

    fn list<T, C: FromIterator<T>>(&mut self, read: impl Fn(&mut Self) -> Option<T>) -> Option<C> {
        (0..self.number()?).map(|_| read(self)).collect()
    }
}
