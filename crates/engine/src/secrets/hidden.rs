//! What neither a judge nor a trial may read in a workspace.

use std::path::{Path, PathBuf};
use std::sync::mpsc;

use ignore::{WalkBuilder, WalkState};
use judgectl_evidence::secrets::is_secret_file;
use judgectl_sys::text;

/// These hold every secret that was ever committed, and often a token in their config.
const HISTORIES: [&str; 4] = [".git", ".hg", ".jj", ".svn"];

/// Certificates are public, and libraries do not start without theirs.
pub fn is_secret(path: &Path, content: impl FnOnce() -> Option<String>) -> bool {
    is_secret_file(&path.to_string_lossy())
        && !(is_pem(path) && content().is_some_and(|text| is_certificate(path, &text)))
}

/// Whether this is a `.pem` with certificates and no private key.
pub fn is_certificate(path: &Path, text: &str) -> bool {
    is_pem(path) && text.contains("CERTIFICATE") && !text.contains("PRIVATE")
}

fn is_pem(path: &Path) -> bool {
    path.extension().is_some_and(|end| end == "pem")
}

/// The secret files at any depth with what they link to, histories, and folders that cannot be listed.
/// `also` may add any other plain file.
pub fn find(workspace: &Path, also: impl Fn(&Path) -> bool + Sync) -> Vec<PathBuf> {
    let (found, all) = mpsc::channel();
    WalkBuilder::new(workspace).standard_filters(false).build_parallel().run(|| {
        Box::new(|entry| {
            let (paths, next) = match entry {
                Err(error) => (unlisted(error).into_iter().collect(), WalkState::Continue),
                Ok(entry) if HISTORIES.iter().any(|name| entry.file_name() == *name) => {
                    (with_target(entry.path()), WalkState::Skip)
                }
                Ok(entry) => {
                    let (path, read) = (entry.path(), |path| text::read(path, text::SMALL).ok());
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
