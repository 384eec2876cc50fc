//! An append-only file of JSON lines, each hashed with the one before, so that an edit shows.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::error::{Damaged, cannot_write};

const VERSION: u64 = 2;

#[derive(Serialize, Deserialize)]
struct Link<'a> {
    version: u64,
    hash: &'a str,
    #[serde(borrow)]
    record: &'a RawValue,
}

/// The file, locked against other writers for as long as this lives.
pub struct Chain<'p> {
    path: &'p Path,
    file: File,
    /// Up to the last line end. What follows that was torn by a crash, and never took effect.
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
        struct Versioned {
            version: u64,
        }
        match serde_json::from_slice::<Link>(line) {
            Ok(link) if (1..=VERSION).contains(&link.version) => Ok(link),
            _ => match serde_json::from_slice(line) {
                Ok(Versioned { version }) if version > VERSION => bail!(
                    "{} has format version {version}, and this judgectl reads up to {VERSION}; \
                     upgrade judgectl",
                    self.path.display()
                ),
                _ => bail!(Damaged::at(self.path, "has an unreadable line")),
            },
        }
    }

    /// Every record, and the last hash. `known` is a hash that the file ended in once, and must
    /// still hold.
    pub fn records<T: DeserializeOwned>(&self, known: Option<&str>) -> Result<(Vec<T>, String)> {
        let (mut records, mut head, mut missing) = (Vec::new(), "", known);
        for line in self.lines() {
            let Link { hash, record, .. } = self.link(line)?;
            ensure!(
                hash == judgectl_evidence::hash([head, record.get()]),
                Damaged::at(self.path, "does not match its hashes")
            );
            // The hash holds, so a judgectl wrote this line as it is.
            records.push(serde_json::from_str(record.get()).ok().with_context(|| {
                format!(
                    "{} has an entry that this judgectl does not know; upgrade judgectl",
                    self.path.display()
                )
            })?);
            head = hash;
            missing.take_if(|known| *known == hash);
        }
        ensure!(missing.is_none(), Damaged::at(self.path, "has lost lines"));
        Ok((records, head.to_owned()))
    }

    pub fn head(&self) -> Result<&str> {
        self.lines().next_back().map_or(Ok(""), |line| Ok(self.link(line)?.hash))
    }

    /// Returns the new last hash.
    pub fn append(&mut self, record: &impl Serialize) -> Result<String> {
        let mut line = Vec::new();
        let hash = write_line(&mut line, self.head()?, record)?;
        (self.file.set_len(self.bytes()).and_then(|()| self.file.write_all(&line)))
            .with_context(|| cannot_write(self.path))?;
        self.content.extend(line);
        Ok(hash)
    }
}

pub fn lock_for_writing(path: &Path) -> Result<File> {
    let file = File::options().read(true).append(true).open(path);
    opened(path, file.and_then(|file| file.lock().map(|()| file)))
}

/// Adds the line for `record`, which follows the one with the hash `head`, and returns its hash.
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
            bail!(Damaged::at(path, "is gone"))
        }
        result => result.with_context(|| format!("cannot open {}", path.display())),
    }
}
