//! Puts an earlier snapshot's files back. This is the one place that writes to the workspace.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use judgectl_evidence::secrets::is_secret_file;

use crate::import::is_stand_in;
use crate::manifest::Manifest;
use crate::omissions::InitialOmissions;
use crate::rules::{Rules, Scopes};
use crate::{EarlierContent, EarlierFile, SnapshotError, Store, TreeId, start};

/// Why a file that differs was left as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Untouched {
    Secret,
    /// It was too large or unreadable, then or now.
    NotCopied,
    /// It is ignored, or something that is lies in its way.
    Ignored,
}

/// Paths are from the workspace.
#[derive(Debug, Default)]
pub struct Restored {
    pub changed: Vec<PathBuf>,
    pub untouched: Vec<(PathBuf, Untouched)>,
}

impl Store {
    /// Turns the workspace, of which `present` is a fresh snapshot, into `target`. It replaces nothing
    /// that `present` could not bring back.
    pub fn restore(&self, present: &TreeId, target: &TreeId) -> Result<Restored, SnapshotError> {
        // All is read first, so that a damaged store changes nothing.
        let mut restored = Restored::default();
        let mut files = Vec::new();
        let wanted_files = self.earlier_or_lost(target, present)?;
        let has_lost_lender = start::has_lost_lender(&self.dir);
        for pair in wanted_files.into_iter().zip(self.earlier_or_lost(present, target)?) {
            match pair {
                (Ok(wanted), Ok(now)) => files.push((wanted, now)),
                // Content that was borrowed from a deleted repository must not hold back the rest.
                (Err(path), _) | (_, Err(path)) if has_lost_lender => {
                    restored.untouched.push((path, Untouched::NotCopied));
                }
                (Err(path), _) | (_, Err(path)) => return Err(self.lost_content(&path)),
            }
        }
        // A file may have to make room for a folder, and a folder for a file.
        files.sort_by_key(|(wanted, _)| wanted.content != EarlierContent::Absent);
        let rules = Manifest::load(&self.dir)?.rules;
        let omissions = InitialOmissions::load(&self.dir);

        fs::create_dir_all(&self.workspace).map_err(SnapshotError::io(&self.workspace))?;
        for (wanted, now) in files {
            if let Some(reason) = self.obstacle(&wanted, &now.content, &rules, &omissions) {
                restored.untouched.push((wanted.path, reason));
                continue;
            }
            let path = self.workspace.join(&wanted.path);
            self.put(&path, &wanted.content).map_err(SnapshotError::io(&path))?;
            restored.changed.push(wanted.path);
        }
        restored.changed.sort();
        Ok(restored)
    }

    fn obstacle(
        &self,
        wanted: &EarlierFile,
        now: &EarlierContent,
        rules: &Rules,
        omissions: &InitialOmissions,
    ) -> Option<Untouched> {
        let path = self.workspace.join(&wanted.path);
        let is_uncopied = |content: &EarlierContent| match content {
            EarlierContent::File(bytes) | EarlierContent::Executable(bytes) => is_stand_in(bytes),
            EarlierContent::Absent | EarlierContent::Link(_) => false,
        };
        // A link among the folders would lead the write somewhere else.
        let is_blocked = || {
            let mut folders = path.ancestors().skip(1).take_while(|it| *it != self.workspace);
            folders.any(|folder| folder.symlink_metadata().is_ok_and(|it| !it.is_dir()))
        };
        if is_secret_file(&wanted.path.to_string_lossy()) {
            Some(Untouched::Secret)
        } else if is_uncopied(&wanted.content) || is_uncopied(now) {
            Some(Untouched::NotCopied)
        } else if is_blocked()
            || *now == EarlierContent::Absent && holds_a_file(&path)
            || wanted.content == EarlierContent::Absent
                && self.was_ignored(&wanted.path, rules, omissions)
        {
            Some(Untouched::Ignored)
        } else {
            None
        }
    }

    /// Whether the file was there from the beginning, unseen until `git add --force` named it.
    fn was_ignored(&self, path: &Path, rules: &Rules, omissions: &InitialOmissions) -> bool {
        let was_omitted = omissions.contains(&self.workspace, path);
        let path = &self.workspace.join(path);
        let scope = Scopes::default().of(path.parent().unwrap_or(path), rules);
        let made = || path.symlink_metadata().and_then(|it| it.created().or(it.modified())).ok();
        (was_omitted || rules.ignores(&scope, path, false))
            && self.beginning().is_some_and(|beginning| made() <= Some(beginning.at))
    }

    fn put(&self, path: &Path, content: &EarlierContent) -> io::Result<()> {
        let folder = path.parent().unwrap_or(&self.workspace);
        if *content == EarlierContent::Absent {
            fs::remove_file(path)?;
            let mut folders = folder.ancestors().take_while(|it| *it != self.workspace);
            let _ = folders.try_for_each(fs::remove_dir);
            return Ok(());
        }
        let old = path.symlink_metadata().ok();
        if old.as_ref().is_some_and(|it| it.is_dir()) {
            // It holds only empty folders.
            fs::remove_dir_all(path)?;
        }
        fs::create_dir_all(folder)?;
        let mut draft = tempfile::Builder::new();
        let (bytes, runs) = match content {
            EarlierContent::Link(target) => {
                return Ok(draft.make_in(folder, |link| symlink(target, link))?.persist(path)?);
            }
            EarlierContent::Executable(bytes) => (bytes, true),
            EarlierContent::File(bytes) => (bytes, false),
            EarlierContent::Absent => unreachable!("it was removed above"),
        };
        let mut file = draft
            .permissions(Permissions::from_mode(if runs { 0o777 } else { 0o666 }))
            .tempfile_in(folder)?;
        // A snapshot knows only whether a file runs. Who may read it stays as it is.
        if let Some(mode) = old.filter(|it| it.is_file()).map(|it| it.permissions().mode() & 0o666)
        {
            let mode = if runs { mode | (mode & 0o444) >> 2 } else { mode };
            file.as_file().set_permissions(Permissions::from_mode(mode))?;
        }
        file.write_all(bytes)?;
        Ok(file.persist(path).map(drop)?)
    }
}

/// Whether anything but empty folders is at `path`.
fn holds_a_file(path: &Path) -> bool {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => path
            .read_dir()
            .map_or(true, |mut it| it.any(|it| it.map_or(true, |it| holds_a_file(&it.path())))),
        found => found.is_ok(),
    }
}
