//! Finds the folders that the work created. A snapshot lists only files, and an empty folder that
//! is left behind still counts as a Python package or as a member of a Cargo workspace.

use std::collections::BTreeSet;
use std::fs::DirEntry;
use std::io;
use std::path::Path;

use judgectl_evidence::paths::is_tool_folder;
use judgectl_snapshot::{FileContent, FileVersion};

/// Returns the folders in `root` that the work created, and that so did not exist at the time of
/// the `earlier` file versions, each before its subfolders. Such a folder holds added files, and
/// otherwise only empty folders and tools' caches and dependencies.
pub fn added_folders<'a>(root: &Path, earlier: &'a [FileVersion]) -> Vec<&'a Path> {
    let (absent, present): (Vec<_>, Vec<_>) =
        earlier.iter().partition(|file| file.content == FileContent::Absent);
    let occupied: BTreeSet<_> = present.iter().flat_map(|file| file.path.ancestors()).collect();
    let mut added: BTreeSet<_> = absent.iter().map(|file| file.path.as_path()).collect();
    let candidates: BTreeSet<_> = (added.iter().copied())
        .flat_map(|file| file.ancestors().skip(1))
        .filter(|folder| folder.parent().is_some() && !occupied.contains(folder))
        .collect();

    // Subfolders are decided first, because a folder is new only if they all are.
    for folder in candidates.iter().rev() {
        let Ok(mut entries) = root.join(folder).read_dir() else { continue };
        let is_new = entries.all(|entry| {
            entry.is_ok_and(|entry| {
                let name = entry.file_name();
                added.contains(folder.join(&name).as_path())
                    || is_tool_folder(&name.to_string_lossy())
                    || entry.path().join("CACHEDIR.TAG").exists()
                    || !occupied.contains(folder.join(&name).as_path())
                        && holds_no_file(&entry.path())
            })
        });
        if is_new {
            added.insert(folder);
        }
    }
    candidates.intersection(&added).copied().collect()
}

/// Returns whether `path` is a folder with nothing but empty folders in it.
fn holds_no_file(path: &Path) -> bool {
    let is_empty =
        |entry: io::Result<DirEntry>| entry.is_ok_and(|entry| holds_no_file(&entry.path()));
    !path.is_symlink() && path.read_dir().is_ok_and(|mut entries| entries.all(is_empty))
}
