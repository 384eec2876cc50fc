//! `judgectl replay`: runs recorded rounds through the current reply parser and decision rule.

mod rejudge;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use judgectl_core::recording::{Case, Recording};
use judgectl_core::round::decision::{Decision, History, Outcome};
use judgectl_core::round::record::RoundRecord;
use judgectl_evidence::plain;
use judgectl_messages::{Explain, describe, errors};
use judgectl_sys::text;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use rayon::prelude::*;
use serde::Serialize;

use crate::args::{Format, Replay};
use crate::view::{Line, Tone, decisions, joined, rounds, terminal};
use crate::{BAD_INPUT, language};

const MAX_RECORDING_BYTES: u64 = 64 << 20;

errors! {
    enum ReplayError {
        NoRecordings { folder: String } =>
            "no recording (*.json) was found in {folder}" "{folder} に記録（*.json）がありません",
            hint "Make one with `judgectl export` or --record."
                "`judgectl export` または --record で作成してください。";
        Unreadable { path: String } =>
            "cannot read {path}" "{path} を読み込めません",
            hint "Name a recording that `judgectl export` or --record wrote."
                "`judgectl export` または --record で作成した記録を指定してください。";
    }
}

#[derive(Serialize)]
struct FileResult {
    path: String,
    error: Option<String>,
    rounds: Vec<ReplayedRound>,
}

#[derive(Serialize)]
struct ReplayedRound {
    round: u32,
    expected: Outcome,
    outcome: Outcome,
    status: Status,
    /// The judges' verdicts and the decision, for a round whose outcome was not the expected one.
    #[serde(serialize_with = "as_text")]
    difference: Vec<Line>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    /// The recording has no round that the judges could be asked about again.
    Skipped,
    Passed,
    /// A judge that was asked again gave no verdict.
    Unverified,
    Failed,
    Unreadable,
}

pub fn replay(args: &Replay) -> Result<u8> {
    args.junit.as_deref().map(text::check_writable).transpose()?;
    let paths: Vec<PathBuf> = args.paths.iter().flat_map(|path| files_in(path)).collect();

    let (files, scores) = if args.rejudge {
        let Some((files, scores)) = rejudge::rejudge(&paths, args)? else {
            return Ok(Decision::Interrupted.outcome().exit_code());
        };
        (files, Some(scores))
    } else {
        let decide = |recording: Recording| {
            recording
                .with_current_reply_format()
                .cases()
                .map(|case| ReplayedRound::replayed(&case))
                .collect()
        };
        let replay_file = |path: &PathBuf| FileResult::new(path, load(path).map(decide));
        (paths.par_iter().map(replay_file).collect(), None)
    };

    let count = |status| files.iter().filter(|file| file.status() == status).count();
    let [skipped, passed, unverified, failed, unreadable] =
        [Status::Skipped, Status::Passed, Status::Unverified, Status::Failed, Status::Unreadable]
            .map(count);
    match args.format {
        Format::Json => terminal::print_json(&serde_json::json!({
            "version": 1, "passed": passed, "failed": failed, "unverified": unverified,
            "unreadable": unreadable, "skipped": skipped, "recordings": files, "scores": scores,
        })),
        Format::Human => {
            let rare =
                [(unverified, "unverified"), (unreadable, "unreadable"), (skipped, "skipped")]
                    .into_iter()
                    .filter(|(count, _)| *count > 0);
            let rare: String = rare.map(|(count, kind)| format!(", {count} {kind}")).collect();
            let summary = Line::new()
                .with(format!("recordings: {passed} passed, {failed} failed{rare}"), Tone::Strong);
            let scores = scores.iter().flat_map(rejudge::Scores::lines);
            terminal::print(
                files.iter().flat_map(FileResult::lines).chain(scores).chain([summary]),
            );
        }
    }
    if let Some(path) = &args.junit {
        text::write(path, junit(&files)?)?;
    }
    Ok(match files.iter().map(FileResult::status).max() {
        Some(Status::Passed) => 0,
        Some(Status::Failed) => 1,
        Some(Status::Unverified) => Outcome::Unverified.exit_code(),
        Some(Status::Unreadable | Status::Skipped) | None => BAD_INPUT,
    })
}

/// Reads and parses the recording at `path`.
pub fn load(path: &Path) -> Result<Recording> {
    ensure!(!path.is_dir(), ReplayError::NoRecordings { folder: path.display().to_string() });
    Recording::parse(&text::read(path, MAX_RECORDING_BYTES)?)
        .explain(|| ReplayError::Unreadable { path: path.display().to_string() })
}

