//! Remembers the person's private files in a workspace, so that they stay private wherever they go.
//!
//! The record is kept in the state folder. It holds paths and hashes, and none of the files' text.

mod entry;
mod outside;
mod project;
mod start;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use judgectl_evidence::findings::Protected;
use judgectl_evidence::hash;
use judgectl_evidence::secrets::{PieceKind, Privacy, PrivateContent};
use judgectl_messages::Explain;
use judgectl_snapshot::{FilesByOwner, repository_around};
use judgectl_sys::environment::Environment;
use serde::{Deserialize, Serialize};

use self::entry::{Entry, Originals, TextBudget};
pub(crate) use self::project::prints_in;
use super::draft;
use crate::store::cannot_write;

/// The most private files that a workspace's record holds. Beyond that, files that appeared after
/// the start and are gone again are forgotten.
const MAX_ENTRIES: usize = 20_000;

/// The private files in and around one working folder.
pub struct PrivateFiles {
    /// The top of the working folder's repository.
    pub root: PathBuf,
    folder: PathBuf,
    record_file: PathBuf,
    record: Record,
    /// The outermost paths that were not project files when the workspace was last scanned. All
    /// secret files are at or below them.
    pub(super) others: Vec<PathBuf>,
    /// The folders that were listed when the workspace was last scanned for private files.
    pub(crate) folders: Vec<PathBuf>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Record {
    /// The top of the repository when the latest run started. Its agent may have removed `.git`.
    root: Option<FilePath>,
    /// The person's `share` patterns, which name the private files that trials may use, as they
    /// were when the latest run started.
    share: Vec<String>,
    /// Every private file that has been seen since the latest run started, by its path. Some may be
    /// gone.
    entries: BTreeMap<FilePath, Entry>,
    /// The outermost files and folders that are private now.
    private: BTreeSet<FilePath>,
    /// The paths to which a private file from the run's start has been moved or copied, each with
    /// its original path.
    moved: BTreeMap<FilePath, FilePath>,
    /// The file names that belong both to a private file and to a project file.
    shared_names: BTreeSet<FilePath>,
}

/// A path that can be stored even if it is not UTF-8.
type FilePath = std::ffi::OsString;

impl PrivateFiles {
    /// Returns the last saved record of the private files in and around `folder`, without scanning
    /// the folder.
    pub fn recorded(environment: &Environment, folder: &Path) -> Self {
        let name = hash([folder.as_os_str().as_encoded_bytes()]);
        let record_file = environment.state_folder().join("private-files").join(&name[..16]);
        let stored = fs::read(&record_file).unwrap_or_default();
        let record: Record = postcard::from_bytes(&stored).unwrap_or_default();
        let current_root = || repository_around(folder, &environment.home).into();
        Self {
            root: record.root.as_ref().map_or_else(current_root, PathBuf::from),
            folder: folder.into(),
            record_file,
            record,
            others: Vec::new(),
            folders: Vec::new(),
        }
    }

    /// Scans the files in and around `folder`, and returns the updated record of the person's
    /// private files.
    pub fn current(environment: &Environment, folder: &Path) -> Self {
        let mut files = Self::recorded(environment, folder);
        let before = files.record.clone();
        FilesByOwner { others: files.others, folders: files.folders, .. } = files.update();
        if files.record != before {
            // The record in memory is complete, so a failure here only affects tool calls.
            let _ = files.save();
        }
        files
    }

    /// Returns the paths to hide from judges and trials.
    pub fn hidden(&self) -> impl Iterator<Item = PathBuf> {
        self.record.private.iter().chain(self.record.moved.keys()).map(PathBuf::from)
    }

    /// Returns whether the file at `path` was one of the person's private files when the run
    /// started.
    pub fn is_of_start(&self, path: &Path) -> bool {
        self.record.entries.get(path.as_os_str()).is_some_and(Entry::is_of_start)
    }

    /// Returns the path of every private file and folder that has been seen.
    pub fn seen(&self) -> BTreeSet<PathBuf> {
        self.record.entries.keys().map(PathBuf::from).chain(self.hidden()).collect()
    }

    /// Returns a predicate for whether the person's `share` patterns let trials use the private
    /// file at an absolute path.
    pub fn sharing(&self) -> impl Fn(&Path) -> bool + use<> {
        let patterns =
            Protected::new(&self.record.share).ok().filter(|_| !self.record.share.is_empty());
        let folders = [self.folder.clone(), self.root.clone()];
        move |path| {
            let mut names = folders.iter().filter_map(|folder| path.strip_prefix(folder).ok());
            patterns.as_ref().is_some_and(|patterns| {
                let end = if path.is_dir() { "/" } else { "" };
                names.any(|name| patterns.matches(&format!("{}{end}", name.display())))
            })
        }
    }

