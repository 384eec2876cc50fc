//! Reads the person's repository, and writes nothing to it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use rustix::fs::Stat;

use crate::SnapshotError;
use crate::git::{self, Git};
use crate::import::Object;
use crate::stamp::{self, SECOND};

pub(crate) struct Repository {
    /// The folder from which it was found. Paths are relative to this.
    pub folder: PathBuf,
    pub top: PathBuf,
    pub object_format: String,
    git_dir: PathBuf,
    /// What linked worktrees share.
    pub common_dir: PathBuf,
}

/// A file in the person's index.
pub(crate) struct Tracked {
    pub id: String,
    /// Left out of a sparse checkout, if it is absent.
    pub skip_worktree: bool,
    /// The change time, modification time and size that the file had when it held `id`.
    seen: Option<[i128; 3]>,
}

impl Tracked {
    /// Whether the file is as git last saw it. The flags that tell git not to look count for nothing.
    pub fn is_clean(&self, stat: &Stat) -> bool {
        self.seen == Some([stamp::changed(stat), stamp::modified(stat), stat.st_size.into()])
    }
}

impl Repository {
    pub fn around(folder: &Path) -> Result<Self, SnapshotError> {
        let none = |reason| SnapshotError::NoRepository { workspace: folder.to_owned(), reason };
        let args = [
            "rev-parse",
            "--path-format=absolute",
            "--show-object-format",
            "--show-toplevel",
            "--git-dir",
            "--git-common-dir",
        ];
        let reply = Git::Theirs(folder).bytes(&args).map_err(|error| match error {
            SnapshotError::Git { message, .. } => none(message),
            other => other,
        })?;
        match reply.split(|&byte| byte == b'\n').map(git::path).collect::<Vec<_>>()[..] {
            [format, top, git_dir, common_dir, _] => Ok(Self {
                folder: folder.to_owned(),
                top: top.to_owned(),
                object_format: format.to_string_lossy().into_owned(),
                git_dir: git_dir.to_owned(),
                common_dir: common_dir.to_owned(),
            }),
            _ => Err(none("its path holds a line break".to_owned())),
        }
    }

    /// As [`Self::around`], where a plain folder will do as well.
    pub fn find(folder: &Path) -> Result<Option<Self>, SnapshotError> {
        match Self::around(folder) {
            Err(SnapshotError::NoRepository { .. }) => Ok(None),
            found => found.map(Some),
        }
    }

