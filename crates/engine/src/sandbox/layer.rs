//! Builds the layer that hides the person's files in the sandbox, and that can show
//! earlier versions of its files.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use judgectl_core::goal::terms::SandboxKind;
use judgectl_evidence::secrets::is_secret_file;
use judgectl_snapshot::{FileContent, FileVersion, is_certificate};
use judgectl_sys::files;
use tempfile::TempDir;

use super::added_folders::added_folders;
use super::hidden_files::HiddenFiles;

/// A hidden folder with more files and subfolders than this is left out of the sandbox whole,
/// instead of being shown empty.
const MAX_EMPTIED_ENTRIES: usize = 200;

type MakeEntry = fn(&Path) -> io::Result<()>;

/// A temporary folder that the sandbox lays over the workspace, and whose files replace or hide the
/// workspace's own.
pub struct Layer(TempDir);

impl Layer {
    /// Builds a layer that hides the `hidden` files in `workspace`, and shows the `earlier` file
    /// versions in place of the current ones. Of a secret file, it shows the `committed` content.
    pub fn over(
        workspace: &Path,
        hidden: &HiddenFiles,
        committed: &[FileVersion],
        earlier: &[FileVersion],
        kind: SandboxKind,
    ) -> io::Result<Self> {
        // A copy leaves out any special file. macOS and containers cannot make overlayfs's own.
        let hide: MakeEntry = match kind {
            SandboxKind::Overlay => files::make_whiteout,
            SandboxKind::Copy => files::make_named_pipe,
        };
        let layer = Self(files::private_temporary_folder()?);
        fs::create_dir(layer.files())?;
        // The first entry that is made at a path wins.
        for FileVersion { path, content } in committed {
            let exists = match earlier.iter().find(|file| file.path == *path) {
                Some(file) => file.content != FileContent::Absent,
                None => workspace.join(path).is_file(),
            };
            if exists {
                layer.add_entry(path, |at| write(content, at, hide))?;
            }
        }
        let paths = hidden
            .closed
            .iter()
            .cloned()
            .chain(hidden.persons.iter().flat_map(|path| emptied(path)));
        for path in paths {
            if let Ok(inside) = path.strip_prefix(workspace) {
                layer.add_entry(inside, hide)?;
            }
        }
        for folder in added_folders(workspace, earlier) {
            layer.add_entry(folder, hide)?;
        }
        let (absent, present): (Vec<_>, Vec<_>) =
            earlier.iter().partition(|file| file.content == FileContent::Absent);
        for FileVersion { path, content } in present.into_iter().chain(absent) {
            let name = path.to_string_lossy();
            let is_public = || content.text().is_some_and(|text| is_certificate(path, &text));
            let is_secret = is_secret_file(&name) && !is_public();
            layer.add_entry(path, |at| {
                write(if is_secret { &FileContent::Absent } else { content }, at, hide)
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

    /// Creates a file at `path` in the sandbox's overlay folder with `make`, unless something is
    /// already there or one of its ancestors is a file. It never follows a symbolic link.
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

fn write(content: &FileContent, at: &Path, hide: MakeEntry) -> io::Result<()> {
    match content {
        FileContent::Absent => hide(at),
        FileContent::Link(target) => files::make_link(target, at),
        FileContent::File(bytes) => fs::write(at, bytes),
        FileContent::Executable(bytes) => {
            fs::write(at, bytes).and_then(|()| files::make_executable(at))
        }
    }
}

/// Returns the paths to leave out so that `path` is hidden. A folder stays, empty, because tests
/// expect to write to folders such as `tmp` and `log`.
fn emptied(path: &Path) -> Vec<PathBuf> {
    let entries = path.read_dir().ok().filter(|_| !path.is_symlink());
    let entries = entries.map(|entries| entries.flatten().map(|entry| entry.path()));
    let entries = entries.map(|entries| Vec::from_iter(entries.take(MAX_EMPTIED_ENTRIES + 1)));
    entries.filter(|entries| entries.len() <= MAX_EMPTIED_ENTRIES).unwrap_or(vec![path.into()])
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
