//! Renders recordings as one HTML page, which has no scripts and loads nothing from the network.

use askama::Template;
use judgectl_core::goal::terms::Terms;
use judgectl_core::judge::reply::{Opinion, Verdict};
use judgectl_core::prose::{self, Part};
use judgectl_core::recording::{Case, RecordedLeg, RecordedRound, Recording};
use judgectl_core::round::decision::Outcome;
use judgectl_core::round::record::{Answer, Attempt};
use judgectl_evidence::evidence::FileDiff;
use judgectl_evidence::plain;
use judgectl_messages::Language;

use super::overview::{Row, headings};
use super::rounds::{self, gate_verdict, sign};
use super::summary::{self, CheckResult, ShownTrial, Summary};
use super::terms::judge_names;
use super::{decisions, duration, script_line};

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'r> {
    language: Language,
    title: String,
    /// The overview of all runs. It is empty on the page of a single run.
    table: &'r [Row],
    runs: Vec<RunView<'r>>,
}

struct RunView<'r> {
    recording: &'r Recording,
    summary: Summary<'r>,
    legs: Vec<LegView<'r>>,
}

struct LegView<'r> {
    terms: &'r Terms,
    judges: String,
    /// The column headings of the results grid: the name of each judge on the panel, for each
    /// round.
    columns: Vec<&'r str>,
    /// The rows of the results grid: one for each gate, each criterion and the verdict. A gate has
    /// one cell per round, and the other rows have one per judge and round.
    rows: Vec<(String, Vec<Cell>)>,
    rounds: Vec<RoundView<'r>>,
}

struct Cell {
    verdict: Option<Verdict>,
    span: usize,
}

struct RoundView<'r> {
    title: String,
    recorded: &'r RecordedRound,
    outcome: Outcome,
    why: String,
    checks: Vec<CheckResult<'r>>,
    answers: Vec<(&'r Answer, Opinion)>,
    trials: Vec<ShownTrial<'r>>,
    changes: Vec<&'r FileDiff>,
}

impl RunView<'_> {
    /// Returns whether the top of the page already gives this round's reasons, checks and trials.
    fn summarizes(&self, view: &RoundView) -> bool {
        self.summary.round.is_some_and(|round| std::ptr::eq(round, view.recorded))
    }
}

/// A text that may be Markdown. When it is rendered as HTML, only its code and its headings get
/// their own formatting.
#[derive(Template)]
#[template(path = "prose.html")]
struct Prose<'t>(Vec<Part<'t>>);

fn prose(text: &str) -> Prose<'_> {
    Prose(prose::parts(text.trim()))
}

pub fn page(recordings: &[Recording], table: &[Row]) -> askama::Result<String> {
    let runs = Vec::from_iter(recordings.iter().map(|recording| RunView {
        recording,
        summary: Summary::of(recording),
        legs: recording.legs.iter().map(leg_view).collect(),
    }));
    let language = runs.first().map(|run| run.summary.language).unwrap_or_default();
    let title = match (&runs[..], table) {
        ([only], []) => format!("[{}] {}", only.recording.ended, only.summary.title),
        _ => language.outcome(),
    };
    // Control characters are removed: they are not valid HTML, and the page may be read with `cat`.
    Ok(plain(&Page { language, title, table, runs }.render()?.replace('\x1b', "␛")).into())
}

fn leg_view(leg: &RecordedLeg) -> LegView<'_> {
    let terms = &leg.terms;
    let views: Vec<_> = leg.cases().map(|case| round_view(&case)).collect();
    let by_judge = |pick: &dyn Fn(&Opinion) -> Option<Verdict>| {
        let judge_names =
            views.iter().flat_map(|view| (0..terms.panel.len()).map(|seat| view.answers.get(seat)));
        judge_names
            .map(|answer| Cell { verdict: answer.and_then(|(_, opinion)| pick(opinion)), span: 1 })
            .collect()
    };
    let mut rows = Vec::new();
    for (index, gate) in terms.gates.iter().enumerate() {
        let runs = leg.rounds.iter().map(|recorded| recorded.round.gates.get(index));
        let cells =
            runs.map(|run| Cell { verdict: run.map(gate_verdict), span: terms.panel.len() });
        rows.push((format!("$ {}", script_line(gate, 160)), cells.collect()));
    }
    for (number, label) in (1..).zip(rounds::criteria(terms, 160)) {
        rows.push((label, by_judge(&|opinion| rounds::mark(opinion, number))));
    }
    rows.push((terms.language.verdict(), by_judge(&|opinion| Some(opinion.verdict))));
    let columns = leg.rounds.iter().flat_map(|recorded| {
        let seats = terms.panel.iter().map(|judge| &judge.name);
        seats.map(|seat| {
            recorded.round.answer_from(seat).map_or(seat, |answer| &answer.judge).as_str()
        })
    });
    LegView {
        terms,
        columns: columns.collect(),
        judges: judge_names(&terms.panel),
        rows,
        rounds: views,
    }
}

fn round_view<'r>(case: &Case<'r>) -> RoundView<'r> {
    let recorded = case.recorded;
    let terms = &case.leg.terms;
    let (outcome, why) = decisions::recorded(case);
    let shown = |(judge, trial)| ShownTrial::new(terms.language, recorded, judge, trial);
    RoundView {
        checks: summary::checks(terms.language, &recorded.round),
        trials: recorded.round.trials().map(shown).collect(),
        title: rounds::title(terms, case.leg.after, recorded.round.number),
        recorded,
        outcome,
        why,
        answers: recorded
            .round
            .answers
            .iter()
            .map(|answer| (answer, answer.opinion(terms)))
            .collect(),
        changes: recorded.evidence.changes().collect(),
    }
}

fn line_class(line: &str) -> &'static str {
    match line.bytes().next() {
        Some(b'+') => "added",
        Some(b'-') => "removed",
        Some(b'@') => "hunk",
        _ => "kept",
    }
}
