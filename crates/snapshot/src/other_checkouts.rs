//! The other checkouts of the workspace's repository, and the work that was done in them.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use bstr::ByteSlice;
use judgectl_sys::files;

use crate::git::{self, Git};
use crate::ignore_rules::{Rules, Scopes};
use crate::repository::{GitDirs, Repository, is_registered_worktree};
use crate::revision::{head_moved_at, head_reflog};
use crate::stamp::{self, NANOS_PER_SECOND};
use crate::{SnapshotError, first_snapshot};

/// The most by which a file's timestamps can lag behind the system clock. The kernel stamps files
/// with the time of its last tick.
const FILE_CLOCK_LAG: Duration = Duration::from_millis(10);

/// Returns the top folders of the other existing checkouts of the repository that holds
/// `workspace`, sorted. The main checkout is among them if `workspace` is in a linked worktree.
///
/// This function only reads files, and never starts a process.
pub fn other_checkouts(workspace: &Path) -> Result<Vec<PathBuf>, SnapshotError> {
    let workspace = files::resolve_path(workspace).map_err(SnapshotError::io(workspace))?;
    let Some(own) = workspace.ancestors().find_map(GitDirs::at) else { return Ok(Vec::new()) };
    let linked = files::entries(&own.common_dir.join("worktrees"))
        .filter_map(|git_dir| GitDirs::registered_top(&git_dir));
    let tops: BTreeSet<_> = (linked.chain(main_checkout(&own.common_dir)))
        .filter_map(|top| top.canonicalize().ok())
        .filter(|top| *top != own.top)
        .filter(|top| GitDirs::at(top).is_some_and(|other| other.common_dir == own.common_dir))
        .collect();
    Ok(tops.into_iter().collect())
}

/// Returns where the main checkout of the repository in `common_dir` should be, unless it is bare.
fn main_checkout(common_dir: &Path) -> Option<PathBuf> {
    let config = ["config", "config.worktree"].map(|name| fs::read(common_dir.join(name)));
    let setting = |key: &str| {
        config.iter().flatten().flat_map(|text| text.split_str("\n")).find_map(|line| {
            let (name, value) = line.split_once_str("=")?;
            let value = value.trim_ascii();
            let unquoted = value.strip_prefix(b"\"").and_then(|rest| rest.strip_suffix(b"\""));
            (name.trim_ascii() == key.as_bytes()).then_some(unquoted.unwrap_or(value))
        })
    };
    match setting("worktree") {
        // A submodule keeps its git directory apart from its files.
        Some(top) => Some(common_dir.join(git::path(top))),
        None if setting("bare") == Some(b"true") => None,
        None => common_dir.parent().map(Path::to_owned),
    }
}

/// Returns the paths that were added, changed or deleted in `checkout` since `since`, committed or
/// not, and that differ from the same paths in the checkout that holds `workspace`.
///
/// The paths are sorted, and relative to the top of `checkout`. Ignored files, nested worktrees and
/// files that are still as `git worktree add` checked them out are not returned.
pub fn work_missing_from(
    workspace: &Path,
    checkout: &Path,
    since: SystemTime,
) -> Result<Vec<PathBuf>, SnapshotError> {
    let workspace = files::resolve_path(workspace).map_err(SnapshotError::io(workspace))?;
    let own_top = match workspace.ancestors().find_map(GitDirs::at) {
        Some(own) => own.top,
        None => Repository::containing(&workspace)?.top,
    };
    let mut repository = Repository::containing(checkout)?;
    repository.folder.clone_from(&repository.top);
    repository.prefix.clear();
    let top = &repository.top;
    let since = stamp::nanos(since) - FILE_CLOCK_LAG.as_nanos() as i128;

    // The index and the objects are read through a git directory of our own, as for a snapshot.
    let scratch = files::private_temporary_folder()
        .map_err(SnapshotError::io(&files::system_temporary_folder()))?;
    git::init(scratch.path(), &repository.object_format)?;
    first_snapshot::borrow_objects(scratch.path(), &repository.common_dir)?;
    let index = repository.index(scratch.path())?;
    let mut baseline = HashMap::new();
    if let Some(commit) = baseline_commit(&repository, since)? {
        let objects = repository.files(scratch.path(), &commit)?.into_iter();
        let objects = objects.filter(|(object, _)| object.mode != git::SUBMODULE_MODE);
        baseline.extend(objects.map(|(object, _)| (object.path.clone(), object)));
    }

    let mut rules = Rules::default();
    rules.read(top, &repository.excludes()?);
    let tracked = index.entries().iter().map(|entry| &entry.path);
    let mut paths: BTreeSet<_> = tracked.chain(baseline.keys()).cloned().collect();
    add_unignored_files(top, top, &mut rules, &mut Scopes::default(), &mut paths);

    let mut work = Vec::new();
    let mut perhaps_as_checked_out = Vec::new();
    for path in paths {
        let original = baseline.get(&path);
        let stat = rustix::fs::lstat(top.join(&path)).ok();
        let Some((stat, mode)) = stat.and_then(|stat| Some((stat, stamp::mode(&stat)?))) else {
            if original.is_some()
                && !index.is_outside_sparse_checkout(&path)
                && may_be_deleted_since(top, &path, since)
                && file_mode(&own_top.join(&path)).is_some()
            {
                work.push(path);
            }
            continue;
        };
        let is_recent = stamp::change_time(&stat) >= since
            || original.is_none() && is_in_folder_moved_since(top, &path, since);
        let original = original.filter(|original| original.mode == mode);
        let is_as_checked_out = original
            .zip(index.get(&path))
            .is_some_and(|(original, entry)| entry.vouches_for(original, &stat));
        if !is_recent || is_as_checked_out || is_same_file(&top.join(&path), &own_top.join(&path)) {
            continue;
        }
        match original {
            Some(original) => perhaps_as_checked_out.push(original),
            None => work.push(path),
        }
    }

    // The index cannot vouch for a file that was touched, or written in the same tick as the index.
    if !perhaps_as_checked_out.is_empty() {
        let write_ids = |input: &mut dyn Write| {
            perhaps_as_checked_out.iter().try_for_each(|object| writeln!(input, "{}", object.id))
        };
        Git::PrivateWithAlternates(scratch.path()).run(
            &["cat-file", "--batch"],
            write_ids,
            |output| {
                for object in &perhaps_as_checked_out {
                    let blob = git::read_blob(output)?;
                    if !blob.is_some_and(|blob| matches_blob(&top.join(&object.path), &blob)) {
                        work.push(object.path.clone());
                    }
                }
                Ok(())
            },
        )?;
    }
    work.sort();
    Ok(work)
}

