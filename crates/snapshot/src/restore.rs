//! Restores the files of an earlier snapshot. No other module writes to the workspace.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use judgectl_evidence::secrets::is_secret_file;

use crate::ignore_rules::{Rules, Scopes};
use crate::manifest::Manifest;
use crate::omissions::InitialOmissions;
use crate::tree_edits::is_placeholder;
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

/// The result of a restore. Its paths are relative to the workspace.
#[derive(Debug, Default)]
pub struct Restored {
    pub changed: Vec<PathBuf>,
    pub untouched: Vec<(PathBuf, Untouched)>,
}

impl Store {
    /// Restores the workspace to the tree `target`, and recreates the folder if it was deleted.
    /// `present` must be a fresh snapshot. A file is replaced only if `present` could bring it
    /// back.
    pub fn restore(&self, present: &TreeId, target: &TreeId) -> Result<Restored, SnapshotError> {
        // Everything is read before the first write, so that a damaged store changes nothing.
        let mut restored = Restored::default();
        let mut files = Vec::new();
        let wanted_files = self.earlier_or_lost(target, present)?;
        let has_lost_alternate = first_snapshot::has_lost_alternate(&self.dir);
        for pair in wanted_files.into_iter().zip(self.earlier_or_lost(present, target)?) {
            match pair {
                (Ok(wanted), Ok(now)) => files.push((wanted, now)),
                // Content that was borrowed from a deleted repository must not hold back the rest.
                (Err(path), _) | (_, Err(path)) if has_lost_alternate => {
                    restored.untouched.push((path, Untouched::NotCopied));
                }
                (Err(path), _) | (_, Err(path)) => return Err(self.lost_content(&path)),
            }
        }
        // Deletions come first, because a file may have to make room for a folder, or a folder for
        // a file.
        files.sort_by_key(|(wanted, _)| wanted.content != FileContent::Absent);
        let rules = Manifest::load(&self.dir)?.rules;
        let omissions = InitialOmissions::load(&self.dir);

        fs::create_dir_all(&self.workspace).map_err(SnapshotError::io(&self.workspace))?;
        for (wanted, now) in files {
            if let Some(reason) = self.reason_to_skip(&wanted, &now.content, &rules, &omissions) {
                restored.untouched.push((wanted.path, reason));
                continue;
            }
            let path = self.workspace.join(&wanted.path);
            self.write_file(&path, &wanted.content).map_err(SnapshotError::io(&path))?;
            restored.changed.push(wanted.path);
        }
        restored.changed.sort();
        Ok(restored)
    }

    fn reason_to_skip(
        &self,
        wanted: &FileVersion,
        now: &FileContent,
        rules: &Rules,
        omissions: &InitialOmissions,
    ) -> Option<Untouched> {
        let path = self.workspace.join(&wanted.path);
        let is_uncopied = |content: &FileContent| match content {
            FileContent::File(bytes) | FileContent::Executable(bytes) => is_placeholder(bytes),
            FileContent::Absent | FileContent::Link(_) => false,
        };
        // A symbolic link among the parent folders would redirect the write.
        let is_blocked = || {
            let mut folders =
                path.ancestors().skip(1).take_while(|folder| *folder != self.workspace);
            folders.any(|folder| folder.symlink_metadata().is_ok_and(|metadata| !metadata.is_dir()))
        };
        if is_secret_file(&wanted.path.to_string_lossy()) {
            Some(Untouched::Secret)
        } else if is_uncopied(&wanted.content) || is_uncopied(now) {
            Some(Untouched::NotCopied)
        } else if is_blocked()
            || *now == FileContent::Absent && contains_a_file(&path)
            || wanted.content == FileContent::Absent
                && self.was_left_out_at_start(&wanted.path, rules, omissions)
        {
            Some(Untouched::Ignored)
        } else {
            None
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
        (was_omitted || rules.ignores(&scope, path, false))
            && self.start_checkpoint().is_some_and(|beginning| created() <= Some(beginning.at))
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
            // `reason_to_skip` has checked that this folder holds only empty folders.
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

/// Returns whether anything other than empty folders exists at `path`.
fn contains_a_file(path: &Path) -> bool {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => path.read_dir().map_or(true, |mut entries| {
            entries.any(|entry| entry.map_or(true, |entry| contains_a_file(&entry.path())))
        }),
        found => found.is_ok(),
    }
}
