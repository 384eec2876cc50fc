use std::path::{Component, Path, PathBuf};

/// Joins `path` to `cwd` and folds `.` and `..`, without asking the file system.
pub fn normalize(cwd: &Path, path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in cwd.join(path).components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(normal.pop()),
            _ => normal.push(part),
        }
    }
    normal
}
