//! The overlay's layer over the workspace, which hides its secrets and can turn its files back.

use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::{fs, io};

use ignore::{WalkBuilder, WalkState};
use judgectl_evidence::secrets::is_secret_file;
use judgectl_snapshot::{EarlierContent, EarlierFile};
use tempfile::TempDir;

use crate::{platform, text};

/// These hold every secret that was ever committed, and often a token in their config.
const HISTORIES: [&str; 4] = [".git", ".hg", ".jj", ".svn"];

pub struct Layer(TempDir);

impl Layer {
    /// The `private` folders are hidden too, where they lie in the workspace.
    pub fn over(
        workspace: &Path,
        private: &[PathBuf],
        earlier: &[EarlierFile],
    ) -> io::Result<Self> {
        let layer = Self(platform::private_temporary_folder()?);
        fs::create_dir(layer.files())?;
        let private = private.iter().filter_map(|folder| folder.canonicalize().ok());
        let mut hidden: Vec<_> = secrets(workspace).into_iter().chain(private).collect();
        // The first entry at a path stays: a folder before what is in it, and hiding before all else.
        hidden.sort();
        for path in hidden.iter().filter_map(|path| path.strip_prefix(workspace).ok()) {
            layer.put(path, platform::make_whiteout)?;
        }
        let (absent, present): (Vec<_>, Vec<_>) =
            earlier.iter().partition(|file| file.content == EarlierContent::Absent);
        for EarlierFile { path, content } in present.into_iter().chain(absent) {
            layer.put(path, |at| match content {
                _ if is_secret(path, || content.text()) => platform::make_whiteout(at),
                EarlierContent::Absent => platform::make_whiteout(at),
                EarlierContent::Link(target) => platform::make_link(target, at),
                EarlierContent::File(bytes) => fs::write(at, bytes),
                EarlierContent::Executable(bytes) => {
                    fs::write(at, bytes).and_then(|()| platform::make_executable(at))
                }
            })?;
        }
        Ok(layer)
    }

    pub fn files(&self) -> PathBuf {
        self.0.path().join("files")
    }

    /// A file beside the layer, which lasts as long.
    pub fn keep(&self, number: usize, text: &str) -> io::Result<PathBuf> {
        let path = self.0.path().join(number.to_string());
        fs::write(&path, text).map(|()| path)
    }

    /// Makes the entry at `path`, unless it or one above it is taken. It never follows a link.
    fn put(&self, path: &Path, make: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
        let mut at = self.files();
        for name in path {
            match at.symlink_metadata() {
                Ok(found) if found.is_dir() => {}
                Ok(_) => return Ok(()),
                Err(_) => fs::create_dir(&at)?,
            }
            at.push(name);
        }
        if at.symlink_metadata().is_ok() { Ok(()) } else { make(&at) }
    }
}

/// A `.pem` with no private key is a certificate, and libraries do not start without theirs.
fn is_secret(path: &Path, content: impl FnOnce() -> Option<String>) -> bool {
    let is_certificate = |text: String| text.contains("CERTIFICATE") && !text.contains("PRIVATE");
    is_secret_file(&path.to_string_lossy())
        && !(path.extension().is_some_and(|end| end == "pem")
            && content().is_some_and(is_certificate))
}

/// The secret files at any depth with what they link to, histories, and folders that cannot be listed.
fn secrets(workspace: &Path) -> Vec<PathBuf> {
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
                    let is_hidden = is_secret(path, || read(path)) && !path.is_dir();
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
