//! The one place that starts git.

use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs, thread};

use bstr::ByteSlice;
use judgectl_sys::process::blocking::{self, Ended};

use crate::SnapshotError;

/// An object directory that holds nothing but the list of the person's own.
pub(crate) const BORROWED: &str = "borrowed";

/// `unpackLimit` spares fast-import a second process. `bigFileThreshold` makes a diff treat larger
/// files as binary.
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

/// What a hunk's header names. The workspace's own attributes are never read.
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

#[derive(Clone, Copy)]
pub(crate) enum Git<'a> {
    /// The person's repository around this folder. Only for commands that read refs, objects or
    /// config: even reading a split index touches it.
    Theirs(&'a Path),
    /// A git directory made by [`init`], which sees none of the person's config.
    Ours(&'a Path),
    /// The same, with the person's objects in reach. Only for reading: a write would touch their copy
    /// of an object in place of making ours, and `git gc` may later take theirs.
    Borrowing(&'a Path),
}

/// Lays out a bare repository. `git init` would cost a process, and copy the person's templates.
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
    pub fn bytes(self, args: &[&str]) -> Result<Vec<u8>, SnapshotError> {
        self.run(args, |_| Ok(()), read_all)
    }

    pub fn line(self, args: &[&str]) -> Result<String, SnapshotError> {
        Ok(self.bytes(args)?.to_str_lossy().trim_end().to_owned())
    }

    /// For a question that git says no to by failing. A git that hangs has not said no.
    pub fn answer(self, args: &[&str]) -> Result<Option<String>, SnapshotError> {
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
        let name = args.iter().find(|arg| !arg.starts_with('-') && !arg.contains('='));
        let command = name.unwrap_or(&"").to_string();
        let mut complaint = Vec::new();
        let watched = blocking::run(self.command().args(args), |mut child| {
            let piped = "all three streams are piped";
            let mut stdin = BufWriter::new(child.stdin.take().expect(piped));
            let mut stdout = BufReader::new(child.stdout.take().expect(piped));
            let mut stderr = child.stderr.take().expect(piped);
            let output = thread::scope(|scope| {
                // If the input breaks off, git fails and says why.
                scope.spawn(move || feed(&mut stdin).and_then(|()| stdin.flush()));
                scope.spawn(|| stderr.read_to_end(&mut complaint));
                let output = read(&mut stdout);
                drop(stdout);
                output
            });
            (child.wait(), output)
        });
        let message = match watched {
            Err(Ended::NotStarted(error)) => return Err(SnapshotError::NoGit(error)),
            Err(Ended::TimedOut(after)) => return Err(SnapshotError::TimedOut { command, after }),
            Err(Ended::Cancelled) => return Err(SnapshotError::Cancelled),
            Ok((Ok(status), Ok(output))) if status.success() => return Ok(output),
            _ if !complaint.is_empty() => {
                complaint.to_str_lossy().lines().take(4).collect::<Vec<_>>().join(" ")
            }
            Ok((Err(error), _) | (_, Err(error))) => error.to_string(),
            Ok((Ok(status), _)) => status.to_string(),
        };
        Err(SnapshotError::Git { command, message })
    }

    fn command(self) -> Command {
        let mut command = Command::new("git");
        for (name, _) in env::vars_os() {
            if name.as_bytes().starts_with(b"GIT_") && name != "GIT_EXEC_PATH" {
                command.env_remove(name);
            }
        }
        match self {
            // A partial clone would fetch what it lacks, into the person's `.git`.
            Self::Theirs(dir) => command
                .arg("-C")
                .arg(dir)
                .envs([("GIT_NO_LAZY_FETCH", "1"), ("GIT_ALLOW_PROTOCOL", "")]),
            Self::Ours(dir) | Self::Borrowing(dir) => command.arg("-C").arg(dir).envs([
                ("GIT_DIR", "."),
                ("GIT_CONFIG_GLOBAL", "/dev/null"),
                ("GIT_CONFIG_NOSYSTEM", "1"),
                ("GIT_ATTR_NOSYSTEM", "1"),
            ]),
        };
        if let Self::Borrowing(_) = self {
            command.env("GIT_ALTERNATE_OBJECT_DIRECTORIES", BORROWED);
        }
        command
            .env("LC_ALL", "C")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }
}

pub(crate) fn read_all(output: &mut dyn BufRead) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    output.read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub(crate) fn path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// `path` in git's C-style quotes, which can hold any byte.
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
