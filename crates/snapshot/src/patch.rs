//! The difference between two trees, as git prints it.

use judgectl_evidence::secrets::is_secret_file;

use crate::{SnapshotError, Store, TreeId, git};

pub struct Patch {
    /// The text of the patch. Binary files and files over 1 MiB are only named in it.
    pub text: Vec<u8>,
    /// The paths of the secret files that differ. They are left out of the patch.
    pub secret_files: Vec<String>,
}

impl Store {
    /// Returns the difference between two trees as a patch in git's format.
    pub fn patch(&self, from: &TreeId, to: &TreeId) -> Result<Patch, SnapshotError> {
        let paths = self.entries(from, to)?.into_iter().map(|entry| entry.path);
        let secret_files: Vec<_> = paths.filter(|path| is_secret_file(path)).collect();
        let left_out: Vec<_> =
            secret_files.iter().map(|path| format!(":(exclude,literal){path}")).collect();
        let mut args =
            vec!["-c", "core.quotePath=false", "diff-tree", "-r", "--patch", "--no-renames"];
        args.extend(["--end-of-options", &from.0, &to.0, "--"]);
        args.extend(left_out.iter().map(String::as_str));
        Ok(Patch { text: self.read(&args, git::read_all)?, secret_files })
    }
}
