//! Reads and writes the text files that people handle.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

/// For goals and config.
pub const SMALL: u64 = 1 << 20;

/// The file's text, whatever its byte order mark and line ends.
pub fn read(path: &Path, limit: u64) -> Result<String> {
    let read = || {
        let bytes = read_start(path, limit + 1)?;
        ensure!(bytes.len() as u64 <= limit, "it is larger than the limit of {} MiB", limit >> 20);
        decode(&bytes)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// The first `limit` bytes of the file.
pub fn read_start(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    let mut bytes = Vec::with_capacity(file.metadata()?.len().min(limit) as usize);
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub fn decode(bytes: &[u8]) -> Result<String> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) if !text.contains('\0') => Ok(match text.contains('\r') {
            true => text.replace("\r\n", "\n").replace('\r', "\n"),
            false => text.into(),
        }),
        _ => bail!("it is not UTF-8 text; save it as UTF-8"),
    }
}

/// For a result that is written last, so that a slip in its path costs nothing.
pub fn check_writable(path: &Path) -> Result<()> {
    let path = std::path::absolute(path)?;
    let usable = match path.ancestors().find(|above| above.exists()) {
        Some(found) if found == path => !found.is_dir(),
        found => found.is_some_and(|folder| tempfile::tempfile_in(folder).is_ok()),
    };
    ensure!(usable, "cannot write {}; name a file in a folder of yours", path.display());
    Ok(())
}

/// Replaces the file whole or not at all.
pub fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let write = || -> Result<()> {
        // A device or a pipe, such as /dev/stdout, must be written to and not replaced.
        if path.metadata().is_ok_and(|found| !found.is_file()) {
            return Ok(std::fs::write(path, content)?);
        }
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let folder = path.parent().context("it names no file")?;
        std::fs::create_dir_all(folder)?;
        // A temporary file is its owner's alone, and a project's file or a report is for others too.
        let mut draft = tempfile::Builder::new().make_in(folder, |name| File::create_new(name))?;
        if let Ok(replaced) = path.metadata() {
            draft.as_file().set_permissions(replaced.permissions())?;
        }
        draft.write_all(content.as_ref())?;
        draft.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
