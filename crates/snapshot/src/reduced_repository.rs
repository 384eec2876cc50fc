//! A reduced copy of the person's repository, for a judge that must not see its history.

use std::collections::BTreeSet;
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::Path;

use bstr::ByteSlice;

use crate::SnapshotError;
use crate::git::{self, Git};
use crate::repository::Repository;

/// The git config of the reduced repository. `checkStat` is minimal because a sandbox may show
/// other owners and inodes than the index recorded.
const CONFIG: &str = "[core]\ncheckStat = minimal\n[user]\nname = judgectl\nemail = judgectl\n";

/// Creates in `dir` a git directory in which `git diff` and `git status` compare `workspace` with
/// its `HEAD`. The directory holds no earlier commit and none of the person's config, and has the
/// old content of changed files only. A file is left out if `is_hidden` accepts its path or
/// `holds_secret` accepts its old content.
pub fn create_reduced_repository(
    workspace: &Path,
    dir: &Path,
    is_hidden: impl Fn(&Path) -> bool,
    holds_secret: impl Fn(&[u8]) -> bool,
) -> Result<(), SnapshotError> {
    let repository = Repository::containing(workspace)?;
    let user_git = Git::User(workspace);
    let private_git = Git::Private(dir);
    let listing = user_git.bytes(&["ls-tree", "-r", "-z", "HEAD"])?;
    git::init(dir, &repository.object_format)?;
    let config = OpenOptions::new().append(true).open(dir.join("config"));
    config
        .and_then(|mut file| file.write_all(CONFIG.as_bytes()))
        .map_err(SnapshotError::io(dir))?;

    let work_tree = format!("--work-tree={}", workspace.display());
    let run = |args: &[&str], input: &[u8]| {
        private_git.run(
            &[&[&*work_tree], args].concat(),
            |stdin| stdin.write_all(input),
            git::read_all,
        )
    };
    // Each entry has the form `MODE blob ID<tab>PATH`.
    let files = listing.split_str("\0").filter_map(|entry| {
        let (fields, path) = entry.split_once_str("\t")?;
        let (_, id) = fields.split_once_str(" blob ")?;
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
        let (blobs, left_out) = old_contents(user_git, &changed, holds_secret)?;
        run(&["fast-import", "--quiet"], &blobs)?;
        if !left_out.is_empty() {
            run(&["update-index", "-z", "--force-remove", "--stdin"], &left_out)?;
        }
    }
    let tree = private_git.line(&["write-tree", "--missing-ok"])?;
    let commit =
        private_git.line(&["commit-tree", "-m", "The last commit, less its secrets", &tree])?;
    fs::write(dir.join("HEAD"), commit + "\n").map_err(SnapshotError::io(dir))
}

/// Reads the blobs of `files`, which are pairs of an id and a path. Returns the blobs as input for
/// `git fast-import`, and the NUL-terminated paths of the files that are secret or missing.
fn old_contents(
    user_git: Git,
    files: &[(&[u8], &[u8])],
    holds_secret: impl Fn(&[u8]) -> bool,
) -> Result<(Vec<u8>, Vec<u8>), SnapshotError> {
    let ids = bstr::concat(files.iter().flat_map(|(id, _)| [id, &b"\n"[..]]));
    let mut blobs = Vec::new();
    let mut left_out = Vec::new();
    user_git.run(
        &["cat-file", "--batch=%(objectsize)"],
        |input| input.write_all(&ids),
        |output| {
            for (_, path) in files {
                match git::read_blob(output)?.filter(|old| !holds_secret(old)) {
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
