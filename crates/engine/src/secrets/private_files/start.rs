//! Records which private files the person has when a run starts.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use judgectl_evidence::findings::Protected;
use judgectl_evidence::secrets::TextSource;
use judgectl_snapshot::{
    Coverage, FilesByOwner, Store, file_at, repository_around, unignored_since,
};
use judgectl_sys::environment::Environment;
use judgectl_sys::files;

use super::entry::{Entry, Originals, TextBudget};
use super::project::Project;
use super::{MAX_ENTRIES, PrivateFiles, Record, outside};

/// How long the record of a workspace's private files is kept after its last change. A halted run
/// can resume much later.
const KEPT_FOR: Duration = Duration::from_secs(365 * 24 * 60 * 60);
/// The files in a folder that hold ignore rules.
const RULE_FILES: [&str; 2] = [".gitignore", ".git/info/exclude"];

impl PrivateFiles {
    /// Records the private files in and around `folder` as the person's own, except those that they
    /// `share`. `work_since` is the revision since which an agent may already have worked.
    ///
    /// A file that an earlier run has moved into the project stays private, unless it was committed
    /// before that work.
    pub fn record_start(
        environment: &Environment,
        folder: &Path,
        share: &[String],
        work_since: Option<&str>,
    ) -> Result<()> {
        let accepted = work_since.unwrap_or("HEAD");
        let root = repository_around(folder, &environment.home);
        let (mut files, mut listing) = Self::current_with(environment, root, folder, share)?;
        let is_accepted = |path: &Path| {
            let name = path.strip_prefix(&files.root).unwrap_or(path).to_string_lossy();
            file_at(&files.root, accepted, &name).is_ok_and(|file| file.is_some())
        };
        let is_shared = files.sharing();
        files.record.moved.retain(|path, origin| {
            let (place, origin) = (Path::new(path), Path::new(origin));
            listing.projects.iter().any(|project| project.as_os_str() == path)
                && !is_shared(place)
                && !is_shared(origin)
                && !is_accepted(place)
        });
        let origins: HashSet<_> = files.record.moved.values().collect();
        files.record.entries.retain(|path, _| origins.contains(path));
        listing.persons.extend(outside::reachable_from(&files.root, &listing, &is_shared));

        let unignored = work_since.map(|base| unignored_since(root, base)).transpose()?;
        let unignored: BTreeSet<_> =
            unignored.into_iter().flatten().filter(|path| !is_shared(path)).collect();
        listing.projects.retain(|path| !unignored.contains(path));
        listing.persons.extend(unignored);
        files.adopt(&listing, work_since);
        files.remove_old_records();
        files.save()
    }

    /// Adds to the record the private files that the person has written, put in place or begun to
    /// ignore after the time `since`, at which the run with these `snapshots` stopped.
    pub(crate) fn record_added_since(
        environment: &Environment,
        snapshots: &Store,
        since: SystemTime,
    ) -> Result<()> {
        let mut files = Self::recorded(environment, &snapshots.working_folder());
        let mut listing = files.update();
        let outside = outside::reachable_from(&files.root, &listing, &files.sharing());
        listing.persons.retain(|path| files.is_added_since(path, snapshots, since));
        listing.persons.extend(outside);
        files.adopt(&listing, None);
        files.save()
    }

    /// Adds the person's newer private files to the record of an unfinished run, whose start a new
    /// run keeps. What the unfinished run did before it `stopped_at` is its work, even if git
    /// ignores it by now.
    pub(crate) fn continue_start(
        environment: &Environment,
        snapshots: &Store,
        share: &[String],
        stopped_at: Option<SystemTime>,
    ) -> Result<()> {
        let (root, folder) = (snapshots.workspace(), &snapshots.working_folder());
        let (mut files, mut listing) = Self::current_with(environment, root, folder, share)?;
        listing.persons.retain(|path| {
            matches!(snapshots.coverage_of(path), Coverage::Ignored(_))
                || stopped_at.is_none_or(|since| files.is_added_since(path, snapshots, since))
        });
        files.adopt(&listing, None);
        files.save()
    }

    /// Returns whether the file at `path` has become private after the time `since`.
    fn is_added_since(&self, path: &Path, snapshots: &Store, since: SystemTime) -> bool {
        let has_changed = |path: &Path| {
            path.symlink_metadata().is_ok_and(|file| files::changed_at(&file) > since)
        };
        let is_new_file =
            || !matches!(snapshots.coverage_of(path), Coverage::Included) && has_changed(path);
        let has_new_rule = || {
            let folders =
                path.ancestors().skip(1).take_while(|above| above.starts_with(&self.root));
            let mut rule_files = folders.flat_map(|above| RULE_FILES.map(|name| above.join(name)));
            let entry = self.record.entries.get(path.as_os_str());
            entry.is_none_or(|entry| entry.first_seen_at > Some(since))
                && rule_files.any(|file| has_changed(&file))
        };
        is_new_file() || has_new_rule()
    }

    /// Records the private files in a further `folder` of the run that started in `origin`.
    pub(crate) fn record_added_folder(
        environment: &Environment,
        origin: &Path,
        folder: &Path,
    ) -> Result<()> {
        let share = Self::recorded(environment, origin).record.share;
        Self::record_start(environment, folder, &share, None)
    }

    /// Copies the record of the private files of the folder `origin` to another checkout, in which
    /// the agent has already worked.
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

    /// Records the person's private files in the `listing` as present at the run's start, unless
    /// they are already recorded so.
    ///
    /// Whatever they have from the project, as a backup or a filled-in template has, is left out.
    /// Masking it would hide the project from the judges.
    fn adopt(&mut self, listing: &FilesByOwner, work_since: Option<&str>) {
        let Record { entries, moved, .. } = &mut self.record;
        let is_new =
            |path: &&PathBuf| !entries.get(path.as_os_str()).is_some_and(Entry::is_of_start);
        let mut budget = TextBudget::default();
        let new = listing.persons.iter().take(MAX_ENTRIES).filter(is_new);
        let new: Vec<_> =
            new.map(|path| (path.as_os_str(), Entry::at_start(path, &mut budget))).collect();

        let project = Project::new(&self.root, work_since);
        let paths = listing.projects.iter().filter(|path| !moved.contains_key(path.as_os_str()));
        let originals = Originals::among(new.iter().map(|(path, entry)| (*path, entry)));
        let mut equals = HashMap::<OsString, Vec<_>>::new();
        for path in paths.clone() {
            for private in originals.equal_to(path) {
                equals.entry(private.into()).or_default().extend(project.source_at(path));
            }
        }
        let prints = new.iter().flat_map(|(_, entry)| entry.fingerprints());
        let in_project = project.find(prints.collect(), paths);
        for (path, mut entry) in new {
            let created = entry.created().unwrap_or(SystemTime::UNIX_EPOCH);
            let is_source = |source: &TextSource| source.is_source_of(Path::new(path), created);
            if let Some(start) = &mut entry.start {
                start
                    .prints
                    .retain(|print| !in_project.get(print).into_iter().flatten().any(is_source));
                start.content.take_if(|_| equals.get(path).into_iter().flatten().any(is_source));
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
