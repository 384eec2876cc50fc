//! A short record of a workspace's files, by which another machine can tell whether it has the same.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::secrets::remask;
use crate::{Masked, hash};

/// The most hashes that the record of a workspace's files holds. In a larger workspace, deep
/// folders get one hash each.
const MAX_DIGESTS: usize = 2_000;
/// The length of a digest, in hexadecimal digits.
const DIGEST_DIGITS: usize = 20;

/// A file's path, and a text that identifies its content. Only the paths that appear in the stored
/// list of file hashes are masked, since masking them all is slow.
type File<'a> = (&'a str, &'a str);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileDigests {
    /// The number of path components down to which files and folders are hashed separately. Deeper
    /// files share the hash of their folder at this depth.
    depth: usize,
    /// The hash of each file by its path. Files deeper than `depth` path components share one hash,
    /// under the path of their folder at that depth.
    digests: BTreeMap<Masked, String>,
    /// The hashes of the files that a tool wrote, by path. These files may be missing when the
    /// workspace is verified, since people rarely commit them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    optional: BTreeMap<Masked, String>,
}

/// How a file or a folder differs from the hashes that were recorded when the work was judged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Difference {
    Added,
    Changed,
    Missing,
}

impl FileDigests {
    pub fn new<'a>(
        files: impl IntoIterator<Item = File<'a>>,
        is_optional: impl Fn(&str) -> bool,
    ) -> Self {
        let (optional, required): (Vec<_>, Vec<_>) =
            sorted(files).partition(|(path, _)| is_optional(path));
        let deepest = required
            .iter()
            .map(|(path, _)| path.bytes().filter(|byte| *byte == b'/').count() + 1)
            .max()
            .unwrap_or(1);
        let fits = |&depth: &usize| groups(&required, depth).nth(MAX_DIGESTS).is_none();
        let depth = (1..=deepest).rev().find(fits).unwrap_or(1);
        Self { depth, digests: digests(&required, depth), optional: digests(&optional, usize::MAX) }
    }

    /// Returns how `files` differ from the recorded file hashes. The file at `exempt` is not
    /// compared.
    pub fn differences<'a>(
        &self,
        files: impl IntoIterator<Item = File<'a>>,
        exempt: Option<&str>,
    ) -> Vec<(Masked, Difference)> {
        let is_compared = |path: &str| Some(path) != exempt;
        let files = sorted(files).filter(|(path, _)| is_compared(path));
        let (optional, required): (Vec<_>, Vec<_>) = files.partition(|(path, _)| {
            !self.optional.is_empty() && self.optional.contains_key(&remask(path))
        });
        let mut found = digests(&required, self.depth);
        found.extend(digests(&optional, usize::MAX));

        let paths = BTreeSet::from_iter(found.keys().chain(self.digests.keys()));
        let difference = |path: &Masked| {
            let recorded = self.digests.get(path).or(self.optional.get(path));
            match (recorded, found.get(path)) {
                (None, _) => Some(Difference::Added),
                (_, None) => Some(Difference::Missing),
                (recorded, found) => (recorded != found).then_some(Difference::Changed),
            }
        };
        let paths = paths.into_iter().filter(|path| is_compared(path));
        paths.filter_map(|path| Some((path.clone(), difference(path)?))).collect()
    }
}

fn sorted<'a>(files: impl IntoIterator<Item = File<'a>>) -> impl Iterator<Item = File<'a>> {
    let mut files = Vec::from_iter(files);
    files.sort_unstable();
    files.into_iter()
}

/// Returns the first `depth` components of `path`. A folder keeps its last slash.
fn start(path: &str, depth: usize) -> &str {
    let mut slashes = path.bytes().enumerate().filter(|(_, byte)| *byte == b'/');
    slashes.nth(depth.saturating_sub(1)).map_or(path, |(at, _)| &path[..=at])
}

/// Splits the sorted `files` into groups whose paths share their first `depth` components.
fn groups<'a>(files: &'a [File<'a>], depth: usize) -> impl Iterator<Item = &'a [File<'a>]> {
    files.chunk_by(move |(one, _), (other, _)| start(one, depth) == start(other, depth))
}

fn digests(files: &[File], depth: usize) -> BTreeMap<Masked, String> {
    let digest = |group: &[File]| {
        let digest = hash(group.iter().flat_map(|(path, content)| [path, content]));
        (remask(start(group[0].0, depth)), digest[..DIGEST_DIGITS].into())
    };
    groups(files, depth).map(digest).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_difference_is_named_and_a_tools_file_may_only_be_missing() {
        let judged =
            [("a", "1"), ("b/c", "1"), ("d", "1"), ("out/1", "1"), ("out/2", "1"), ("r", "1")];
        let record = FileDigests::new(judged, |path| path.starts_with("out/"));
        let now = [("e", "1"), ("a", "1"), ("b/c", "2"), ("out/2", "2"), ("r", "2")];
        let expected = [
            ("b/c".into(), Difference::Changed),
            ("d".into(), Difference::Missing),
            ("e".into(), Difference::Added),
            ("out/2".into(), Difference::Changed),
        ];
        assert_eq!(record.differences(now, Some("r")), expected);
    }

    #[test]
    fn a_large_workspace_is_recorded_by_folder() {
        let paths = Vec::from_iter((0..=MAX_DIGESTS).map(|n| format!("src/{}/{n}", n % 3)));
        let mut files = Vec::from_iter(paths.iter().map(|path| (path.as_str(), "1")));
        let record = FileDigests::new(files.clone(), |_| false);
        assert_eq!(record.digests.len(), 3);
        assert_eq!(record.differences(files.clone(), None), []);
        files[4].1 = "2";
        assert_eq!(record.differences(files, None), [("src/1/".into(), Difference::Changed)]);
    }
}
