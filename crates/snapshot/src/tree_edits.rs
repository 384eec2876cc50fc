//! Writes a tree with `git fast-import`.
//!
//! Fast-import needs no index and no lock, and its cost is proportional to the edits. It is given
//! the files' bytes directly, so no filter, attribute or nested repository can alter the snapshot.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use judgectl_evidence::secrets::is_secret_file;
use judgectl_sys::clock;
use rustix::fs::{Mode, OFlags};

use crate::git::{self, Git};
use crate::tree::Tree;
use crate::{SnapshotError, Store, TreeId, stamp};

/// The size of the largest file whose content a snapshot copies. A larger file is recorded only by
/// its size and modification time.
pub const MAX_COPIED_BYTES: u64 = 32 << 20;
const SHA256_DIGITS: usize = 64;

/// The edits that turn one tree into another. They are applied in the order of the fields.
#[derive(Default)]
pub(crate) struct TreeEdits {
    /// The files that refer to blobs in the person's repository. They form a new tree, so they
    /// cannot be combined with a base tree.
    pub link: Vec<TreeEntry>,
    pub remove: Vec<PathBuf>,
    /// The files whose content is read from the workspace.
    pub copy: Vec<PathBuf>,
    /// The files whose mode and content are given directly.
    pub write: Vec<(PathBuf, String, Vec<u8>)>,
}

/// An entry of a git tree: a file or a submodule.
#[derive(Clone)]
pub(crate) struct TreeEntry {
    pub path: PathBuf,
    pub mode: String,
    pub id: String,
}

impl TreeEdits {
    /// Applies the edits to `base`, or to an empty tree, and returns the id of the new tree.
    pub fn apply(&self, store: &Store, base: Option<&TreeId>) -> Result<TreeId, SnapshotError> {
        let linked = self.write_linked_tree(&store.dir)?;
        let base = linked.as_ref().or(base);
        if let Some(base) = base
            && self.remove.is_empty()
            && self.copy.is_empty()
            && self.write.is_empty()
        {
            return Ok(base.clone());
        }
        let args = ["fast-import", "--quiet", "--done", "--depth=0"];
        let feed = |out: &mut dyn Write| self.write_commands(out, &store.workspace, base);
        let reply = Git::Private(&store.dir).run(&args, feed, git::read_all).map_err(|error| {
            let failed = matches!(error, SnapshotError::Git { .. });
            let lost = base.filter(|_| failed).and_then(|base| {
                store.read(&["ls-tree", "-r", "-d", &base.0], git::read_all).err()
            });
            lost.filter(SnapshotError::is_damaged).unwrap_or(error)
        })?;
        let reply = String::from_utf8_lossy(&reply);
        match reply.split_whitespace().collect::<Vec<_>>()[..] {
            [_, "tree", id, ..] => Ok(TreeId(id.to_owned())),
            _ => Err(SnapshotError::Git {
                command: args[0].to_owned(),
                message: format!("unexpected output: {reply:?}"),
            }),
        }
    }

    fn write_linked_tree(&self, dir: &Path) -> Result<Option<TreeId>, SnapshotError> {
        let Some(first) = self.link.first() else { return Ok(None) };
        let mut tree = Tree::default();
        for TreeEntry { path, mode, id } in &self.link {
            tree.insert(path.as_os_str().as_bytes(), mode, id);
        }
        let object_format = if first.id.len() == SHA256_DIGITS { "sha256" } else { "sha1" };
        tree.write(dir, object_format).map(Some)
    }

    fn write_commands(
        &self,
        out: &mut dyn Write,
        workspace: &Path,
        base: Option<&TreeId>,
    ) -> io::Result<()> {
        // The time makes each pack's name unique, so a `.keep` file left by a killed import never
        // blocks this one.
        let now = stamp::nanos(clock::now());
        writeln!(out, "commit refs/draft\ncommitter judgectl <> 0 +0000\ndata <<END\n{now}\nEND")?;
        if let Some(TreeId(id)) = base {
            writeln!(out, "M 040000 {id} \"\"")?;
        }

        for path in &self.remove {
            writeln!(out, "D {}", git::quote(path))?;
        }
        for path in &self.copy {
            match contents(&workspace.join(path)) {
                Some((mode, bytes)) => write_inline_file(out, path, mode, &bytes)?,
                None => writeln!(out, "D {}", git::quote(path))?,
            }
        }
        for (path, mode, bytes) in &self.write {
            write_inline_file(out, path, mode, bytes)?;
        }
        // Resetting the branch leaves no ref to write, and so none to lock.
        writeln!(out, "ls \"\"\n\nreset refs/draft\n\ndone")
    }
}

fn write_inline_file(out: &mut dyn Write, path: &Path, mode: &str, bytes: &[u8]) -> io::Result<()> {
    writeln!(out, "M {mode} inline {}\ndata {}", git::quote(path), bytes.len())?;
    out.write_all(bytes)?;
    writeln!(out)
}

/// Returns the mode and the bytes to record for `path`, or `None` if the file has been deleted
/// since the scan.
pub(crate) fn contents(path: &Path) -> Option<(&'static str, Vec<u8>)> {
    let stat = rustix::fs::lstat(path).ok()?;
    let mode = stamp::mode(&stat)?;
    let read = || -> io::Result<_> {
        if mode == "120000" {
            return Ok(fs::read_link(path)?.into_os_string().into_vec());
        }
        // If the file has just been replaced by a pipe, a plain `open` would block forever.
        let flags = OFlags::NONBLOCK | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
        let mut bytes = Vec::with_capacity(stat.st_size as usize);
        file.take(MAX_COPIED_BYTES).read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    let bytes = (stat.st_size as u64 <= MAX_COPIED_BYTES).then(read).and_then(Result::ok);
    // The NUL bytes make a diff treat the placeholder as a binary file.
    let placeholder =
        || format!("\0\0\0{} {}", stat.st_size, stamp::modification_time(&stat)).into_bytes();
    // A secret file is stored as a hash, so that a change shows but the secret does not.
    let hash_if_secret = |bytes: Vec<u8>| match is_secret_file(&path.to_string_lossy()) {
        true => format!("\0\0\0secret {}", judgectl_evidence::hash([bytes])).into_bytes(),
        false => bytes,
    };
    Some((mode, bytes.map_or_else(placeholder, hash_if_secret)))
}

/// Returns whether `bytes` are the placeholder, a size and a time, for a file whose content was not
/// copied.
pub(crate) fn is_placeholder(bytes: &[u8]) -> bool {
    // Version 0.1 wrote one NUL.
    let text = bytes.strip_prefix(b"\0").and_then(|rest| str::from_utf8(rest).ok());
    let numbers = text.and_then(|text| text.trim_start_matches('\0').split_once(' '));
    numbers.is_some_and(|(size, time)| size.parse::<u64>().is_ok() && time.parse::<i128>().is_ok())
}
