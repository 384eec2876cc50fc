//! Restores the files of an earlier snapshot. No other module writes to the workspace.
//!
//! A snapshot cannot tell who made a file: a new one may be the person's only copy, moved there from
//! an ignored folder. So a restore destroys nothing, and keeps every file that it replaces or removes.

use std::collections::HashSet;
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use judgectl_evidence::secrets::is_secret_file;
use judgectl_sys::files;

use crate::ignore_rules::{Rules, Scopes};
use crate::manifest::Manifest;
use crate::omissions::InitialOmissions;
use crate::tree_edits::{TreeEdits, is_placeholder};
use crate::{FileContent, FileVersion, SnapshotError, Store, TreeId, first_snapshot};

/// The reason why a restore left a differing file unchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Untouched {
    /// The file holds secrets, so its content was never stored.
    Secret,
    /// The store lacks the file's earlier or current content: the file was too large or unreadable,
    /// or its content was only in a repository that has been deleted.
    NotCopied,
    /// The file is left out of snapshots, or restoring it would overwrite something that is.
    Ignored,
}

/// The changes that would restore a snapshot. Everything has been read, and nothing written yet.
pub struct RestorePlan<'a> {
    store: &'a Store,
    /// The files to change, each with the content that it gets.
    files: Vec<FileVersion>,
    untouched: Vec<(PathBuf, Untouched)>,
}

/// The result of a restore. The paths in its lists are relative to the workspace.
#[derive(Debug, Default)]
pub struct Restored {
    pub changed: Vec<PathBuf>,
    pub untouched: Vec<(PathBuf, Untouched)>,
    /// The folder that holds the replaced and removed files, if there were any.
    pub kept_in: Option<PathBuf>,
    /// The number of files that were not restored because of an error or an interruption.
    pub remaining: usize,
    /// The first error that kept a file from being restored.
    pub error: Option<SnapshotError>,
}

impl RestorePlan<'_> {
    /// Returns the absolute paths of the files that the restore would change.
    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.files.iter().map(|file| self.store.workspace.join(&file.path))
    }

    /// Restores the planned files one at a time, until `is_interrupted` returns true. Each file
    /// that is replaced or removed is first kept under the same relative path in the new folder
    /// `keep_in`.
    pub fn apply(self, keep_in: &Path, is_interrupted: impl Fn() -> bool) -> Restored {
        let Self { store, files, untouched } = self;
        let mut restored = Restored { untouched, ..Restored::default() };
        let planned = files.len();
        for FileVersion { path, content } in files.into_iter().take_while(|_| !is_interrupted()) {
            let absolute = store.workspace.join(&path);
            match store.replace(&absolute, &content, &keep_in.join(&path)) {
                Ok(()) => restored.changed.push(path),
                Err(error) => {
                    restored.error.get_or_insert(SnapshotError::io(&absolute)(error));
                }
            }
        }
        restored.changed.sort();
        restored.remaining = planned - restored.changed.len();
        restored.kept_in = keep_in.exists().then(|| keep_in.to_owned());
        restored
    }
}

impl Store {
    /// Plans the restore of the tree `target`. `present` must be a fresh snapshot. A file is
    /// replaced only if `present` could bring it back.
    pub fn plan_restore(
        &self,
        present: &TreeId,
        target: &TreeId,
    ) -> Result<RestorePlan<'_>, SnapshotError> {
        let rules = Manifest::load(&self.dir)?.rules;
        let omissions = InitialOmissions::load(&self.dir);
        let has_lost_alternate = first_snapshot::has_lost_alternate(&self.dir);
        let wanted_files = self.earlier_or_lost(target, present, |wanted| wanted)?;
        // The present content is not held in memory, since there may be gigabytes of it.
        let summarize = |now: FileVersion| (!is_absent(&now), missing_content(&now));
        let present_files = self.earlier_or_lost(present, target, summarize)?;

