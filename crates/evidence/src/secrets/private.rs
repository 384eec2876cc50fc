//! Finds the names and the text of the person's private files in other text.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::ops::Range;
use std::path::{Component, Path, PathBuf};

use super::fingerprints::{ANCHOR_BITS, ANCHOR_BYTES, Fingerprint, PieceKind, anchor, hash};
use super::{Spans, leading, span_of};

/// How many lines of private code must follow each other before they are masked.
const MIN_PASSAGE_LINES: usize = 3;
/// The most bytes between two lines of private code that still count as one passage. A gap is
/// allowed because short lines have no fingerprint.
const MAX_PASSAGE_GAP: usize = 80;

/// What a masker knows of the person's private files: their paths, and fingerprints of their text.
#[derive(Default)]
pub struct PrivateContent {
    /// The folder against which a relative path is resolved to check whether it is private.
    folder: PathBuf,
    /// The absolute paths of the person's private files and folders.
    paths: HashSet<PathBuf>,
    /// The absolute paths of individual private files, keyed by file name.
    by_name: HashMap<OsString, Vec<PathBuf>>,
    sorted: Vec<Fingerprint>,
    /// A bit set with one bit for each anchor, the quick hash of a text's first bytes. A bit is set
    /// if some fingerprint of private text has that anchor.
    anchors: Vec<u64>,
}

impl PrivateContent {
    pub fn new(
        folder: &Path,
        paths: impl IntoIterator<Item = PathBuf>,
        fingerprints: impl IntoIterator<Item = Fingerprint>,
    ) -> Self {
        let mut sorted = Vec::from_iter(fingerprints);
        sorted.sort();
        let mut anchors = vec![0; if sorted.is_empty() { 0 } else { (1 << ANCHOR_BITS) / 64 }];
        for print in &sorted {
            if let Some(bits) = anchors.get_mut(print.anchor as usize / 64) {
                *bits |= 1 << (print.anchor % 64);
            }
        }
        let paths = paths.into_iter().collect();
        Self { folder: folder.into(), paths, by_name: HashMap::new(), sorted, anchors }
    }

    /// Adds the private `files` one by one, so that they are recognised from any folder.
    pub fn with_files<'p>(mut self, files: impl IntoIterator<Item = &'p Path>) -> Self {
        for file in files {
            let name = file.file_name().unwrap_or_default();
            self.by_name.entry(name.into()).or_default().push(file.into());
        }
        self
    }

    /// Returns whether the relative `path` leads to a private file from some folder.
    pub(super) fn may_be_at(&self, path: &str) -> bool {
        let path = Path::new(path.trim_start_matches("./").trim_start_matches("../"));
        let files = path.file_name().and_then(|name| self.by_name.get(name));
        files.into_iter().flatten().any(|file| file.ends_with(path))
    }

    /// Returns the fingerprints of the private text that occurs in `text`, each with the byte range
    /// of the match.
    pub fn matches<'a>(
        &'a self,
        text: &'a str,
    ) -> impl Iterator<Item = (&'a Fingerprint, Range<usize>)> {
        let searched = if self.sorted.is_empty() { "" } else { text };
        let anchors = searched.as_bytes().array_windows::<ANCHOR_BYTES>().map(anchor).enumerate();
        let likely = anchors
            .filter(|&(_, anchor)| self.anchors[anchor as usize / 64] & (1 << (anchor % 64)) != 0);
        likely.flat_map(|(start, anchor)| self.matches_at(text, start, anchor))
    }

    /// Returns the fingerprints of the private text that occurs in `text` at byte `start`. `anchor`
    /// is the quick hash of the first bytes there. Many fingerprints can share an anchor, so the
    /// text is hashed only once for each length.
    fn matches_at(
        &self,
        text: &str,
        start: usize,
        anchor: u32,
    ) -> Vec<(&Fingerprint, Range<usize>)> {
        let mut found = Vec::new();
        let mut rest = &self.sorted[self.sorted.partition_point(|print| print.anchor < anchor)..];
        while let Some(first) = rest.first().filter(|print| print.anchor == anchor) {
            let is_alike =
                |print: &Fingerprint| print.anchor == anchor && print.length == first.length;
            let (alike, longer) = rest.split_at(rest.partition_point(is_alike));
            rest = longer;
            let span = start..start + usize::from(first.length);
            let Some(piece) = text.get(span.clone()) else { continue };
            let hash = hash(piece.as_bytes());
            let from = &alike[alike.partition_point(|print| print.hash < hash)..];
            let equal = from.iter().take_while(|print| print.hash == hash);
            found.extend(equal.map(|print| (print, span.clone())));
        }
        found
    }

    /// Returns whether `path` is a private file or folder, or lies in such a folder.
    pub(super) fn contains(&self, path: &str) -> bool {
        if self.paths.is_empty() {
            return false;
        }
        let mut absolute = self.folder.clone();
        for component in Path::new(path).components() {
            match component {
                Component::ParentDir => _ = absolute.pop(),
                other => absolute.push(other),
            }
        }
        absolute.ancestors().any(|part| self.paths.contains(part))
    }

    pub(super) fn has_paths(&self) -> bool {
        !self.paths.is_empty()
    }

    /// Returns a copy that recognises only the secret-looking values from the private files, and
    /// not their paths or their other lines.
    pub(super) fn only_values(&self) -> Self {
        let values = self.sorted.iter().filter(|print| print.kind == PieceKind::Value);
        Self::new(&self.folder, [], values.copied())
    }

    /// Returns whether a masker would hide any part of `text` as private.
    pub fn occurs_in(&self, text: &str) -> bool {
        let mut spans = Spans::new();
        self.find(text, &mut spans);
        !spans.is_empty()
    }

    pub(super) fn find(&self, text: &str, spans: &mut Spans) {
        let (code, others): (Vec<_>, Vec<_>) =
            self.matches(text).partition(|(print, _)| print.kind == PieceKind::LineOfCode);
        spans.extend(others.into_iter().map(|(_, span)| span));
        for passage in code.chunk_by(|(_, one), (_, next)| next.start <= one.end + MAX_PASSAGE_GAP)
        {
            let starts = passage.windows(2).map(|pair| &text[pair[0].1.start..pair[1].1.start]);
            if starts.filter(|between| between.contains('\n')).count() + 1 >= MIN_PASSAGE_LINES {
                spans.extend(passage.iter().map(|(_, span)| span.clone()));
            }
        }
        if !self.paths.is_empty() {
            let contents = text.lines().filter_map(|line| self.grep_content(line));
            spans.extend(contents.map(|content| span_of(text, content)));
        }
    }

    /// Returns the content in a line of `grep` output from a private file. With a space after the
    /// colon the line is a message, such as `data/a.csv: not found`.
    fn grep_content<'t>(&self, line: &'t str) -> Option<&'t str> {
        let (path, rest) =
            line.split_once(':').filter(|(path, _)| self.contains(path) || self.may_be_at(path))?;
        let number = leading(rest, |c| c.is_ascii_digit());
        let content = rest[number.len()..].strip_prefix(':').unwrap_or(rest);
        (!rest.starts_with(' ') && !path.ends_with('/')).then_some(content)
    }
}
