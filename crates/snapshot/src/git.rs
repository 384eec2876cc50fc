//! Builds and runs every git command of this crate.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, BufRead, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use judgectl_sys::process::blocking::{Aborted, BlockingProgram, Completed};

use crate::SnapshotError;

/// The mode that git gives a submodule in a tree.
pub(crate) const SUBMODULE_MODE: &str = "160000";

/// The name of an object directory in the store that holds no objects, only the list of other
/// repositories' object directories that the store may read.
pub(crate) const ALTERNATES_DIR: &str = "borrowed";

/// The git config of a store. `unpackLimit` keeps fast-import from starting a second process, and
/// `bigFileThreshold` makes a diff treat larger files as binary.
const CONFIG: &str = r#"[core]
bare = true
attributesFile = /dev/null
bigFileThreshold = 1m
compression = 1
fsync = none
protectHFS = false
protectNTFS = false
[fastimport]
unpackLimit = 0
[diff "script"]
xfuncname = "^[ \t]*((x?it|x?test|x?describe)[.(].*)$\n^([A-Za-z_$].*)$"
[diff "sections"]
xfuncname = "^\\[.*$"
[diff "json"]
xfuncname = "^[ \t]{1,4}(\".*[{])"
"#;

/// The git attributes of a store, which choose the function or section that a hunk's header names.
/// The workspace's own attributes are never read.
const ATTRIBUTES: &str = "\
*.rs diff=rust
*.py diff=python
*.go diff=golang
*.java diff=java
*.rb diff=ruby
*.cs diff=csharp
*.php diff=php
*.md diff=markdown
*.[jt]s diff=script
*.[jt]sx diff=script
*.[cm][jt]s diff=script
*.toml diff=sections
*.cfg diff=sections
*.ini diff=sections
*.json diff=json
";

/// The repository that a git command runs in.
#[derive(Clone, Copy)]
pub(crate) enum Git<'a> {
    /// The person's repository that contains this folder. Use it only for commands that read refs,
    /// objects or config, because even reading a split index updates that file's timestamp.
    User(&'a Path),
    /// A git directory created by [`init`], which reads none of the person's config.
    Private(&'a Path),
    /// A git directory created by [`init`] that can also read the person's objects. Use it only for
    /// reading: git would not write an object that the person already has, and their `git gc` may
    /// later delete it.
    PrivateWithAlternates(&'a Path),
}

/// Creates a bare repository in `dir` without `git init`, which would cost a process and copy the
/// person's templates.
pub(crate) fn init(dir: &Path, object_format: &str) -> Result<(), SnapshotError> {
    let format = format!(
        "[core]\nrepositoryFormatVersion = 1\n[extensions]\nobjectFormat = {object_format}\n"
    );
    let lay_out = || {
        for folder in ["info", "borrowed/info", "objects/pack", "refs"] {
            fs::create_dir_all(dir.join(folder))?;
        }
        fs::write(dir.join("HEAD"), "ref: refs/heads/none\n")?;
        fs::write(dir.join("config"), format + CONFIG)?;
        fs::write(dir.join("info/attributes"), ATTRIBUTES)
    };
    lay_out().map_err(SnapshotError::io(dir))
}

impl Git<'_> {
    /// Runs git, and returns its standard output.
    pub fn bytes(self, args: &[&str]) -> Result<Vec<u8>, SnapshotError> {
        self.run(args, |_| Ok(()), read_all)
    }

    /// Runs git, and returns its standard output as text without trailing white space.
    pub fn line(self, args: &[&str]) -> Result<String, SnapshotError> {
        Ok(self.bytes(args)?.to_str_lossy().trim_end().to_owned())
    }

    /// Runs a git command that answers "no" by failing, and returns `None` in that case. A timeout
    /// or a cancellation is still an error.
    pub fn line_if_success(self, args: &[&str]) -> Result<Option<String>, SnapshotError> {
        match self.line(args) {
            Err(SnapshotError::Git { .. }) => Ok(None),
            line => line.map(Some),
        }
    }

    /// Runs git, streaming its input from `feed` and its output to `read`.
    pub fn run<T>(
        self,
        args: &[&str],
        feed: impl FnOnce(&mut dyn Write) -> io::Result<()> + Send,
        read: impl FnOnce(&mut dyn BufRead) -> io::Result<T>,
    ) -> Result<T, SnapshotError> {
        let command = subcommand(args).to_owned();
        let completed = match self.program(&command).args(args).run(feed, read) {
            Ok(completed) => completed,
            Err(Aborted::NotStarted(cause)) => return Err(SnapshotError::NoGit { cause }),
            Err(Aborted::TimedOut(after)) => {
                return Err(SnapshotError::TimedOut { command, after });
            }
            Err(Aborted::Cancelled) => return Err(SnapshotError::Cancelled),
        };
        let Completed { status, output, stderr } = completed;
        let message = match (status, output) {
            (Ok(status), Ok(output)) if status.success() => return Ok(output),
            _ if !stderr.is_empty() => {
                stderr.to_str_lossy().lines().take(4).collect::<Vec<_>>().join(" ")
            }
            (Err(error), _) | (_, Err(error)) => error.to_string(),
            (Ok(status), _) => status.to_string(),
        };
        Err(SnapshotError::Git { command, message })
    }

    /// Returns a git command set up for this repository, without the inherited `GIT_*` environment
    /// variables that would redirect it.
    fn program(self, subcommand: &str) -> BlockingProgram {
        let (Self::User(dir) | Self::Private(dir) | Self::PrivateWithAlternates(dir)) = self;
        let program = BlockingProgram::new("git", subcommand)
            .without_variables(|name| {
                name.as_bytes().starts_with(b"GIT_") && name != "GIT_EXEC_PATH"
            })
            .env("LC_ALL", "C")
            .args([Path::new("-C"), dir]);
        let isolated = |program: BlockingProgram| {
            program
                .env("GIT_DIR", ".")
                .env("GIT_CONFIG_GLOBAL", "/dev/null")
                .env("GIT_CONFIG_NOSYSTEM", "1")
                .env("GIT_ATTR_NOSYSTEM", "1")
        };
        match self {
            // A partial clone would otherwise fetch missing objects into the person's `.git`.
            Self::User(_) => program.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", ""),
            Self::Private(_) => isolated(program),
            Self::PrivateWithAlternates(_) => {
                isolated(program).env("GIT_ALTERNATE_OBJECT_DIRECTORIES", ALTERNATES_DIR)
            }
        }
    }
}

/// Returns the git subcommand in `args`, skipping the global options and their values.
fn subcommand<'a>(args: &[&'a str]) -> &'a str {
    match args {
        ["-c" | "-C", _, rest @ ..] => subcommand(rest),
        [option, rest @ ..] if option.starts_with('-') => subcommand(rest),
        [name, ..] => name,
        [] => "",
    }
}

