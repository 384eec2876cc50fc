//! The variables that lead a command's tools to the copy, and away from what they may not write.

use std::env::{join_paths, split_paths};
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use judgectl_sys::environment::Variables;

use super::editable;
use super::home::CargoHome;
use super::pool::Copy;
use super::relocation::Relocation;
use crate::sandbox::toolchains::Toolchains;
use crate::sandbox::view::View;

pub fn for_copy(copy: &Copy, view: &View, toolchains: &Toolchains) -> Variables {
    let environment = &toolchains.environment;
    let relocation = Relocation { root: view.root.clone(), mirror: copy.mirror() };
    let relocated =
        |(name, value): (&OsString, &OsString)| (name.clone(), relocation.apply_to_value(value));
    let mut variables: Variables = environment.vars().iter().map(relocated).collect();

    // A folder on the PATH may reach the project through a link.
    let in_copy = |folder: PathBuf| match folder.canonicalize() {
        Ok(real) if folder.is_absolute() && real.starts_with(&view.root) => copy.place_of(&real),
        _ => folder,
    };
    if let Some(path) = variables.get_mut(OsStr::new("PATH"))
        && let Ok(relocated) = join_paths(split_paths(path).map(in_copy))
    {
        *path = relocated;
    }

    let own_imports = variables.remove(OsStr::new("PYTHONPATH"));
    let editable = editable::imported_folders(&view.root, toolchains);
    let imports = own_imports.iter().flat_map(split_paths);
    let imports = join_paths(imports.chain(editable.iter().map(|folder| copy.place_of(folder))));
    let mut set = |name: &str, value: &dyn AsRef<OsStr>| {
        variables.insert(name.into(), value.as_ref().into());
    };
    if let Some(imports) = imports.ok().filter(|imports| !imports.is_empty()) {
        set("PYTHONPATH", &imports);
    }

    set("HOME", &copy.place_of(&environment.home));
    set("TMPDIR", &copy.scratch());
    for name in ["XDG_CACHE_HOME", "XDG_DATA_HOME"] {
        if let Some(folder) = environment.var(name) {
            set(name, &copy.place_of(folder.as_ref()));
        }
    }
    let cargo_home = CargoHome::of(toolchains);
    let mirrored = cargo_home.is_mirrored.then(|| copy.place_of(&cargo_home.path));
    set("CARGO_HOME", &mirrored.unwrap_or(cargo_home.path));
    let builds = environment.var("CARGO_TARGET_DIR").map(|folder| view.working_folder.join(folder));
    if builds.is_some_and(|folder| !folder.starts_with(&view.root)) {
        set("CARGO_TARGET_DIR", &copy.scratch().join("target"));
    }
    set("GOCACHE", &copy.cache().join("go"));
    set("UV_CACHE_DIR", &copy.cache().join("uv"));
    set("UV_NO_SYNC", &"1");
    // Git stops if a file of its own in `/etc` exists and cannot be read.
    set("GIT_CONFIG_NOSYSTEM", &"1");
    set("GIT_ATTR_NOSYSTEM", &"1");
    variables
}
