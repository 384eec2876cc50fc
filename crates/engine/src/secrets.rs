//! Loads what a masker needs from the disk: the secret and private files in and above a workspace, and
//! the key for the marks that replace secrets.

pub(crate) mod hidden;
mod private_files;

use std::collections::{BTreeSet, VecDeque};
use std::fs::{self, DirEntry, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use judgectl_evidence::hash;
use judgectl_evidence::paths::is_output_folder;
use judgectl_evidence::secrets::{Masker, is_secret_file};
use judgectl_snapshot::{FileVersion, is_certificate};
use judgectl_sys::environment::{Environment, own_variables};
use judgectl_sys::files;
use judgectl_sys::text;
use tempfile::NamedTempFile;

pub use self::private_files::PrivateFiles;
pub(crate) use self::private_files::prints_in;

/// The maximum number of directory entries that are searched for secret files during a tool call.
/// The search goes breadth first.
const MAX_QUICK_ENTRIES: usize = 500;
/// The maximum number of directory entries that are searched for secret files for a round.
const MAX_ENTRIES: usize = 500_000;
/// The folder in the state folder that has an empty file for each environment variable with a
/// judge's API key. A hook cannot learn these names from the config, because it is not told of a
/// `--config` file.
const KEY_VARIABLES: &str = "key-variables";

/// Returns a masker that knows the secrets in the environment variables, and the secret and private
/// files in and above the `workspaces`.
pub fn masker<'p>(
    environment: &Environment,
    workspaces: impl IntoIterator<Item = &'p Path>,
) -> Masker {
    let state = environment.state_folder();
    let current = |workspace| PrivateFiles::current(environment, workspace);
    let private: Vec<_> = workspaces.into_iter().map(current).collect();
    let files = private.iter().flat_map(|private| search(&private.root, &private.others, &state));
    let masker = masker_of(environment, files.collect());
    private.iter().fold(masker, |masker, private| masker.with_private(private.content()))
}

/// Returns a masker for a tool call, whose cost must not grow with the workspace. For secret files
/// deep in a large workspace, it relies on the list that [`masker`] last cached.
pub fn quick_masker(environment: &Environment, workspace: &Path) -> Masker {
    let private = PrivateFiles::recorded(environment, workspace);
    let files = quick_search(&private.root, &environment.state_folder());
    masker_of(environment, files).with_private(private.content())
}

/// Returns the texts of the secret files that a quick search of `workspace` finds.
pub(crate) fn nearby_contents(workspace: &Path) -> Vec<String> {
    contents(search_near(workspace)).collect()
}

/// Records that the environment variable of this `name`, if it is set, holds an API key that every
/// masker must mask.
pub fn mark_key_variable(name: &str, environment: &Environment) {
    let mark = environment.state_folder().join(KEY_VARIABLES).join(name);
    if environment.var(name).is_some() && !mark.exists() {
        // Without a state folder no run starts, so nothing is sent or stored.
        let _ = draft(&mark, b"").map(|draft| draft.persist(&mark));
    }
}

fn masker_of(environment: &Environment, files: BTreeSet<PathBuf>) -> Masker {
    let sources =
        [own_variables(), environment.vars().clone(), environment.session.agent_vars.clone()];
    let state = environment.state_folder();
    let keys: Vec<_> = files::entries(&state.join(KEY_VARIABLES)).collect();
    // The masker tells a secret by its variable's name.
    let vars = sources.into_iter().flatten().map(|(name, value)| {
        let is_key = keys.iter().any(|key| key.file_name() == Some(&name));
        (if is_key { "PASSWORD".into() } else { name }, value)
    });
    let vars =
        vars.filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    Masker::new(vars, contents(files)).with_key(move || key_for_marks(&state).ok())
}

/// Returns the secret files at or below these `places` in `workspace`, and in the folders above it.
/// The files that the quick search would miss are cached in the `state` folder.
fn search(workspace: &Path, places: &[PathBuf], state: &Path) -> BTreeSet<PathBuf> {
    let (folders, files): (Vec<_>, Vec<_>) =
        places.iter().cloned().partition(|path| path.is_dir() && !path.is_symlink());
    let mut all = search_inside(workspace, folders.into(), MAX_ENTRIES);
    all.extend(
        files.into_iter().filter(|file| is_secret_file(&file.to_string_lossy()) && file.is_file()),
    );
    let near = if all.is_empty() { BTreeSet::new() } else { search_near(workspace) };
    let far = Vec::from_iter(all.difference(&near));
    let cache = cache_file(workspace, state);
    // If the cache cannot be written, a tool call's output is still masked when its round begins.
    let _ = match serde_json::to_vec(&far) {
        Ok(list) if !far.is_empty() => {
            draft(&cache, &list).and_then(|file| Ok(file.persist(&cache).map(drop)?))
        }
        _ => fs::remove_file(&cache),
    };
    all.into_iter().chain(above(workspace)).collect()
}