        let mut plan = RestorePlan { store: self, files: Vec::new(), untouched: Vec::new() };
        let mut replaced = HashSet::new();
        for pair in wanted_files.into_iter().zip(present_files) {
            let (wanted, (exists, obstacle)) = match pair {
                (Ok(wanted), Ok(now)) => (wanted, now),
                // Content that was borrowed from a deleted repository must not hold back the rest.
                (Err(path), _) | (_, Err(path)) if has_lost_alternate => {
                    plan.untouched.push((path, Untouched::NotCopied));
                    continue;
                }
                (Err(path), _) | (_, Err(path)) => return Err(self.lost_content(&path)),
            };
            match obstacle.or(missing_content(&wanted)) {
                Some(reason) => plan.untouched.push((wanted.path, reason)),
                None if is_absent(&wanted)
                    && self.was_left_out_at_start(&wanted.path, &rules, &omissions) =>
                {
                    plan.untouched.push((wanted.path, Untouched::Ignored));
                }
                None => {
                    replaced.extend(exists.then(|| self.workspace.join(&wanted.path)));
                    plan.files.push(wanted);
                }
            }
        }

        let is_expected = |path: &Path| replaced.contains(path);
        let is_blocked = |file: &mut FileVersion| {
            self.is_blocked(&self.workspace.join(&file.path), &is_expected)
        };
        let blocked = plan.files.extract_if(.., is_blocked);
        plan.untouched.extend(blocked.map(|file| (file.path, Untouched::Ignored)));
        // Removals come first, because a file may have to make room for a folder, or a folder for
        // a file.
        plan.files.sort_by_key(|file| !is_absent(file));
        Ok(plan)
    }

    /// Returns the tree `present` without the changes that an unfinished restore from `before` to
    /// `target` has made. Edits that were made since then stay in it.
    pub fn without_partial_restore(
        &self,
        present: &TreeId,
        before: &TreeId,
        target: &TreeId,
    ) -> Result<TreeId, SnapshotError> {
        let not_restored = self.earlier_or_lost(present, target, |file| file.path)?;
        let not_restored: HashSet<_> = not_restored.into_iter().flatten().collect();
        let changed = self.earlier_or_lost(before, present, |file| file)?.into_iter().flatten();
        let mut edits = TreeEdits::default();
        for FileVersion { path, content } in
            changed.filter(|file| !not_restored.contains(&file.path))
        {
            let (mode, bytes) = match content {
                FileContent::File(bytes) => ("100644", bytes),
                FileContent::Executable(bytes) => ("100755", bytes),
                FileContent::Link(target) => {
                    ("120000", target.into_os_string().into_encoded_bytes())
                }
                FileContent::Absent => {
                    edits.remove.push(path);
                    continue;
                }
            };
            edits.write.push((path, mode.into(), bytes));
        }
        edits.apply(self, Some(present))
    }

    /// Returns whether a file that is not `is_expected` lies at `path`, below it, or in the place of
    /// a parent folder. A symbolic link there would redirect the write.
    fn is_blocked(&self, path: &Path, is_expected: &dyn Fn(&Path) -> bool) -> bool {
        let folders = path.ancestors().skip(1).take_while(|folder| *folder != self.workspace);
        let is_file = |path: &&Path| path.symlink_metadata().is_ok_and(|found| !found.is_dir());
        match folders.filter(is_file).last() {
            Some(file) => !is_expected(file),
            None => contains_other_file(path, is_expected),
        }
    }

    /// Returns whether the file existed when the run started, but was left out of snapshots until
    /// git began to track it.
    fn was_left_out_at_start(
        &self,
        path: &Path,
        rules: &Rules,
        omissions: &InitialOmissions,
    ) -> bool {
        let was_omitted = omissions.contains(&self.workspace, path);
        let path = &self.workspace.join(path);
        let scope = Scopes::default().of(path.parent().unwrap_or(path), rules);
        let created = || {
            path.symlink_metadata()
                .and_then(|metadata| metadata.created().or(metadata.modified()))
                .ok()
        };
        (was_omitted || scope.ignores(path, false))
            && self.start_checkpoint().is_some_and(|beginning| created() <= Some(beginning.at))
    }

    /// Gives `path` the new `content`, and keeps the file that is there as `kept`.
    fn replace(&self, path: &Path, content: &FileContent, kept: &Path) -> io::Result<()> {
        // A removal that had to make room for this file may have failed.
        if self.is_blocked(path, &|found| found == path) {
            return Err(io::ErrorKind::AlreadyExists.into());
        }
        if path.symlink_metadata().is_ok_and(|found| !found.is_dir()) {
            keep(path, kept)?;
        }
        // A kept file may be a hard link, which must not go on sharing the workspace's content.
        self.write_file(path, content).inspect_err(|_| drop(fs::remove_file(kept)))
    }

    fn write_file(&self, path: &Path, content: &FileContent) -> io::Result<()> {
        let folder = path.parent().unwrap_or(&self.workspace);
        if *content == FileContent::Absent {
            fs::remove_file(path)?;
            let mut folders = folder.ancestors().take_while(|folder| *folder != self.workspace);
            let _ = folders.try_for_each(fs::remove_dir);
            return Ok(());
        }
        let old = path.symlink_metadata().ok();
        if old.as_ref().is_some_and(|metadata| metadata.is_dir()) {
            // `replace` has checked that this folder holds only empty folders.
            fs::remove_dir_all(path)?;
        }
        fs::create_dir_all(folder)?;
        let mut draft = tempfile::Builder::new();
        let (bytes, is_executable) = match content {
            FileContent::Link(target) => {
                return Ok(draft.make_in(folder, |link| symlink(target, link))?.persist(path)?);
            }
            FileContent::Executable(bytes) => (bytes, true),
            FileContent::File(bytes) => (bytes, false),
            FileContent::Absent => unreachable!("it was removed above"),
        };
        let mut file = draft
            .permissions(Permissions::from_mode(if is_executable { 0o777 } else { 0o666 }))
            .tempfile_in(folder)?;
        // A snapshot records only the executable bit, so the read and write permissions are kept.
        if let Some(mode) = old
            .filter(|metadata| metadata.is_file())
            .map(|metadata| metadata.permissions().mode() & 0o666)
        {
            let mode = if is_executable { mode | (mode & 0o444) >> 2 } else { mode };
            file.as_file().set_permissions(Permissions::from_mode(mode))?;
        }
        file.write_all(bytes)?;
        Ok(file.persist(path).map(drop)?)
    }
}

