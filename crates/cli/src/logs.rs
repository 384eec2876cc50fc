//! Finds the hosts' logs of their sessions.

use std::path::{Path, PathBuf};

use judgectl_sys::environment::Environment;
use unicode_normalization::UnicodeNormalization;

fn logs(folder: &Path, depth: usize) -> impl Iterator<Item = PathBuf> + use<> {
    let walk =
        ignore::WalkBuilder::new(folder).standard_filters(false).max_depth(Some(depth)).build();
    walk.flatten()
        .map(ignore::DirEntry::into_path)
        .filter(|path| path.extension().is_some_and(|end| end == "jsonl"))
}

/// As with a commit, the first eight characters of the id are enough.
pub fn by_id(id: &str, environment: &Environment) -> Option<PathBuf> {
    let claude = logs(&environment.claude_folder().join("projects"), 2);
    let codex = logs(&environment.codex_folder().join("sessions"), 4);
    let is_named =
        |path: &PathBuf| path.file_stem().is_some_and(|stem| stem.to_string_lossy().contains(id));
    claude.chain(codex).filter(|_| id.len() >= 8).find(is_named)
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

    let projects = environment.claude_folder().join("projects").read_dir().ok()?.flatten();
    let ours = projects.filter(|project| is_ours(&project.file_name().to_string_lossy()));
    let mut sessions: Vec<PathBuf> = ours.flat_map(|project| logs(&project.path(), 1)).collect();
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
        .find(|session| !first(session, |it| it.cwd).is_some_and(|other| could_share(&other)))
}

/// The commit that was checked out in `folder` when the session in this `log` began.
pub fn commit_at_start(log: &Path, folder: &Path) -> Option<String> {
    let began = humantime::parse_rfc3339_weak(&first(log, |it| it.timestamp)?).ok()?;
    judgectl_snapshot::commit_at(folder, millis(began) / 1000)
}

#[derive(serde::Deserialize)]
struct Record {
    cwd: Option<PathBuf>,
    timestamp: Option<String>,
}

fn first<T>(log: &Path, field: impl Fn(Record) -> Option<T>) -> Option<T> {
    // A pipe can be read only once.
    let file = std::fs::File::open(log.is_file().then_some(log)?).ok()?;
    let records = serde_json::Deserializer::from_reader(std::io::BufReader::new(file)).into_iter();
    records.take(50).map_while(Result::ok).find_map(field)
}
