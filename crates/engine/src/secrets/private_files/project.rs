//! Finds the text of private files in the project's files. Either may have had it first: a private
//! file can be a backup or a filled-in template, and the work can have copied from a private file.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use judgectl_evidence::change::escaped_lines;
use judgectl_evidence::secrets::{Fingerprint, PieceKind, PrivateContent, TextSource};
use judgectl_snapshot::BaseCommit;
use judgectl_sys::{files, text};

/// How much of the project is searched for text that a private file only repeats.
const MAX_SEARCHED_BYTES: usize = 64 << 20;

/// A project's files, as the possible sources of a private file's text.
pub struct Project<'a> {
    root: &'a Path,
    /// The revision since which an agent may already have worked.
    work_since: Option<&'a str>,
    base: OnceCell<Option<(BaseCommit, BTreeSet<PathBuf>)>>,
}

impl<'a> Project<'a> {
    pub fn new(root: &'a Path, work_since: Option<&'a str>) -> Self {
        Self { root, work_since, base: OnceCell::new() }
    }

    /// Returns the commit from before the work, and the files that are unchanged since that commit.
    /// If git fails it returns `None`, and so more text stays private.
    fn base(&self) -> Option<&(BaseCommit, BTreeSet<PathBuf>)> {
        let find = || {
            let base = BaseCommit::find(self.root, self.work_since.unwrap_or("HEAD")).ok()??;
            let unchanged = base.unchanged_files().ok()?;
            Some((base, unchanged))
        };
        self.base.get_or_init(find).as_ref()
    }

    fn is_unchanged(&self, path: &Path) -> bool {
        self.base().is_some_and(|(_, unchanged)| unchanged.contains(path))
    }

    /// Returns where the current text of the project file at `path` comes from: from before the
    /// work, or from a change that the work may have made.
    pub fn source_at(&self, path: &Path) -> Option<TextSource> {
        if self.work_since.is_none() || self.is_unchanged(path) {
            return Some(TextSource::BeforeWork);
        }
        let changed_at = files::changed_at(&path.symlink_metadata().ok()?);
        Some(TextSource::Work { path: path.into(), changed_at })
    }

    /// Returns the fingerprints in `prints` whose text is in the project files at `paths`, each
    /// with the sources of that text. A secret value counts only if it was there before the work,
    /// since an agent may have pasted it.
    pub fn find<'p>(
        &self,
        prints: Vec<Fingerprint>,
        paths: impl Iterator<Item = &'p PathBuf>,
    ) -> HashMap<Fingerprint, BTreeSet<TextSource>> {
        let mut found = HashMap::<_, BTreeSet<_>>::new();
        if prints.is_empty() {
            return found;
        }
        let private = PrivateContent::new(self.root, [], prints);
        let mut searched = 0;
        for path in paths.filter(|path| path.symlink_metadata().is_ok_and(|file| file.is_file())) {
            let Ok(bytes) = text::read_start(path, text::SMALL) else { continue };
            let mut present = prints_in(&private, &bytes);
            let mut add = |prints: Vec<Fingerprint>, source: TextSource| {
                for print in prints {
                    found.entry(print).or_default().insert(source.clone());
                }
            };
            if !present.is_empty() && !self.is_unchanged(path) {
                let earlier = self.base().and_then(|(base, _)| base.read(path).ok());
                add(prints_in(&private, &earlier.unwrap_or_default()), TextSource::BeforeWork);
                present.retain(|print| print.kind != PieceKind::Value);
            }
            if !present.is_empty()
                && let Some(source) = self.source_at(path)
            {
                add(present, source);
            }
            searched += bytes.len();
            if searched > MAX_SEARCHED_BYTES {
                break;
            }
        }
        found
    }
}

/// Returns the fingerprints of `private` whose text is in a file with these `bytes`, whatever its
/// encoding.
pub fn prints_in(private: &PrivateContent, bytes: &[u8]) -> Vec<Fingerprint> {
    let text = String::from_utf8_lossy(bytes).into_owned() + &escaped_lines(bytes);
    private.matches(&text).map(|(print, _)| *print).collect()
}
