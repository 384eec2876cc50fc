//! Reads the first release's manifest: the same fields, with eight bytes for every number and length.

use bstr::{BStr, ByteSlice};

use super::{Stamped, Stored};

pub(super) fn read(bytes: &[u8]) -> Option<Stored<'_>> {
    let mut fields = Fields(bytes.strip_prefix(b"judgectl manifest 1\n")?);
    let none = BStr::new("");
    let stored = Stored {
        tree: fields.text()?,
        always: fields.list(Fields::text)?,
        rules: fields.list(|it| Some((it.bytes()?, it.text()?, it.number()? != 0)))?,
        // With no stamp, each folder is listed again, and so is the index.
        folders: fields
            .list(|it| Some(((it.stamped()?.0, none), it.list(Fields::stamped)?, Vec::new())))?,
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
