//! Finds Claude Code's logs of its sessions.

use std::path::{Path, PathBuf};

use judgectl_engine::judges::claude_settings;
use judgectl_sys::environment::Environment;
use unicode_normalization::UnicodeNormalization;

use crate::logs;

pub fn all(environment: &Environment) -> impl Iterator<Item = PathBuf> + use<> {
    logs::in_folder(&projects_folder(environment), 2)
}

fn projects_folder(environment: &Environment) -> PathBuf {
    claude_settings::home(environment).join("projects")
}

/// A longer project name is cut here, and ends in a hash.
const LONGEST: usize = 200;

/// Claude Code files a folder's sessions under its path with `-` for all but letters and digits.
fn project_name(folder: &str) -> String {
    let keep = |unit: u16| {
        u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from)
    };
    folder.encode_utf16().map(keep).take(LONGEST).collect()
}

/// Two Japanese names of one length are filed together, so each log is asked where it was made.
pub fn newest(folder: &Path, environment: &Environment) -> Option<PathBuf> {
    // On macOS the disk may spell `ガ` as two characters (NFD), and Claude Code as one (NFC).
    let folder = folder.to_string_lossy();
    let spellings = [folder.to_string(), folder.nfc().collect(), folder.nfd().collect()];
    let names = spellings.each_ref().map(|spelling| project_name(spelling));
    let is_ours = |found: &str| {
        names.iter().any(|name| found == name || (name.len() == LONGEST && found.starts_with(name)))
    };

    let projects = projects_folder(environment).read_dir().ok()?.flatten();
    let ours = projects.filter(|project| is_ours(&project.file_name().to_string_lossy()));
    let mut sessions: Vec<PathBuf> =
        ours.flat_map(|project| logs::in_folder(&project.path(), 1)).collect();
    sessions.retain(|path| {
        !path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("agent-"))
    });
    sessions.sort_by_cached_key(|path| path.metadata().and_then(|found| found.modified()).ok());
    let could_share = |other: &Path| {
        let other = other.to_string_lossy();
        other.nfc().ne(folder.nfc()) && names.contains(&project_name(&other))
    };
    sessions
        .into_iter()
        .rev()
        .find(|session| !logs::folder_of(session).is_some_and(|other| could_share(&other)))
}
