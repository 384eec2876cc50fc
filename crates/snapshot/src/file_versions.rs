//! The earlier versions of the files that differ between two trees.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::git::{self, Git};
use crate::{SnapshotError, Store, TreeId};

/// A file as it was in an earlier snapshot.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileVersion {
    pub path: PathBuf,
    pub content: FileContent,
}

/// The kind and content of a file in an earlier snapshot.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FileContent {
    Absent,
    File(Vec<u8>),
    Executable(Vec<u8>),
    Link(PathBuf),
}

impl FileContent {
    /// Returns a regular file's content as text, with invalid UTF-8 replaced.
    pub fn text(&self) -> Option<String> {
        match self {
            Self::File(bytes) | Self::Executable(bytes) => Some(bytes.to_str_lossy().into()),
            Self::Absent | Self::Link(_) => None,
        }
    }
}

impl Store {
    /// Returns the files that differ between the two trees, each with its content in the tree
    /// `earlier`.
    pub fn earlier(
        &self,
        earlier: &TreeId,
        now: &TreeId,
    ) -> Result<Vec<FileVersion>, SnapshotError> {
        let files = self.earlier_or_lost(earlier, now, |file| file)?.into_iter();
        files.map(|file| file.map_err(|path| self.lost_content(&path))).collect()
    }

    /// Returns the error for a file whose content the store can no longer read.
    pub(crate) fn lost_content(&self, path: &Path) -> SnapshotError {
        SnapshotError::LostContent { path: self.workspace.join(path).display().to_string() }
    }

    /// Applies `convert` to the earlier version of each file that differs between two trees, as
    /// [`Self::earlier`] lists them. A file whose content is lost is an `Err` with its path.
    pub(crate) fn earlier_or_lost<T>(
        &self,
        earlier: &TreeId,
        now: &TreeId,
        convert: impl Fn(FileVersion) -> T,
    ) -> Result<Vec<Result<T, PathBuf>>, SnapshotError> {
        let args =
            ["diff-tree", "-r", "-z", "--no-renames", "--end-of-options", &earlier.0, &now.0];
        let listing = self.read(&args, git::read_all)?;
        let fields: Vec<_> = listing.split_str("\0").collect();
        // Each record is `:MODE MODE ID ID STATUS`, followed by the file's path.
        let entries: Vec<_> = (fields.chunks_exact(2))
            .filter_map(|pair| match pair[0].to_str().ok()?.split(' ').collect::<Vec<_>>()[..] {
                [mode, _, id, ..] => Some((mode, id, git::path(pair[1]))),
                _ => None,
            })
            .collect();
        let mut present = entries.iter().filter(|(mode, ..)| *mode != ":000000");
        Git::PrivateWithAlternates(&self.dir).run(
            &["cat-file", "--batch"],
            |input| present.try_for_each(|(_, id, _)| writeln!(input, "{id}")),
            |output| {
                let file = |&(mode, _, path): &(&str, &str, &Path)| {
                    let content = match mode {
                        ":000000" => Some(FileContent::Absent),
                        ":100755" => git::read_blob(output)?.map(FileContent::Executable),
                        ":120000" => git::read_blob(output)?
                            .map(|target| FileContent::Link(git::path(&target).into())),
                        _ => git::read_blob(output)?.map(FileContent::File),
                    };
                    Ok(content
                        .map(|content| convert(FileVersion { path: path.into(), content }))
                        .ok_or_else(|| path.into()))
                };
                entries.iter().map(file).collect()
            },
        )
    }
}