/// Reads one object from the output of `git cat-file --batch`, whose header ends with the object's
/// size. Returns `None` if git reports the object as missing.
pub(crate) fn read_blob(output: &mut dyn BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut header = String::new();
    output.read_line(&mut header)?;
    let size = match header.split_whitespace().next_back() {
        Some("missing") => return Ok(None),
        size => size.and_then(|size| size.parse::<usize>().ok()),
    };
    // A line break follows the content.
    let mut bytes = vec![0; size.ok_or_else(|| io::Error::other(header))? + 1];
    output.read_exact(&mut bytes)?;
    bytes.pop();
    Ok(Some(bytes))
}

/// Splits each NUL-terminated record of the form `FIELDS<tab>PATH`, as `ls-tree` and `ls-files` print
/// them.
pub(crate) fn records(listing: &[u8]) -> impl Iterator<Item = (&str, &[u8])> {
    listing.split_str("\0").filter_map(split_record)
}

pub(crate) fn split_record(record: &[u8]) -> Option<(&str, &[u8])> {
    let tab = record.find_byte(b'\t')?;
    Some((record[..tab].to_str().ok()?, &record[tab + 1..]))
}

pub(crate) fn read_all(output: &mut dyn BufRead) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    output.read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub(crate) fn path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// Returns `path` in git's C-style quotes, which can hold any byte.
pub(crate) fn quote(path: &Path) -> String {
    let mut quoted = String::from('"');
    for &byte in path.as_os_str().as_bytes() {
        match byte {
            b' '..=b'~' if !matches!(byte, b'"' | b'\\') => quoted.push(byte.into()),
            _ => quoted += &format!("\\{byte:03o}"),
        }
    }
    quoted + "\""
}

/// Returns the path that [`quote`] turned into `quoted`.
pub(crate) fn unquote(quoted: &str) -> PathBuf {
    let mut parts = quoted.trim_matches('"').split('\\');
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for (octal, rest) in parts.filter_map(|part| part.split_at_checked(3)) {
        bytes.extend(u8::from_str_radix(octal, 8));
        bytes.extend(rest.as_bytes());
    }
    path(&bytes).to_owned()
}
