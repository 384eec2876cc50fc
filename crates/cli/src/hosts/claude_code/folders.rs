//! Where a Claude Code session works.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use judgectl_core::run::Host;
use judgectl_engine::judges::claude_settings;
use judgectl_engine::store::is_old;
use judgectl_snapshot::is_linked_worktree;
use judgectl_sys::environment::Environment;
use judgectl_sys::files;

use super::environment::project_files;
use super::launch::SessionLaunch;

/// The project's `root`, unless the agent's shell has gone into a worktree inside it.
pub fn workspace(root: &Path, cwd: &Path) -> PathBuf {
    let cwd = cwd.canonicalize().unwrap_or_default();
    let mut inside =
        cwd.ancestors().take_while(|folder| folder.starts_with(root) && *folder != root);
    inside.find(|folder| is_linked_worktree(folder)).unwrap_or(root).into()
}

/// The folders given by `/add-dir`, by `--add-dir` and in the settings.
pub fn added(host: &Host, root: &Path, environment: &Environment) -> Vec<PathBuf> {
    let noted = fs::read_to_string(list_of(&host.session, environment)).unwrap_or_default();
    let mut names: Vec<String> = noted.split_terminator('\0').map(Into::into).collect();
    let mut is_value = false;
    for word in &SessionLaunch::of(host.pid).arguments(environment) {
        names.extend(word.strip_prefix("--add-dir=").map(Into::into));
        if word.starts_with('-') {
            is_value = word == "--add-dir";
        } else if is_value {
            names.push(word.clone());
        }
    }
    for file in project_files(root).into_iter().chain([claude_settings::user_file(environment)]) {
        let listed = claude_settings::read(&file)["permissions"]["additionalDirectories"].take();
        names.extend(serde_json::from_value::<Vec<String>>(listed).unwrap_or_default());
    }
    let resolve = |name: &String| match name.strip_prefix("~/") {
        Some(rest) => environment.home.join(rest).canonicalize(),
        None => root.join(name).canonicalize(),
    };
    let mut folders: Vec<_> = names.iter().flat_map(resolve).filter(|it| it.is_dir()).collect();
    folders.sort();
    folders.dedup();
    folders
}

/// The host tells of `/add-dir` only once, and that may be before any goal.
pub fn note_added(session: &str, folder: &str, environment: &Environment) -> Result<()> {
    let list = list_of(session, environment);
    let lists = list.parent().unwrap_or(&list);
    files::create_private_folder(lists)?;
    for old in lists.read_dir()?.flatten().map(|it| it.path()).filter(|it| is_old(it)) {
        let _ = fs::remove_file(old);
    }
    Ok(write!(File::options().append(true).create(true).open(list)?, "{folder}\0")?)
}

fn list_of(session: &str, environment: &Environment) -> PathBuf {
    environment.state_folder().join("added").join(&judgectl_evidence::hash([session])[..16])
}

/// What the session's start-up hooks left in `CLAUDE_ENV_FILE`, such as a virtualenv's PATH.
pub fn shell_scripts(session: &str, environment: &Environment) -> Vec<PathBuf> {
    let entries = claude_settings::home(environment).join("session-env").join(session).read_dir();
    let mut scripts: Vec<_> = entries.into_iter().flatten().flatten().map(|it| it.path()).collect();
    scripts.sort();
    scripts
}
