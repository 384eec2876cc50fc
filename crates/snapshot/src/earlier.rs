//! What it takes to turn one tree back into an earlier one.

use std::io::{self, BufRead};
use std::path::PathBuf;

use bstr::ByteSlice;

use crate::git::{self, Git};
use crate::{SnapshotError, Store, TreeId};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EarlierFile {
    pub path: PathBuf,
    pub content: EarlierContent,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EarlierContent {
    Absent,
    File(Vec<u8>),
    Executable(Vec<u8>),
    Link(PathBuf),
}

impl EarlierContent {
    pub fn text(&self) -> Option<String> {
        match self {
            Self::File(bytes) | Self::Executable(bytes) => Some(bytes.to_str_lossy().into()),
            Self::Absent | Self::Link(_) => None,
        }
    }
}

impl Store {
    /// The files that differ between the two trees, as `earlier` has them.
    pub fn earlier(
        &self,
        earlier: &TreeId,
        now: &TreeId,
    ) -> Result<Vec<EarlierFile>, SnapshotError> {
        let args =
            ["diff-tree", "-r", "-z", "--no-renames", "--end-of-options", &earlier.0, &now.0];
        let listing = self.read(&args, git::read_all)?;
        let fields: Vec<_> = listing.split_str("\0").collect();
        // Each is `:MODE MODE ID ID STATUS`, and then its path.
        let entries: Vec<_> = (fields.chunks_exact(2))
            .filter_map(|pair| match pair[0].to_str().ok()?.split(' ').collect::<Vec<_>>()[..] {
                [mode, _, id, ..] => Some((mode, id, git::path(pair[1]))),
                _ => None,
            })
            .collect();
        let mut present = entries.iter().filter(|(mode, ..)| *mode != ":000000");
        Git::Borrowing(&self.dir).run(
            &["cat-file", "--batch"],
            |input| present.try_for_each(|(_, id, _)| writeln!(input, "{id}")),
            |output| {
                let file = |&(mode, _, path): &(&str, &str, &std::path::Path)| {
                    let content = match mode {
                        ":000000" => EarlierContent::Absent,
                        ":100755" => EarlierContent::Executable(blob(output)?),
                        ":120000" => EarlierContent::Link(git::path(&blob(output)?).into()),
                        _ => EarlierContent::File(blob(output)?),
                    };
                    Ok(EarlierFile { path: path.into(), content })
                };
                entries.iter().map(file).collect()
            },
        )
    }
}

/// Reads `ID blob SIZE`, the content, and a line end.
fn blob(output: &mut dyn BufRead) -> io::Result<Vec<u8>> {
    let mut header = String::new();
    output.read_line(&mut header)?;
    let size = header.trim_end().rsplit(' ').next().and_then(|size| size.parse::<usize>().ok());
    let mut bytes = vec![0; size.ok_or_else(|| io::Error::other(header))? + 1];
    output.read_exact(&mut bytes)?;
    bytes.pop();
    Ok(bytes)
}
