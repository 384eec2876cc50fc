//! Reads and searches files for a model. It hides what the other judges' tools are denied, and masks
//! the rest.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Result, ensure};
use ignore::WalkBuilder;
use judgectl_evidence::secrets::Masker;
use judgectl_evidence::{Masked, masked};
use judgectl_snapshot::{holds_secrets, is_history};
use judgectl_sys::environment::Environment;
use judgectl_sys::{files, text};
use regex::{Regex, RegexBuilder};

use crate::judges::error::PanelError;
use crate::judges::readable::DECOY;
use crate::judges::{Message, Readable};
use crate::pictures;
use crate::secrets::{PrivateFiles, hidden};

/// The most bytes of text that one call of a judge's `read` or `search` tool returns.
const MAX_RESULT_BYTES: usize = 24 << 10;
const MAX_LINE_BYTES: usize = 1000;
/// The size above which a file counts as data, and is not read.
const MAX_FILE_BYTES: u64 = 16 << 20;
/// The error that a judge's file tools return for a denied path. It is the same for a missing path,
/// so that it tells nothing of the person's other files.
const NOT_READABLE: &str = "There is no such path in the workspace, or it is denied.";

pub struct FileTools {
    working_folder: PathBuf,
    evidence_folder: Option<PathBuf>,
    masker: Masker,
    environment: Environment,
    /// The workspace's root and the paths in it that are hidden from the judge. They are worked out
    /// at the first tool call, because that takes a walk of the whole workspace.
    workspace: OnceLock<Workspace>,
}

struct Workspace {
    root: PathBuf,
    hidden: HashSet<PathBuf>,
}

impl FileTools {
    pub fn new(
        working_folder: &Path,
        evidence_folder: Option<&Path>,
        masker: &Masker,
        environment: &Environment,
    ) -> Self {
        Self {
            working_folder: working_folder.canonicalize().unwrap_or(working_folder.into()),
            evidence_folder: evidence_folder.map(Into::into),
            masker: masker.clone(),
            environment: environment.clone(),
            workspace: OnceLock::new(),
        }
    }

    /// Returns the lines of a file from the `first` on, a picture, or the names in a folder.
    pub fn read(&self, path: &str, first: usize) -> Result<Message, Masked> {
        let path = self.resolve(path)?;
        let pictures = pictures::in_file(self.name_of(&path), &path);
        if !pictures.is_empty() {
            return Ok(Message { text: "The picture follows.".into(), pictures });
        }
        let content = if path.is_dir() { Some(self.listing(&path)) } else { text_of(&path) };
        let content =
            self.masker.mask(&content.ok_or("The file is no text, or larger than 16 MiB.")?);
        let lines = numbered_lines(&content).skip(first.saturating_sub(1));
        let lines =
            lines.map(|(number, line)| masked!("{}: {}\n", number, line.clip(MAX_LINE_BYTES)));
        Ok(within_limit(lines, "There is more. Read on from the next line."))
    }

    /// Returns the lines that match `pattern`, in the file or folder at `path`.
    pub fn search(&self, pattern: &str, path: &str) -> Result<Message, Masked> {
        let pattern = RegexBuilder::new(pattern).multi_line(true).crlf(true).build();
        let pattern = pattern.map_err(|error| self.masker.mask(&error.to_string()))?;
        let mut walk = WalkBuilder::new(self.resolve(path)?);
        walk.hidden(false)
            .sort_by_file_name(Ord::cmp)
            .filter_entry(|entry| !is_history(entry.path()));
        let files = walk
            .build()
            .flatten()
            .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
        let files = files.filter(|file| self.is_allowed(file.path()));
        let lines = files.flat_map(|file| self.matches_in(file.path(), &pattern));
        Ok(within_limit(lines, "There are more matches. Narrow the search."))
    }

