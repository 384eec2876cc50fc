//! What a masker needs from the disk: the secret files around a workspace, and the key for marks.

pub(crate) mod hidden;

use std::collections::{BTreeSet, VecDeque};
use std::fs::{self, DirEntry, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use judgectl_evidence::hash;
use judgectl_evidence::paths::is_output_folder;
use judgectl_evidence::secrets::{Masker, is_secret_file};
use judgectl_sys::environment::{Environment, own_variables};
use judgectl_sys::files;
use judgectl_sys::text;
use tempfile::NamedTempFile;

/// How many names a tool call looks at, and how many a round does, nearest first.
const NEAR: usize = 500;
const FAR: usize = 500_000;

/// Returns a masker that knows the secrets in our variables, and those in the secret files in and
/// above the `workspaces`.
pub fn masker<'p>(
    environment: &Environment,
    workspaces: impl IntoIterator<Item = &'p Path>,
) -> Masker {
    let state = environment.state_folder();
    let files = workspaces.into_iter().flat_map(|workspace| search(workspace, &state));
    masker_of(environment, files.collect())
}

/// Returns a masker for a tool call, whose cost must not grow with the workspace. Of the files that
/// lie deep in a large workspace, it knows those that [`masker`] last found.
pub fn quick_masker(environment: &Environment, workspace: &Path) -> Masker {
    masker_of(environment, recall(workspace, &environment.state_folder()))
}

fn masker_of(environment: &Environment, files: BTreeSet<PathBuf>) -> Masker {
    let sources =
        [own_variables(), environment.vars().clone(), environment.session.agent_vars.clone()];
    let vars = sources.into_iter().flatten();
    let vars =
        vars.filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let state = environment.state_folder();
    Masker::new(vars, contents(files)).with_key(move || key_for_marks(&state).ok())
}

/// The secret files at any depth in `workspace`, and in the folders above it. Those that a tool
/// call would not find are noted in `state`.
fn search(workspace: &Path, state: &Path) -> BTreeSet<PathBuf> {
    let all = inside(workspace, FAR);
    let near = if all.is_empty() { BTreeSet::new() } else { inside(workspace, NEAR) };
    let (far, note) = (Vec::from_iter(all.difference(&near)), note(workspace, state));
    // Without the note, a tool call's output is still masked when its round begins.
    let _ = match serde_json::to_vec(&far) {
        Ok(list) if !far.is_empty() => {
            draft(&note, &list).and_then(|it| Ok(it.persist(&note).map(drop)?))
        }
        _ => fs::remove_file(&note),
    };
    all.into_iter().chain(above(workspace)).collect()
}

/// The nearest secret files, and the others that [`search`] last found.
fn recall(workspace: &Path, state: &Path) -> BTreeSet<PathBuf> {
    let note = fs::read(note(workspace, state)).unwrap_or_default();
    let far: Vec<PathBuf> = serde_json::from_slice(&note).unwrap_or_default();
    inside(workspace, NEAR).into_iter().chain(far).chain(above(workspace)).collect()
}

/// The text of those `files` that are no mere certificates.
pub fn contents(files: impl IntoIterator<Item = PathBuf>) -> impl Iterator<Item = String> {
    let content = |file: PathBuf| read(&file).filter(|text| !hidden::is_certificate(&file, text));
    files.into_iter().filter_map(content)
}

/// The file's text. A comment in another encoding must not hide the values beside it.
pub fn read(file: &Path) -> Option<String> {
    let bytes = text::read_start(file, text::SMALL).ok()?;
    Some(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// Random bytes that stay on this machine, made when they are first needed.
pub fn key_for_marks(state: &Path) -> io::Result<Vec<u8>> {
    let file = state.join("marks.key");
    if !file.exists() {
        let mut key = [0; 32];
        File::open("/dev/urandom")?.read_exact(&mut key)?;
        // If another process was first, its key counts.
        let _ = draft(&file, &key)?.persist_noclobber(&file);
    }
    let key = fs::read(file)?;
    if key.len() < 32 { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(key) }
}

fn note(workspace: &Path, state: &Path) -> PathBuf {
    state.join("secret-files").join(&hash([workspace.as_os_str().as_encoded_bytes()])[..16])
}

/// A private file with `content`, ready to take the place of `file`.
fn draft(file: &Path, content: &[u8]) -> io::Result<NamedTempFile> {
    let folder = file.parent().unwrap_or(file);
    files::create_private_folder(folder)?;
    let mut draft = NamedTempFile::new_in(folder)?;
    draft.write_all(content)?;
    Ok(draft)
}

fn inside(workspace: &Path, mut names_left: usize) -> BTreeSet<PathBuf> {
    let (mut files, mut folders) = (BTreeSet::new(), VecDeque::from([workspace.to_owned()]));
    while let Some(folder) = folders.pop_front().filter(|_| names_left > 0) {
        for entry in entries(&folder).take(names_left) {
            names_left -= 1;
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                let path = entry.path();
                let relative = path.strip_prefix(workspace).unwrap_or(&path).to_string_lossy();
                if entry.file_name() != ".git" && !is_output_folder(&relative) {
                    folders.push_back(path);
                }
            } else if is_secret(&entry) {
                files.insert(entry.path());
            }
        }
    }
    files
}

pub fn above(workspace: &Path) -> impl Iterator<Item = PathBuf> {
    workspace.ancestors().skip(1).flat_map(|folder| {
        let found = entries(folder).take(NEAR).filter(is_secret).map(|entry| entry.path());
        // However crowded the folder is.
        found.chain(Some(folder.join(".env")).filter(|file| file.is_file()))
    })
}

fn entries(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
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
        (0..NEAR).for_each(|n| fs::write(workspace.join(n.to_string()), "").unwrap());
        assert!(!recall(&workspace, &state).contains(&far));
        assert!(search(&workspace, &state).contains(&far));
        assert!(recall(&workspace, &state).contains(&far));
    }
}
