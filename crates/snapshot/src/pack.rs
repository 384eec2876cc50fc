//! Writes a git pack and its index, in the formats of `gitformat-pack(5)`.
//!
//! `git index-pack` could make the index, but it would hash every object again, and more slowly.

use std::collections::BTreeMap;
use std::io::{self, Cursor, Write};
use std::marker::PhantomData;
use std::path::Path;

use data_encoding::HEXLOWER;
use fdeflate::StoredOnlyCompressor;
use sha2::Digest;
use tempfile::NamedTempFile;

/// The folder of a git directory that holds its packs.
pub(crate) const PACK_FOLDER: &str = "objects/pack";
const PACK_HEADER: &[u8] = b"PACK\0\0\0\x02";
const INDEX_HEADER: &[u8] = b"\xfftOc\0\0\0\x02";

#[derive(Clone, Copy)]
pub(crate) enum ObjectKind {
    Tree = 2,
    Blob = 3,
}

/// A git packfile that is being built. `Hash` is the repository's hash function.
pub(crate) struct Pack<Hash> {
    /// The encoded git objects of the packfile, one after the other.
    body: Vec<u8>,
    entries: BTreeMap<Vec<u8>, IndexEntry>,
    hash: PhantomData<Hash>,
}

struct IndexEntry {
    crc: u32,
    /// The object's byte offset in the git packfile. The top bit has another meaning in a pack
    /// index, so that bit must be 0.
    offset: i32,
}

impl<Hash: Digest> Pack<Hash> {
    pub fn new() -> Self {
        Self { body: Vec::new(), entries: BTreeMap::new(), hash: PhantomData }
    }

    /// Adds an object unless the pack already has it, and returns its id.
    pub fn add(&mut self, kind: ObjectKind, content: &[u8]) -> io::Result<Vec<u8>> {
        let id = Self::id_of(kind, content);
        self.insert(id.clone(), kind, content)?;
        Ok(id)
    }

    /// Adds a blob, provided that `content` has the hexadecimal id that is `expected`.
    pub fn add_if_it_has_id(&mut self, content: &[u8], expected: &str) -> io::Result<()> {
        let id = Self::id_of(ObjectKind::Blob, content);
        if HEXLOWER.encode(&id) == expected {
            self.insert(id, ObjectKind::Blob, content)?;
        }
        Ok(())
    }

    fn id_of(kind: ObjectKind, content: &[u8]) -> Vec<u8> {
        let name = match kind {
            ObjectKind::Tree => "tree",
            ObjectKind::Blob => "blob",
        };
        let header = format!("{name} {}\0", content.len());
        Hash::new().chain_update(header).chain_update(content).finalize().to_vec()
    }

    fn insert(&mut self, id: Vec<u8>, kind: ObjectKind, content: &[u8]) -> io::Result<()> {
        if self.entries.contains_key(&id) {
            return Ok(());
        }
        let start = self.body.len();
        // The size has four bits in the first byte, and seven in each further one. The top bit of a
        // byte says that another follows.
        let mut byte = (kind as u8) << 4 | (content.len() & 0x0f) as u8;
        let mut rest = content.len() >> 4;
        while rest > 0 {
            self.body.push(byte | 0x80);
            byte = (rest & 0x7f) as u8;
            rest >>= 7;
        }
        self.body.push(byte);
        // A tree is mostly hashes, which do not compress, and only short-lived packs have blobs.
        let mut zlib = StoredOnlyCompressor::new(Cursor::new(Vec::new()))?;
        zlib.write_data(content)?;
        self.body.extend(zlib.finish()?.into_inner());

        let offset = PACK_HEADER.len() + size_of::<u32>() + start;
        let offset = offset.try_into().map_err(io::Error::other)?;
        self.entries.insert(id, IndexEntry { crc: crc32fast::hash(&self.body[start..]), offset });
        Ok(())
    }

    /// Writes the pack into the git directory `dir`, unless it is empty. The index comes last, since git
    /// sees no pack without one.
    pub fn write(&self, dir: &Path) -> io::Result<()> {
        if self.entries.is_empty() {
            return Ok(());
        }
        let folder = dir.join(PACK_FOLDER);
        let count = self.entries.len() as u32;
        let (pack, checksum) =
            Self::draft(&folder, &[PACK_HEADER, &count.to_be_bytes(), &self.body])?;
        let (index, _) = Self::draft(&folder, &[INDEX_HEADER, &self.index_tables(), &checksum])?;
        let name = folder.join(format!("pack-{}", HEXLOWER.encode(&checksum)));
        pack.persist(name.with_extension("pack"))?;
        index.persist(name.with_extension("idx"))?;
        Ok(())
    }

    /// Returns the tables of a git pack index: how many ids begin with each byte or a lower one,
    /// and then the ids, the CRCs and the offsets, all in the order of the ids.
    fn index_tables(&self) -> Vec<u8> {
        let first_bytes = Vec::from_iter(self.entries.keys().map(|id| id[0]));
        let count_up_to = |byte| first_bytes.partition_point(|first| *first <= byte) as u32;
        let mut tables =
            Vec::from_iter((0..=u8::MAX).flat_map(|byte| count_up_to(byte).to_be_bytes()));
        tables.extend(self.entries.keys().flatten());
        tables.extend(self.entries.values().flat_map(|entry| entry.crc.to_be_bytes()));
        tables.extend(self.entries.values().flat_map(|entry| entry.offset.to_be_bytes()));
        tables
    }

    /// Writes `parts` and their checksum to a temporary file in `folder`, and returns both.
    fn draft(folder: &Path, parts: &[&[u8]]) -> io::Result<(NamedTempFile, Vec<u8>)> {
        let mut file = NamedTempFile::new_in(folder)?;
        let mut checksum = Hash::new();
        for part in parts {
            checksum.update(part);
            file.write_all(part)?;
        }
        let checksum = checksum.finalize().to_vec();
        file.write_all(&checksum)?;
        Ok((file, checksum))
    }
}
