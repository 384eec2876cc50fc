//! Lets the snapshots of a package cover its whole repository.
//!
//! Outside this crate, a file is named by its path from the package, such as `../util/index.js`.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::ignore_rules::Rules;
use crate::{SnapshotError, Store, git};

/// The name of the file in a store that holds the package's path in the repository, if it has one.
const FILE: &str = "package";

/// Returns the top of the repository that `folder` is a part of, or else `folder` itself. A folder is
/// no part of a repository that ignores it, or of one that holds the whole `home` folder.
pub fn repository_around<'a>(folder: &'a Path, home: &Path) -> &'a Path {
    let Some(top) = folder.ancestors().find(|above| above.join(".git").exists()) else {
        return folder;
    };
    let mut rules = Rules::default();
    for above in folder.ancestors().skip(1).take_while(|above| above.starts_with(top)) {
        rules.read(above, &Vec::from_iter((above == top).then(|| top.join(".git/info/exclude"))));
    }
    let holds_home = home.canonicalize().is_ok_and(|home| home.starts_with(top));
    if holds_home || rules.ignores_folder(folder) { folder } else { top }
}

impl Store {
    /// Returns the folder that the run works in. It is the workspace, or a package inside it.
    pub fn working_folder(&self) -> PathBuf {
        self.workspace.join(&self.package).components().collect()
    }

    /// Returns the workspace-relative `path` as a path relative to the run's working folder, such
    /// as `../util/index.js`.
    pub fn name_of(&self, path: &str) -> String {
        if self.package.as_os_str().is_empty() {
            return path.into();
        }
        let mut above = self.package.ancestors().enumerate();
        match above.find_map(|(up, folder)| Some((up, Path::new(path).strip_prefix(folder).ok()?)))
        {
            Some((up, rest)) => "../".repeat(up) + &rest.to_string_lossy(),
            None => path.into(),
        }
    }

    pub(crate) fn save_package(&self) -> Result<(), SnapshotError> {
        if self.package.as_os_str().is_empty() {
            return Ok(());
        }
        let bytes = self.package.as_os_str().as_bytes();
        fs::write(self.dir.join(FILE), bytes).map_err(SnapshotError::io(&self.dir))
    }
}

/// Returns the folder that the store in `dir` covers, given its `working_folder`.
pub(crate) fn workspace_of<'a>(dir: &Path, working_folder: &'a Path) -> &'a Path {
    let package = fs::read(dir.join(FILE)).unwrap_or_default();
    let depth = git::path(&package).components().count();
    working_folder.ancestors().nth(depth).unwrap_or(working_folder)
}
