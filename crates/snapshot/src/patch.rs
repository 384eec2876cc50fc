//! The difference between two trees, as git prints it.

use judgectl_evidence::secrets::is_secret_file;

use crate::{SnapshotError, Store, TreeId, git};

pub struct Patch {
    /// Binary files, and those over 1 MiB, are only named.
    pub text: Vec<u8>,
    /// They differ too, and are left out.
    pub secret_files: Vec<String>,
}

impl Store {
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
