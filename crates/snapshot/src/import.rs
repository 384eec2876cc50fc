//! Writes a tree with `git fast-import`.
//!
//! It needs no index and no lock, costs in proportion to the edits, and is handed the files' bytes,
//! so no filter, attribute or nested repository comes between them and the snapshot.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use judgectl_evidence::secrets::is_secret_file;
use judgectl_sys::clock;
use rustix::fs::{Mode, OFlags};

use crate::git::{self, Git};
use crate::{SnapshotError, Store, TreeId, stamp};

/// A larger file is recorded by its size and modification time alone.
pub const MAX_COPIED_BYTES: u64 = 32 << 20;

/// Applied in the order of the fields.
#[derive(Default)]
pub(crate) struct TreeEdits {
    /// Blobs of the person's repository. They make a tree of their own, so there must be no base.
    pub link: Vec<Object>,
    pub remove: Vec<PathBuf>,
    /// Files to read from the workspace.
    pub copy: Vec<PathBuf>,
    /// Files with their modes and contents.
    pub write: Vec<(PathBuf, String, Vec<u8>)>,
}

pub(crate) struct Object {
    pub path: PathBuf,
    pub mode: String,
    pub id: String,
}

impl TreeEdits {
    pub fn apply(&self, store: &Store, base: Option<&TreeId>) -> Result<TreeId, SnapshotError> {
        let linked = (!self.link.is_empty()).then(|| self.linked(&store.dir)).transpose()?;
        let base = linked.as_ref().or(base);
        if let Some(base) = base
            && self.remove.is_empty()
            && self.copy.is_empty()
            && self.write.is_empty()
        {
            return Ok(base.clone());
        }
        let args = ["fast-import", "--quiet", "--done", "--depth=0"];
        let feed = |out: &mut dyn Write| self.write(out, &store.workspace, base);
        let reply = Git::Ours(&store.dir).run(&args, feed, git::read_all).map_err(|error| {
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
                message: format!("it answered {reply:?}"),
            }),
        }
    }

    /// Only by way of an index will git write a tree of blobs that it cannot see.
    fn linked(&self, dir: &Path) -> Result<TreeId, SnapshotError> {
        let clear = || {
            ["index", "index.lock"].iter().for_each(|name| drop(fs::remove_file(dir.join(name))))
        };
        clear();
        let feed = |out: &mut dyn Write| {
            self.link.iter().try_for_each(|Object { path, mode, id }| {
                writeln!(out, "{mode} {id}\t{}", git::quote(path))
            })
        };
        Git::Ours(dir).run(&["update-index", "--index-info"], feed, git::read_all)?;
        let tree = Git::Ours(dir).line(&["write-tree", "--missing-ok"]);
        clear();
        tree.map(TreeId)
    }

    fn write(
        &self,
        out: &mut dyn Write,
        workspace: &Path,
        base: Option<&TreeId>,
    ) -> io::Result<()> {
        // The time makes each pack's name unique, so the `.keep` file of a killed import is never in the way.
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
                Some((mode, bytes)) => inline(out, path, mode, &bytes)?,
                None => writeln!(out, "D {}", git::quote(path))?,
            }
        }
        for (path, mode, bytes) in &self.write {
            inline(out, path, mode, bytes)?;
        }
        // Resetting the branch leaves no ref to write, and so none to lock.
        writeln!(out, "ls \"\"\n\nreset refs/draft\n\ndone")
    }
}

fn inline(out: &mut dyn Write, path: &Path, mode: &str, bytes: &[u8]) -> io::Result<()> {
    writeln!(out, "M {mode} inline {}\ndata {}", git::quote(path), bytes.len())?;
    out.write_all(bytes)?;
    writeln!(out)
}

/// The mode and bytes to record for `path`, unless it has gone since the scan.
pub(crate) fn contents(path: &Path) -> Option<(&'static str, Vec<u8>)> {
    let stat = rustix::fs::lstat(path).ok()?;
    let mode = stamp::mode(&stat)?;
    let read = || -> io::Result<_> {
        if mode == "120000" {
            return Ok(fs::read_link(path)?.into_os_string().into_vec());
        }
        // Had it just become a pipe, a plain `open` would wait for ever.
        let flags = OFlags::NONBLOCK | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
        let mut bytes = Vec::with_capacity(stat.st_size as usize);
        file.take(MAX_COPIED_BYTES).read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    let bytes = (stat.st_size as u64 <= MAX_COPIED_BYTES).then(read).and_then(Result::ok);
    // The NULs make a diff take the stand-in for a binary file.
    let stand_in = || format!("\0\0\0{} {}", stat.st_size, stamp::modified(&stat)).into_bytes();
    // No secret is stored, and yet a change to one shows.
    let hidden = |bytes: Vec<u8>| match is_secret_file(&path.to_string_lossy()) {
        true => format!("\0\0\0secret {}", judgectl_evidence::hash([bytes])).into_bytes(),
        false => bytes,
    };
    Some((mode, bytes.map_or_else(stand_in, hidden)))
}

/// Whether these bytes are the size and time of a file that was not copied.
pub(crate) fn is_stand_in(bytes: &[u8]) -> bool {
    // Version 0.1 wrote one NUL.
    let text = bytes.strip_prefix(b"\0").and_then(|rest| str::from_utf8(rest).ok());
    let numbers = text.and_then(|text| text.trim_start_matches('\0').split_once(' '));
    numbers.is_some_and(|(size, time)| size.parse::<u64>().is_ok() && time.parse::<i128>().is_ok())
}
