//! Formats many runs as one table, with the next command to type for each.

use judgectl_core::goal::terms::Spend;
use judgectl_core::round::decision::Outcome;
use judgectl_core::run::State;
use judgectl_engine::store::Ledger;
use judgectl_messages::Language;
use serde::Serialize;

use super::json::Report;
use super::{Line, Tone, duration, pad, shorten, story, widest};

/// The minimum width of the table's last column, which shows the goal.
const MIN_GOAL_COLUMNS: usize = 20;

#[derive(Serialize)]
pub struct Row {
    #[serde(flatten)]
    pub report: Option<Report>,
    branch: Option<String>,
    files: Option<usize>,
    pub next: Option<String>,
    /// An error that is not a part of the run's outcome, such as a failure to commit its work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The row's text, one cell for each of the [`headings`].
    #[serde(skip)]
    pub cells: [String; 7],
    /// The reason why the run is waiting or has halted.
    #[serde(skip)]
    pub remark: Option<String>,
    #[serde(skip)]
    pub language: Option<Language>,
}

impl Row {
    pub fn of(ledger: &Ledger, branch: Option<String>) -> Self {
        let run = &ledger.run;
        let id = &run.id;
        let files = ledger.files_changed();
        let (word, command) = match (run.state(), ledger.is_attended(), &run.obstacle) {
            (State::Running, true, Some(_)) => ("waiting".into(), "status"),
            (State::Running, true, None) => ("running".into(), "status"),
            (State::Running, false, _) => ("paused".into(), "resume"),
            (State::Halted, false, _) => (run.decision().outcome().to_string(), "resume"),
            _ => (run.decision().outcome().to_string(), "show"),
        };
        let can_resume = run.terms().can_resume() && run.folders.session.is_dir();
        let next = match run.state() {
            State::Halted if ledger.is_attended() => "/judge-resume".into(),
            _ => format!("judgectl {} {id}", if can_resume { command } else { "show" }),
        };
        let Spend { time, usd } = run.total_spent();
        let cells = [
            word,
            run.turns_judged().to_string(),
            duration(time),
            format!("${usd:.2}"),
            files.map_or("-".into(), |count| count.to_string()),
            branch.clone().unwrap_or("-".into()),
            shorten(&run.terms().goal.text, 200),
        ];
        let is_explained = run.obstacle.is_some() || run.state() == State::Halted;
        Self {
            report: Some(Report::of(ledger)),
            branch,
            files,
            next: Some(next),
            error: None,
            cells,
            remark: is_explained.then(|| story::headline(run)),
            language: Some(run.terms().language),
        }
    }

    /// Returns the row for a run whose ledger cannot be read, or for a queued goal that never
    /// started.
    pub fn of_error(word: &str, branch: Option<String>, error: String) -> Self {
        let cells =
            [word, "-", "-", "-", "-", branch.as_deref().unwrap_or("-"), ""].map(String::from);
        Self {
            report: None,
            branch,
            files: None,
            next: None,
            error: Some(error),
            cells,
            remark: None,
            language: None,
        }
    }

    pub fn is_met(&self) -> bool {
        self.error.is_none() && self.report.iter().any(|report| report.outcome == Outcome::Met)
    }
}

/// Returns the language for a table, which is that of the first readable run.
pub fn language(rows: &[Row]) -> Language {
    rows.iter().find_map(|row| row.language).unwrap_or_default()
}

pub fn headings(language: Language) -> [String; 7] {
    [
        language.outcome(),
        language.round_count(),
        language.time(),
        language.spend(),
        language.file_count(),
        language.branch(),
        language.goal(),
    ]
}

pub fn table(rows: &[Row], columns: usize) -> Vec<Line> {
    let language = language(rows);
    let headings = headings(language);
    let all = || rows.iter().map(|row| &row.cells).chain([&headings]);
    let widths =
        [0, 1, 2, 3, 4, 5].map(|column| widest(all().map(|cells| cells[column].as_str())) + 2);
    let room = columns.saturating_sub(widths.iter().sum()).max(MIN_GOAL_COLUMNS);
    let line = |cells: &[String; 7], first: Tone, rest: Tone| {
        let middle: String = (1..6).map(|column| pad(&cells[column], widths[column])).collect();
        Line::new()
            .with(pad(&cells[0], widths[0]), first)
            .with(middle + &shorten(&cells[6], room), rest)
    };
    let mut lines = vec![line(&headings, Tone::Dim, Tone::Dim)];
    for row in rows {
        let under = || Line::plain(pad("", widths[0]));
        lines.push(line(
            &row.cells,
            if row.is_met() { Tone::Good } else { Tone::Warn },
            Tone::Plain,
        ));
        lines.extend(row.remark.iter().map(|text| under().with(text, Tone::Dim)));
        let error_lines = row.error.iter().flat_map(|error| error.lines());
        lines.extend(error_lines.map(|text| under().with(text, Tone::Bad)));
        lines.extend(
            row.next
                .iter()
                .map(|next| under().with(format!("{}: ", language.next()), Tone::Dim).text(next)),
        );
    }
    lines
}
