//! A stand-in for the person's repository, for a build in the sandbox that asks git for its version
//! or its files.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::SnapshotError;
use crate::git::{self, Git};
use crate::repository::Repository;

/// The git config of the stand-in. `checkStat` is minimal because a sandbox shows other inodes than
/// the index recorded.
const CONFIG: &str = "[core]
repositoryFormatVersion = 0
checkStat = minimal
compression = 0
trustCtime = false
fsync = none
splitIndex = false
untrackedCache = false
[user]
name = judgectl
email = judgectl
";
/// The author of the commit and the tag. The date is fixed, so that the same files give the same
/// commit.
const SIGNATURE: &str = "judgectl <judgectl> 1700000000 +0000";

/// A workspace as a sandbox shows it.
pub struct LayeredWorkspace<'a> {
    pub root: &'a Path,
    /// The overlay layer, whose entries hide or replace those of the root.
    pub layer: &'a Path,
    /// The paths of the files that the layer may have brought back.
    pub replaced: &'a [PathBuf],
}

/// Creates in the empty folder `dir` a git directory with one commit, of the tracked files as
/// `workspace` shows them. Returns `false` if the workspace is not in a repository.
///
/// The commit has the names and hashes of the files, and none of their content. All that it takes
/// from the person's history is the name of the nearest tag with a number in it.
pub fn create_stand_in_repository(
    workspace: &LayeredWorkspace,
    dir: &Path,
) -> Result<bool, SnapshotError> {
    let Some(repository) = Repository::find(workspace.root)? else { return Ok(false) };
    let lay_out = || {
        fs::create_dir(dir.join("objects"))?;
        fs::create_dir(dir.join("refs"))?;
        fs::write(dir.join("HEAD"), "ref: refs/heads/main\n")?;
        fs::write(dir.join("config"), CONFIG)
    };
    lay_out().map_err(SnapshotError::io(dir))?;

    // The person's index has the hashes of the unchanged files, which saves reading them. Where it
    // cannot be used alone, as when it is split, every file that git would track is read.
    let index = dir.join("index");
    let has_index = repository.top == workspace.root
        && repository.object_format == "sha1"
        && fs::copy(repository.git_dir.join("index"), &index).is_ok();
    let from_index = has_index.then(|| write_tree(workspace, dir, "--cached").ok()).flatten();
    let tree = match from_index {
        Some(tree) => tree,
        None => {
            let _ = fs::remove_file(&index);
            write_tree(workspace, dir, "--others")?
        }
    };

    let mut commands = format!(
        "commit refs/heads/main\ncommitter {SIGNATURE}\ndata <<END\nThe files in the sandbox\nEND\n\
         M 040000 {tree} \"\"\n\n"
    );
    let describe = ["describe", "--tags", "--abbrev=0", "--match=*[0-9]*"];
    if let Some(tag) = Git::User(workspace.root).line_if_success(&describe)? {
        commands += &format!("tag {tag}\nfrom refs/heads/main\ntagger {SIGNATURE}\ndata 0\n");
    }
    let import = ["fast-import", "--quiet"];
    Git::Private(dir).run(&import, |input| input.write_all(commands.as_bytes()), git::read_all)?;
    Ok(true)
}

/// Makes the index in `dir` match the workspace, and returns the id of its tree. `selection` is the
/// option with which `git ls-files` lists the files.
fn write_tree(
    workspace: &LayeredWorkspace,
    dir: &Path,
    selection: &str,
) -> Result<String, SnapshotError> {
    let run = |work_tree: &Path, args: &[&str], paths: &[&Path]| {
        let work_tree = format!("--work-tree={}", work_tree.display());
        let input = paths.iter().flat_map(|path| [path.as_os_str().as_encoded_bytes(), b"\0"]);
        let input = bstr::concat(input);
        let args = [&[&*work_tree], args].concat();
        Git::Private(dir).run(&args, |stdin| stdin.write_all(&input), git::read_all)
    };
    let listing = run(workspace.root, &["ls-files", "-z", "--exclude-standard", selection], &[])?;
    let listed = listing.split_str("\0").filter(|path| !path.is_empty()).map(git::path);
    let paths: BTreeSet<_> =
        listed.chain(workspace.replaced.iter().map(PathBuf::as_path)).collect();

    let sources: Vec<_> = paths.into_iter().map(|path| (path, workspace.source_of(path))).collect();
    let from = |wanted| {
        Vec::from_iter(
            sources.iter().filter(|(_, source)| *source == wanted).map(|(path, _)| *path),
        )
    };
    let update = ["update-index", "-z", "--add", "--remove", "--replace", "--info-only", "--stdin"];
    // The person's index may also have caches that list their untracked files.
    let remove = [
        "update-index",
        "-z",
        "--no-fsmonitor",
        "--clear-resolve-undo",
        "--force-write-index",
        "--force-remove",
        "--stdin",
    ];
    run(workspace.root, &remove, &from(Source::Hidden))?;
    run(workspace.root, &update, &from(Source::Root))?;
    let in_layer = from(Source::Layer);
    if !in_layer.is_empty() {
        run(workspace.layer, &update, &in_layer)?;
    }
    Git::Private(dir).line(&["write-tree", "--missing-ok"])
}

/// Where the file that a sandbox shows at some path comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Root,
    Layer,
    Hidden,
}

impl LayeredWorkspace<'_> {
    fn source_of(&self, path: &Path) -> Source {
        let mut in_layer = self.layer.to_owned();
        let mut names = path.iter().peekable();
        while let Some(name) = names.next() {
            in_layer.push(name);
            match in_layer.symlink_metadata() {
                Err(_) => break,
                Ok(found) if found.is_dir() => {}
                Ok(found) if names.peek().is_none() && (found.is_file() || found.is_symlink()) => {
                    return Source::Layer;
                }
                Ok(_) => return Source::Hidden,
            }
        }
        Source::Root
    }
}
