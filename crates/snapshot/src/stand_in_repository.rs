//! A stand-in for the person's repository, for a build in the sandbox that asks git for its version
//! or its files.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use judgectl_sys::files;
use memchr::memchr_iter;
use sha1::Sha1;
use tempfile::TempDir;

use crate::git::{self, Git};
use crate::pack::{PACK_FOLDER, Pack};
use crate::repository::Repository;
use crate::tree::Tree;
use crate::{SnapshotError, holds_secrets};

/// The git config of the stand-in repository, which replaces the person's in a sandbox. `checkStat`
/// is minimal because a sandbox shows other inodes than the index recorded.
const CONFIG: &str = "[core]
repositoryFormatVersion = 0
checkStat = minimal
compression = 0
trustCtime = false
fsync = none
splitIndex = false
untrackedCache = false
[fastimport]
unpackLimit = 0
[user]
name = judgectl
email = judgectl
";
/// The author of the commit and the tag in a sandbox's stand-in git repository. The date is fixed,
/// so that the same files give the same commit.
const SIGNATURE: &str = "judgectl <judgectl> 1700000000 +0000";

/// The limits on the file content in a sandbox's stand-in git repository. That content is copied in
/// every round that has a trial.
const MAX_FILES_WITH_CONTENT: usize = 3000;
const MAX_CONTENT_BYTES: usize = 32 << 20;
const MAX_FILE_BYTES: u64 = 1 << 20;
/// The options of `git update-index` that record files by their hashes alone.
const RECORD: &[&str] = &["--add", "--remove", "--replace", "--info-only"];

/// A workspace as a sandbox shows it.
pub struct LayeredWorkspace<'a> {
    /// The folder of the sandbox's overlay layer, whose files hide or replace those of the
    /// workspace.
    pub layer: &'a Path,
    /// The paths of the files that the sandbox's overlay layer may have restored to an earlier
    /// version.
    pub replaced: &'a [PathBuf],
}

/// A git directory with one commit, of a workspace's tracked files as they are now.
///
/// The commit has the names and hashes of the files, and in a small project their content too. All that
/// it takes from the person's history is the name of the nearest tag with a number in it.
pub struct StandIn {
    dir: TempDir,
    root: PathBuf,
    /// The entries of the stand-in repository's git index, as `git ls-files -z --stage` prints
    /// them.
    listing: Vec<u8>,
    /// The paths of the packfile and pack index that hold the stand-in repository's blobs. The pack
    /// has no secret file unless an overlay layer has supplied that file.
    blob_pack: Vec<PathBuf>,
    tag: Option<String>,
}

impl StandIn {
    /// Creates a sandbox's stand-in git repository for all the tracked files in `root`. Returns
    /// `None` if `root` is not in a repository.
    pub fn of(root: &Path) -> Result<Option<Self>, SnapshotError> {
        let Some(repository) = Repository::find(root)? else { return Ok(None) };
        let dir = new_git_dir()?;
        let index = Index { dir: dir.path(), work_tree: root };
        let record = |listing: &[&str]| {
            let paths = index.run(listing, b"")?;
            // The person's index may also have caches that list their untracked files.
            let clear = ["--no-fsmonitor", "--clear-resolve-undo", "--force-write-index"];
            index.update(&[&clear, RECORD].concat(), &paths)
        };

        // The person's index has the hashes of the unchanged files, which saves reading them. Where it
        // cannot be used alone, as when it is split, every file that git would track is read.
        let has_used_index = repository.top == root
            && repository.object_format == "sha1"
            && copy_with_time(&repository.index_file(), &dir.path().join("index")).is_ok()
            && record(&["diff-files", "-z", "--name-only", "--ignore-submodules=dirty"]).is_ok();
        if !has_used_index {
            let _ = fs::remove_file(dir.path().join("index"));
            record(&["ls-files", "-z", "--others", "--exclude-standard"])?;
        }
        let describe = ["describe", "--tags", "--abbrev=0", "--match=*[0-9]*"];
        let tag = Git::User(root).line_if_success(&describe)?;
        Self::commit(dir, root, |path| content_in(root, path), tag).map(Some)
    }

