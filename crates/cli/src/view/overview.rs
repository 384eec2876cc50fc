//! Formats many runs as one table, with the next command to type for each.

use judgectl_core::goal::terms::Spend;
use judgectl_core::round::decision::{Decision, Outcome};
use judgectl_core::round::difference::Difference;
use judgectl_core::run::{Branch, CommitRecord, Run, State};
use judgectl_engine::queue::{BranchStatus, Repository};
use judgectl_engine::store::Ledger;
use judgectl_messages::Language;
use serde::Serialize;

use super::json::Report;
use super::rounds::joined_by_commas;
use super::{Line, Tone, duration, pad, shorten, story, widest};

/// The minimum width of the table's last column, which shows the goal.
const MIN_GOAL_COLUMNS: usize = 20;
const MAX_FINDINGS: usize = 3;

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
    /// The commit on a queued goal's branch that holds the run's work.
    #[serde(skip_serializing_if = "Option::is_none")]
    commit: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    merged: Option<bool>,
    /// The explanation of the run's outcome, and anything else that the person should know before
    /// merging its branch.
    #[serde(skip)]
    pub remarks: Vec<String>,
    /// The warning that the branch is no longer what was judged. It is among the remarks too.
    #[serde(skip)]
    pub branch_warning: Option<String>,
    /// The commands that merge the branch and clean up, each with its label.
    #[serde(skip)]
    pub commands: Vec<(String, String)>,
    #[serde(skip)]
    pub language: Option<Language>,
}

impl Row {
    pub fn of(ledger: &Ledger, branch: Option<String>, repository: Option<&Repository>) -> Self {
        let run = &ledger.run;
        let language = run.terms().language;
        let name = repository.and_then(|repository| repository.queued_name(&run.folders.origin));
        let id = name.as_ref().unwrap_or(&run.id);
        let status = repository.and_then(|repository| repository.branch_status(run));
        let files = ledger.files_changed();
        let (word, command) = match (run.state(), ledger.is_attended(), &run.obstacle) {
            (State::Running, true, Some(_)) => ("waiting".into(), "status"),
            (State::Running, true, None) => ("running".into(), "status"),
            (State::Running, false, _) => ("paused".into(), "resume"),
            (State::Halted, false, _) => (run.decision().outcome().to_string(), "resume"),
            _ if run.awaits_commit() => ("uncommitted".into(), "resume"),
            _ => (run.decision().outcome().to_string(), "show"),
        };
        let can_resume = run.terms().can_resume() && run.folders.session.is_dir();
        let next = match run.state() {
            State::Halted if ledger.is_attended() => "/judge-resume".into(),
            _ if can_resume && run.decision() == Decision::Asked => {
                format!("judgectl resume {id} \"{}\"", language.answer_placeholder())
            }
            _ => format!("judgectl {} {id}", if can_resume { command } else { "show" }),
        };
        let Spend { time, usd } = run.total_spent();
        let cells = [
            word,
            run.turns_judged().to_string(),
            duration(time),
            format!("${usd:.2}"),
            files.map_or("-".into(), |count| count.to_string()),
            match (&branch, &status) {
                (Some(branch), Some(BranchStatus { is_merged: true, .. })) => {
                    format!("{branch} ({})", language.branch_is_merged())
                }
                _ => branch.clone().unwrap_or("-".into()),
            },
            shorten(&run.terms().goal.text, 200),
        ];
        let commit = run.commit();
        let has_moved = status.as_ref().is_some_and(|status| status.has_moved);
        let branch_warning = (commit.and_then(|commit| commit.id.as_deref()))
            .filter(|_| has_moved)
            .map(|id| language.branch_has_moved(id.get(..10).unwrap_or(id)));
        let failure = commit
            .filter(|commit| commit.id.is_none())
            .and_then(|commit| commit.differences.first());
        Self {
            report: Some(Report::of(ledger)),
            branch,
            files,
            next: Some(next),
            error: failure
                .map(|Difference { kind, detail }| format!("{} {detail}", kind.heading(language))),
            cells,
            commit: commit.and_then(|commit| commit.id.clone()),
            merged: status.as_ref().map(|status| status.is_merged),
            remarks: remarks(run).into_iter().chain(branch_warning.clone()).collect(),
            branch_warning,
            commands: status.map(|status| commands(run, &status)).unwrap_or_default(),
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
            commit: None,
            merged: None,
            remarks: Vec::new(),
            branch_warning: None,
            commands: Vec::new(),
            language: None,
        }
    }

    pub fn is_met(&self) -> bool {
        self.error.is_none()
            && self.cells[0] != "uncommitted"
            && self.report.iter().any(|report| report.outcome == Outcome::Met)
    }
}

fn remarks(run: &Run) -> Vec<String> {
    let language = run.terms().language;
    let is_explained = run.obstacle.is_some() || !run.is_running();
    let mut remarks = Vec::from_iter(is_explained.then(|| story::headline(run)));
    let findings = run.deciding_round().map_or(&[][..], |last| &last.round.findings);
    remarks.extend(findings.iter().take(MAX_FINDINGS).map(|finding| {
        format!("{}: {} {}", language.finding_label(), finding.kind.name(), finding.path)
    }));
    let more = findings.len().saturating_sub(MAX_FINDINGS);
    remarks.extend((more > 0).then(|| language.more_findings(more)));

    remarks.extend((run.has_ended() && run.awaits_commit()).then(|| language.not_committed_yet()));
    if let Some(CommitRecord { id: Some(_), left_out, .. }) = run.commit() {
        remarks.extend(
            (!left_out.is_empty())
                .then(|| language.left_out_of_commit(&joined_by_commas(left_out.iter()))),
        );
    }
    remarks
}

/// Returns the commands that merge a met goal's branch, and that remove it and its worktree.
fn commands(run: &Run, status: &BranchStatus) -> Vec<(String, String)> {
    let language = run.terms().language;
    let is_met = run.decision() == Decision::Released;
    let is_wanted = status.exists && !status.has_moved && (is_met || status.is_merged);
    let Some(Branch { name, .. }) = run.branch.as_ref().filter(|_| is_wanted) else {
        return Vec::new();
    };
    let merge = (!status.is_merged).then(|| (language.merge_label(), format!("git merge {name}")));
    let remove = status.worktree.iter().map(|folder| {
        format!(
            "git worktree remove {} && ",
            shlex::try_quote(&folder.to_string_lossy()).unwrap_or_default()
        )
    });
    let clean_up = format!("{}git branch -d {name}", remove.collect::<String>());
    merge.into_iter().chain([(language.clean_up_label(), clean_up)]).collect()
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
        lines.extend(row.remarks.iter().map(|text| under().with(text, Tone::Dim)));
        let error_lines = row.error.iter().flat_map(|error| error.lines());
        lines.extend(error_lines.map(|text| under().with(text, Tone::Bad)));
        let next = row.next.iter().map(|next| (language.next(), next.clone()));
        let commands = next.chain(row.commands.iter().cloned());
        lines.extend(
            commands.map(|(label, text)| under().with(format!("{label}: "), Tone::Dim).text(text)),
        );
    }
    lines
}