/// Lists the JSON files in and below `path`. If there are none it returns `path` itself, so that a
/// folder which has lost its recordings is an error instead of a pass.
fn files_in(path: &Path) -> Vec<PathBuf> {
    let walk = ignore::WalkBuilder::new(path)
        .standard_filters(false)
        .hidden(true)
        .follow_links(true)
        .sort_by_file_name(Ord::cmp)
        .build();
    let is_json = |path: &PathBuf| {
        path.extension().is_some_and(|end| end.eq_ignore_ascii_case("json")) && !path.is_dir()
    };
    let found = walk.filter_map(|entry| match entry {
        Ok(entry) => Some(entry.into_path()).filter(is_json),
        Err(ignore::Error::WithPath { path, .. }) => Some(path),
        Err(_) => None,
    });
    let files: Vec<_> = found.collect();
    if files.is_empty() { vec![path.into()] } else { files }
}

impl ReplayedRound {
    fn replayed(case: &Case) -> Self {
        let expected = case.recorded.expected;
        let grade = |outcome| if outcome == expected { Status::Passed } else { Status::Failed };
        Self::new(case.history(), &case.recorded.round, expected, grade)
    }

    fn new(
        history: History,
        round: &RoundRecord,
        expected: Outcome,
        grade: impl FnOnce(Outcome) -> Status,
    ) -> Self {
        let decision = history.decide(round);
        let status = grade(decision.outcome());
        let mut difference = Vec::new();
        if status != Status::Passed {
            difference = rounds::brief(history.terms, history.after, round);
            difference.push(decisions::outcome_line(
                decision.outcome(),
                &decisions::explain(decision, history, Some(round)),
            ));
        }
        Self { round: round.number, expected, outcome: decision.outcome(), status, difference }
    }

    fn summary(&self) -> String {
        format!("round {}: expected {}, got {}", self.round, self.expected, self.outcome)
    }
}

impl FileResult {
    fn new(path: &Path, rounds: Result<Vec<ReplayedRound>>) -> Self {
        let error = rounds.as_ref().err().map(|error| describe(error, language::at_shell(None)));
        Self { path: path.display().to_string(), error, rounds: rounds.unwrap_or_default() }
    }

    fn status(&self) -> Status {
        let worst = self.rounds.iter().map(|round| round.status).max();
        if self.error.is_some() { Status::Unreadable } else { worst.unwrap_or(Status::Skipped) }
    }

    fn lines(&self) -> Vec<Line> {
        let outcomes: Vec<String> =
            self.rounds.iter().map(|round| round.outcome.to_string()).collect();
        let head = |label, tone| Line::new().with(label, tone);
        let mut error_lines = self.error.iter().flat_map(|error| error.lines());
        let mut lines = vec![match (self.status(), error_lines.next()) {
            (_, Some(message)) => head("ERROR ", Tone::Warn).text(message),
            (Status::Skipped, _) => head("skip  ", Tone::Dim).text(&self.path),
            (Status::Passed, _) => {
                head("ok    ", Tone::Good).text(format!("{}: {}", self.path, outcomes.join(", ")))
            }
            (Status::Failed, _) => head("FAIL  ", Tone::Bad).text(&self.path),
            _ => head("ERROR ", Tone::Warn).text(&self.path),
        }];
        lines.extend(error_lines.map(|line| Line::plain("      ").text(line)));
        for round in self.rounds.iter().filter(|round| round.status != Status::Passed) {
            lines.push(Line::plain("      ").with(round.summary(), Tone::Strong));
            lines.extend(
                round.difference.iter().map(|line| Line::plain("        ").text(line.to_string())),
            );
        }
        lines
    }
}

fn as_text<S: serde::Serializer>(lines: &[Line], to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(&joined(lines))
}

/// Formats the results as JUnit XML.
fn junit(files: &[FileResult]) -> Result<String> {
    // XML allows neither control characters nor U+FFFE and U+FFFF, even when they are escaped.
    let clean = |text: &str| plain(text).replace(['\u{fffe}', '\u{ffff}'], "");
    let not_passed = |kind, message: &str, description: &str| {
        let mut status = TestCaseStatus::non_success(kind);
        status.set_message(clean(message)).set_description(clean(description));
        status
    };
    let mut report = quick_junit::Report::new("judgectl replay");
    for file in files {
        let unreadable = file
            .error
            .iter()
            .map(|error| ("open".to_owned(), not_passed(NonSuccessKind::Error, error, "")));
        let rounds = file.rounds.iter().map(|round| {
            let kind = if round.status == Status::Failed {
                NonSuccessKind::Failure
            } else {
                NonSuccessKind::Error
            };
            let status = match round.status {
                Status::Passed => TestCaseStatus::success(),
                _ => not_passed(kind, &round.summary(), &joined(&round.difference)),
            };
            (format!("round {}", round.round), status)
        });
        let mut suite = TestSuite::new(clean(&file.path));
        for (name, status) in unreadable.chain(rounds) {
            let mut case = TestCase::new(name, status);
            case.set_classname(clean(&file.path));
            suite.add_test_case(case);
        }
        report.add_test_suite(suite);
    }
    Ok(report.to_string()?)
}
