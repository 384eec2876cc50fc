//! Finds and reads the transcript that `check` was pointed at.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use judgectl_evidence::activity::{Digest, WorkSummary};
use judgectl_evidence::event::LogEvent;
use judgectl_evidence::secrets::Masker;
use judgectl_transcript::{Skipped, Summary};
use unicode_normalization::UnicodeNormalization;

use crate::args::Check;
use judgectl_engine::environment::Environment;

pub enum Source {
    /// Only the files are judged.
    None,
    Stdin,
    File(PathBuf),
}

impl Source {
    pub fn find(args: &Check, folder: &Path, environment: &Environment) -> Result<Self> {
        match &args.transcript {
            None if args.base.is_some() => Ok(Self::None),
            None => newest_session(folder, environment).map(Self::File).with_context(|| {
                format!(
                    "{} has no Claude Code session; name a transcript, or pass --base REV to judge the files alone",
                    folder.display()
                )
            }),
            Some(path) if path == Path::new("-") => Ok(Self::Stdin),
            Some(path) if path.exists() => Ok(Self::File(path.clone())),
            Some(id) => session_by_id(&id.to_string_lossy(), environment).map(Self::File).with_context(|| {
                format!("{} is neither a file nor a session's id; check the spelling", id.display())
            }),
        }
    }

    /// With `last_turn`, only the last request and what followed it.
    pub fn read(&self, masker: &Masker, last_turn: bool) -> Result<(WorkSummary, Option<Summary>)> {
        let (mut digest, mut request) = (Digest::new(masker), None);
        let sink = |event: LogEvent| {
            if let (true, LogEvent::Prompt(text) | LogEvent::Goal(text)) = (last_turn, &event) {
                (digest, request) = (Digest::new(masker), Some(text.clone()));
            }
            digest.push(event);
        };
        let summary = match self {
            Self::None => None,
            Self::Stdin => Some(judgectl_transcript::read(std::io::stdin().lock(), sink)),
            Self::File(path) => Some(judgectl_transcript::read_path(path, sink)),
        };
        let summary =
            summary.transpose().with_context(|| format!("cannot read {}", self.name()))?;
        let session = digest.finish();
        let request = request.map(|text| masker.mask(&text));
        Ok((WorkSummary { goal: request.or(session.goal), ..session }, summary))
    }

    fn name(&self) -> String {
        match self {
            Self::File(path) => path.display().to_string(),
            Self::Stdin | Self::None => "standard input".into(),
        }
    }

    /// What was read, and what was passed over in it.
    pub fn remarks(&self, summary: &Summary) -> Vec<String> {
        let Skipped { malformed, unknown, invalid_utf8, too_long } = summary.skipped;
        let counts = [
            (malformed, "malformed"),
            (unknown, "unknown"),
            (invalid_utf8, "with invalid UTF-8"),
            (too_long, "too long"),
        ];
        let counts: Vec<_> = counts
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, kind)| format!("{count} {kind}"))
            .collect();
        let skipped =
            (!counts.is_empty()).then(|| format!("Lines passed over: {}.", counts.join(", ")));
        [format!("Read {} ({}).", self.name(), summary.format)].into_iter().chain(skipped).collect()
    }
}

fn logs(folder: &Path, depth: usize) -> impl Iterator<Item = PathBuf> + use<> {
    let walk =
        ignore::WalkBuilder::new(folder).standard_filters(false).max_depth(Some(depth)).build();
    walk.flatten()
        .map(ignore::DirEntry::into_path)
        .filter(|path| path.extension().is_some_and(|end| end == "jsonl"))
}

/// As with a commit, the first eight characters of the id are enough.
fn session_by_id(id: &str, environment: &Environment) -> Option<PathBuf> {
    let claude = logs(&environment.claude_folder().join("projects"), 2);
    let codex = logs(&environment.codex_folder().join("sessions"), 4);
    let is_named =
        |path: &PathBuf| path.file_stem().is_some_and(|stem| stem.to_string_lossy().contains(id));
    claude.chain(codex).filter(|_| id.len() >= 8).find(is_named)
}

/// A longer project name is cut here, and ends in a hash.
const LONGEST: usize = 200;

/// Claude Code files a folder's sessions under its path with `-` for all but letters and digits.
fn project_name(folder: &str) -> String {
    let keep = |unit: u16| {
        u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from)
    };
    folder.encode_utf16().map(keep).take(LONGEST).collect()
}

/// Two Japanese names of one length are filed together, so each log is asked where it was made.
fn newest_session(folder: &Path, environment: &Environment) -> Option<PathBuf> {
    // On macOS the disk may spell `ガ` as two characters (NFD), and Claude Code as one (NFC).
    let folder = folder.to_string_lossy();
    let spellings = [folder.to_string(), folder.nfc().collect(), folder.nfd().collect()];
    let names = spellings.each_ref().map(|spelling| project_name(spelling));
    let is_ours = |found: &str| {
        names.iter().any(|name| found == name || (name.len() == LONGEST && found.starts_with(name)))
    };

    let projects = environment.claude_folder().join("projects").read_dir().ok()?.flatten();
    let ours = projects.filter(|project| is_ours(&project.file_name().to_string_lossy()));
    let mut sessions: Vec<PathBuf> = ours.flat_map(|project| logs(&project.path(), 1)).collect();
    sessions.retain(|path| {
        !path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("agent-"))
    });
    sessions.sort_by_cached_key(|path| path.metadata().and_then(|found| found.modified()).ok());
    let could_share = |other: &Path| {
        let other = other.to_string_lossy();
        other.nfc().ne(folder.nfc()) && names.contains(&project_name(&other))
    };
    sessions
        .into_iter()
        .rev()
        .find(|session| !made_in(session).is_some_and(|other| could_share(&other)))
}

fn made_in(session: &Path) -> Option<PathBuf> {
    #[derive(serde::Deserialize)]
    struct Record {
        cwd: Option<PathBuf>,
    }
    let file = std::io::BufReader::new(std::fs::File::open(session).ok()?);
    let records = serde_json::Deserializer::from_reader(file).into_iter::<Record>();
    records.take(50).map_while(Result::ok).find_map(|record| record.cwd)
}
