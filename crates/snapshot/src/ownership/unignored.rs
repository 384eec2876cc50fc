//! Finds the person's files that work which is already done has stopped ignoring.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use bstr::ByteVec;

use super::Owner;
use crate::ignore_rules::{FolderRules, Rules, Scopes};
use crate::{BaseCommit, SnapshotError, commit_of};

/// How many of a vanished folder's files are looked for in another folder, to detect that it was
/// renamed.
const SAMPLED_FILES: usize = 5;

/// Returns the uncommitted new files in the checkout at `top`, and in its submodules, that are
/// private to the person under the ignore rules of the commit where `HEAD` left `rev`, in their
/// present place or before their folder was renamed. There are none if git does not know that
/// commit, since no diff can start there either.
pub fn unignored_since(top: &Path, rev: &str) -> Result<Vec<PathBuf>, SnapshotError> {
    let base = BaseCommit::find(top, rev)?.filter(|base| base.checkout.top() == top);
    let Some(base) = base else { return Ok(Vec::new()) };
    let list = |args: &[&str]| base.checkout.paths(&[&["-c", "core.fsmonitor="], args].concat());
    let mut new = list(&["ls-files", "-z", "--others", "--exclude-standard"])?;
    let head = base.checkout.0.find_commit("HEAD")?.unwrap_or(base.id.clone());
    let staged =
        ["diff-index", "--cached", "-z", "--name-only", "-M100%", "--diff-filter=A", &head, "--"];
    new.extend(list(&staged)?);
    let has_submodules = top.join(".gitmodules").exists();
    if new.is_empty() && !has_submodules {
        return Ok(Vec::new());
    }

    let committed = base.files()?;
    let mut unignored = private_at(&base, &committed, &new)?;
    for submodule in committed.iter().filter(|path| has_submodules && path.join(".git").exists()) {
        let pinned = base.checkout.0.git().line(&["rev-parse", &base.object_at(submodule)])?;
        let known = commit_of(submodule, &pinned);
        unignored.extend(unignored_since(submodule, known.as_deref().unwrap_or("HEAD"))?);
    }
    Ok(unignored)
}

/// Returns those of the `new` files that would have been private to the person under the ignore
/// rules among the `committed` files of the `base` commit.
fn private_at(
    base: &BaseCommit,
    committed: &BTreeSet<PathBuf>,
    new: &BTreeSet<PathBuf>,
) -> Result<Vec<PathBuf>, SnapshotError> {
    let top = base.checkout.top();
    let renames = renamed_folders(top, committed, new);
    let places_of = |file: &Path| {
        let earlier =
            renames.iter().filter_map(|(old, new)| Some(old.join(file.strip_prefix(new).ok()?)));
        Vec::from_iter(earlier.chain([file.to_owned()]))
    };

    // Only the rules above these places are read, because a partial clone may lack the others.
    let places: Vec<_> = new.iter().flat_map(|file| places_of(file)).collect();
    let above: HashSet<_> = places.iter().flat_map(|place| place.ancestors()).collect();
    let mut rules = Rules::default();
    rules.0.insert(top.into(), FolderRules::new(String::new(), true));
    for file in committed.iter().filter(|file| file.ends_with(".gitignore")) {
        let Some(folder) = file.parent().filter(|folder| above.contains(folder)) else { continue };
        let text = base.read(file)?.into_string_lossy();
        rules.0.insert(folder.into(), FolderRules::new(text, folder == top));
    }
    let mut scopes = Scopes::default();
    let was_private = |file: &&PathBuf| {
        let places = places_of(file);
        let is_ignored =
            |path: &PathBuf| scopes.of(path.parent().unwrap_or(top), &rules).ignores(path, false);
        let was_tracked = places.iter().any(|place| committed.contains(place));
        let was_ignored = !was_tracked && places.iter().any(is_ignored);
        let mut parts = file.ancestors().take_while(|part| *part != top);
        was_ignored && parts.all(|part| Owner::of_ignored(file, part) == Owner::Person)
    };
    Ok(new.iter().filter(was_private).cloned().collect())
}

/// Pairs each folder that is gone with the folders around the `new_files` that now hold most of
/// its `committed` files.
fn renamed_folders<'p>(
    top: &Path,
    committed: &'p BTreeSet<PathBuf>,
    new_files: &'p BTreeSet<PathBuf>,
) -> Vec<(&'p Path, &'p Path)> {
    let folders_of = |files: &'p BTreeSet<PathBuf>| {
        let mut folders = BTreeMap::<&Path, Vec<&Path>>::new();
        for file in files {
            for folder in file.ancestors().skip(1).take_while(|folder| *folder != top) {
                folders.entry(folder).or_default().extend(file.strip_prefix(folder));
            }
        }
        folders
    };
    let present = folders_of(new_files);
    let mut renames = Vec::new();
    for (old, names) in folders_of(committed).into_iter().filter(|(folder, _)| !folder.exists()) {
        // Any folder may have a `.gitignore` or a `.gitkeep`.
        let names = names.iter().filter(|name| !name.to_string_lossy().starts_with(".git"));
        let sample: Vec<_> = names.take(SAMPLED_FILES).collect();
        let holds_most = |new: &&&Path| {
            2 * sample.iter().filter(|name| new.join(name).exists()).count() > sample.len()
        };
        renames.extend(present.keys().filter(holds_most).map(|new| (old, *new)));
    }
    renames
}