/// Returns the secret files that a quick search of `workspace` finds, together with those that
/// [`search`] last cached.
fn quick_search(workspace: &Path, state: &Path) -> BTreeSet<PathBuf> {
    let cache = fs::read(cache_file(workspace, state)).unwrap_or_default();
    let far: Vec<PathBuf> = serde_json::from_slice(&cache).unwrap_or_default();
    search_near(workspace).into_iter().chain(far).chain(above(workspace)).collect()
}

/// Returns the text of each of the secret `files`, except those that hold only certificates.
pub fn contents(files: impl IntoIterator<Item = PathBuf>) -> impl Iterator<Item = String> {
    without_certificates(files.into_iter().filter_map(|file| read(&file).map(|text| (file, text))))
}

/// Returns the texts of the `committed` secret files, except those that hold only certificates.
pub(crate) fn committed_contents(committed: &[FileVersion]) -> impl Iterator<Item = String> {
    let text = |file: &FileVersion| Some((file.path.clone(), file.content.text()?));
    without_certificates(committed.iter().filter_map(text))
}

fn without_certificates(
    files: impl IntoIterator<Item = (PathBuf, String)>,
) -> impl Iterator<Item = String> {
    files.into_iter().filter(|(path, text)| !is_certificate(path, text)).map(|(_, text)| text)
}

/// Reads a file as UTF-8, and replaces invalid bytes, so that a comment in another encoding does
/// not hide the values beside it.
pub fn read(file: &Path) -> Option<String> {
    let bytes = text::read_start(file, text::SMALL).ok()?;
    Some(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// Returns this machine's random key for the marks that replace secrets. The key is created on
/// first use, and never leaves the machine.
pub fn key_for_marks(state: &Path) -> io::Result<Vec<u8>> {
    let file = state.join("marks.key");
    if !file.exists() {
        let mut key = [0; 32];
        File::open("/dev/urandom")?.read_exact(&mut key)?;
        // If another process created a key first, that key is used.
        let _ = draft(&file, &key)?.persist_noclobber(&file);
    }
    let key = fs::read(file)?;
    if key.len() < 32 { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(key) }
}

/// Returns the file that caches the list of the secret files deep in `workspace`.
fn cache_file(workspace: &Path, state: &Path) -> PathBuf {
    state.join("secret-files").join(&hash([workspace.as_os_str().as_encoded_bytes()])[..16])
}

/// Writes `content` to a private temporary file beside `file`, which the caller then renames to
/// `file`.
fn draft(file: &Path, content: &[u8]) -> io::Result<NamedTempFile> {
    let folder = file.parent().unwrap_or(file);
    files::create_private_folder(folder)?;
    let mut draft = NamedTempFile::new_in(folder)?;
    draft.write_all(content)?;
    Ok(draft)
}

fn search_near(workspace: &Path) -> BTreeSet<PathBuf> {
    search_inside(workspace, [workspace.to_owned()].into(), MAX_QUICK_ENTRIES)
}

/// Searches these `folders` of `workspace` for secret files, breadth first, and stops after
/// `names_left` entries.
fn search_inside(
    workspace: &Path,
    mut folders: VecDeque<PathBuf>,
    mut names_left: usize,
) -> BTreeSet<PathBuf> {
    let mut files = BTreeSet::new();
    while let Some(folder) = folders.pop_front().filter(|_| names_left > 0) {
        let relative = folder.strip_prefix(workspace).unwrap_or(&folder);
        if relative.ends_with(".git") || is_output_folder(&relative.to_string_lossy()) {
            continue;
        }
        for entry in dir_entries(&folder).take(names_left) {
            names_left -= 1;
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                folders.push_back(entry.path());
            } else if is_secret(&entry) {
                files.insert(entry.path());
            }
        }
    }
    files
}

/// Returns the secret files in the folders above `workspace`.
pub fn above(workspace: &Path) -> impl Iterator<Item = PathBuf> {
    workspace.ancestors().skip(1).flat_map(|folder| {
        let found =
            dir_entries(folder).take(MAX_QUICK_ENTRIES).filter(is_secret).map(|entry| entry.path());
        // `.env` is always included, however many entries the folder has.
        found.chain(Some(folder.join(".env")).filter(|file| file.is_file()))
    })
}

/// Lists a folder as `DirEntry` values, which give each file's type without another system call.
fn dir_entries(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    folder.read_dir().into_iter().flatten().flatten()
}

fn is_secret(entry: &DirEntry) -> bool {
    is_secret_file(&entry.file_name().to_string_lossy()) && entry.path().is_file()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tool_call_knows_the_far_files_that_a_search_found() {
        let root = files::private_temporary_folder().unwrap();
        let [workspace, state] = ["work", "state"].map(|name| root.path().join(name));
        let far = workspace.join("a/b/.env");
        text::write(&far, "").unwrap();
        (0..MAX_QUICK_ENTRIES).for_each(|n| fs::write(workspace.join(n.to_string()), "").unwrap());
        assert!(!quick_search(&workspace, &state).contains(&far));
        assert!(search(&workspace, &[workspace.join("a")], &state).contains(&far));
        assert!(quick_search(&workspace, &state).contains(&far));
    }
}
