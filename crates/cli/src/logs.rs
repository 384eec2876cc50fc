//! Finds the hosts' logs of their sessions.

use std::path::{Path, PathBuf};

use judgectl_core::time::Timestamp;

/// Lists the session logs (`*.jsonl`) in `folder` and its subfolders, at most `depth` levels down.
pub fn in_folder(folder: &Path, depth: usize) -> impl Iterator<Item = PathBuf> + use<> {
    let walk =
        ignore::WalkBuilder::new(folder).standard_filters(false).max_depth(Some(depth)).build();
    walk.flatten()
        .map(ignore::DirEntry::into_path)
        .filter(|path| path.extension().is_some_and(|end| end == "jsonl"))
}

/// Finds the log of the session `id` among `logs`. As with a commit, eight characters of the id are
/// enough.
pub fn by_id(id: &str, logs: impl Iterator<Item = PathBuf>) -> Option<PathBuf> {
    let is_named =
        |path: &PathBuf| path.file_stem().is_some_and(|stem| stem.to_string_lossy().contains(id));
    logs.filter(|_| id.len() >= 8).find(is_named)
}

/// Returns the folder that the session in this `log` began in.
pub fn folder_of(log: &Path) -> Option<PathBuf> {
    first(log, |record| record.cwd)
}

/// Returns the commit that was checked out in `folder` when the session in this `log` began.
pub fn commit_at_start(log: &Path, folder: &Path) -> Option<String> {
    let began = humantime::parse_rfc3339_weak(&first(log, |record| record.timestamp)?).ok()?;
    judgectl_snapshot::commit_at(folder, Timestamp::from(began).as_millis() / 1000)
}

#[derive(serde::Deserialize)]
struct Record {
    cwd: Option<PathBuf>,
    timestamp: Option<String>,
}

/// Returns the first value that `field` finds in the opening records of a session's log.
fn first<T>(log: &Path, field: impl Fn(Record) -> Option<T>) -> Option<T> {
    // Only a regular file is read, because reading a pipe would use up its contents.
    let file = std::fs::File::open(log.is_file().then_some(log)?).ok()?;
    let records = serde_json::Deserializer::from_reader(std::io::BufReader::new(file)).into_iter();
    records.take(50).map_while(Result::ok).find_map(field)
}
