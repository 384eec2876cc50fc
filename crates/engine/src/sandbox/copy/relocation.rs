//! Makes the files that name the project's own folder point into its copy.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

/// The size above which a file is not searched for project paths to rewrite, since it is no
/// launcher script and no path file of a Python editable install.
const MAX_RELOCATED_BYTES: u64 = 256 << 10;

/// Returns where the absolute `path` lies under `mirror`, a folder that stands for `/`.
pub fn beneath(mirror: &Path, path: &Path) -> PathBuf {
    mirror.join(path.strip_prefix("/").unwrap_or(path))
}

pub struct Relocation {
    pub root: PathBuf,
    pub mirror: PathBuf,
}

impl Relocation {
    /// Returns whether a file may be one in which an installer has written the project's path: a
    /// launcher with its shebang, an activation script, or the pointer of an editable install.
    pub fn may_apply_to(file: &Path, size: u64) -> bool {
        let is_in = |name: &str| file.parent().is_some_and(|folder| folder.ends_with(name));
        size <= MAX_RELOCATED_BYTES && ["bin", ".bin", "site-packages"].into_iter().any(is_in)
    }

    /// Returns `text` with every path in the project moved to the copy, or `None` if it has none.
    /// Binary content is left alone, since its offsets would shift.
    pub fn apply(&self, text: &[u8]) -> Option<Vec<u8>> {
        let root = self.root.as_os_str().as_encoded_bytes();
        let is_name =
            |byte: &u8| byte.is_ascii_alphanumeric() || b"._-".contains(byte) || *byte > 127;
        let is_whole_path = |at: &usize| {
            !text[..*at].last().is_some_and(is_name)
                && !text.get(at + root.len()).is_some_and(is_name)
        };
        let mut relocated = Vec::new();
        let mut copied = 0;
        for at in text.find_iter(root).filter(is_whole_path) {
            relocated
                .extend([&text[copied..at], self.mirror.as_os_str().as_encoded_bytes()].concat());
            copied = at;
        }
        (!relocated.is_empty() && !text.contains(&0))
            .then(|| [&relocated, &text[copied..]].concat())
    }

    /// Rewrites the project's paths in a link's target or an environment variable's value, so that
    /// they point into the sandbox's copy of the project.
    pub fn apply_to_value(&self, value: &OsStr) -> OsString {
        self.apply(value.as_encoded_bytes()).map_or_else(|| value.into(), OsString::from_vec)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_paths_in_the_project_move() {
        let relocation = Relocation { root: "/app".into(), mirror: "/m".into() };
        let moved = relocation.apply(b"#!/app/bin/python '/app' /apple /srv/app:/app");
        assert_eq!(moved.unwrap(), b"#!/m/app/bin/python '/m/app' /apple /srv/app:/m/app");
        assert_eq!(relocation.apply(b"/apple"), None);
        assert_eq!(relocation.apply(b"\x7fELF\0/app/lib"), None);
    }
}
