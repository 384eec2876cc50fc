//! Writes git trees whose blobs the repository may not have.
//!
//! Git can do that only through an index, and then writes one file for each tree. That takes several
//! times as long as `git status`, so this module builds the trees and hands git one pack.

use std::collections::{BTreeMap, HashSet};
use std::io::{self, Cursor, Write};
use std::path::Path;

use bstr::ByteSlice;
use data_encoding::HEXLOWER;
use fdeflate::StoredOnlyCompressor;
use sha1::Sha1;
use sha2::{Digest, Sha256};

use crate::git::{self, Git};
use crate::{SnapshotError, TreeId};

const FOLDER_MODE: &str = "40000";
/// The types of a tree and a blob, as the first byte of an entry in a pack holds them.
const TREE_TYPE: u8 = 2 << 4;
const BLOB_TYPE: u8 = 3 << 4;
const PACK_HEADER: &[u8] = b"PACK\0\0\0\x02";

/// A folder of files and submodules, which are known only by their modes and ids.
#[derive(Default)]
pub(crate) struct Tree<'a>(BTreeMap<&'a [u8], Node<'a>>);

enum Node<'a> {
    File { mode: &'a str, id: &'a str },
    Folder(Tree<'a>),
}

impl<'a> Tree<'a> {
    /// Adds a file, in place of whatever is in its way. As in git, a path is skipped if a checkout
    /// would write it outside the workspace or into `.git`.
    pub fn insert(&mut self, path: &'a [u8], mode: &'a str, id: &'a str) {
        let is_forbidden =
            |name: &[u8]| matches!(name, b"" | b"." | b"..") || name.eq_ignore_ascii_case(b".git");
        if !path.split(|byte| *byte == b'/').any(is_forbidden) {
            self.insert_node(path, Node::File { mode, id });
        }
    }

    fn insert_node(&mut self, path: &'a [u8], node: Node<'a>) {
        let Some(slash) = path.find_byte(b'/') else {
            self.0.insert(path, node);
            return;
        };
        let (name, rest) = (&path[..slash], &path[slash + 1..]);
        match self.0.get_mut(name) {
            Some(Node::Folder(folder)) => folder.insert_node(rest, node),
            _ => {
                let mut folder = Self::default();
                folder.insert_node(rest, node);
                self.0.insert(name, Node::Folder(folder));
            }
        }
    }

    /// Writes this tree and those below it into the git directory `dir`, and returns its id.
    pub fn write(&self, dir: &Path, object_format: &str) -> Result<TreeId, SnapshotError> {
        match object_format {
            "sha256" => self.write_with::<Sha256>(dir),
            _ => self.write_with::<Sha1>(dir),
        }
    }

    fn write_with<Hash: Digest>(&self, dir: &Path) -> Result<TreeId, SnapshotError> {
        let mut entries = PackEntries::default();
        let id = self.add_to::<Hash>(&mut entries).map_err(SnapshotError::io(dir))?;
        entries.write::<Hash>(dir)?;
        Ok(TreeId(HEXLOWER.encode(&id)))
    }

    /// Adds this tree and those below it to the `entries`, and returns its id.
    fn add_to<Hash: Digest>(&self, entries: &mut PackEntries) -> io::Result<Vec<u8>> {
        let mut children = Vec::from_iter(&self.0);
        // Git sorts a folder as if its name ended in a slash.
        let key = |&(name, node): &(&&'a [u8], &Node)| {
            name.iter().chain(matches!(node, Node::Folder(_)).then_some(&b'/'))
        };
        children.sort_by(|one, other| key(one).cmp(key(other)));

        let mut content = Vec::new();
        for (name, node) in children {
            let (mode, id) = match node {
                Node::File { mode, id } => {
                    (*mode, HEXLOWER.decode(id.as_bytes()).map_err(io::Error::other)?)
                }
                Node::Folder(folder) => (FOLDER_MODE, folder.add_to::<Hash>(entries)?),
            };
            for part in [mode.as_bytes(), b" ", name, b"\0", &id] {
                content.extend_from_slice(part);
            }
        }
        let id = object_id::<Hash>("tree", &content);
        entries.add(TREE_TYPE, &id, &content)?;
        Ok(id)
    }
}

/// Writes one pack of blobs into the SHA-1 git directory `dir`. Each of the `contents` comes with an id,
/// and is left out unless it really has that id.
pub(crate) fn write_blobs<'a>(
    dir: &Path,
    contents: impl Iterator<Item = (&'a str, Vec<u8>)>,
) -> Result<(), SnapshotError> {
    let mut entries = PackEntries::default();
    for (expected, content) in contents {
        let id = object_id::<Sha1>("blob", &content);
        if HEXLOWER.encode(&id) == expected {
            entries.add(BLOB_TYPE, &id, &content).map_err(SnapshotError::io(dir))?;
        }
    }
    if entries.ids.is_empty() { Ok(()) } else { entries.write::<Sha1>(dir) }
}

