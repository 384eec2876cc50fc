//! Records which private files the person has when a run starts.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use judgectl_evidence::findings::Protected;
use judgectl_evidence::secrets::{Fingerprint, PieceKind, PrivateContent};
use judgectl_snapshot::{
    Checkout, Coverage, FilesByOwner, Store, file_at, repository_around, unignored_since,
};
use judgectl_sys::environment::Environment;
use judgectl_sys::{files, text};

use super::entry::{Entry, Originals, TextBudget};
use super::{MAX_ENTRIES, PrivateFiles, Record, outside};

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
        accepted: &str,
    ) -> Result<()> {
        let root = repository_around(folder, &environment.home);
        let (mut files, mut listing) = Self::current_with(environment, root, folder, share)?;
        let is_accepted = |path: &Path| {
            let name = path.strip_prefix(&files.root).unwrap_or(path).to_string_lossy();
            file_at(&files.root, accepted, &name).is_ok_and(|file| file.is_some())
        };
        let projects: HashSet<_> = listing.projects.iter().map(|path| path.as_os_str()).collect();
        let is_shared = files.sharing();
        files.record.moved.retain(|path, origin| {
            let (place, origin) = (Path::new(path), Path::new(origin));
            projects.contains(&**path)
                && !is_shared(place)
                && !is_shared(origin)
                && !is_accepted(place)
        });
        let origins: HashSet<_> = files.record.moved.values().collect();
        files.record.entries.retain(|path, _| origins.contains(path));
        listing.persons.extend(outside::reachable_from(&files.root, &listing, &is_shared));
        files.adopt(&listing, |_| true);
        files.remove_old_records();
        files.save()
    }

    /// Adds to the record the files that were the person's at `base`, and that the work since then has
    /// stopped ignoring.
    pub(crate) fn record_unignored(
        environment: &Environment,
        folder: &Path,
        base: &str,
    ) -> Result<()> {
        let mut files = Self::recorded(environment, folder);
        // A base that cannot be read is reported when the diff is made.
        let mut unignored = unignored_since(&files.root, base).unwrap_or_default();
        let is_shared = files.sharing();
        unignored.retain(|path| !is_shared(path));
        if unignored.is_empty() {
            return Ok(());
        }
        let mut projects = files.update().projects;
        let private: HashSet<_> = unignored.iter().collect();
        projects.retain(|path| !private.contains(path));
        files.adopt(&FilesByOwner { projects, persons: unignored, ..Default::default() }, |_| true);
        files.update();
        files.save()
    }

    /// Adds to the record the private files that were written or put in place after the time `since`,
    /// other than those that the run's `snapshots` include.
    pub(crate) fn record_added_since(
        environment: &Environment,
        snapshots: &Store,
        since: SystemTime,
    ) -> Result<()> {
        let mut files = Self::recorded(environment, &snapshots.working_folder());
        let mut listing = files.update();
        let outside = outside::reachable_from(&files.root, &listing, &files.sharing());
        listing.persons.retain(|path| {
            path.symlink_metadata().is_ok_and(|file| files::changed_at(&file) > since)
        });
        listing.persons.extend(outside);
        files.adopt(&listing, |path| !matches!(snapshots.coverage_of(path), Coverage::Included));
        files.save()
    }

    /// Adds to the record of an unfinished run, whose start a new run keeps. The files that its
    /// `snapshots` include are that run's work, even if git ignores them by now.
    pub(crate) fn continue_start(
        environment: &Environment,
        snapshots: &Store,
        share: &[String],
    ) -> Result<()> {
        let (mut files, listing) = Self::current_with(
            environment,
            snapshots.workspace(),
            &snapshots.working_folder(),
            share,
        )?;
        files.adopt(&listing, |path| !matches!(snapshots.coverage_of(path), Coverage::Included));
        files.save()
    }

    /// Records the private files in a further `folder` of the run that started in `origin`.
    pub(crate) fn record_added_folder(
        environment: &Environment,
        origin: &Path,
        folder: &Path,
    ) -> Result<()> {
        let share = Self::recorded(environment, origin).record.share;
        Self::record_start(environment, folder, &share, "HEAD")
    }

    /// Carries the record of `origin` over to another checkout, in which the agent has already worked.
    pub(crate) fn carry_over(
        environment: &Environment,
        origin: &Path,
        checkout: &Path,
    ) -> Result<()> {
        let record = Record { root: None, ..Self::recorded(environment, origin).record };
        Self { record, ..Self::recorded(environment, checkout) }.save()
    }

    fn current_with(
        environment: &Environment,
        root: &Path,
        folder: &Path,
        share: &[String],
    ) -> Result<(Self, FilesByOwner)> {
        Protected::new(share)?;
        let mut files = Self::recorded(environment, folder);
        files.root = root.into();
        files.record.root = Some(root.into());
        files.record.share = share.into();
        let listing = files.update();
        Ok((files, listing))
    }

    /// Makes files of the start out of the person's files that are `wanted` and are not such yet.
    ///
    /// Whatever they have in common with the project, as a backup or a filled-in template has, is
    /// left out. Masking it would hide the project from the judges.
    fn adopt(&mut self, listing: &FilesByOwner, is_wanted: impl Fn(&Path) -> bool) {
        let Record { entries, moved, .. } = &mut self.record;
        let is_new = |path: &&PathBuf| {
            !entries.get(path.as_os_str()).is_some_and(Entry::is_of_start) && is_wanted(path)
        };
        let mut budget = TextBudget::default();
        let new = listing.persons.iter().take(MAX_ENTRIES).filter(is_new);
        let new: Vec<_> =
            new.map(|path| (path.as_os_str(), Entry::at_start(path, &mut budget))).collect();

        let project = listing.projects.iter().filter(|path| !moved.contains_key(path.as_os_str()));
        let originals = Originals::among(new.iter().map(|(path, entry)| (*path, entry)));
        let copies = project.clone().flat_map(|path| originals.equal_to(path));
        let copies: HashSet<_> = copies.map(OsString::from).collect();
        let prints = new.iter().flat_map(|(_, entry)| entry.fingerprints());
        let public = fingerprints_in(project, prints.collect(), &self.root);
        for (path, mut entry) in new {
            if let Some(start) = &mut entry.start {
                start.prints.retain(|print| !public.contains(print));
                start.content.take_if(|_| copies.contains(path));
            }
            entries.insert(path.into(), entry);
        }
    }

    fn remove_old_records(&self) {
        let records = self.record_file.parent().into_iter().flat_map(files::entries);
        for record in records.filter(|record| files::age(record) > Some(KEPT_FOR)) {
            let _ = fs::remove_file(record);
        }
    }
}

/// Returns those of `prints` whose text is in one of the `project`'s files under `root`. A value counts
/// only in a committed file, since the agent may have pasted it into another.
fn fingerprints_in<'a>(
    project: impl Iterator<Item = &'a PathBuf>,
    prints: Vec<Fingerprint>,
    root: &Path,
) -> HashSet<Fingerprint> {
    let mut found = HashSet::new();
    if prints.is_empty() {
        return found;
    }
    let private = PrivateContent::new(root, [], prints);
    let committed = LazyCell::new(|| committed_files(root));
    let mut searched = 0;
    for path in project.filter(|path| path.symlink_metadata().is_ok_and(|file| file.is_file())) {
        let Ok(text) = text::read(path, text::SMALL) else { continue };
        let matches = private.matches(&text).map(|(print, _)| *print);
        found.extend(
            matches.filter(|print| print.kind != PieceKind::Value || committed.contains(path)),
        );
        searched += text.len();
        if searched > MAX_SEARCHED_BYTES {
            break;
        }
    }
    found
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