    /// Returns an index of the private files from the run's start, by which one that has been moved
    /// or copied is recognised.
    pub fn originals(&self) -> Originals<'_> {
        Originals::among(self.record.entries.iter().map(|(path, entry)| (path.as_os_str(), entry)))
    }

    /// Returns the paths and text fingerprints of the private files, for a masker. Only the files
    /// that were there at the run's start are withheld whole: a newer one may be the agent's own
    /// log, which the judges need to see.
    pub fn content(&self) -> PrivateContent {
        let Record { entries, private, moved, shared_names, .. } = &self.record;
        let of_start = entries
            .iter()
            .filter(|(_, entry)| entry.is_of_start())
            .map(|(path, _)| Path::new(path));
        let with_folder = |path: &'_ Path| {
            let folder = path.ancestors().find(|folder| private.contains(folder.as_os_str()));
            folder.unwrap_or(path).to_owned()
        };
        let paths = of_start.clone().map(with_folder).chain(moved.keys().map(PathBuf::from));
        let has_own_name =
            |path: &&Path| path.file_name().is_some_and(|name| !shared_names.contains(name));
        PrivateContent::new(&self.folder, paths, entries.values().flat_map(Entry::fingerprints))
            .with_files(of_start.filter(has_own_name))
    }

    /// Returns the fingerprints of the text that the person's private files had at the run's start,
    /// less the column names of tables and whatever occurs in the `public` text.
    pub fn text_at_start(&self, public: &str) -> PrivateContent {
        let originals = self.record.entries.values().filter_map(|entry| entry.start.as_ref());
        let prints = originals.flat_map(|start| start.prints.iter().copied());
        let mut prints: BTreeSet<_> =
            prints.filter(|print| print.kind != PieceKind::Header).collect();
        for (print, _) in PrivateContent::new(&self.folder, [], prints.clone()).matches(public) {
            prints.remove(print);
        }
        PrivateContent::new(&self.folder, [], prints)
    }

    /// Records the private files as they are now, and returns the listing that it made.
    fn update(&mut self) -> FilesByOwner {
        let listing = FilesByOwner::list(&self.root, &self.sharing());
        let present: BTreeSet<_> = listing.persons.iter().map(|path| path.as_os_str()).collect();
        if self.record.entries.len() > MAX_ENTRIES {
            self.record
                .entries
                .retain(|path, entry| entry.is_of_start() || present.contains(&**path));
        }
        let mut budget = TextBudget::default();
        for path in listing.persons.iter().take(MAX_ENTRIES) {
            let entry = self.record.entries.entry(path.into()).or_default();
            entry.update(path, Privacy::Secrets, &mut budget);
        }

        let originals = self.originals();
        let gone = self
            .record
            .entries
            .iter()
            .filter(|(path, entry)| entry.is_of_start() && !present.contains(&***path))
            .filter(|(path, _)| Path::new(path).starts_with(&self.root));
        let gone: BTreeMap<_, _> =
            gone.map(|(path, _)| (Path::new(path).file_name(), path.as_os_str())).collect();
        let in_project = originals.found_among(&listing.projects);
        // A file that moves with its folder is still ignored there, and may have been saved anew.
        let still_private = listing.persons.iter().filter_map(|path| {
            let is_new = !self.is_of_start(path);
            let origin =
                || originals.origin_of(path).or_else(|| gone.get(&path.file_name()).copied());
            Some((path, is_new.then(origin)??))
        });
        let moved = in_project
            .into_iter()
            .chain(still_private)
            .map(|(path, origin)| (path.into(), origin.into()));
        self.record.moved = moved.collect();
        let names: HashSet<_> =
            listing.persons.iter().filter_map(|path| path.file_name()).collect();
        let projects = listing.projects.iter().filter_map(|path| path.file_name());
        self.record.shared_names =
            projects.filter(|name| names.contains(name)).map(FilePath::from).collect();
        self.record.private = listing.private.iter().map(FilePath::from).collect();
        listing
    }

    fn save(&self) -> Result<()> {
        let bytes = postcard::to_stdvec(&self.record)?;
        let saved =
            draft(&self.record_file, &bytes).and_then(|file| Ok(file.persist(&self.record_file)?));
        saved.map(drop).explain(|| cannot_write(&self.record_file))
    }
}
