//! Where a Claude Code session works.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use judgectl_sys::environment::Environment;
use judgectl_sys::files;
use anyhow::Result;
use judgectl_core::agent::Agent;
use judgectl_engine::store::is_old;
use judgectl_snapshot::is_linked_worktree;

use crate::session::{Connection, Context, Surroundings};

pub struct ClaudeCode;

impl Surroundings for ClaudeCode {
    fn agent(&self) -> Agent {
        Agent::Claude
    }

    fn environment(&self, host: u32, context: &Context) -> Result<Environment> {
        Environment::of_host(host, &context.root, context.headless)
    }

    fn workspace(&self, context: &Context) -> PathBuf {
        workspace(&context.root, &context.cwd)
    }

    fn added_folders(
        &self,
        Connection { host, context, environment, .. }: &Connection,
    ) -> Vec<PathBuf> {
        added(&host.session, &context.root, environment)
    }

    fn shell_scripts(&self, connection: &Connection) -> Vec<PathBuf> {
        shell_scripts(&connection.host.session, &connection.environment)
    }
}

/// The project's `root`, unless the agent's shell has gone into a worktree inside it.
fn workspace(root: &Path, cwd: &Path) -> PathBuf {
    let cwd = cwd.canonicalize().unwrap_or_default();
    let mut inside =
        cwd.ancestors().take_while(|folder| folder.starts_with(root) && *folder != root);
    inside.find(|folder| is_linked_worktree(folder)).unwrap_or(root).into()
}

/// The folders given by `/add-dir`, by `--add-dir` and in the settings.
fn added(session: &str, root: &Path, environment: &Environment) -> Vec<PathBuf> {
    let noted = fs::read_to_string(list_of(session, environment)).unwrap_or_default();
    let mut names: Vec<String> = noted.split_terminator('\0').map(Into::into).collect();
    let mut is_value = false;
    for word in &environment.host_arguments {
        names.extend(word.strip_prefix("--add-dir=").map(Into::into));
        if word.starts_with('-') {
            is_value = word == "--add-dir";
        } else if is_value {
            names.push(word.clone());
        }
    }
    for file in environment.project_settings().chain([environment.claude_settings()]) {
        let listed = read_json(&file)["permissions"]["additionalDirectories"].take();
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
fn shell_scripts(session: &str, environment: &Environment) -> Vec<PathBuf> {
    let entries = environment.claude_folder().join("session-env").join(session).read_dir();
    let mut scripts: Vec<_> = entries.into_iter().flatten().flatten().map(|it| it.path()).collect();
    scripts.sort();
    scripts
}
