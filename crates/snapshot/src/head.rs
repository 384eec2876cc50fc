//! A stand-in for the person's repository, for a reader who must not see its history.

use std::collections::BTreeSet;
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::Path;

use bstr::ByteSlice;

use crate::SnapshotError;
use crate::git::{self, Git};
use crate::repository::Repository;

/// A sandbox may show other owners and inodes than the index has.
const CONFIG: &str = "[core]\ncheckStat = minimal\n[user]\nname = judgectl\nemail = judgectl\n";

/// Makes `dir` a git directory in which `git diff` and `git status` compare `workspace` with its
/// `HEAD`. It holds no earlier commit, no config, and the old content of changed files only.
/// A file is left out if its path is hidden or its old content holds a secret.
pub fn copy_head(
    workspace: &Path,
    dir: &Path,
    is_hidden: impl Fn(&Path) -> bool,
    holds_secret: impl Fn(&[u8]) -> bool,
) -> Result<(), SnapshotError> {
    let repository = Repository::around(workspace)?;
    let (theirs, ours) = (Git::Theirs(workspace), Git::Ours(dir));
    let listing = theirs.bytes(&["ls-tree", "-r", "-z", "HEAD"])?;
    git::init(dir, &repository.object_format)?;
    let config = OpenOptions::new().append(true).open(dir.join("config"));
    config.and_then(|mut it| it.write_all(CONFIG.as_bytes())).map_err(SnapshotError::io(dir))?;

    let work_tree = format!("--work-tree={}", workspace.display());
    let run = |args: &[&str], input: &[u8]| {
        ours.run(&[&[&*work_tree], args].concat(), |to| to.write_all(input), git::read_all)
    };
    // "MODE blob ID\tPATH"
    let files = listing.split_str("\0").filter_map(|entry| {
        let (about, path) = entry.split_once_str("\t")?;
        let (_, id) = about.split_once_str(" blob ")?;
        (!is_hidden(git::path(path))).then_some((entry, id, path))
    });
    let files: Vec<_> = files.collect();
    let entries = files.iter().flat_map(|(entry, ..)| [entry, &b"\0"[..]]);
    run(&["update-index", "-z", "--index-info"], &bstr::concat(entries))?;
    run(&["update-index", "-q", "--refresh"], b"")?;
    let changed = run(&["diff-files", "--name-only", "-z"], b"")?;
    let changed: BTreeSet<_> = changed.split_str("\0").collect();
    let changed = files.iter().filter(|(.., path)| changed.contains(path));
    let changed: Vec<_> = changed.map(|&(_, id, path)| (id, path)).collect();

    if !changed.is_empty() {
        let (blobs, left_out) = old_contents(theirs, &changed, holds_secret)?;
        run(&["fast-import", "--quiet"], &blobs)?;
        if !left_out.is_empty() {
            run(&["update-index", "-z", "--force-remove", "--stdin"], &left_out)?;
        }
    }
    let tree = ours.line(&["write-tree", "--missing-ok"])?;
    let commit = ours.line(&["commit-tree", "-m", "The last commit, less its secrets", &tree])?;
    fs::write(dir.join("HEAD"), commit + "\n").map_err(SnapshotError::io(dir))
}

/// Given the ids and paths of `files`, their blobs as `fast-import` takes them, and the paths of
/// those that are left out.
fn old_contents(
    theirs: Git,
    files: &[(&[u8], &[u8])],
    holds_secret: impl Fn(&[u8]) -> bool,
) -> Result<(Vec<u8>, Vec<u8>), SnapshotError> {
    let ids = bstr::concat(files.iter().flat_map(|(id, _)| [id, &b"\n"[..]]));
    let (mut blobs, mut left_out) = (Vec::new(), Vec::new());
    theirs.run(
        &["cat-file", "--batch=%(objectsize)"],
        |to| to.write_all(&ids),
        |from| {
            for (_, path) in files {
                match git::read_blob(from)?.filter(|old| !holds_secret(old)) {
                    Some(old) => {
                        writeln!(blobs, "blob\ndata {}", old.len())?;
                        blobs.extend(old);
                    }
                    None => left_out.extend([path, &b"\0"[..]].concat()),
                }
            }
            Ok(())
        },
    )?;
    Ok((blobs, left_out))
}