/// Returns the commit that `repository` had checked out at `since`, in nanoseconds since the Unix
/// epoch. For a worktree that was added later, returns the commit that it was added at.
fn baseline_commit(repository: &Repository, since: i128) -> Result<Option<String>, SnapshotError> {
    let since_seconds = (since / NANOS_PER_SECOND) as u64;
    let reflog = head_reflog(&repository.top)?;
    let Some((newest, oldest)) = reflog.first().zip(reflog.last()) else {
        let before = format!("--before=@{} +0000", since_seconds.saturating_sub(1));
        let args = ["rev-list", "-1", "--first-parent", &before, "HEAD", "--"];
        return Ok(repository.git().line_if_success(&args)?.filter(|commit| !commit.is_empty()));
    };
    // `GIT_COMMITTER_DATE` also sets the reflog's dates, so they are checked against the log
    // file's.
    let is_backdated = newest.time + 1 < since_seconds
        && head_moved_at(&repository.top).is_some_and(|time| stamp::nanos(time) >= since);
    match reflog.iter().find(|entry| entry.time < since_seconds).filter(|_| !is_backdated) {
        Some(entry) => Ok(Some(entry.commit.clone())),
        None if oldest.is_commit => repository.find_commit(&format!("{}^", oldest.commit)),
        None => Ok(Some(oldest.commit.clone())),
    }
}

/// Adds to `paths` the files under `folder` that git does not ignore, relative to `top`.
fn add_unignored_files(
    top: &Path,
    folder: &Path,
    rules: &mut Rules,
    scopes: &mut Scopes,
    paths: &mut BTreeSet<PathBuf>,
) {
    rules.read(folder, &[]);
    let scope = scopes.of(folder, rules);
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let path = entry.path();
        let is_dir = entry.file_type().is_ok_and(|kind| kind.is_dir());
        if entry.file_name() == ".git" || scope.ignores(&path, is_dir) {
            continue;
        }
        if !is_dir {
            paths.extend(path.strip_prefix(top).map(Path::to_owned));
        } else if !is_registered_worktree(&path) {
            add_unignored_files(top, &path, rules, scopes, paths);
        }
    }
}

/// Returns whether the absent `path` may have been deleted at `since` or later. A deletion leaves
/// no timestamp but that of the nearest folder that still exists.
fn may_be_deleted_since(top: &Path, path: &Path, since: i128) -> bool {
    let nearest = path.ancestors().find_map(|ancestor| rustix::fs::lstat(top.join(ancestor)).ok());
    nearest.is_some_and(|stat| stamp::change_time(&stat) >= since)
}

/// Returns whether a folder around `path` was renamed at `since` or later. A rename updates the
/// folder's change time, but neither its modification time nor the times of its files.
fn is_in_folder_moved_since(top: &Path, path: &Path, since: i128) -> bool {
    let folders = path.ancestors().skip(1).filter(|folder| folder.file_name().is_some());
    folders.filter_map(|folder| rustix::fs::lstat(top.join(folder)).ok()).any(|stat| {
        stamp::change_time(&stat) >= since
            && stamp::change_time(&stat) != stamp::modification_time(&stat)
    })
}

fn file_mode(path: &Path) -> Option<&'static str> {
    stamp::mode(&rustix::fs::lstat(path).ok()?)
}

/// Returns whether two files have the same mode and content. An unreadable file equals no other.
fn is_same_file(left: &Path, right: &Path) -> bool {
    let compare = || -> io::Result<bool> {
        if left.is_symlink() {
            return Ok(left.read_link()? == right.read_link()?);
        }
        let mut left = BufReader::new(File::open(left)?);
        let mut right = BufReader::new(File::open(right)?);
        loop {
            let left_bytes = left.fill_buf()?;
            let right_bytes = right.fill_buf()?;
            let count = left_bytes.len().min(right_bytes.len());
            if count == 0 || left_bytes[..count] != right_bytes[..count] {
                return Ok(left_bytes.is_empty() && right_bytes.is_empty());
            }
            left.consume(count);
            right.consume(count);
        }
    };
    file_mode(left) == file_mode(right) && compare().unwrap_or(false)
}

/// Returns whether the file at `path` holds `blob`, allowing for git's conversion of line endings.
fn matches_blob(path: &Path, blob: &[u8]) -> bool {
    let content = match path.read_link() {
        Ok(target) => Ok(target.into_os_string().into_encoded_bytes()),
        Err(_) => fs::read(path),
    };
    content.is_ok_and(|content| content == blob || content.replace("\r\n", "\n") == blob)
}