    pub fn git(&self) -> Git<'_> {
        Git::Theirs(&self.folder)
    }

    fn prefix(&self) -> &Path {
        self.folder.strip_prefix(&self.top).unwrap_or(Path::new(""))
    }

    pub fn commit(&self, rev: &str) -> Result<String, SnapshotError> {
        let peeled = format!("{rev}^{{commit}}");
        match self.git().line(&["rev-parse", "--verify", "--quiet", "--end-of-options", &peeled]) {
            Ok(id) if id.bytes().all(|byte| byte.is_ascii_hexdigit()) => Ok(id),
            Ok(_) | Err(SnapshotError::Git { .. }) => {
                Err(SnapshotError::UnknownRevision(rev.to_owned()))
            }
            Err(other) => Err(other),
        }
    }

    /// The files of ignore rules that apply from the top, the weakest first.
    pub fn excludes(&self) -> Vec<PathBuf> {
        let configured = self.git().line(&["config", "--path", "core.excludesFile"]).ok();
        let global = configured.map(|path| self.top.join(path)).or_else(|| {
            let home =
                env::var_os("XDG_CONFIG_HOME").filter(|it| !it.is_empty()).map(PathBuf::from);
            Some(home.or_else(|| Some(env::home_dir()?.join(".config")))?.join("git/ignore"))
        });
        global.into_iter().chain([self.common_dir.join("info/exclude")]).collect()
    }

    /// The files and submodules of `commit`, each with its size if it is a file whose blob is here.
    pub fn files(
        &self,
        store: &Path,
        commit: &str,
    ) -> Result<Vec<(Object, Option<u64>)>, SnapshotError> {
        // Asked through the store, where a blob missing from a partial clone is not fetched.
        let prefix = self.prefix().to_string_lossy();
        let scope = if prefix.is_empty() { "." } else { &prefix };
        let listing = Git::Borrowing(store).bytes(&[
            "--literal-pathspecs",
            "ls-tree",
            "-r",
            "-l",
            "-z",
            commit,
            "--",
            scope,
        ])?;
        let files = listing.split(|&byte| byte == 0).filter_map(|record| {
            let ([mode, _, id, size], path) = self.record(record)?;
            Some((Object { path, mode: mode.to_owned(), id: id.to_owned() }, size.parse().ok()))
        });
        Ok(files.collect())
    }

    /// The index, read from a copy in a git directory of its own under `store`.
    pub fn index(&self, store: &Path) -> Result<HashMap<PathBuf, Tracked>, SnapshotError> {
        let Ok(written) = fs::metadata(self.git_dir.join("index")).and_then(|it| it.modified())
        else {
            return Ok(HashMap::new());
        };
        let scratch = tempfile::tempdir_in(store).map_err(SnapshotError::io(store))?;
        git::init(scratch.path(), &self.object_format)?;
        self.copy_index(scratch.path()).map_err(SnapshotError::io(&self.git_dir))?;
        let mut args = vec!["ls-files", "-z", "-t", "--stage", "--sparse", "--debug"];
        if fs::copy(
            self.git_dir.join("info/sparse-checkout"),
            scratch.path().join("info/sparse-checkout"),
        )
        .is_ok()
        {
            // Otherwise git expands a sparse index, from trees that it cannot reach here.
            args.splice(
                ..0,
                [
                    "-c",
                    "core.sparseCheckout=true",
                    "-c",
                    "core.sparseCheckoutCone=true",
                    "-c",
                    "index.sparse=true",
                ],
            );
        }
        let listing = Git::Ours(scratch.path()).bytes(&args)?;

        // Each record ends in a NUL, and is followed by five indented lines of details.
        let mut index = HashMap::new();
        let mut rest = &listing[..];
        while let Some(end) = rest.iter().position(|&byte| byte == 0) {
            let record = &rest[..end];
            rest = &rest[end + 1..];
            let lines = rest
                .split_inclusive(|&byte| byte == b'\n')
                .take_while(|line| line.starts_with(b"  "));
            let details;
            (details, rest) = rest.split_at(lines.map(<[u8]>::len).sum());
            if let Some(([tag, _, id, _], path)) = self.record(record) {
                // A file changed in the tick in which the index was written may have changed again.
                let seen = seen(details).filter(|[changed, ..]| *changed < stamp::nanos(written));
                index.insert(path, Tracked { id: id.to_owned(), skip_worktree: tag == "S", seen });
            }
        }
        Ok(index)
    }

    fn copy_index(&self, to: &Path) -> io::Result<()> {
        for entry in fs::read_dir(&self.git_dir)? {
            let name = entry?.file_name();
            if name == "index" || name.to_string_lossy().starts_with("sharedindex.") {
                fs::copy(self.git_dir.join(&name), to.join(&name))?;
            }
        }
        Ok(())
    }

    /// Splits `FIELD FIELD FIELD FIELD<tab>PATH`, if the path lies in this folder.
    fn record<'a>(&self, record: &'a [u8]) -> Option<([&'a str; 4], PathBuf)> {
        let tab = record.iter().position(|&byte| byte == b'\t')?;
        let mut fields = str::from_utf8(&record[..tab]).ok()?.split_ascii_whitespace();
        let fields = [fields.next()?, fields.next()?, fields.next()?, fields.next()?];
        let path = git::path(&record[tab + 1..]);
        let path = path.strip_prefix(self.prefix()).ok()?;
        Some((fields, path.to_owned()))
    }
}

/// Git does not promise the form of these details. Were it to change, files would be copied.
fn seen(details: &[u8]) -> Option<[i128; 3]> {
    let details = str::from_utf8(details).ok()?;
    let field = |name| details.split_once(name)?.1.split_ascii_whitespace().next();
    let time = |name| {
        let (seconds, nanos) = field(name)?.split_once(':')?;
        Some(seconds.parse::<i128>().ok()? * SECOND + nanos.parse::<i128>().ok()?)
    };
    Some([time("ctime:")?, time("mtime:")?, field("size:")?.parse().ok()?])
}