    pub fn path(&self) -> &Path {
        self.dir.path()
    }

    /// Creates a stand-in git repository for the files as the sandbox's `workspace` shows them.
    /// Returns `None` if its overlay layer hides or replaces no tracked file, so that this stand-in
    /// serves.
    pub fn under(&self, workspace: &LayeredWorkspace) -> Result<Option<Self>, SnapshotError> {
        let covered = paths_below(workspace.layer);
        let tracked = git::records(&self.listing).map(|(_, path)| path);
        let replaced = workspace.replaced.iter().map(|path| path.as_os_str().as_bytes());
        let mut removed = Vec::new();
        let mut in_layer = Vec::new();
        let mut covers_only_secrets = true;
        for path in tracked.chain(replaced) {
            let folders = memchr_iter(b'/', path).map(|end| &path[..end]);
            let Some(entry) = folders.chain([path]).find(|part| covered.contains(*part)) else {
                continue;
            };
            covers_only_secrets &= holds_secrets(&self.root.join(git::path(path)));
            removed.extend([path, b"\0"].concat());
            let found = workspace.layer.join(git::path(entry)).symlink_metadata();
            if entry == path && found.is_ok_and(|found| found.is_file() || found.is_symlink()) {
                in_layer.extend([path, b"\0"].concat());
            }
        }
        if removed.is_empty() {
            return Ok(None);
        }

        let dir = new_git_dir()?;
        copy_with_time(&self.path().join("index"), &dir.path().join("index"))
            .map_err(SnapshotError::io(dir.path()))?;
        let index = Index { dir: dir.path(), work_tree: workspace.layer };
        index.update(&["--force-remove"], &removed)?;
        index.update(RECORD, &in_layer)?;
        if covers_only_secrets {
            for file in &self.blob_pack {
                let link = dir.path().join(PACK_FOLDER).join(file.file_name().unwrap_or_default());
                fs::hard_link(file, &link).map_err(SnapshotError::io(&link))?;
            }
        }
        let content_of = |path: &Path| match covered.contains(path.as_os_str().as_bytes()) {
            true => small_content(&workspace.layer.join(path)),
            false if covers_only_secrets => None,
            false => content_in(&self.root, path),
        };
        Self::commit(dir, &self.root, content_of, self.tag.clone()).map(Some)
    }

    /// Commits the index in `dir`, with whatever content `content_of` gives for its files.
    fn commit(
        dir: TempDir,
        root: &Path,
        content_of: impl Fn(&Path) -> Option<Vec<u8>>,
        tag: Option<String>,
    ) -> Result<Self, SnapshotError> {
        let index = Index { dir: dir.path(), work_tree: root };
        let listing = index.run(&["ls-files", "-z", "--stage"], b"")?;
        let mut tree = Tree::default();
        let mut files = Vec::new();
        for (fields, path) in git::records(&listing) {
            let mut fields = fields.split(' ');
            if let Some((mode, id)) = fields.next().zip(fields.next()) {
                tree.insert(path, mode, id);
                files.push((id, git::path(path)));
            }
        }
        if files.len() <= MAX_FILES_WITH_CONTENT {
            let contents = files.into_iter().filter_map(|(id, path)| Some((id, content_of(path)?)));
            write_blobs(dir.path(), contents).map_err(SnapshotError::io(dir.path()))?;
        }
        let blob_pack = files::entries(&dir.path().join(PACK_FOLDER)).collect();
        tree.write(dir.path(), "sha1")?;
        // Git finds the trees written, and notes them in the index. A commit in the sandbox would
        // otherwise look for their blobs.
        let tree = Git::Private(dir.path()).line(&["write-tree", "--missing-ok"])?;

        let mut commands = format!(
            "commit refs/heads/main\ncommitter {SIGNATURE}\ndata <<END\nThe files in the sandbox\nEND\n\
             M 040000 {tree} \"\"\n\n"
        );
        if let Some(tag) = &tag {
            commands += &format!("tag {tag}\nfrom refs/heads/main\ntagger {SIGNATURE}\ndata 0\n");
        }
        index.run(&["fast-import", "--quiet"], commands.as_bytes())?;
        Ok(Self { dir, root: root.into(), listing, blob_pack, tag })
    }
}

