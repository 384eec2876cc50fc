//! Reads manifest format 1, which stores every number and length in eight bytes.

use bstr::{BStr, ByteSlice};

use super::{Stamped, Stored};

pub(super) fn read(bytes: &[u8]) -> Option<Stored<'_>> {
    let mut fields = Fields(bytes.strip_prefix(b"judgectl manifest 1\n")?);
    let none = BStr::new("");
    let stored = Stored {
        tree: fields.text()?,
        protected_patterns: fields.list(Fields::text)?,
        rules: fields.list(|entry| Some((entry.bytes()?, entry.text()?, entry.number()? != 0)))?,
        // Empty stamps make the next snapshot list every folder and read the git index again.
        folders: fields.list(|entry| {
            Some(((entry.stamped()?.0, none), entry.list(Fields::stamped)?, Vec::new()))
        })?,
        index: Some((none, none)),
    };
    fields.0.is_empty().then_some(stored)
}

struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    fn number(&mut self) -> Option<u64> {
        Some(u64::from_le_bytes(self.0.split_off(..8)?.try_into().ok()?))
    }

    fn bytes(&mut self) -> Option<&'a BStr> {
        let length = usize::try_from(self.number()?).ok()?;
        self.0.split_off(..length).map(BStr::new)
    }

    fn text(&mut self) -> Option<&'a str> {
        self.bytes()?.to_str().ok()
    }

    fn stamped(&mut self) -> Option<Stamped<'a>> {
        Some((self.bytes()?, BStr::new(self.0.split_off(..8)?)))
    }

    fn list<T>(&mut self, read: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.number()?).map(|_| read(self)).collect()
    }
}
