//! Finds the person's files that work which is already done has stopped ignoring.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::Owner;
use crate::SnapshotError;
use crate::git::{self, Git};
use crate::ignore_rules::{FolderRules, Rules, Scopes};
use crate::repository::Repository;

/// How many of a folder's files are looked for in another.
const SAMPLED_FILES: usize = 5;

/// Returns the untracked files in the checkout at `top` that are the person's under the ignore rules
/// of the commit where `HEAD` left `rev`, in their present place or before their folder was renamed.
pub fn unignored_since(top: &Path, rev: &str) -> Result<Vec<PathBuf>, SnapshotError> {
    let list = |args: &[&str]| -> Result<Vec<PathBuf>, SnapshotError> {
        let listing = Git::User(top).bytes(args)?;
        let names = listing.split_str("\0").filter(|name| !name.is_empty());
        Ok(names.map(|name| top.join(git::path(name))).collect())
    };
    let untracked =
        list(&["-c", "core.fsmonitor=", "ls-files", "-z", "--others", "--exclude-standard"])?;
    if untracked.is_empty() {
        return Ok(untracked);
    }
    let base = Repository::containing(top)?.merge_base(rev)?;
    let committed = list(&["ls-tree", "-r", "-z", "--name-only", &base])?;

    let mut rules = Rules::default();
    rules.0.insert(top.into(), FolderRules::new(String::new(), true));
    for file in committed.iter().filter(|file| file.ends_with(".gitignore")) {
        let (folder, name) = (file.parent().unwrap_or(top), file.strip_prefix(top).unwrap_or(file));
        let text =
            Git::User(top).line(&["cat-file", "blob", &format!("{base}:./{}", name.display())])?;
        rules.0.insert(folder.into(), FolderRules::new(text, folder == top));
    }
    let renames = renamed_folders(top, &committed, &untracked);
    let mut scopes = Scopes::default();
    let was_private = |file: &&PathBuf| {
        let earlier =
            renames.iter().filter_map(|(old, new)| Some(old.join(file.strip_prefix(new).ok()?)));
        let was_ignored = earlier.chain([file.to_path_buf()]).any(|path| {
            rules.ignores(&scopes.of(path.parent().unwrap_or(top), &rules), &path, false)
        });
        let mut parts = file.ancestors().take_while(|part| *part != top);
        was_ignored && parts.all(|part| Owner::of_ignored(file, part) == Owner::Person)
    };
    Ok(untracked.iter().filter(was_private).cloned().collect())
}

/// Pairs each folder that is gone with the folders around the `untracked` files that now hold most of
/// its `committed` files.
fn renamed_folders<'p>(
    top: &Path,
    committed: &'p [PathBuf],
    untracked: &'p [PathBuf],
) -> Vec<(&'p Path, &'p Path)> {
    let folders_of = |files: &'p [PathBuf]| {
        let mut folders = BTreeMap::<&Path, Vec<&Path>>::new();
        for file in files {
            for folder in file.ancestors().skip(1).take_while(|folder| *folder != top) {
                folders.entry(folder).or_default().extend(file.strip_prefix(folder));
            }
        }
        folders
    };
    let present = folders_of(untracked);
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
