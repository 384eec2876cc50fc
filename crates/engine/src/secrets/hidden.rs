//! Finds the files in a workspace that neither a judge nor a trial may read.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use ignore::{WalkBuilder, WalkState};
use judgectl_evidence::paths::is_source;
use judgectl_snapshot::{Store, holds_secrets, is_history, is_installed};
use judgectl_sys::files;

use super::private_files::PrivateFiles;

/// Returns the paths to hide in the workspace of these `private` files: the person's files wherever
/// they are now, secret files and their link targets, version control folders, folders that cannot
/// be listed, and any regular file for which `also` returns true.
///
/// An ignored file that the run's `snapshots` include is not hidden, unless it was the person's at
/// the start. The judges get its diff, so the tests must run on it.
pub fn find(
    private: &PrivateFiles,
    snapshots: Option<&Store>,
    also: impl Fn(&Path) -> bool + Sync,
) -> Vec<PathBuf> {
    let listed: HashSet<_> = private.hidden().collect();
    let originals = private.originals();
    let without_work = |path: PathBuf| {
        let is_work = |file: &PathBuf| {
            !holds_secrets(file)
                && !private.is_of_start(file)
                && originals.origin_of(file).is_none()
        };
        let included = snapshots.iter().flat_map(|store| store.included_at(&path));
        let work = included.filter(is_work).collect();
        parts_without(path, &work)
    };
    let (found, all) = mpsc::channel();
    WalkBuilder::new(&private.root).standard_filters(false).build_parallel().run(|| {
        Box::new(|entry| {
            let (paths, next) = match entry {
                Err(error) => (unlisted(error).into_iter().collect(), WalkState::Continue),
                Ok(entry) if is_history(entry.path()) || listed.contains(entry.path()) => {
                    // A link that is only ignored may lead to one of the project's own files.
                    let is_secret = is_history(entry.path()) || holds_secrets(entry.path());
                    let paths = if is_secret {
                        with_target(entry.path())
                    } else {
                        without_work(entry.into_path())
                    };
                    (paths, WalkState::Skip)
                }
                Ok(entry) => {
                    let path = entry.path();
                    let may_be_moved = entry.ino().is_some_and(|inode| originals.has_inode(inode));
                    let is_hidden = holds_secrets(path)
                        || python_source_of(path).is_some_and(|source| listed.contains(&source))
                        || may_be_moved && originals.origin_of(path).is_some()
                        || originals.is_copy(path) && !is_library_code(path, &private.root)
                        || entry.file_type().is_some_and(|kind| kind.is_file()) && also(path);
                    (if is_hidden { with_target(path) } else { Vec::new() }, WalkState::Continue)
                }
            };
            paths.into_iter().for_each(|path| _ = found.send(path));
            next
        })
    });
    all.try_iter().collect()
}

/// Returns the fewest paths that cover everything at `path` but the `work` files.
fn parts_without(path: PathBuf, work: &BTreeSet<PathBuf>) -> Vec<PathBuf> {
    match work.range(path.clone()..).next().filter(|file| file.starts_with(&path)) {
        Some(file) if *file == path => Vec::new(),
        Some(_) if !path.is_symlink() && path.is_dir() => {
            files::entries(&path).flat_map(|entry| parts_without(entry, work)).collect()
        }
        _ => vec![path],
    }
}

/// Returns whether `path` is the code of an installed package. If a private file has the same
/// content, the private file is the copy, so the package's file need not be hidden.
fn is_library_code(path: &Path, root: &Path) -> bool {
    is_source(&path.to_string_lossy())
        && path.ancestors().take_while(|part| *part != root).any(is_installed)
}

/// Returns the module that `path` was compiled from, if it is Python's bytecode, which holds all of
/// that module's strings.
fn python_source_of(path: &Path) -> Option<PathBuf> {
    let (module, _) =
        path.file_name()?.to_str().filter(|name| name.ends_with(".pyc"))?.split_once('.')?;
    let beside = path.parent().filter(|folder| folder.ends_with("__pycache__")).unwrap_or(path);
    Some(beside.with_file_name(format!("{module}.py")))
}

fn with_target(path: &Path) -> Vec<PathBuf> {
    [path.to_owned()].into_iter().chain(path.canonicalize()).collect()
}

fn unlisted(error: ignore::Error) -> Option<PathBuf> {
    match error {
        ignore::Error::WithPath { path, .. } => Some(path),
        ignore::Error::WithDepth { err, .. } => unlisted(*err),
        _ => None,
    }
}
