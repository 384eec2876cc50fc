//! The files of a workspace that the sandbox leaves out.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use judgectl_evidence::paths::{is_data, is_source};
use judgectl_evidence::secrets::PieceKind;
use judgectl_snapshot::{Store, is_history};
use judgectl_sys::environment::Environment;
use judgectl_sys::{clock, files, text};

use crate::judges::{claude_settings, codex_home};
use crate::secrets::{PrivateFiles, hidden, prints_in};

/// The most hidden files that are looked for in a failed command's output, and the most that are
/// reported.
const MAX_SOUGHT: usize = 500;
const MAX_NAMED: usize = 3;

/// What a round knows of the work, which the sandbox must show even if git ignores it by now.
#[derive(Default)]
pub struct KnownWork {
    /// The absolute paths of the files that the work has added.
    pub added: Vec<PathBuf>,
    pub snapshots: Option<Arc<Store>>,
}

pub struct HiddenFiles {
    /// The person's private files and folders, which the sandbox hides. Each folder comes before
    /// its content.
    pub persons: Vec<PathBuf>,
    /// The folders that are left out of the sandbox whole: version control folders such as `.git`,
    /// and the state of judgectl and the hosts.
    pub closed: Vec<PathBuf>,
    /// The private files that were known when the workspace was searched for files to hide.
    seen: BTreeSet<PathBuf>,
    searched_folders: Vec<PathBuf>,
    searched_at: SystemTime,
}

impl HiddenFiles {
    /// Searches the repository around `working_folder` for the files to hide in the sandbox. Of the
    /// files that the `work` added, a data file is hidden if it holds private text, because a trial
    /// that parses it would get past the masking.
    pub fn find(environment: &Environment, working_folder: &Path, work: &KnownWork) -> Self {
        let searched_at = clock::now();
        let private = PrivateFiles::current(environment, working_folder);
        let is_shared = private.sharing();
        let paths = hidden::find(&private, work.snapshots.as_deref(), |_| false);
        let (mut closed, mut persons): (Vec<_>, Vec<_>) =
            paths.into_iter().partition(|path| is_history(path));
        let private_text = LazyCell::new(|| private.text_at_start(""));
        let holds_private_text = |path: &&PathBuf| {
            let is_file = path.symlink_metadata().is_ok_and(|found| found.is_file());
            let name = path.strip_prefix(&private.root).unwrap_or(path).to_string_lossy();
            is_file
                && is_data(&name)
                && text::read_start(path, text::SMALL).is_ok_and(|bytes| {
                    prints_in(&private_text, &bytes)
                        .iter()
                        .any(|print| print.kind == PieceKind::Line)
                })
        };
        persons.extend(work.added.iter().filter(holds_private_text).cloned());
        persons.retain(|path| !is_shared(path));
        persons.sort();
        persons.dedup();
        let state = [
            environment.state_folder(),
            claude_settings::home(environment),
            codex_home(environment),
        ];
        closed.extend(state.iter().filter_map(|folder| folder.canonicalize().ok()));
        let searched_folders = private.folders.clone();
        Self { persons, closed, seen: private.seen(), searched_folders, searched_at }
    }

    /// Returns whether a private file has appeared in or around `working_folder` since the search
    /// for files to hide.
    pub fn are_outdated(&self, environment: &Environment, working_folder: &Path) -> bool {
        let is_unchanged = |folder: &PathBuf| {
            let changed_at = folder.metadata().map(|folder| files::changed_at(&folder));
            changed_at.is_ok_and(|time| files::is_settled(time, self.searched_at))
        };
        !self.searched_folders.iter().all(is_unchanged)
            && !PrivateFiles::current(environment, working_folder).seen().is_subset(&self.seen)
    }

    /// Returns the hidden files that the `output` of a failed command names.
    pub fn named_in<'a>(&'a self, output: &'a str) -> impl Iterator<Item = &'a PathBuf> {
        let is_boundary =
            |c: Option<char>| c.is_none_or(|c| !c.is_alphanumeric() && !"._-".contains(c));
        let is_named = move |path: &&PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let is_folder = path.is_dir();
            let is_whole_name = |(at, _): (usize, &str)| {
                let next = output[at + name.len()..].chars().next();
                is_boundary(output[..at].chars().next_back())
                    && if is_folder { next == Some('/') } else { is_boundary(next) }
            };
            // A failed import names a module without its extension.
            let module =
                path.file_stem().filter(|_| is_source(&name)).map(|stem| stem.to_string_lossy());
            output.match_indices(&*name).any(is_whole_name)
                || module.is_some_and(|module| output.contains(&format!("{module}'")))
        };
        self.persons.iter().take(MAX_SOUGHT).filter(is_named).take(MAX_NAMED)
    }
}
