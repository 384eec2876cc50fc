//! Records which private files the person has when a run starts.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use judgectl_evidence::findings::Protected;
use judgectl_evidence::secrets::{Fingerprint, PieceKind, PrivateContent};
use judgectl_snapshot::{Checkout, file_at};
use judgectl_sys::environment::Environment;
use judgectl_sys::{files, text};

use super::entry::{Entry, TextBudget};
use super::{MAX_ENTRIES, PrivateFiles};

/// How much of the project is searched for text that a private file only repeats.
const MAX_SEARCHED_BYTES: usize = 64 << 20;
/// How long the record of a workspace outlasts its last change. A halted run can resume much later.
const KEPT_FOR: Duration = Duration::from_secs(365 * 24 * 60 * 60);

impl PrivateFiles {
    /// Records the private files in and around `folder` as the person's own, except those that they
    /// `share`.
    ///
    /// A file that an earlier run has moved into the project stays private, unless it is in the
    /// commit `accepted`.
    pub fn record_start(
        environment: &Environment,
        folder: &Path,
        share: &[String],
        accepted: Option<&str>,
    ) -> Result<()> {
        Protected::new(share)?;
        let mut files = Self::recorded(environment, folder);
        files.record.share = share.into();
        let listing = files.update();

        let is_accepted = |path: &Path| {
            let name = path.strip_prefix(&files.root).unwrap_or(path).to_string_lossy();
            accepted.is_some_and(|rev| {
                file_at(&files.root, rev, &name).is_ok_and(|file| file.is_some())
            })
        };
        let projects: HashSet<_> = listing.projects.iter().map(|path| path.as_os_str()).collect();
        let is_shared = files.sharing();
        let mut moved = std::mem::take(&mut files.record.moved);
        moved.retain(|path, origin| {
            let (place, origin) = (Path::new(path), Path::new(origin));
            projects.contains(&**path)
                && !is_shared(place)
                && !is_shared(origin)
                && !is_accepted(place)
        });
        let origins: HashSet<_> = moved.values().collect();
        files.record.entries.retain(|path, _| origins.contains(path));
        let mut budget = TextBudget::default();
        for path in listing.persons.iter().take(MAX_ENTRIES) {
            files
                .record
                .entries
                .entry(path.into())
                .or_insert_with(|| Entry::at_start(path, &mut budget));
        }
        let unmoved = listing.projects.iter().filter(|path| !moved.contains_key(path.as_os_str()));
        files.forget_what_is_in(&Vec::from_iter(unmoved));
        files.record.moved = moved;

        files.remove_old_records();
        Ok(files.save()?)
    }

    /// Forgets whatever the private files have in common with the `project`'s, such as a backup or a
    /// copied template does. Masking that would hide the project from the judges.
    fn forget_what_is_in(&mut self, project: &[&PathBuf]) {
        let originals = self.originals();
        let copies = project.iter().flat_map(|path| originals.equal_to(path));
        let copies: HashSet<_> = copies.map(OsString::from).collect();
        let public = self.fingerprints_in(project);
        for (path, entry) in &mut self.record.entries {
            let Some(start) = &mut entry.start else { continue };
            start.prints.retain(|print| !public.contains(print));
            start.content.take_if(|_| copies.contains(path));
        }
    }

    /// Returns the fingerprints whose text is in one of the `project`'s files. A value counts only
    /// in a committed file, since the agent may have pasted it into another.
    fn fingerprints_in(&self, project: &[&PathBuf]) -> HashSet<Fingerprint> {
        let mut found = HashSet::new();
        let prints: Vec<_> = self.record.entries.values().flat_map(Entry::fingerprints).collect();
        if prints.is_empty() {
            return found;
        }
        let private = PrivateContent::new(&self.folder, [], prints);
        let committed = LazyCell::new(|| committed_files(&self.root));
        let mut searched = 0;
        for path in project.iter().filter(|path| !path.is_symlink() && path.is_file()) {
            let Ok(text) = text::read(path, text::SMALL) else { continue };
            let matches = private.matches(&text).map(|(print, _)| *print);
            found.extend(
                matches.filter(|print| print.kind != PieceKind::Value || committed.contains(*path)),
            );
            searched += text.len();
            if searched > MAX_SEARCHED_BYTES {
                break;
            }
        }
        found
    }

    fn remove_old_records(&self) {
        let records = self.record_file.parent().into_iter().flat_map(files::entries);
        for record in records.filter(|record| files::age(record) > Some(KEPT_FOR)) {
            let _ = fs::remove_file(record);
        }
    }
}

/// Returns the files around `folder` that are as they were committed.
fn committed_files(folder: &Path) -> HashSet<PathBuf> {
    let list = || {
        let checkout = Checkout::around(folder).ok()??;
        let edited = checkout.status(&[":/"]).ok()?.edited;
        Some(
            checkout
                .tracked(&[":/"])
                .ok()?
                .into_iter()
                .filter(|path| !edited.contains(path))
                .collect(),
        )
    };
    list().unwrap_or_default()
}
