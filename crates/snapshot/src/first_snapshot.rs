//! The first snapshot of a store, which freezes the ignore rules and refers to committed content
//! instead of copying it.

use std::collections::BTreeSet;
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::Path;
use std::sync::PoisonError;
use std::thread;

use crate::manifest::{Index, Manifest};
use crate::omissions::InitialOmissions;
use crate::repository::Repository;
use crate::scan::Scan;
use crate::tracked_files::{self, CommitComparison, TrackedFolder};
use crate::{SnapshotError, Store, git};

/// The name of the file in a store that holds the commit that was checked out when the store was
/// created.
pub(crate) const START_COMMIT_FILE: &str = "start";

/// Initializes the store's git directory, takes the first snapshot, and returns its manifest.
pub(crate) fn take(
    store: &Store,
    protected_patterns: &[String],
) -> Result<Manifest, SnapshotError> {
    let outer = Repository::find(&store.workspace)?;
    let object_format = outer.as_ref().map_or("sha1", |repository| &repository.object_format);
    git::init(&store.dir, object_format)?;

    let mut manifest =
        Manifest { protected_patterns: protected_patterns.to_vec(), ..Manifest::default() };
    let mut scan = Scan::new(store, &mut manifest, BTreeSet::new(), InitialOmissions::none())?;
    scan.add_folder(Path::new(""));
    if let Some(outer) = &outer {
        let rules = &mut scan.manifest.rules;
        rules.read(&outer.top, &outer.excludes()?);
        let above =
            store.workspace.ancestors().skip(1).take_while(|folder| folder.starts_with(&outer.top));
        above.for_each(|folder| rules.read(folder, &[]));
        // If the repository ignores the whole workspace, as a dotfiles repository may, its rules
        // are dropped.
        if rules.ignores_folder(&store.workspace) {
            rules.0.clear();
        }
        scan.manifest.index = Some(Index::at(outer.index_file()));
        add_tracked_files(store, &mut scan, outer, true)?;
    }

    while let Some(path) = scan.pending.pop_first() {
        let folder = store.workspace.join(&path);
        if folder != store.workspace
            && folder.join(".git").exists()
            && !scan.manifest.rules.ignores_folder(&folder)
            && let Some(nested) = Repository::find(&folder)?.filter(|found| found.top == folder)
        {
            scan.manifest.rules.read(&folder, &nested.excludes()?);
            // A nested clone's objects are deleted with its folder, so they cannot be borrowed. A
            // submodule keeps its objects elsewhere.
            let can_borrow =
                nested.object_format == object_format && !nested.common_dir.starts_with(&folder);
            add_tracked_files(store, &mut scan, &nested, can_borrow)?;
        }
        scan.manifest.rules.read(&folder, &[]);
        scan.visit(&path)?;
    }
    manifest.tree = Some(scan.edits.apply(store, None)?);
    Ok(manifest)
}

/// Adds the files that `repository` tracks to the manifest. No ignore rule can leave them out.
///
/// If `can_borrow` is set, a file that is byte for byte as in `HEAD` is not copied, because the
/// reflog keeps its blob through an amend, a rebase and `git gc`. A file that is only staged is
/// copied.
fn add_tracked_files(
    store: &Store,
    scan: &mut Scan,
    repository: &Repository,
    can_borrow: bool,
) -> Result<(), SnapshotError> {
    let mut head = None;
    if can_borrow {
        borrow_objects(&store.dir, &repository.common_dir)?;
        head = repository.find_commit("HEAD")?;
    }
    let (files, index) = thread::scope(|scope| {
        let files = head.as_ref().map(|head| scope.spawn(|| repository.files(&store.dir, head)));
        let index = repository.index(&store.dir);
        (files.map(|files| files.join().expect("a listing does not panic")).transpose(), index)
    });
    let (files, index) = (files?.unwrap_or_default(), index?);
    if let Some(head) = head.as_ref().filter(|_| repository.folder == store.workspace) {
        fs::write(store.dir.join(START_COMMIT_FILE), head)
            .map_err(SnapshotError::io(&store.dir))?;
        store.save_secret_files_at_start(&files)?;
    }

    let base = repository.folder.strip_prefix(&store.workspace).unwrap_or(Path::new(""));
    let mut borrowed = Vec::new();
    let mut is_borrowed = vec![false; files.len()];
    for folder in tracked_files::examine(&store.workspace, base, &index, &files) {
        let TrackedFolder { path, stamps, submodules, unchanged, sizes } = folder;
        if !can_borrow {
            sizes.into_iter().try_for_each(|size| scan.count_against_limits(size))?;
        }
        // A submodule is scanned even if it is named like build output.
        for submodule in submodules {
            scan.add_folder(&submodule);
        }
        if !stamps.is_empty() {
            scan.add_folder(&path).files.extend(stamps);
        }
        for (position, entry) in unchanged {
            is_borrowed[position] = true;
            borrowed.push(entry);
        }
    }
    scan.edits.link.extend_from_slice(&borrowed);
    if let Some(head) = head {
        let others = files.into_iter().zip(is_borrowed).filter(|(_, is_borrowed)| !is_borrowed);
        let others = others.map(|(file, _)| file).collect();
        let mut compared = store.compared.lock().unwrap_or_else(PoisonError::into_inner);
        compared.insert(
            (repository.folder.clone(), head),
            CommitComparison { borrowed, others, index },
        );
    }
    Ok(())
}

/// Lets the store at `store` read the objects in `git_dir`.
pub(crate) fn borrow_objects(store: &Path, git_dir: &Path) -> Result<(), SnapshotError> {
    let alternates = store.join(git::ALTERNATES_DIR).join("info/alternates");
    let line = git::quote(&git_dir.join("objects")) + "\n";
    let file = OpenOptions::new().create(true).append(true).open(&alternates);
    file.and_then(|mut file| file.write_all(line.as_bytes()))
        .map_err(SnapshotError::io(&alternates))
}

/// Returns whether a repository that `store` borrows objects from has been deleted, as happens when
/// a workspace is deleted together with its `.git`.
pub(crate) fn has_lost_alternate(store: &Path) -> bool {
    let alternates = fs::read_to_string(store.join(git::ALTERNATES_DIR).join("info/alternates"));
    alternates.is_ok_and(|list| list.lines().any(|line| !git::unquote(line).exists()))
}
