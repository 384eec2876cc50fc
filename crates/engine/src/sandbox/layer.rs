//! Builds the overlay layer that hides a workspace's secret files in the sandbox, and that can show
//! earlier versions of its files.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use judgectl_snapshot::{FileContent, FileVersion};
use judgectl_sys::files;
use tempfile::TempDir;

use super::added_folders::added_folders;
use crate::secrets::hidden::{self, is_secret};

/// A temporary folder that is mounted over the workspace in the sandbox.
pub struct Layer(TempDir);

impl Layer {
    /// Builds a layer that hides the secret files and the `private` folders in `workspace`, and
    /// shows the `earlier` file versions in place of the current ones.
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
        // The first entry that is made at a path wins. So a folder comes before its content, and
        // hidden paths come before earlier versions.
        hidden.sort();
        for path in hidden.iter().filter_map(|path| path.strip_prefix(workspace).ok()) {
            layer.add_entry(path, files::make_whiteout)?;
        }
        for folder in added_folders(workspace, earlier) {
            layer.add_entry(folder, files::make_whiteout)?;
        }
        let (absent, present): (Vec<_>, Vec<_>) =
            earlier.iter().partition(|file| file.content == FileContent::Absent);
        for FileVersion { path, content } in present.into_iter().chain(absent) {
            layer.add_entry(path, |at| match content {
                _ if is_secret(path, || content.text()) => files::make_whiteout(at),
                FileContent::Absent => files::make_whiteout(at),
                FileContent::Link(target) => files::make_link(target, at),
                FileContent::File(bytes) => fs::write(at, bytes),
                FileContent::Executable(bytes) => {
                    fs::write(at, bytes).and_then(|()| files::make_executable(at))
                }
            })?;
        }
        copy_permissions(workspace, &layer.files())?;
        Ok(layer)
    }

    pub fn files(&self) -> PathBuf {
        self.0.path().join("files")
    }

    /// Writes `text` to a temporary file that is deleted together with the layer, and returns its
    /// path.
    pub fn write_beside(&self, name: &str, text: &str) -> io::Result<PathBuf> {
        let path = self.0.path().join(name);
        fs::write(&path, text).map(|()| path)
    }

    /// Creates the layer's entry at `path` with `make`, unless there already is an entry there or a
    /// file above it. It never follows a symbolic link.
    fn add_entry(&self, path: &Path, make: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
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

/// Gives each file and folder below `layer` the permissions that it has in `workspace`. A snapshot
/// keeps only whether a file is executable, and a trial must not fail on the earlier files because
/// of the other permissions.
fn copy_permissions(workspace: &Path, layer: &Path) -> io::Result<()> {
    for entry in layer.read_dir()? {
        let entry = entry?;
        let (original, earlier) = (workspace.join(entry.file_name()), entry.metadata()?);
        let Ok(current) = original.symlink_metadata() else { continue };
        let (earlier_mode, mode) = (earlier.permissions().mode(), current.permissions().mode());
        if earlier.is_dir() && current.is_dir() {
            copy_permissions(&original, &entry.path())?;
            // The owner keeps full access, which is needed to delete the layer.
            fs::set_permissions(entry.path(), Permissions::from_mode(mode | 0o700))?;
        } else if earlier.is_file() && current.is_file() && (earlier_mode ^ mode) & 0o100 == 0 {
            fs::set_permissions(entry.path(), current.permissions())?;
        }
    }
    Ok(())
}
