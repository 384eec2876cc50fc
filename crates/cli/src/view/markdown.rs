//! Renders a run's summary as Markdown that fits in a GitHub comment.

pub mod escape;

use judgectl_core::judge::reply::Verdict;
use judgectl_core::recording::Recording;
use judgectl_core::round::decision::Outcome;
use judgectl_messages::Language;

use self::escape::{cell, fenced, line, paragraphs};
use super::summary::{CheckResult, Criterion, ShownTrial, Summary};
use super::{clip, shorten};

/// The most bytes in a Markdown report. GitHub takes 65,536 characters in a comment, and the rest
/// is left for what a workflow adds.
const MAX_BYTES: usize = 60_000;
/// The bytes of a GitHub comment that are reserved for the sections' headings, the notes on what
/// was left out, and the footer.
const RESERVED_BYTES: usize = 5_000;
/// The widths to which a sentence, a table's text and a judge's remark are cut.
const SENTENCE_COLUMNS: usize = 1_000;
const CELL_COLUMNS: usize = 300;
const REMARK_COLUMNS: usize = 3_000;

/// A Markdown document that leaves out what would make it too long for a comment, and says so.
pub struct Comment {
    language: Language,
    text: String,
}

impl Comment {
    /// Begins a comment with the outcome, the goal's title and the reason.
    pub fn new(language: Language, outcome: Outcome, title: &str, reason: &str) -> Self {
        let mark = match outcome {
            Outcome::Met => "✅",
            Outcome::NotMet => "❌",
            _ => "⚠️",
        };
        let reason = line(&shorten(reason, SENTENCE_COLUMNS));
        Self { language, text: format!("## {mark} {outcome}: {}\n\n{reason}\n", line(title)) }
    }

    /// Adds `head` and the `items` that fit, unless there are no items. A section takes at most half of
    /// the room that is left, so that it cannot crowd out the later ones.
    pub fn section(&mut self, head: &str, items: impl IntoIterator<Item = String>) {
        let mut room = (MAX_BYTES - RESERVED_BYTES).saturating_sub(self.text.len()) / 2;
        let (kept, left_out): (Vec<_>, Vec<_>) = items
            .into_iter()
            .partition(|item| room.checked_sub(item.len()).map(|rest| room = rest).is_some());
        if !kept.is_empty() || !left_out.is_empty() {
            self.text += &format!("\n{head}{}", kept.concat());
        }
        if !left_out.is_empty() {
            self.text += &format!("\n{}\n", self.language.left_out_for_room(left_out.len()));
        }
    }

    pub fn finish(self) -> String {
        self.text
    }
}

/// Returns a run's summary as Markdown for a GitHub comment. The `warning` tells of something that
/// happened after the run.
pub fn comment(recording: &Recording, warning: Option<&str>) -> String {
    let summary = Summary::of(recording);
    let language = summary.language;
    let sentence = |text: &str| line(&shorten(text, SENTENCE_COLUMNS));
    let heading = |text: String| format!("### {text}\n");
    let trial = |trial: &ShownTrial| trial_block(language, trial);

    let mut comment = Comment::new(language, recording.ended, &summary.title, &summary.reason);
    let caveats = warning.into_iter().chain(summary.caveats.iter().map(String::as_str));
    comment.section("", caveats.map(|text| format!("\n⚠️ {}\n", sentence(text))));
    let columns = [language.criterion(), language.result(), language.proof()].join(" | ");
    let head = format!("| | {columns} |\n|---|---|---|---|\n");
    comment.section(&head, summary.criteria.iter().map(criterion_row));
    let checks = summary.checks.iter().map(|check| check_block(language, check));
    comment.section(&heading(language.tests_and_gates()), checks);
    comment
        .section(&heading(language.counterexamples()), summary.counterexamples.iter().map(trial));
    let remarks = summary.remarks.iter().map(|(judge, text)| format!("{judge}: {text}"));
    let remarks = summary.criteria.iter().flat_map(long_objections).chain(remarks);
    let remarks = remarks.map(|text| format!("\n{}", paragraphs(&clip(&text, REMARK_COLUMNS))));
    comment.section(&heading(language.judges_remarks()), remarks);
    let findings = summary.findings.iter().map(|finding| {
        let text = format!("`{}` {}: {}", finding.kind.name(), finding.path, finding.evidence);
        format!("- {}\n", sentence(&text))
    });
    comment.section(&(heading(language.findings()) + "\n"), findings);
    comment.section(&heading(language.cited_trials()), summary.cited.iter().map(trial));
    format!("{}\n---\njudgectl · {}\n", comment.finish(), line(&shorten(&summary.footer, 200)))
}

fn criterion_row(criterion: &Criterion) -> String {
    let Criterion { number, text, verdict, result, proof, marks } = criterion;
    let text_cell = |text: &str| cell(&clip(text, CELL_COLUMNS));
    // An objection is not buried among the reasons of the judges who saw nothing wrong.
    let is_blocked = verdict.is_some_and(|worst| worst != Verdict::Ok);
    let marks = marks
        .iter()
        .filter(|(_, mark)| !mark.reason.is_empty() && is_blocked == (mark.verdict != Verdict::Ok));
    let proof = proof.iter().map(|text| format!("**{}**", text_cell(text)));
    let reasons =
        marks.map(|(judge, mark)| text_cell(&format!("{judge}: {}", in_cell(&mark.reason))));
    let proof = Vec::from_iter(proof.chain(reasons)).join("<br>");
    format!("| C{number} | {} | **{result}** | {proof} |\n", text_cell(text))
}

/// Shortens a judge's reason to its first line, cut to the width of a table cell.
fn in_cell(reason: &str) -> String {
    match reason.split_once('\n') {
        Some((first, _)) => clip(&format!("{first} …"), CELL_COLUMNS),
        None => clip(reason, CELL_COLUMNS),
    }
}

/// Returns the judges' objections to a criterion that are too long for its table row, such as those
/// with code.
fn long_objections(criterion: &Criterion) -> impl Iterator<Item = String> {
    let long = criterion
        .marks
        .iter()
        .filter(|(_, mark)| mark.verdict != Verdict::Ok && mark.reason != in_cell(&mark.reason));
    long.map(|(judge, mark)| format!("{judge} (C{}): {}", criterion.number, mark.reason))
}

pub fn check_block(language: Language, check: &CheckResult) -> String {
    let label = check.verdict.map_or("⚠️".into(), |verdict| format!("**{}**", verdict.label()));
    let mut block = format!("\n{label} {}\n", line(&shorten(&check.text, SENTENCE_COLUMNS)));
    if !check.run.passed && !check.run.output.is_empty() {
        block += &folded(&language.output(), &fenced("text", &check.run.output));
    }
    block
}

fn trial_block(language: Language, trial: &ShownTrial) -> String {
    let outputs = trial.outputs.iter();
    let outputs = outputs.map(|(label, output)| format!("\n{label}\n\n{}", fenced("text", output)));
    let body = fenced("sh", trial.script) + &outputs.collect::<String>();
    let caption = line(&shorten(&trial.caption, CELL_COLUMNS));
    format!("\n{caption}\n{}", folded(&language.script_and_output(), &body))
}

/// Wraps `body` in a collapsed `<details>` block titled `label`. The label is not escaped, so it
/// must be judgectl's own words.
fn folded(label: &str, body: &str) -> String {
    format!("\n<details><summary>{label}</summary>\n\n{body}\n</details>\n")
}
