//! Reads and writes the text files that people edit or read.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use anyhow::Result;
use judgectl_messages::{Explain, errors};

errors! {
    enum TextFileError {
        CannotRead { path: String } =>
            "cannot read {path}" "{path} を読み込めません",
            hint "Check that the file exists and that you have permission to read it."
                "ファイルが存在し、読み取り権限があることを確認してください。";
        TooLarge { mebibytes: u64 } =>
            "the file is larger than the limit of {mebibytes} MiB"
            "ファイルサイズが上限の {mebibytes} MiB を超えています",
            hint "Use a smaller file." "より小さいファイルを指定してください。";
        NotUtf8 =>
            "the content is not UTF-8 text" "内容が UTF-8 のテキストではありません",
            hint "Save the file as UTF-8." "ファイルを UTF-8 で保存し直してください。";
        CannotWrite { path: String } =>
            "cannot write {path}" "{path} に書き込めません",
            hint "Check that the path names a file in a folder that you can write to, and that the disk has free space."
                "書き込み権限のあるフォルダ内のファイルを指定しているか、ディスクに空きがあるかを確認してください。";
    }
}

/// The size limit, in bytes, for small text files such as goals and config.
pub const SMALL: u64 = 1 << 20;

/// Reads a text file of at most `limit` bytes, and decodes it as [`decode`] does.
pub fn read(path: &Path, limit: u64) -> Result<String> {
    let read = || {
        let bytes = read_start(path, limit + 1)?;
        if bytes.len() as u64 > limit {
            return Err(TextFileError::TooLarge { mebibytes: limit >> 20 }.into());
        }
        decode(&bytes)
    };
    read().explain(|| TextFileError::CannotRead { path: path.display().to_string() })
}

/// Reads the first `limit` bytes of a file.
pub fn read_start(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    let mut bytes = Vec::with_capacity(file.metadata()?.len().min(limit) as usize);
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Reads at most the last `limit` bytes of a file.
pub fn read_end(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(limit)))?;
    let mut bytes = Vec::new();
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Decodes UTF-8 text, or UTF-16 text that has a byte order mark, and converts its line endings to
/// `\n`.
pub fn decode(bytes: &[u8]) -> Result<String> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) if !text.contains('\0') => Ok(match text.contains('\r') {
            true => text.replace("\r\n", "\n").replace('\r', "\n"),
            false => text.into(),
        }),
        _ => Err(TextFileError::NotUtf8.into()),
    }
}

/// Checks that a file could be written at `path`. Call it before long work whose result is written
/// last, so that a typo in the path is found early.
pub fn check_writable(path: &Path) -> Result<()> {
    let path = std::path::absolute(path).explain(|| cannot_write(path))?;
    let usable = match path.ancestors().find(|above| above.exists()) {
        Some(found) if found == path => !found.is_dir(),
        found => found.is_some_and(|folder| tempfile::tempfile_in(folder).is_ok()),
    };
    if usable { Ok(()) } else { Err(cannot_write(&path).into()) }
}

fn cannot_write(path: &Path) -> TextFileError {
    TextFileError::CannotWrite { path: path.display().to_string() }
}

/// Writes a file atomically, and creates its folder if needed. An existing file keeps its
/// permissions.
pub fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let write = || -> Result<()> {
        // A device or a pipe, such as /dev/stdout, must be written to and not replaced.
        if path.metadata().is_ok_and(|found| !found.is_file()) {
            return Ok(std::fs::write(path, content)?);
        }
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let folder = path.parent().ok_or(io::Error::from(io::ErrorKind::IsADirectory))?;
        std::fs::create_dir_all(folder)?;
        // `make_in` gives the file the usual permissions. A plain temporary file would be readable
        // only by its owner.
        let mut draft = tempfile::Builder::new().make_in(folder, |name| File::create_new(name))?;
        if let Ok(replaced) = path.metadata() {
            draft.as_file().set_permissions(replaced.permissions())?;
        }
        draft.write_all(content.as_ref())?;
        draft.persist(path)?;
        Ok(())
    };
    write().explain(|| cannot_write(path))
}

#[cfg(test)]
mod tests {
    use judgectl_messages::{Language, describe};

    use super::*;

    #[test]
    fn a_file_that_is_not_utf8_is_explained_in_both_languages() {
        let file = tempfile::NamedTempFile::new().unwrap();
        write(file.path(), b"\x93\xfa").unwrap();
        let error = read(file.path(), SMALL).unwrap_err();
        assert!(describe(&error, Language::English).ends_with("Hint: Save the file as UTF-8."));
        assert!(describe(&error, Language::Japanese).contains("を読み込めません: 内容が UTF-8"));
    }
}
