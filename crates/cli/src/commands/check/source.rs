//! Finds and reads the transcript that `check` was pointed at.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use judgectl_evidence::activity::{Digest, WorkSummary};
use judgectl_evidence::event::LogEvent;
use judgectl_evidence::secrets::Masker;
use judgectl_sys::environment::Environment;
use judgectl_transcript::{Skipped, Summary};

use crate::args::Check;
use crate::{hosts, logs};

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
            None => hosts::all().iter().find_map(|host| host.newest_log(folder, environment)).map(Self::File).with_context(|| {
                format!(
                    "{} has no Claude Code session; name a transcript, or pass --base REV to judge the files alone",
                    folder.display()
                )
            }),
            Some(path) if path == Path::new("-") => Ok(Self::Stdin),
            Some(path) if path.exists() => Ok(Self::File(path.clone())),
            Some(id) => logs::by_id(&id.to_string_lossy(), hosts::all().iter().flat_map(|host| host.logs(environment))).map(Self::File).with_context(|| {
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
        let summary = summary
            .transpose()
            .map_err(anyhow::Error::from)
            .with_context(|| format!("cannot read {}", self.name()))?;
        let session = digest.finish();
        let request = request.map(|text| masker.mask(&text));
        Ok((WorkSummary { goal: request.or(session.goal), ..session }, summary))
    }

    /// The commit that was checked out in `folder` when the session began.
    pub fn commit_at_start(&self, folder: &Path) -> Option<String> {
        let Self::File(log) = self else { return None };
        logs::commit_at_start(log, folder)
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
