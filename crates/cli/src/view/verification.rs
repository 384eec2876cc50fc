//! Formats the result of `judgectl verify`, for a terminal and as Markdown.

use judgectl_core::judge::reply::Verdict;
use judgectl_core::prose;
use judgectl_core::recording::Recording;
use judgectl_core::round::decision::Outcome;
use judgectl_core::verification::{Checked, Standing, Verification};
use judgectl_evidence::Masked;
use judgectl_evidence::file_digests::Difference;
use judgectl_messages::Language;

use super::decisions::outcome_line;
use super::markdown::{Comment, check_block, escape};
use super::summary::CheckResult;
use super::{Line, Tone, duration, script_line, shorten};

const MAX_DIFFERENCES: usize = 20;
const MAX_OUTPUT_LINES: usize = 15;
const COLUMNS: usize = 100;

pub struct Summary<'a> {
    language: Language,
    title: String,
    pub outcome: Outcome,
    pub reason: String,
    differences: Vec<String>,
    checks: Vec<CheckResult<'a>>,
}

impl<'a> Summary<'a> {
    /// Summarizes the result of `judgectl verify` for a recording. Without a `verification`, the
    /// summary says that the recording holds no met goal.
    pub fn of(recording: &Recording, verification: Option<&'a Verification>) -> Self {
        let terms = recording.legs.last().map(|leg| &leg.terms);
        let language = terms.map(|terms| terms.language).unwrap_or_default();
        let title = terms.map(|terms| shorten(&prose::headline(&terms.goal.text), COLUMNS));
        let differences =
            verification.and_then(|done| done.differences.as_ref()).into_iter().flatten();
        let checks = verification.iter().flat_map(|done| &done.checks);
        Self {
            language,
            title: title.unwrap_or_default(),
            outcome: verification.map_or(Outcome::NotMet, |done| done.standing().outcome()),
            reason: verification.map_or_else(
                || language.recording_holds_no_release(),
                |done| reason(language, done),
            ),
            differences: differences
                .take(MAX_DIFFERENCES)
                .map(|each| difference(language, each))
                .collect(),
            checks: checks.map(|checked| check(language, checked)).collect(),
        }
    }

    pub fn lines(&self) -> Vec<Line> {
        let mut lines = Vec::new();
        for CheckResult { verdict, text, run } in &self.checks {
            let label =
                verdict.map_or(("--", Tone::Warn), |verdict| (verdict.label(), verdict.into()));
            lines.push(Line::new().with(format!("{} ", label.0), label.1).text(text));
            let output: Vec<_> =
                run.output.lines().filter(|_| *verdict != Some(Verdict::Ok)).collect();
            let end = &output[output.len().saturating_sub(MAX_OUTPUT_LINES)..];
            lines.extend(end.iter().map(|line| Line::plain("   ").with(line, Tone::Dim)));
        }
        lines.push(outcome_line(self.outcome, &self.reason));
        lines.extend(self.differences.iter().map(|text| Line::plain(text).indented()));
        lines
    }

    pub fn markdown(&self) -> String {
        let language = self.language;
        let mut comment = Comment::new(language, self.outcome, &self.title, &self.reason);
        comment
            .section("", self.differences.iter().map(|text| format!("- {}\n", escape::line(text))));
        let checks = self.checks.iter().map(|check| check_block(language, check));
        comment.section(&format!("### {}\n", language.tests_and_gates()), checks);
        comment.finish()
    }
}

fn reason(language: Language, verification: &Verification) -> String {
    let standing = match verification.standing() {
        Standing::Holds => language.release_holds(),
        Standing::Fails => language.release_does_not_hold(),
        Standing::CannotRun => language.release_cannot_be_verified(),
    };
    let files = match verification.differences.as_ref().map(Vec::len) {
        None => language.files_are_not_identified(),
        Some(0) => language.files_are_the_judged_ones(),
        Some(count) => language.files_differ(count),
    };
    let nothing = verification.checks.is_empty().then(|| language.nothing_to_run_again());
    Vec::from_iter([standing, files].into_iter().chain(nothing)).join(&language.between_sentences())
}

fn difference(language: Language, (path, difference): &(Masked, Difference)) -> String {
    let path = &shorten(path, COLUMNS);
    match difference {
        Difference::Added => language.file_added(path),
        Difference::Changed => language.file_changed(path),
        Difference::Missing => language.file_missing(path),
    }
}

fn check(language: Language, Checked { name, result, run }: &Checked) -> CheckResult<'_> {
    let (verdict, ending) = match result {
        Standing::Holds => (Some(Verdict::Ok), run.ending.to_string()),
        Standing::Fails => (Some(Verdict::Ng), run.ending.to_string()),
        Standing::CannotRun => (None, language.could_not_run()),
    };
    let script = script_line(&run.command, COLUMNS);
    CheckResult {
        verdict,
        text: format!("{name} `{script}` ({ending}, {})", duration(run.duration)),
        run,
    }
}
