//! Finds the Python environments that a project uses. Tools keep those of all the person's projects
//! side by side, and the others are none of a trial's business.

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE;
use judgectl_sys::environment::Environment;
use judgectl_sys::files::entries;
use judgectl_sys::text;
use sha2::{Digest, Sha256};

use super::{Project, is_compiled};

/// The folders in which virtualenvwrapper, Poetry and Pipenv keep their Python virtual
/// environments. Each row has the variable that relocates the folder, its default place in the home
/// folder, and the subfolder.
const COLLECTIONS: [(&str, &str, &str); 3] = [
    ("WORKON_HOME", ".virtualenvs", ""),
    ("XDG_CACHE_HOME", ".cache", "pypoetry/virtualenvs"),
    ("XDG_DATA_HOME", ".local/share", "virtualenvs"),
];

pub fn is_virtual_environment(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").is_file()
}

pub fn is_conda_environment(folder: &Path) -> bool {
    folder.join("conda-meta").is_dir()
}

pub fn site_packages(prefix: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    entries(&prefix.join("lib")).map(|version| version.join("site-packages"))
}

/// Returns the Python virtual environments outside the project that the project uses, whether or
/// not they are active.
pub fn used_outside(environment: &Environment, project: &Project) -> Vec<PathBuf> {
    let collections = COLLECTIONS.map(|(variable, in_home, subfolder)| {
        environment.folder(variable, in_home).join(subfolder)
    });
    let kept = collections.iter().flat_map(|collection| entries(collection));
    let of_conda = lines(environment.home.join(".conda/environments.txt"));
    let active = environment.var("VIRTUAL_ENV").map(PathBuf::from);
    let all = kept.chain(of_conda.into_iter().map(PathBuf::from)).chain(active);
    all.filter(|folder| is_used(folder, environment, project)).collect()
}

/// Returns the Python virtual environments that pyenv keeps in `installation` for other projects.
pub fn unused_within(
    installation: &Path,
    environment: &Environment,
    project: &Project,
) -> Vec<PathBuf> {
    let versions = entries(&installation.join("versions")).filter(|path| !path.is_symlink());
    let kept = versions.flat_map(|version| entries(&version.join("envs")));
    let is_environment = |folder: &PathBuf| !folder.is_symlink() && folder.join("bin").is_dir();
    kept.filter(is_environment).filter(|folder| !is_used(folder, environment, project)).collect()
}

/// Returns the Python interpreters from which the virtual environments inside the project were
/// made.
///
/// The agent can write these links, so only a compiled program that is named `python` is accepted.
pub fn interpreters_of_inner(project: &Project) -> Vec<PathBuf> {
    let inner = project.folders().flat_map(entries).filter(|path| is_virtual_environment(path));
    let is_python = |program: &PathBuf| {
        let name = program.file_name().unwrap_or_default();
        name.to_string_lossy().starts_with("python") && is_compiled(program)
    };
    let interpreters = inner.filter_map(|folder| folder.join("bin/python").canonicalize().ok());
    interpreters.filter(is_python).collect()
}

/// Returns whether the project uses the Python virtual environment in `folder`: the environment is
/// active, the project names it, or it points to the project.
fn is_used(folder: &Path, environment: &Environment, project: &Project) -> bool {
    let Ok(real) = folder.canonicalize() else { return false };
    let is_same = |path: &Path| path.canonicalize().is_ok_and(|other| other == real);
    let name = folder.file_name().unwrap_or_default().to_string_lossy();

    let mut on_path = std::env::split_paths(environment.var("PATH").unwrap_or_default());
    let is_active = on_path.any(|programs| programs.parent().is_some_and(is_same))
        || environment.var("VIRTUAL_ENV").is_some_and(|active| is_same(active.as_ref()))
        || environment.var("PYENV_VERSION").is_some_and(|version| *version == *name);
    let is_named_by = |own: &Path| {
        let is_conda_name = |line: &String| {
            line.strip_prefix("name:")
                .is_some_and(|value| value.trim().trim_matches(['"', '\'']) == name)
        };
        let conda_files = ["environment.yml", "environment.yaml"].map(|file| own.join(file));
        own.ends_with(&*name)
            || conda_files.into_iter().flat_map(lines).any(|line| is_conda_name(&line))
            || name.contains(&poetry_hash(own))
            || is_same(&own.join(".venv"))
            || lines(own.join(".python-version"))
                .iter()
                .any(|line| Path::new(line).ends_with(&*name))
    };
    // Pipenv and virtualenvwrapper write `.project`, and an editable install writes a `.pth` file.
    let installed = site_packages(folder).flat_map(|packages| entries(&packages));
    let pointers = installed.filter(|file| file.extension() == Some("pth".as_ref()));
    let mut targets = pointers.chain([folder.join(".project")]).flat_map(lines);
    is_active
        || project.folders().any(is_named_by)
        || targets.any(|target| Path::new(&target).starts_with(project.root))
}

/// Returns the trimmed lines of `file`, or none if it is no readable text file.
fn lines(file: PathBuf) -> Vec<String> {
    let text = file.is_file().then(|| text::read(&file, text::SMALL).ok()).flatten();
    text.unwrap_or_default().lines().map(|line| line.trim().to_owned()).collect()
}

/// Returns the part of a Python virtual environment's name that Poetry derives from the project's
/// `folder`.
fn poetry_hash(folder: &Path) -> String {
    let digest = Sha256::digest(folder.as_os_str().as_encoded_bytes());
    format!("-{}-py", BASE64_URL_SAFE.encode(&digest[..6]))
}