fn is_absent(file: &FileVersion) -> bool {
    file.content == FileContent::Absent
}

/// Returns the reason why a snapshot lacks the content of `file`, if it does.
fn missing_content(file: &FileVersion) -> Option<Untouched> {
    match &file.content {
        _ if is_secret_file(&file.path.to_string_lossy()) => Some(Untouched::Secret),
        FileContent::File(bytes) | FileContent::Executable(bytes) if is_placeholder(bytes) => {
            Some(Untouched::NotCopied)
        }
        _ => None,
    }
}

/// Makes `kept` another name for the file at `path`, which takes no space, or else a copy of it.
fn keep(path: &Path, kept: &Path) -> io::Result<()> {
    files::create_private_folder(kept.parent().unwrap_or(kept))?;
    match path.read_link() {
        Ok(target) => symlink(target, kept),
        Err(_) => fs::hard_link(path, kept).or_else(|_| files::copy_whole(path, kept)),
    }
}

/// Returns whether anything other than folders and `is_expected` files exists at `path`.
fn contains_other_file(path: &Path, is_expected: &dyn Fn(&Path) -> bool) -> bool {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => path.read_dir().map_or(true, |mut entries| {
            entries.any(|entry| {
                entry.map_or(true, |entry| contains_other_file(&entry.path(), is_expected))
            })
        }),
        found => found.is_ok() && !is_expected(path),
    }
}
