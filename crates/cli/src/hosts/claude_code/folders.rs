//! Finds the folders that a Claude Code session works in.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use judgectl_core::run::Host;
use judgectl_engine::judges::claude_settings;
use judgectl_engine::store::is_old;
use judgectl_messages::{Explain, errors};
use judgectl_snapshot::is_linked_worktree;
use judgectl_sys::environment::Environment;
use judgectl_sys::files;

use super::environment::project_files;
use super::launch::SessionLaunch;

errors! {
    enum FolderError {
        CannotRecord { folder: String, path: String } =>
            "cannot record the added folder {folder} in {path}"
            "追加されたフォルダー {folder} を {path} に記録できません",
            hint "Check that the disk has free space and that you may write there, then run /add-dir again."
                "ディスクの空き容量と書き込み権限を確認してから、もう一度 /add-dir を実行してください。";
    }
}

/// Returns the git worktree inside `root` that the agent's shell has entered, or else `root`.
pub fn workspace(root: &Path, cwd: &Path) -> PathBuf {
    let cwd = cwd.canonicalize().unwrap_or_default();
    let mut inside =
        cwd.ancestors().take_while(|folder| folder.starts_with(root) && *folder != root);
    inside.find(|folder| is_linked_worktree(folder)).unwrap_or(root).into()
}

/// Returns the folders that were added to the session by `/add-dir`, by `--add-dir` or in settings.
pub fn added(host: &Host, root: &Path, environment: &Environment) -> Vec<PathBuf> {
    let recorded =
        fs::read_to_string(added_list_path(&host.session, environment)).unwrap_or_default();
    let mut names: Vec<String> = recorded.split_terminator('\0').map(Into::into).collect();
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
    let mut folders: Vec<_> = names.iter().flat_map(resolve).filter(|path| path.is_dir()).collect();
    folders.sort();
    folders.dedup();
    folders
}

/// Saves a folder from `/add-dir`, because Claude Code reports it only once, possibly before any goal
/// is set.
pub fn record_added(session: &str, folder: &str, environment: &Environment) -> Result<()> {
    let list = added_list_path(session, environment);
    append_to_list(&list, folder).explain(|| FolderError::CannotRecord {
        folder: folder.into(),
        path: list.display().to_string(),
    })
}

/// Appends `folder` to the file that lists one session's `/add-dir` folders, and removes the
/// expired lists of other sessions.
fn append_to_list(list: &Path, folder: &str) -> Result<()> {
    let lists = list.parent().unwrap_or(list);
    files::create_private_folder(lists)?;
    for old in lists.read_dir()?.flatten().map(|entry| entry.path()).filter(|path| is_old(path)) {
        let _ = fs::remove_file(old);
    }
    Ok(write!(File::options().append(true).create(true).open(list)?, "{folder}\0")?)
}

fn added_list_path(session: &str, environment: &Environment) -> PathBuf {
    environment.state_folder().join("added").join(&judgectl_evidence::hash([session])[..16])
}

/// Returns the scripts that the session's start-up hooks wrote to `CLAUDE_ENV_FILE`, for example to
/// put a virtualenv on the PATH.
pub fn shell_scripts(session: &str, environment: &Environment) -> Vec<PathBuf> {
    let entries = claude_settings::home(environment).join("session-env").join(session).read_dir();
    let mut scripts: Vec<_> =
        entries.into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    scripts.sort();
    scripts
}
