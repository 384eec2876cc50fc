//! Keeps files that may be the person's only copy. They stay in the run's folder when the run is
//! pruned, until the person deletes them.

use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use judgectl_messages::Explain;
use judgectl_sys::files;

use super::error::cannot_write;
use super::layout::KEPT;
use super::ledger::Ledger;

/// A file to copy before a tool call changes or removes it.
#[derive(Debug)]
pub struct FileToKeep {
    pub path: PathBuf,
    /// Whether one backup of this file per run is enough. A file that keeps coming back is the
    /// agent's output.
    pub is_once_enough: bool,
}

/// Returns the folder in which a run keeps backups of files that may be the person's only copy. The
/// folder may not exist.
pub fn folder(ledger: &Ledger) -> PathBuf {
    ledger.folder().join(KEPT)
}

/// Returns an unused folder path for backups of the files that restoring a checkpoint replaces or
/// removes.
pub(super) fn folder_for_restore(ledger: &Ledger) -> PathBuf {
    first_unused(|number| folder(ledger).join(format!("restore-{number}")))
}

/// Backs up `files` into the run's `kept` folder. The first version of a file goes to `version-1`,
/// the next to `version-2`, and so on.
pub fn copy(files: &[FileToKeep], ledger: &Ledger) -> Result<()> {
    for FileToKeep { path, is_once_enough } in files {
        let name = path.strip_prefix(&ledger.run.folders.origin).unwrap_or(path);
        let name: PathBuf = name.components().filter(|part| *part != Component::RootDir).collect();
        let version = |number| folder(ledger).join(format!("version-{number}")).join(&name);
        let latest = (1..).map(version).take_while(|copy| copy.exists()).last();
        if latest.is_some_and(|latest| *is_once_enough || have_same_content(path, &latest)) {
            continue;
        }
        let copy = first_unused(version);
        files::create_private_folder(copy.parent().unwrap_or(&copy))
            .and_then(|()| files::copy_whole(path, &copy))
            .explain(|| cannot_write(&copy))?;
    }
    Ok(())
}

fn have_same_content(one: &Path, other: &Path) -> bool {
    fs::read(one).is_ok_and(|content| fs::read(other).is_ok_and(|copy| content == copy))
}

fn first_unused(numbered: impl Fn(u32) -> PathBuf) -> PathBuf {
    // A path is also taken if a file lies where it needs a folder.
    let is_unused = |path: &PathBuf| {
        !path.exists() && path.ancestors().find(|above| above.exists()).is_none_or(Path::is_dir)
    };
    (1..).map(numbered).find(is_unused).expect("the numbers never run out")
}
