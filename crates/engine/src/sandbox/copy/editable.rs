//! Finds the project's folders that a Python outside the project imports through an editable install.
//! That Python cannot be changed, so its `PYTHONPATH` has to lead into the copy.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use judgectl_sys::files::entries;
use judgectl_sys::text;

use crate::sandbox::toolchains::Toolchains;

pub fn imported_folders(root: &Path, toolchains: &Toolchains) -> BTreeSet<PathBuf> {
    let libraries = toolchains.mounts.keys().flat_map(|path| match path.ends_with("lib") {
        true => entries(path).collect(),
        false => vec![path.clone()],
    });
    let is_python = |path: &PathBuf| {
        path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("python"))
    };
    let packages = libraries
        .filter(is_python)
        .flat_map(|library| ["site-packages", "dist-packages"].map(|name| library.join(name)));
    let folders = packages.flat_map(|folder| entries(&folder)).flat_map(|file| named_by(&file));
    folders.filter(|folder| folder.starts_with(root)).collect()
}

/// Returns the folders that `file` adds to Python's search path.
fn named_by(file: &Path) -> Vec<PathBuf> {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let text = || text::read(file, text::SMALL).unwrap_or_default();
    if name.ends_with(".pth") {
        text().lines().map(|line| line.trim().into()).collect()
    } else if name.starts_with("__editable__") && name.ends_with("finder.py") {
        // Setuptools writes `MAPPING = {'shop': '/home/ana/shop/src/shop'}`.
        let text = text();
        let mapping = text.lines().find(|line| line.starts_with("MAPPING")).unwrap_or_default();
        mapping.split('\'').filter_map(|word| Some(Path::new(word).parent()?.into())).collect()
    } else {
        Vec::new()
    }
}
