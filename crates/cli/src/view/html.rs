//! Recordings as one page, with no script and nothing fetched.

use askama::Template;
use judgectl_core::goal::terms::Terms;
use judgectl_core::judge::reply::{Opinion, Verdict};
use judgectl_core::recording::{Case, RecordedLeg, RecordedRound, Recording};
use judgectl_core::round::decision::Outcome;
use judgectl_core::round::record::{Answer, Attempt};
use judgectl_evidence::evidence::FileDiff;
use judgectl_evidence::plain;
use judgectl_messages::Language;

use super::duration;
use super::overview::{Row, headings};
use super::rounds::{self, gate_verdict, sign};
use super::story::{acceptance, seats};
use super::trials::test_result;

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'r> {
    say: Language,
    title: String,
    /// Empty on the page of a single run.
    table: &'r [Row],
    runs: Vec<RunView<'r>>,
}

struct RunView<'r> {
    say: Language,
    title: String,
    recording: &'r Recording,
    spend: String,
    /// Where the person overruled the judges, and why.
    overruled: Vec<String>,
    legs: Vec<LegView<'r>>,
}

struct LegView<'r> {
    terms: &'r Terms,
    judges: String,
    /// A row of the grid for each gate, each criterion and the verdict. A gate has one cell a round.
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

pub fn page(recordings: &[Recording], table: &[Row]) -> askama::Result<String> {
    let mut anchors = 1..;
    let runs: Vec<_> = recordings.iter().map(|it| run_view(it, &mut anchors)).collect();
    let say = runs.first().map(|run| run.say).unwrap_or_default();
    let title = match (&runs[..], table) {
        ([only], []) => only.title.clone(),
        _ => say.outcome(),
    };
    // A page is also read with `cat`, and control characters are not valid HTML.
    Ok(plain(&Page { say, title, table, runs }.render()?.replace('\x1b', "␛")).into())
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
        terms.goal.waived.iter().map(|it| terms.language.waived(it.criterion, &it.reason))
    });
    RunView {
        say: terms.map(|terms| terms.language).unwrap_or_default(),
        title: super::shorten(first_line.unwrap_or_default(), 80),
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
        let seats =
            views.iter().flat_map(|view| (0..terms.panel.len()).map(|seat| view.answers.get(seat)));
        seats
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
    LegView { terms, judges: seats(&terms.panel), rows, rounds: views }
}

fn round_view<'r>(case: &Case<'r>, anchor: usize) -> RoundView<'r> {
    let (recorded, terms) = (case.recorded, &case.leg.terms);
    let (outcome, why) = rounds::recorded(case);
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
