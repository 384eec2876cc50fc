//! Finds Claude Code's logs of its sessions.

use std::path::{Path, PathBuf};

use judgectl_engine::judges::claude_settings;
use judgectl_sys::environment::Environment;
use unicode_normalization::UnicodeNormalization;

use crate::logs;

/// Lists the logs of all sessions, in all projects.
pub fn all(environment: &Environment) -> impl Iterator<Item = PathBuf> + use<> {
    logs::in_folder(&projects_folder(environment), 2)
}

fn projects_folder(environment: &Environment) -> PathBuf {
    claude_settings::home(environment).join("projects")
}

/// The length at which Claude Code cuts a project folder's name and appends a hash.
const MAX_NAME_LENGTH: usize = 200;

/// Returns the name under which Claude Code files a folder's sessions: the folder's path, with `-`
/// in place of everything but ASCII letters and digits.
fn project_name(folder: &str) -> String {
    let keep = |unit: u16| {
        u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from)
    };
    folder.encode_utf16().map(keep).take(MAX_NAME_LENGTH).collect()
}

/// Returns the log of the latest session in `folder`. Two Japanese folder names of the same length
/// share one project name, so the folder that each log records is checked too.
pub fn newest(folder: &Path, environment: &Environment) -> Option<PathBuf> {
    // On macOS the disk may spell `ガ` as two characters (NFD), and Claude Code as one (NFC).
    let folder = folder.to_string_lossy();
    let spellings = [folder.to_string(), folder.nfc().collect(), folder.nfd().collect()];
    let names = spellings.each_ref().map(|spelling| project_name(spelling));
    let is_project_of_folder = |found: &str| {
        names
            .iter()
            .any(|name| found == name || (name.len() == MAX_NAME_LENGTH && found.starts_with(name)))
    };

    let projects = projects_folder(environment).read_dir().ok()?.flatten();
    let matching =
        projects.filter(|project| is_project_of_folder(&project.file_name().to_string_lossy()));
    let mut sessions: Vec<PathBuf> =
        matching.flat_map(|project| logs::in_folder(&project.path(), 1)).collect();
    sessions.retain(|path| {
        !path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("agent-"))
    });
    sessions
        .sort_by_cached_key(|path| path.metadata().and_then(|metadata| metadata.modified()).ok());
    let is_namesake = |other: &Path| {
        let other = other.to_string_lossy();
        other.nfc().ne(folder.nfc()) && names.contains(&project_name(&other))
    };
    sessions
        .into_iter()
        .rev()
        .find(|session| !logs::folder_of(session).is_some_and(|other| is_namesake(&other)))
}