fn object_id<Hash: Digest>(kind: &str, content: &[u8]) -> Vec<u8> {
    let header = format!("{kind} {}\0", content.len());
    Hash::new().chain_update(header).chain_update(content).finalize().to_vec()
}

/// The body of a pack.
#[derive(Default)]
struct PackEntries {
    ids: HashSet<Vec<u8>>,
    bytes: Vec<u8>,
}

impl PackEntries {
    /// Hands the pack to the git directory `dir`. `gitformat-pack(5)` has the format.
    fn write<Hash: Digest>(&self, dir: &Path) -> Result<(), SnapshotError> {
        let feed = |input: &mut dyn Write| {
            let count = u32::try_from(self.ids.len()).map_err(io::Error::other)?;
            let mut checksum = Hash::new();
            for part in [PACK_HEADER, &count.to_be_bytes(), &self.bytes] {
                checksum.update(part);
                input.write_all(part)?;
            }
            input.write_all(&checksum.finalize())
        };
        Git::Private(dir).run(&["index-pack", "--stdin"], feed, git::read_all).map(drop)
    }

    /// Adds an object, unless it has already been added.
    fn add(&mut self, kind: u8, id: &[u8], content: &[u8]) -> io::Result<()> {
        if !self.ids.insert(id.to_vec()) {
            return Ok(());
        }
        // The size has four bits in the first byte, and seven in each further one. The top bit of a
        // byte says that another follows.
        let mut byte = kind | (content.len() & 0x0f) as u8;
        let mut rest = content.len() >> 4;
        while rest > 0 {
            self.bytes.push(byte | 0x80);
            byte = (rest & 0x7f) as u8;
            rest >>= 7;
        }
        self.bytes.push(byte);
        // A tree is mostly hashes, which do not compress, and only short-lived packs have blobs.
        let mut zlib = StoredOnlyCompressor::new(Cursor::new(Vec::new()))?;
        zlib.write_data(content)?;
        self.bytes.extend(zlib.finish()?.into_inner());
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use judgectl_sys::files;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_folder_may_be_larger_than_one_block_of_a_zlib_stream() {
        let dir = files::private_temporary_folder().unwrap();
        git::init(dir.path(), "sha1").unwrap();
        let id = "1".repeat(40);
        // Each entry has 51 bytes, so 1,285 of them fill a block of 65,535 bytes exactly.
        for count in [1284, 1285, 1286, 5000] {
            let names = Vec::from_iter((0..count).map(|number| format!("{number:023}")));
            let mut tree = Tree::default();
            names.iter().for_each(|name| tree.insert(name.as_bytes(), "100644", &id));
            let TreeId(tree) = tree.write(dir.path(), "sha1").unwrap();
            let listing = Git::Private(dir.path()).line(&["ls-tree", "--name-only", &tree]);
            assert_eq!(listing.unwrap(), names.join("\n"));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 24,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn the_trees_are_those_that_git_writes_from_an_index(
            files in prop::collection::vec(
                (r"((a|a-|a0|é|\.\.|\.Git)/){0,3}(a|a\.b|a0|b{1,200})", "100644|100755|120000", "[1-2]"),
                0..80,
            ),
            (object_format, id_length) in prop::sample::select(&[("sha1", 40), ("sha256", 64)][..]),
        ) {
            let [ours, theirs] = [(); 2].map(|()| files::private_temporary_folder().unwrap());
            git::init(ours.path(), object_format).unwrap();
            git::init(theirs.path(), object_format).unwrap();
            let files = files.into_iter().map(|(path, mode, id)| (path, mode, id.repeat(id_length)));
            let files = Vec::from_iter(files);

            let mut tree = Tree::default();
            let mut index = String::new();
            for (path, mode, id) in &files {
                tree.insert(path.as_bytes(), mode, id);
                index += &format!("{mode} {id}\t{path}\n");
            }
            let TreeId(id) = tree.write(ours.path(), object_format).unwrap();

            let feed = |input: &mut dyn Write| input.write_all(index.as_bytes());
            let git = Git::Private(theirs.path());
            git.run(&["update-index", "--index-info"], feed, git::read_all).unwrap();
            prop_assert_eq!(&id, &git.line(&["write-tree", "--missing-ok"]).unwrap());
            let list = ["ls-tree", "-r", &id];
            prop_assert_eq!(Git::Private(ours.path()).line(&list).unwrap(), git.line(&list).unwrap());
        }
    }
}
