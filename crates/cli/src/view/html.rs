//! Renders recordings as one HTML page, which has no scripts and loads nothing from the network.

use askama::Template;
use judgectl_core::goal::terms::Terms;
use judgectl_core::judge::reply::{Opinion, Verdict};
use judgectl_core::recording::{Case, RecordedLeg, RecordedRound, Recording};
use judgectl_core::round::decision::Outcome;
use judgectl_core::round::record::{Answer, Attempt};
use judgectl_evidence::evidence::FileDiff;
use judgectl_evidence::picture::Picture;
use judgectl_evidence::trial::Trial;
use judgectl_evidence::{Masked, plain};
use judgectl_messages::Language;

use super::history::acceptance;
use super::overview::{Row, headings};
use super::project_tests::result as test_result;
use super::rounds::{
    gate_verdict, sign, {self},
};
use super::terms::judge_names;
use super::trials::endings;
use super::{decisions, duration, shorten};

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
    language: Language,
    title: String,
    recording: &'r Recording,
    spend: String,
    /// The person's waivers and acceptance, each with its reason.
    overruled: Vec<String>,
    legs: Vec<LegView<'r>>,
}

struct LegView<'r> {
    terms: &'r Terms,
    judges: String,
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
    anchor: usize,
    title: String,
    recorded: &'r RecordedRound,
    outcome: Outcome,
    why: String,
    answers: Vec<(&'r Answer, Opinion)>,
    changes: Vec<&'r FileDiff>,
}

impl RoundView<'_> {
    fn pictures_of(&self, judge: &str, trial: &Trial) -> Vec<&Picture> {
        let stored = self.recorded.evidence.trial_pictures.iter();
        let own = stored.filter(|each| each.judge == judge && each.trial == trial.id);
        own.map(|each| &each.picture).collect()
    }
}

/// Returns what a trial printed before and after the work, each with a label.
fn outputs(language: Language, trial: &Trial) -> Vec<(String, &Masked)> {
    let runs = [(language.output_before(), &trial.before), (language.output_now(), &trial.after)];
    let outputs = runs.into_iter().filter_map(|(label, run)| Some((label, &run.as_ref()?.output)));
    outputs.filter(|(_, output)| !output.is_empty()).collect()
}

pub fn page(recordings: &[Recording], table: &[Row]) -> askama::Result<String> {
    let mut anchors = 1..;
    let runs: Vec<_> =
        recordings.iter().map(|recording| run_view(recording, &mut anchors)).collect();
    let language = runs.first().map(|run| run.language).unwrap_or_default();
    let title = match (&runs[..], table) {
        ([only], []) => only.title.clone(),
        _ => language.outcome(),
    };
    // Control characters are removed: they are not valid HTML, and the page may be read with `cat`.
    Ok(plain(&Page { language, title, table, runs }.render()?.replace('\x1b', "␛")).into())
}

fn run_view<'r>(
    recording: &'r Recording,
    anchors: &mut impl Iterator<Item = usize>,
) -> RunView<'r> {
    let legs: Vec<_> = recording.legs.iter().map(|leg| leg_view(leg, anchors)).collect();
    let terms = recording.legs.last().map(|leg| &leg.terms);
    let all: Vec<_> = recording.cases().map(|case| &case.recorded.round).collect();

    let first_line = terms.and_then(|terms| terms.goal.text.trim().lines().next());
    let waivers = terms.into_iter().flat_map(|terms| {
        terms
            .goal
            .waived
            .iter()
            .map(|waiver| terms.language.waived(waiver.criterion, &waiver.reason))
    });
    RunView {
        language: terms.map(|terms| terms.language).unwrap_or_default(),
        title: shorten(first_line.unwrap_or_default(), 80),
        recording,
        overruled: waivers.chain(acceptance(recording).map(|line| line.to_string())).collect(),
        spend: terms
            .map(|terms| rounds::spend(terms, &all, recording.total_spent()).to_string())
            .unwrap_or_default(),
        legs,
    }
}

fn leg_view<'r>(leg: &'r RecordedLeg, anchors: &mut impl Iterator<Item = usize>) -> LegView<'r> {
    let terms = &leg.terms;
    let views: Vec<_> =
        leg.cases().zip(anchors).map(|(case, anchor)| round_view(&case, anchor)).collect();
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
        rows.push((format!("$ {gate}"), cells.collect()));
    }
    for (number, label) in (1..).zip(rounds::criteria(terms, 160)) {
        rows.push((label, by_judge(&|opinion| rounds::mark(opinion, number))));
    }
    rows.push((terms.language.verdict(), by_judge(&|opinion| Some(opinion.verdict))));
    LegView { terms, judges: judge_names(&terms.panel), rows, rounds: views }
}

fn round_view<'r>(case: &Case<'r>, anchor: usize) -> RoundView<'r> {
    let recorded = case.recorded;
    let terms = &case.leg.terms;
    let (outcome, why) = decisions::recorded(case);
    RoundView {
        anchor,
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
