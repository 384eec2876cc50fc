//! Writes git trees whose blobs the repository may not have.
//!
//! Git can do that only through an index, and then writes one file for each tree. That takes several
//! times as long as `git status`, so this module builds the trees and writes them as one pack.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use bstr::ByteSlice;
use data_encoding::HEXLOWER;
use sha1::Sha1;
use sha2::{Digest, Sha256};

use crate::pack::{ObjectKind, Pack};
use crate::{SnapshotError, TreeId};

const FOLDER_MODE: &str = "40000";

/// A folder of files and submodules, which are known only by their modes and ids.
#[derive(Default)]
pub(crate) struct Tree<'a>(BTreeMap<&'a [u8], Node<'a>>);

enum Node<'a> {
    File { mode: &'a str, id: &'a str },
    Folder(Tree<'a>),
}

impl<'a> Tree<'a> {
    /// Adds a file to the git tree, replacing any file or folder that conflicts with its path. As
    /// in git, a path is skipped if a checkout would write it outside the workspace or into `.git`.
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
        let id = match object_format {
            "sha256" => self.write_with::<Sha256>(dir),
            _ => self.write_with::<Sha1>(dir),
        };
        Ok(TreeId(HEXLOWER.encode(&id.map_err(SnapshotError::io(dir))?)))
    }

    fn write_with<Hash: Digest>(&self, dir: &Path) -> io::Result<Vec<u8>> {
        let mut pack = Pack::<Hash>::new();
        let id = self.add_to(&mut pack)?;
        pack.write(dir)?;
        Ok(id)
    }

    /// Adds this tree and those below it to the `pack`, and returns its id.
    fn add_to<Hash: Digest>(&self, pack: &mut Pack<Hash>) -> io::Result<Vec<u8>> {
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
                Node::Folder(folder) => (FOLDER_MODE, folder.add_to(pack)?),
            };
            for part in [mode.as_bytes(), b" ", name, b"\0", &id] {
                content.extend_from_slice(part);
            }
        }
        pack.add(ObjectKind::Tree, &content)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use judgectl_sys::files;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::git::{self, Git};
    use crate::pack::PACK_FOLDER;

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
            let pack = files::entries(&ours.path().join(PACK_FOLDER)).next().unwrap();
            Git::Private(ours.path()).line(&["verify-pack", pack.to_str().unwrap()]).unwrap();
            let list = ["ls-tree", "-r", &id];
            prop_assert_eq!(Git::Private(ours.path()).line(&list).unwrap(), git.line(&list).unwrap());
        }
    }
}
