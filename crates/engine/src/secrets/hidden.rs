//! Finds the files in a workspace that neither a judge nor a trial may read.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use ignore::{WalkBuilder, WalkState};
use judgectl_evidence::paths::is_source;
use judgectl_snapshot::{holds_secrets, is_history, is_installed};

use super::private_files::PrivateFiles;

/// Returns the paths to hide in the workspace of these `private` files: the person's files wherever
/// they are now, secret files and their link targets, version control folders, folders that cannot
/// be listed, and any regular file for which `also` returns true.
pub fn find(private: &PrivateFiles, also: impl Fn(&Path) -> bool + Sync) -> Vec<PathBuf> {
    let listed: HashSet<_> = private.hidden().collect();
    let originals = private.originals();
    let (found, all) = mpsc::channel();
    WalkBuilder::new(&private.root).standard_filters(false).build_parallel().run(|| {
        Box::new(|entry| {
            let (paths, next) = match entry {
                Err(error) => (unlisted(error).into_iter().collect(), WalkState::Continue),
                Ok(entry) if is_history(entry.path()) || listed.contains(entry.path()) => {
                    // A link that is only ignored may lead to one of the project's own files.
                    let is_secret = is_history(entry.path()) || holds_secrets(entry.path());
                    let paths =
                        if is_secret { with_target(entry.path()) } else { vec![entry.into_path()] };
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

/// Returns whether `path` is the code of an installed package. A private file that equals it is the copy.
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
