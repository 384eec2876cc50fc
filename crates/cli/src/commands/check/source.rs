//! Finds and reads the transcript that `check` was pointed at.

use std::path::{Path, PathBuf};

use anyhow::Result;
use judgectl_evidence::activity::{Digest, WorkSummary};
use judgectl_evidence::event::LogEvent;
use judgectl_evidence::secrets::Masker;
use judgectl_messages::{Explain, Language, errors};
use judgectl_sys::environment::Environment;
use judgectl_transcript::{Skipped, Summary};

use crate::args::Check;
use crate::{hosts, logs};

errors! {
    enum SourceError {
        NoSession { folder: String } =>
            "{folder} has no Claude Code session" "{folder} に Claude Code のセッションがありません",
            hint "Name a transcript, or pass --base REV to judge the files alone."
                "トランスクリプトを指定してください。ファイルだけを判定するには --base REV を指定します。";
        UnknownTranscript { name: String } =>
            "{name} is neither a file nor a session's id"
            "{name} はファイルでもセッション ID でもありません",
            hint "Check the spelling." "つづりを確認してください。";
        UnreadableFile { path: String } =>
            "cannot read {path}" "{path} を読み込めません",
            hint "Name the log of a Claude Code or Codex session."
                "Claude Code または Codex のセッションログを指定してください。";
        UnreadableInput =>
            "cannot read standard input" "標準入力を読み込めません",
            hint "Pipe in the log of a Claude Code or Codex session."
                "Claude Code または Codex のセッションログを渡してください。";
    }
}

pub enum Source {
    /// There is no transcript, so only the files are judged.
    None,
    Stdin,
    File(PathBuf),
}

impl Source {
    pub fn find(args: &Check, folder: &Path, environment: &Environment) -> Result<Self> {
        match &args.transcript {
            None if args.base.is_some() => Ok(Self::None),
            None => {
                let log = hosts::all().iter().find_map(|host| host.newest_log(folder, environment));
                log.map(Self::File)
                    .explain(|| SourceError::NoSession { folder: folder.display().to_string() })
            }
            Some(path) if path == Path::new("-") => Ok(Self::Stdin),
            Some(path) if path.exists() => Ok(Self::File(path.clone())),
            Some(id) => {
                let id = id.to_string_lossy();
                let all_logs = hosts::all().into_iter().flat_map(|host| host.logs(environment));
                logs::by_id(&id, all_logs)
                    .map(Self::File)
                    .explain(|| SourceError::UnknownTranscript { name: id.into() })
            }
        }
    }

    /// Reads the transcript, and summarizes the work in it. With `last_turn`, the summary covers
    /// only the last request and what followed it.
    pub fn read(&self, masker: &Masker, last_turn: bool) -> Result<(WorkSummary, Option<Summary>)> {
        let mut digest = Digest::new(masker);
        let mut request = None;
        let sink = |event: LogEvent| {
            if last_turn && let LogEvent::Prompt(text) | LogEvent::Goal(text) = &event {
                digest = Digest::new(masker);
                request = Some(text.clone());
            }
            digest.push(event);
        };
        let summary = match self {
            Self::None => None,
            Self::Stdin => Some(judgectl_transcript::read(std::io::stdin().lock(), sink)),
            Self::File(path) => Some(judgectl_transcript::read_path(path, sink)),
        };
        let summary = summary.transpose().explain(|| match self {
            Self::File(path) => SourceError::UnreadableFile { path: path.display().to_string() },
            Self::Stdin | Self::None => SourceError::UnreadableInput,
        })?;
        let session = digest.finish();
        let request = request.map(|text| masker.mask(&text));
        Ok((WorkSummary { goal: request.or(session.goal), ..session }, summary))
    }

    /// Returns the commit that was checked out in `folder` when the session began.
    pub fn commit_at_start(&self, folder: &Path) -> Option<String> {
        let Self::File(log) = self else { return None };
        logs::commit_at_start(log, folder)
    }

    fn name(&self, language: Language) -> String {
        match self {
            Self::File(path) => path.display().to_string(),
            Self::Stdin | Self::None => language.standard_input(),
        }
    }

    /// Returns messages that say which transcript was read, and how many of its lines were skipped.
    pub fn remarks(&self, summary: &Summary, language: Language) -> Vec<String> {
        let Skipped { malformed, unknown, invalid_utf8, too_long } = summary.skipped;
        let counts = [
            (malformed, language.malformed_lines(malformed)),
            (unknown, language.unknown_lines(unknown)),
            (invalid_utf8, language.invalid_utf8_lines(invalid_utf8)),
            (too_long, language.overlong_lines(too_long)),
        ];
        let counts: Vec<_> =
            counts.into_iter().filter(|(count, _)| *count > 0).map(|(_, text)| text).collect();
        let read = language.transcript_read(&self.name(language), &summary.format.to_string());
        let skipped = (!counts.is_empty()).then(|| language.lines_skipped(&counts.join(", ")));
        [read].into_iter().chain(skipped).collect()
    }
}
