//! An append-only file of JSON lines. Each line is hashed together with the one before, so that an
//! edit is detected.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use anyhow::{Result, bail, ensure};
use judgectl_messages::Explain;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::error::{StoreError, cannot_write, edited, missing, shortened};

const VERSION: u64 = 3;

/// A record, with the format version of the line that it was read from.
pub struct Versioned<T> {
    pub version: u64,
    pub record: T,
}

#[derive(Serialize, Deserialize)]
struct Link<'a> {
    version: u64,
    hash: &'a str,
    #[serde(borrow)]
    record: &'a RawValue,
}

/// An open hash-chained file, locked against other writers until this value is dropped.
pub struct Chain<'p> {
    path: &'p Path,
    file: File,
    /// The file's bytes up to its last line break. Anything after that is a partial write from a
    /// crash, and never took effect.
    content: Vec<u8>,
}

impl<'p> Chain<'p> {
    pub fn for_reading(path: &'p Path) -> Result<Self> {
        let file = File::open(path).and_then(|file| file.lock_shared().map(|()| file));
        Self::read(path, opened(path, file)?)
    }

    pub fn for_writing(path: &'p Path) -> Result<Self> {
        Self::read(path, lock_for_writing(path)?)
    }

    pub fn read(path: &'p Path, mut file: File) -> Result<Self> {
        let mut content = Vec::new();
        opened(path, file.read_to_end(&mut content))?;
        content.truncate(content.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1));
        Ok(Self { path, file, content })
    }

    fn lines(&self) -> impl DoubleEndedIterator<Item = &[u8]> {
        self.content.split_inclusive(|&byte| byte == b'\n')
    }

    pub fn count(&self) -> usize {
        self.lines().count()
    }

    pub fn bytes(&self) -> u64 {
        self.content.len() as u64
    }

    fn link<'l>(&self, line: &'l [u8]) -> Result<Link<'l>> {
        #[derive(Deserialize)]
        struct VersionField {
            version: u64,
        }
        match serde_json::from_slice::<Link>(line) {
            Ok(link) if (1..=VERSION).contains(&link.version) => Ok(link),
            _ => match serde_json::from_slice(line) {
                Ok(VersionField { version }) if version > VERSION => {
                    let path = self.path.display().to_string();
                    bail!(StoreError::NewerFormat { path, version, supported: VERSION })
                }
                _ => bail!(edited(self.path)),
            },
        }
    }

    /// Verifies the hashes of a hash-chained file, and returns every record and the last hash. If
    /// `known` is given, it is a hash that the file once ended in, and the file must still contain
    /// it.
    pub fn records<T: DeserializeOwned>(
        &self,
        known: Option<&str>,
    ) -> Result<(Vec<Versioned<T>>, String)> {
        let mut records = Vec::new();
        let mut head = "";
        let mut awaited = known;
        for line in self.lines() {
            let Link { version, hash, record } = self.link(line)?;
            ensure!(hash == judgectl_evidence::hash([head, record.get()]), edited(self.path));
            // The hash holds, so a judgectl wrote this line as it is.
            let record = serde_json::from_str(record.get())
                .ok()
                .explain(|| StoreError::UnknownEntry { path: self.path.display().to_string() })?;
            records.push(Versioned { version, record });
            head = hash;
            awaited.take_if(|known| *known == hash);
        }
        ensure!(awaited.is_none(), shortened(self.path));
        Ok((records, head.to_owned()))
    }

    /// Returns the hash of the file's last line, or an empty string if it has no lines.
    pub fn head(&self) -> Result<&str> {
        self.lines().next_back().map_or(Ok(""), |line| Ok(self.link(line)?.hash))
    }

    /// Appends `record` to the file, and returns the hash of its line.
    pub fn append(&mut self, record: &impl Serialize) -> Result<String> {
        let mut line = Vec::new();
        let hash = write_line(&mut line, self.head()?, record)?;
        (self.file.set_len(self.bytes()).and_then(|()| self.file.write_all(&line)))
            .explain(|| cannot_write(self.path))?;
        self.content.extend(line);
        Ok(hash)
    }
}

pub fn lock_for_writing(path: &Path) -> Result<File> {
    let file = File::options().read(true).append(true).open(path);
    opened(path, file.and_then(|file| file.lock().map(|()| file)))
}

/// Adds the line for `record` to `lines`, chained to the previous hash `head`, and returns the new
/// hash.
pub fn write_line(lines: &mut Vec<u8>, head: &str, record: &impl Serialize) -> Result<String> {
    let record = serde_json::value::to_raw_value(record)?;
    let hash = judgectl_evidence::hash([head, record.get()]);
    serde_json::to_writer(&mut *lines, &Link { version: VERSION, hash: &hash, record: &record })?;
    lines.push(b'\n');
    Ok(hash)
}

fn opened<T>(path: &Path, result: io::Result<T>) -> Result<T> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            bail!(missing(path))
        }
        result => result.explain(|| StoreError::CannotOpen { path: path.display().to_string() }),
    }
}