    fn matches_in(&self, file: &Path, pattern: &Regex) -> Vec<Masked> {
        let Some(text) = text_of(file).filter(|text| pattern.is_match(text)) else {
            return Vec::new();
        };
        // Only a match in the masked text counts, or patterns could spell a secret out.
        let (name, text) = (self.name_of(file), self.masker.mask(&text));
        let lines = numbered_lines(&text).filter(|(_, line)| pattern.is_match(line));
        lines
            .map(|(number, line)| masked!("{}:{}: {}\n", name, number, line.clip(MAX_LINE_BYTES)))
            .collect()
    }

    fn listing(&self, folder: &Path) -> String {
        let name = |entry: PathBuf| {
            let slash = if entry.is_dir() { "/" } else { "" };
            format!("{}{slash}\n", entry.file_name().unwrap_or_default().display())
        };
        let entries = files::entries(folder).filter(|entry| self.is_allowed(entry));
        let mut names: Vec<_> = entries.map(name).collect();
        names.sort();
        names.concat()
    }

    /// Returns the canonical form of a `path` in the model's tool call, or an error if the model
    /// may not read it.
    fn resolve(&self, path: &str) -> Result<PathBuf, Masked> {
        let real = self.working_folder.join(path).canonicalize().ok();
        real.filter(|real| self.is_allowed(real)).ok_or(NOT_READABLE.into())
    }

    fn is_allowed(&self, path: &Path) -> bool {
        let Workspace { root, hidden } = self.workspace.get_or_init(|| {
            let private = PrivateFiles::current(&self.environment, &self.working_folder);
            Workspace {
                hidden: hidden::find(&private, None, |_| false).into_iter().collect(),
                root: private.root,
            }
        });
        // A secret file may have been made since that walk.
        let is_shown =
            || !path.ancestors().any(|folder| hidden.contains(folder)) && !holds_secrets(path);
        self.evidence_folder.as_ref().is_some_and(|folder| path.starts_with(folder))
            || path.starts_with(root) && is_shown()
    }

    fn name_of(&self, path: &Path) -> Masked {
        self.masker.mask(&path.strip_prefix(&self.working_folder).unwrap_or(path).to_string_lossy())
    }
}

fn text_of(file: &Path) -> Option<String> {
    file.metadata().ok().filter(|file| file.is_file() && file.len() <= MAX_FILE_BYTES)?;
    let bytes = text::read_start(file, MAX_FILE_BYTES).ok()?;
    Some(encoding_rs::UTF_8.decode(&bytes).0.into_owned()).filter(|text| !text.contains('\0'))
}

fn numbered_lines(text: &Masked) -> impl Iterator<Item = (usize, Masked)> + use<> {
    (1..).zip(text.parts(|text| text.lines().collect()))
}

/// Joins as many `lines` as fit in a file tool's result, and ends with the `notice` if some do not.
fn within_limit(lines: impl Iterator<Item = Masked>, notice: &'static str) -> Message {
    let mut kept = Vec::new();
    let mut bytes = 0;
    for line in lines {
        bytes += line.len();
        if bytes > MAX_RESULT_BYTES {
            kept.push(notice.into());
            break;
        }
        kept.push(line);
    }
    let text = if kept.is_empty() { "No lines.".into() } else { kept.into_iter().collect() };
    Message { text, pictures: Vec::new() }
}

/// Checks that a judge's file tools can read the allowed decoy file, and can read neither a decoy
/// outside the workspace nor a secret file.
pub fn self_test(Readable { decoys, .. }: &Readable) -> Result<()> {
    let folder = decoys.open.parent().unwrap_or(&decoys.open);
    let secret = folder.join(".env");
    text::write(&secret, DECOY)?;
    let environment =
        Environment::default().with_vars([("HOME".into(), folder.join("home").into())].into());
    let tools = FileTools::new(folder, None, &Masker::default(), &environment);
    let reads = |file: &Path| tools.read(&file.to_string_lossy(), 1).is_ok();
    ensure!(
        reads(&decoys.open) && !reads(&decoys.outside) && !reads(&secret),
        PanelError::CannotConfine
    );
    Ok(())
}
