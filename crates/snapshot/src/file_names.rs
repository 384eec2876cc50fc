//! Lists a folder under the names that git has for its files.
//!
//! On macOS, `ガ` may be stored as `カ` and a combining mark (NFD) while git records the single
//! letter (NFC), and both spellings open the file. On Linux they name two files, so each keeps its
//! spelling.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{fs, io};

use unicode_normalization::UnicodeNormalization;

/// The entries of a folder: each one's name, and whether it is a folder.
type Listing = Vec<(OsString, bool)>;

/// Lists `folder`, with names in git's spelling. A name that `is_known` accepts, because the git
/// index or an earlier snapshot has it, keeps its spelling.
pub(crate) fn list(folder: &Path, is_known: impl Fn(&OsStr) -> bool) -> io::Result<Listing> {
    let entries = fs::read_dir(folder)?.map_while(Result::ok);
    let mut listing = entries
        .map(|entry| (entry.file_name(), entry.file_type().is_ok_and(|kind| kind.is_dir())))
        .collect();
    compose(&mut listing, is_known, |name| folder.join(name).symlink_metadata().is_ok());
    Ok(listing)
}

/// Returns what [`Path::strip_prefix`] does, which is `path` relative to `folder`, for paths
/// without redundant slashes or `.` parts. This function is several times quicker, which matters
/// where it is called for every file.
pub(crate) fn path_below<'a>(path: &'a Path, folder: &Path) -> Option<&'a Path> {
    let prefix = folder.as_os_str().as_bytes();
    match path.as_os_str().as_bytes().strip_prefix(prefix) {
        Some(_) if prefix.is_empty() => Some(path),
        Some([b'/', rest @ ..]) => Some(Path::new(OsStr::from_bytes(rest))),
        _ => path.strip_prefix(folder).ok(),
    }
}

/// Replaces each new name with its NFC spelling, if that spelling `opens` a file but is not listed.
/// Such a spelling can only be another name for the listed file.
fn compose(
    listing: &mut Listing,
    is_known: impl Fn(&OsStr) -> bool,
    opens: impl Fn(&OsStr) -> bool,
) {
    for at in 0..listing.len() {
        let name = &listing[at].0;
        let Some(text) = name.to_str().filter(|text| !text.is_ascii() && !is_known(name)) else {
            continue;
        };
        let composed = OsString::from(text.nfc().collect::<String>());
        if composed != *name
            && opens(&composed)
            && listing.iter().all(|(other, _)| *other != composed)
        {
            listing[at].0 = composed;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NFC: &str = "\u{30ac}イ\u{30c9}.md";
    const NFD: &str = "カ\u{3099}イト\u{3099}.md";

    #[test]
    fn a_name_is_composed_only_where_both_spellings_are_one_file() {
        let rows = [
            ("macOS, new", &[NFD][..], "", true, &[NFC][..]),
            ("macOS, tracked", &[NFD], NFC, true, &[NFC]),
            ("macOS, tracked decomposed", &[NFD], NFD, true, &[NFD]),
            ("Linux, renamed", &[NFD], NFC, false, &[NFD]),
            ("Linux, two files", &[NFD, NFC], NFC, true, &[NFD, NFC]),
        ];
        let listing = |names: &[&str]| names.iter().map(|name| (name.into(), false)).collect();
        for (case, listed, known, opens, expected) in rows {
            let mut found: Listing = listing(listed);
            compose(&mut found, |name| name == known, |name| opens && name == NFC);
            assert_eq!(found, listing(expected), "{case}");
        }
    }
}
