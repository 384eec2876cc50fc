//! Lays out what surrounds the project in the mirror: a home folder that holds only links to the
//! toolchains, and Cargo's settings without their secrets.

use std::path::{Path, PathBuf};
use std::{fs, io};

use judgectl_sys::files;

use super::relocation::beneath;
use crate::sandbox::toolchains::{Mount, Toolchains};

/// Creates, in the empty `folder`, what surrounds the sandbox's copy of the project: a home folder
/// with links to the toolchains, Cargo's settings without their secrets, and an empty folder in the
/// place of the project's `root`.
pub fn lay_out(folder: &Path, root: &Path, toolchains: &Toolchains) -> io::Result<()> {
    let home = &toolchains.environment.home;
    let cargo_home = CargoHome::of(toolchains);
    let is_mirrored = |path: &Path| match path.starts_with(&cargo_home.path) {
        true => cargo_home.is_mirrored,
        false => path.starts_with(home) || path.ends_with(".cargo/config.toml"),
    };
    fs::create_dir_all(beneath(folder, root))?;
    fs::create_dir_all(beneath(folder, home))?;

    let mut last_link: Option<&Path> = None;
    for (path, mount) in toolchains.mounts.iter().filter(|(path, _)| is_mirrored(path)) {
        // Whatever were made beneath a link would be made among the person's own files.
        if last_link.is_some_and(|link| path.starts_with(link)) {
            continue;
        }
        let place = beneath(folder, path);
        fs::create_dir_all(place.parent().unwrap_or(folder))?;
        match mount {
            Mount::Empty | Mount::Hidden => {}
            Mount::Text(text) => fs::write(place, text)?,
            Mount::ReadOnly | Mount::Overlay | Mount::Link(_) => {
                files::make_link(path, &place)?;
                last_link = Some(path);
            }
        }
    }
    Ok(())
}

pub struct CargoHome {
    pub path: PathBuf,
    /// Whether Cargo must use the `CARGO_HOME` inside the sandbox's copy, because the config in the
    /// real one holds a secret. It then builds every dependency again.
    pub is_mirrored: bool,
}

impl CargoHome {
    pub fn of(toolchains: &Toolchains) -> Self {
        let path = toolchains.environment.folder("CARGO_HOME", ".cargo");
        let config = toolchains.mounts.get(&path.join("config.toml"));
        Self { is_mirrored: matches!(config, Some(Mount::Text(_))), path }
    }
}