/// The git index of a sandbox's stand-in repository, with the folder whose files it describes.
struct Index<'a> {
    dir: &'a Path,
    work_tree: &'a Path,
}

impl Index<'_> {
    fn run(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>, SnapshotError> {
        let work_tree = format!("--work-tree={}", self.work_tree.display());
        let args = [&[&*work_tree], args].concat();
        Git::Private(self.dir).run(&args, |stdin| stdin.write_all(input), git::read_all)
    }

    /// Runs `git update-index` with these `options` on the NUL-terminated `paths`.
    fn update(&self, options: &[&str], paths: &[u8]) -> Result<(), SnapshotError> {
        self.run(&[&["update-index", "-z"], options, &["--stdin"]].concat(), paths).map(drop)
    }
}

/// Writes a pack of blobs into the git directory `dir`, with each of the `contents` that hashes to
/// the id paired with it, up to [`MAX_CONTENT_BYTES`].
fn write_blobs<'a>(
    dir: &Path,
    contents: impl Iterator<Item = (&'a str, Vec<u8>)>,
) -> io::Result<()> {
    let mut pack = Pack::<Sha1>::new();
    let mut bytes = 0;
    for (id, content) in contents {
        bytes += content.len();
        if bytes > MAX_CONTENT_BYTES {
            break;
        }
        pack.add_if_it_has_id(&content, id)?;
    }
    pack.write(dir)
}

fn new_git_dir() -> Result<TempDir, SnapshotError> {
    let lay_out = || {
        let dir = files::private_temporary_folder()?;
        fs::create_dir_all(dir.path().join(PACK_FOLDER))?;
        fs::create_dir(dir.path().join("refs"))?;
        fs::write(dir.path().join("HEAD"), "ref: refs/heads/main\n")?;
        fs::write(dir.path().join("config"), CONFIG)?;
        Ok(dir)
    };
    lay_out().map_err(SnapshotError::io(&files::system_temporary_folder()))
}

/// Copies an index with its modification time, by which git knows the files that may have changed
/// just after it was written.
fn copy_with_time(index: &Path, copy: &Path) -> io::Result<()> {
    let written = index.metadata()?.modified()?;
    fs::copy(index, copy)?;
    fs::File::open(copy)?.set_modified(written)
}

/// Returns the content of the file at `path` in `root`, unless it is a secret file.
fn content_in(root: &Path, path: &Path) -> Option<Vec<u8>> {
    (!holds_secrets(&root.join(path))).then(|| small_content(&root.join(path)))?
}

/// Returns what git would store for the file or link at `path`, unless that is large.
fn small_content(path: &Path) -> Option<Vec<u8>> {
    let found = path.symlink_metadata().ok().filter(|found| found.len() <= MAX_FILE_BYTES)?;
    match found.is_file() {
        true => fs::read(path).ok(),
        false => Some(fs::read_link(path).ok()?.into_os_string().into_encoded_bytes()),
    }
}

/// Returns the relative paths of everything in `layer` that is not a folder.
fn paths_below(layer: &Path) -> BTreeSet<Vec<u8>> {
    let walk = ignore::WalkBuilder::new(layer).standard_filters(false).build().flatten();
    let files = walk.filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
    let relative = |path: &Path| Some(path.strip_prefix(layer).ok()?.as_os_str().as_bytes().into());
    files.filter_map(|entry| relative(entry.path())).collect()
}
