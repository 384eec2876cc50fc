//! Folders, links and file attributes.

use std::fs::{DirBuilder, Metadata};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use judgectl_messages::{Explain, errors};

const TEMPORARY_PREFIX: &str = "judgectl-";

errors! {
    enum FolderError {
        CurrentFolderGone =>
            "the current folder no longer exists" "現在のフォルダがなくなっています",
            hint "Change to a folder that exists." "存在するフォルダに移動してください。";
    }
}

/// Returns the current folder with its symbolic links resolved. Runs are stored under this name.
pub fn current_folder() -> anyhow::Result<PathBuf> {
    Path::new(".").canonicalize().explain(|| FolderError::CurrentFolderGone)
}

/// Returns `path` as an absolute path with its symbolic links resolved. Unlike `canonicalize`, this
/// function also accepts a path whose last components do not exist.
pub fn resolve_path(path: &Path) -> io::Result<PathBuf> {
    let error = match path.canonicalize() {
        Err(error)
            if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) =>
        {
            error
        }
        result => return result,
    };
    let path = std::path::absolute(path)?;
    let (parent, name) = path.parent().zip(path.file_name()).ok_or(error)?;
    let parent = resolve_path(parent)?;
    match parent.join(name).read_link() {
        Ok(target) => resolve_path(&parent.join(target)),
        Err(_) => Ok(parent.join(name)),
    }
}

/// Returns the path of the running judgectl binary, or of the upgrade that has replaced it.
pub fn current_program() -> io::Result<PathBuf> {
    let path = std::env::current_exe()?;
    let replaced = path.to_str().and_then(|path| path.strip_suffix(" (deleted)"));
    Ok(replaced.map(PathBuf::from).unwrap_or(path))
}

/// Returns the system's folder for temporary files.
pub fn system_temporary_folder() -> PathBuf {
    std::env::temp_dir()
}

/// Lists the paths in `folder`. A folder that cannot be read counts as empty.
pub fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Returns how long ago `path` was last modified, or `None` if that is unknown or in the future.
pub fn age(path: &Path) -> Option<Duration> {
    path.metadata().ok()?.modified().ok()?.elapsed().ok()
}

/// Creates a folder and its missing parents, accessible only to their owner.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Creates a temporary folder that only its owner can access, and that is deleted when the value is
/// dropped.
pub fn private_temporary_folder() -> io::Result<tempfile::TempDir> {
    tempfile::Builder::new()
        .prefix(TEMPORARY_PREFIX)
        .permissions(PermissionsExt::from_mode(0o700))
        .tempdir()
}

/// Lists the folders that [`private_temporary_folder`] has made for this user, in any process.
pub fn private_temporary_folders() -> impl Iterator<Item = PathBuf> {
    let user = rustix::process::geteuid().as_raw();
    entries(&system_temporary_folder()).filter(move |path| {
        path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(TEMPORARY_PREFIX))
            && path.symlink_metadata().is_ok_and(|found| found.is_dir() && found.uid() == user)
    })
}

/// Copies a file with its permissions. If that fails, no partial copy is left at `to`.
pub fn copy_whole(from: &Path, to: &Path) -> io::Result<()> {
    let draft = tempfile::NamedTempFile::new_in(to.parent().unwrap_or(to))?;
    std::fs::copy(from, &draft)?;
    Ok(draft.persist(to).map(drop)?)
}

pub fn make_executable(path: &Path) -> io::Result<()> {
    std::fs::set_permissions(path, PermissionsExt::from_mode(0o755))
}

pub fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
}

pub fn make_link(target: &Path, path: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, path)
}

/// Sets the modification time of `path`, without following a link, to that of the file `like`.
pub fn copy_modification_time(like: &Metadata, path: &Path) -> io::Result<()> {
    use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, utimensat};
    let time = Timespec { tv_sec: like.mtime(), tv_nsec: like.mtime_nsec() };
    let times = Timestamps { last_access: time, last_modification: time };
    Ok(utimensat(CWD, path, &times, AtFlags::SYMLINK_NOFOLLOW)?)
}

pub fn make_named_pipe(path: &Path) -> io::Result<()> {
    use nix::sys::stat::Mode;
    Ok(nix::unistd::mkfifo(path, Mode::S_IRUSR | Mode::S_IWUSR)?)
}

/// Creates an overlayfs whiteout, the entry that marks a file as deleted in an upper layer.
#[cfg(target_os = "linux")]
pub fn make_whiteout(path: &Path) -> io::Result<()> {
    use rustix::fs::{CWD, FileType, Mode, mknodat};
    Ok(mknodat(CWD, path, FileType::CharacterDevice, Mode::empty(), 0)?)
}

#[cfg(not(target_os = "linux"))]
pub fn make_whiteout(_: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Returns when the file's content or name last changed. Unlike the modification time, no program
/// can set this back.
pub fn changed_at(file: &Metadata) -> SystemTime {
    UNIX_EPOCH + Duration::new(file.ctime().max(0) as u64, file.ctime_nsec() as u32)
}

/// Returns whether the file system's clock had moved on from `changed_at` by the time `now`, so
/// that any later change gets another time. A time in whole seconds comes from a coarse clock.
pub fn is_settled(changed_at: SystemTime, now: SystemTime) -> bool {
    let is_coarse =
        changed_at.duration_since(UNIX_EPOCH).is_ok_and(|time| time.subsec_nanos() == 0);
    let tick = if is_coarse { Duration::from_secs(2) } else { Duration::from_millis(20) };
    changed_at + tick < now
}

/// Removes `file` if it exists, and then those of the folders between it and `top` that are empty.
pub fn remove_with_empty_folders(file: &Path, top: &Path) -> io::Result<()> {
    if file.symlink_metadata().is_ok() {
        std::fs::remove_file(file)?;
    }
    let folders = file.ancestors().skip(1).take_while(|folder| *folder != top);
    folders.for_each(|folder| _ = std::fs::remove_dir(folder));
    Ok(())
}
