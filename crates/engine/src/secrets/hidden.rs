//! Finds the files in a workspace that neither a judge nor a trial may read.

use std::path::{Path, PathBuf};
use std::sync::mpsc;

use ignore::{WalkBuilder, WalkState};
use judgectl_evidence::secrets::is_secret_file;
use judgectl_sys::text;

/// The folders of version control systems. They hold every secret that was ever committed, and
/// often a token in their config.
const VERSION_CONTROL_FOLDERS: [&str; 4] = [".git", ".hg", ".jj", ".svn"];

/// Returns whether `path` is a secret file. A file of certificates is not, because certificates are
/// public and libraries do not start without theirs.
pub fn is_secret(path: &Path, content: impl FnOnce() -> Option<String>) -> bool {
    is_secret_file(&path.to_string_lossy())
        && !(is_pem(path) && content().is_some_and(|text| is_certificate(path, &text)))
}

/// Returns whether `path` is a `.pem` file whose `text` has certificates and no private key.
pub fn is_certificate(path: &Path, text: &str) -> bool {
    is_pem(path) && text.contains("CERTIFICATE") && !text.contains("PRIVATE")
}

fn is_pem(path: &Path) -> bool {
    path.extension().is_some_and(|end| end == "pem")
}

/// Returns the paths to hide in `workspace`: secret files and their link targets, version control
/// folders, folders that cannot be listed, and any regular file for which `also` returns true.
pub fn find(workspace: &Path, also: impl Fn(&Path) -> bool + Sync) -> Vec<PathBuf> {
    let (found, all) = mpsc::channel();
    WalkBuilder::new(workspace).standard_filters(false).build_parallel().run(|| {
        Box::new(|entry| {
            let (paths, next) = match entry {
                Err(error) => (unlisted(error).into_iter().collect(), WalkState::Continue),
                Ok(entry)
                    if VERSION_CONTROL_FOLDERS.iter().any(|name| entry.file_name() == *name) =>
                {
                    (with_target(entry.path()), WalkState::Skip)
                }
                Ok(entry) => {
                    let path = entry.path();
                    let read = |path| text::read(path, text::SMALL).ok();
                    let is_hidden = is_secret(path, || read(path)) && !path.is_dir()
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
