//! An append-only file of JSON lines, each hashed with the one before, so that an edit shows.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::Damaged;

const VERSION: u64 = 1;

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
    pub fn create(path: &Path) -> io::Result<()> {
        File::create_new(path).map(drop)
    }

    pub fn for_reading(path: &'p Path) -> Result<Self> {
        Self::open(path, File::open(path).and_then(|file| file.lock_shared().map(|()| file)))
    }

    pub fn for_writing(path: &'p Path) -> Result<Self> {
        let file = File::options().read(true).append(true).open(path);
        Self::open(path, file.and_then(|file| file.lock().map(|()| file)))
    }

    fn open(path: &'p Path, file: io::Result<File>) -> Result<Self> {
        let mut content = Vec::new();
        match file.and_then(|mut file| file.read_to_end(&mut content).map(|_| file)) {
            Ok(file) => {
                content.truncate(
                    content.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1),
                );
                Ok(Self { path, file, content })
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                bail!(Damaged::at(path, "is gone"))
            }
            Err(error) => Err(error).with_context(|| format!("cannot open {}", path.display())),
        }
    }

    fn lines(&self) -> impl DoubleEndedIterator<Item = &[u8]> {
        self.content.split_inclusive(|&byte| byte == b'\n')
    }

    pub fn count(&self) -> usize {
        self.lines().count()
    }

    fn link<'l>(&self, line: &'l [u8]) -> Result<Link<'l>> {
        #[derive(Deserialize)]
        struct Header {
            version: u64,
        }
        match serde_json::from_slice::<Link>(line) {
            Ok(link) if link.version == VERSION => Ok(link),
            _ => match serde_json::from_slice(line) {
                Ok(Header { version }) if version > VERSION => bail!(
                    "{} has format version {version}, and this judgectl reads up to {VERSION}; \
                     upgrade judgectl",
                    self.path.display()
                ),
                _ => bail!(Damaged::at(self.path, "has an unreadable line")),
            },
        }
    }

    /// `known` is a hash that the file ended in once, and must still hold.
    pub fn require(&self, known: Option<&str>) -> Result<()> {
        let is_known = |line| self.link(line).is_ok_and(|link| Some(link.hash) == known);
        if known.is_some() && !self.lines().rev().any(is_known) {
            bail!(Damaged::at(self.path, "has lost lines"));
        }
        Ok(())
    }

    /// Every record, and the last hash.
    pub fn records<T: DeserializeOwned>(&self, known: Option<&str>) -> Result<(Vec<T>, String)> {
        let (mut records, mut head) = (Vec::new(), "");
        for line in self.lines() {
            let link = self.link(line)?;
            let record = serde_json::from_str(link.record.get()).ok();
            let record =
                record.filter(|_| link.hash == judgectl_evidence::hash([head, link.record.get()]));
            records
                .push(record.ok_or_else(|| Damaged::at(self.path, "does not match its hashes"))?);
            head = link.hash;
        }
        self.require(known)?;
        Ok((records, head.to_owned()))
    }

    pub fn head(&self) -> Result<&str> {
        self.lines().next_back().map_or(Ok(""), |line| Ok(self.link(line)?.hash))
    }

    /// Returns the new last hash.
    pub fn append(&mut self, record: &impl Serialize) -> Result<String> {
        let record = serde_json::value::to_raw_value(record)?;
        let hash = judgectl_evidence::hash([self.head()?, record.get()]);
        let mut line =
            serde_json::to_vec(&Link { version: VERSION, hash: &hash, record: &record })?;
        line.push(b'\n');
        (self.file.set_len(self.content.len() as u64).and_then(|()| self.file.write_all(&line)))
            .with_context(|| super::cannot_write(self.path))?;
        self.content.extend(line);
        Ok(hash)
    }
}
