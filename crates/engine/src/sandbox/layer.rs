//! The overlay's layer over the workspace, which hides its secrets and can turn its files back.

use std::path::{Path, PathBuf};
use std::{fs, io};

use judgectl_snapshot::{FileContent, FileVersion};
use judgectl_sys::files;
use tempfile::TempDir;

use crate::secrets::hidden::{self, is_secret};

pub struct Layer(TempDir);

impl Layer {
    /// The `private` folders are hidden too, where they lie in the workspace.
    pub fn over(
        workspace: &Path,
        private: &[PathBuf],
        earlier: &[FileVersion],
    ) -> io::Result<Self> {
        let layer = Self(files::private_temporary_folder()?);
        fs::create_dir(layer.files())?;
        let private = private.iter().filter_map(|folder| folder.canonicalize().ok());
        let mut hidden: Vec<_> =
            hidden::find(workspace, |_| false).into_iter().chain(private).collect();
        // The first entry at a path stays: a folder before what is in it, and hiding before all else.
        hidden.sort();
        for path in hidden.iter().filter_map(|path| path.strip_prefix(workspace).ok()) {
            layer.put(path, files::make_whiteout)?;
        }
        let (absent, present): (Vec<_>, Vec<_>) =
            earlier.iter().partition(|file| file.content == FileContent::Absent);
        for FileVersion { path, content } in present.into_iter().chain(absent) {
            layer.put(path, |at| match content {
                _ if is_secret(path, || content.text()) => files::make_whiteout(at),
                FileContent::Absent => files::make_whiteout(at),
                FileContent::Link(target) => files::make_link(target, at),
                FileContent::File(bytes) => fs::write(at, bytes),
                FileContent::Executable(bytes) => {
                    fs::write(at, bytes).and_then(|()| files::make_executable(at))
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
