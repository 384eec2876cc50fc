//! The first snapshot, which freezes the ignore rules and borrows what git already holds.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::Path;

use judgectl_evidence::secrets::is_secret_file;

use crate::import::{MAX_COPIED_BYTES, Object};
use crate::manifest::{Index, Manifest};
use crate::omissions::InitialOmissions;
use crate::repository::Repository;
use crate::scan::Scan;
use crate::stamp::{self, Stamp};
use crate::{SnapshotError, Store, git};

/// In a store, the commit that was checked out when it was made.
pub(crate) const COMMIT: &str = "start";

pub(crate) fn manifest(store: &Store, always: &[String]) -> Result<Manifest, SnapshotError> {
    let outer = Repository::find(&store.workspace)?;
    let object_format = outer.as_ref().map_or("sha1", |it| &it.object_format);
    git::init(&store.dir, object_format)?;

    let mut manifest = Manifest { always: always.to_vec(), ..Manifest::default() };
    let mut scan = Scan::new(store, &mut manifest, BTreeSet::new(), InitialOmissions::none())?;
    scan.enter(Path::new(""));
    if let Some(outer) = &outer {
        let rules = &mut scan.manifest.rules;
        rules.read(&outer.top, &outer.excludes()?);
        let above = store.workspace.ancestors().skip(1).take_while(|it| it.starts_with(&outer.top));
        above.for_each(|folder| rules.read(folder, &[]));
        // A repository that ignores the whole workspace, as one of dotfiles may, has no say in it.
        if rules.cover(&store.workspace) {
            rules.0.clear();
        }
        scan.manifest.index = Some(Index::at(outer.index_file()));
        track(store, &mut scan, outer, true)?;
    }

    while let Some(path) = scan.pending.pop_first() {
        let folder = store.workspace.join(&path);
        if folder != store.workspace
            && folder.join(".git").exists()
            && !scan.manifest.rules.cover(&folder)
            && let Some(nested) = Repository::find(&folder)?.filter(|it| it.top == folder)
        {
            scan.manifest.rules.read(&folder, &nested.excludes()?);
            // A clone's objects go when its folder is removed. A submodule's are kept elsewhere.
            let lends =
                nested.object_format == object_format && !nested.common_dir.starts_with(&folder);
            track(store, &mut scan, &nested, lends)?;
        }
        scan.manifest.rules.read(&folder, &[]);
        scan.visit(&path)?;
    }
    manifest.tree = Some(scan.edits.apply(store, None)?);
    Ok(manifest)
}

/// Enters the files that `repository` tracks, which no rule can leave out.
///
/// If it `lends`, a file that is byte for byte as in `HEAD` is not copied: the reflog keeps its blob
/// through an amend, a rebase and `git gc`. Nothing keeps a blob that was only staged.
fn track(
    store: &Store,
    scan: &mut Scan,
    repository: &Repository,
    lends: bool,
) -> Result<(), SnapshotError> {
    let mut committed = HashMap::new();
    if lends {
        borrow_objects(&store.dir, &repository.common_dir)?;
        if let Some(head) = repository.find_commit("HEAD")? {
            if repository.folder == store.workspace {
                fs::write(store.dir.join(COMMIT), &head).map_err(SnapshotError::io(&store.dir))?;
            }
            let files = repository.files(&store.dir, &head)?;
            committed.extend(
                files.into_iter().map(|(object, size)| (object.path.clone(), (object, size))),
            );
        }
    }
    let base = repository.folder.strip_prefix(&store.workspace).unwrap_or(Path::new(""));
    let mut index: Vec<_> = repository.index(&store.dir)?.into_iter().collect();
    index.sort_unstable_by(|a, b| a.0.as_os_str().cmp(b.0.as_os_str()));
    for (inner, tracked) in index {
        let path = base.join(&inner);
        let (Ok(stat), Some(folder), Some(name)) =
            (rustix::fs::lstat(store.workspace.join(&path)), path.parent(), path.file_name())
        else {
            continue;
        };
        let Some(mode) = stamp::mode(&stat) else {
            // A submodule, whose name may be that of build output.
            scan.enter(&path);
            continue;
        };
        if !lends {
            scan.charge(&stat)?;
        }
        // The sizes differ where git converts the file: line endings, LFS.
        let size = stat.st_size as u64;
        let lent = committed.remove(&inner).filter(|(object, blob_size)| {
            object.id == tracked.id
                && tracked.is_clean(&stat)
                && *blob_size == Some(size)
                && size <= MAX_COPIED_BYTES
                && !is_secret_file(&name.to_string_lossy())
        });
        let stamp = if lent.is_some() { Stamp::of(&stat) } else { Stamp::UNSURE };
        scan.enter(folder).files.insert(name.to_owned(), stamp);
        if let Some((object, _)) = lent {
            scan.edits.link.push(Object { path, mode: mode.to_owned(), id: object.id });
        }
    }
    Ok(())
}

/// Lets the store read the objects in another git directory.
pub(crate) fn borrow_objects(store: &Path, git_dir: &Path) -> Result<(), SnapshotError> {
    let alternates = store.join(git::BORROWED).join("info/alternates");
    let line = git::quote(&git_dir.join("objects")) + "\n";
    let file = OpenOptions::new().create(true).append(true).open(&alternates);
    file.and_then(|mut file| file.write_all(line.as_bytes()))
        .map_err(SnapshotError::io(&alternates))
}

/// Returns whether a repository that `store` borrows objects from has been deleted, as happens when a
/// workspace is deleted together with its `.git`.
pub(crate) fn has_lost_lender(store: &Path) -> bool {
    let alternates = fs::read_to_string(store.join(git::BORROWED).join("info/alternates"));
    alternates.is_ok_and(|list| list.lines().any(|line| !git::unquote(line).exists()))
}
