//! Formats one round, as a short summary or in full.

use judgectl_core::goal::terms::{Spend, Terms};
use judgectl_core::judge::Usage;
use judgectl_core::judge::reply::{Opinion, Verdict};
use judgectl_core::prose;
use judgectl_core::round::record::{Answer, RoundRecord};
use judgectl_core::run::Run;
use judgectl_evidence::Masked;
use judgectl_evidence::change::ChangeKind;
use judgectl_evidence::check::CheckRun;
use judgectl_evidence::evidence::Evidence;
use judgectl_messages::Language;

use super::{Line, Tone, clip, duration, pad, project_tests, script_line, shorten, trials, widest};

/// The width to which a reason or a list is cut in a round's summary.
pub const BRIEF_COLUMNS: usize = 300;
/// How many of the last lines of a command's output are shown.
const GATE_LINES: usize = 8;
/// How many lines of a judge's reason, next step or note are shown.
const REASON_LINES: usize = 30;

/// Returns a round's title, such as "Round 2 of 10". `after` is the number of rounds that had been
/// judged when the current round limit began to count.
pub fn title(terms: &Terms, after: u32, number: u32) -> String {
    let language = terms.language;
    match terms.limits.rounds {
        _ if terms.mode.is_review() => language.review(),
        Some(rounds) if after == 0 => language.round_of(number, rounds),
        Some(_) if number <= after => language.round_again(number),
        Some(rounds) => language.round_since(number, number - after, rounds),
        None => language.round(number),
    }
}

/// Formats a number of rounds, such as "1 round" or "3 rounds".
pub fn counted(rounds: u32, language: Language) -> String {
    if rounds == 1 { language.one_round() } else { language.rounds(rounds) }
}

pub fn next_title(run: &Run) -> String {
    title(run.terms(), run.leg().after, run.next_round_number(true))
}

pub fn gate_verdict(gate: &CheckRun) -> Verdict {
    if gate.passed { Verdict::Ok } else { Verdict::Ng }
}

/// Summarizes a round: every verdict on one line, followed by a line for each reason.
pub fn brief(terms: &Terms, after: u32, round: &RoundRecord) -> Vec<Line> {
    let language = terms.language;
    let opinions = round.opinions(terms);
    let gates = round.all_gates().map(gate_verdict).max().map(|worst| (language.gates(), worst));
    let judges = opinions.iter().map(|(name, opinion)| (name.to_string(), opinion.verdict));
    let headline = Line::new().with(title(terms, after, round.number), Tone::Strong);
    let headline = gates.into_iter().chain(judges).fold(headline, |line, (name, verdict)| {
        line.with(" · ", Tone::Dim).text(name + " ").with(verdict.label(), verdict)
    });

    let reason = |name: &str, text: &str| {
        Line::new().with(format!("  {name}: "), Tone::Dim).text(shorten(text, BRIEF_COLUMNS))
    };
    let mut lines = vec![headline];
    lines.extend(round.gates.iter().filter(|gate| !gate.passed).map(|gate| {
        let command = script_line(&gate.command, BRIEF_COLUMNS);
        reason(&language.gate(), &format!("{command} ({})", gate.ending))
    }));
    lines.extend(other_checkouts(language, round).map(Line::indented));
    let tests = round.tests.iter().map(|test| project_tests::line(language, test));
    let cited = trials::cited(terms, round).into_iter();
    let cited = cited.map(|(judge, trial)| trials::trial_line(language, judge, trial));
    lines.extend(tests.chain(cited).chain(judges_skipped(language, round)).map(Line::indented));
    lines.extend(trials::sharing_hint(language, round.hidden_files()).map(Line::indented));
    for (name, opinion) in &opinions {
        lines.extend(
            (!opinion.reason.is_empty())
                .then(|| reason(name, &opinion.reason.replace('\n', " / "))),
        );
        let question = opinion
            .next
            .iter()
            .filter(|next| opinion.verdict == Verdict::Ask && **next != opinion.reason);
        lines.extend(question.chain(&opinion.notes).map(|text| reason(name, text)));
    }
    lines.extend(
        round.findings.iter().take(5).map(|finding| reason(finding.kind.name(), &finding.path)),
    );
    lines
}

/// Formats a round in full: a table of criteria by judge under `title`, and then the judges'
/// reasons, the gates, the trials and the findings.
pub fn full(terms: &Terms, round: &RoundRecord, title: &str, columns: usize) -> Vec<Line> {
    let language = terms.language;
    let opinions = round.opinions(terms);
    let mut blocks = match opinions.as_slice() {
        [] if title.is_empty() => Vec::new(),
        [] => vec![vec![Line::new().with(title, Tone::Strong)]],
        opinions => vec![table(terms, opinions, title, columns), reasons(terms, opinions)],
    };
    blocks.push(round.gates.iter().flat_map(|gate| gate_lines(gate, &language.gate())).collect());
    blocks.push(other_checkouts(language, round).into_iter().collect());
    let tests = round.tests.iter().flat_map(|test| {
        with_output(
            vec![project_tests::line(language, test)],
            (!test.run.passed).then_some(&test.run.output),
        )
    });
    let tried = round.trials().flat_map(|(judge, trial)| {
        with_output(
            trials::trial_lines(language, judge, trial),
            trial.runs().last().map(|run| &run.output),
        )
    });
    blocks.push(tests.chain(tried).chain(judges_skipped(language, round)).collect());
    blocks.push(Vec::from_iter(trials::sharing_hint(language, round.hidden_files())));
    let findings = round.findings.iter().map(|finding| {
        let tone = if finding.kind.is_blocking() { Tone::Bad } else { Tone::Warn };
        Line::new()
            .with(format!("{} ", finding.kind.name()), tone)
            .text(format!("{}: {}", finding.path, finding.evidence))
    });
    blocks.push(findings.collect());
    blocks.retain(|block: &Vec<Line>| !block.is_empty());
    blocks.join(&Line::new())
}

/// Explains why no judge was asked, if a counterexample was the reason.
fn judges_skipped(language: Language, round: &RoundRecord) -> Option<Line> {
    let line = Line::new().with(language.counterexample_remains(), Tone::Warn);
    (!round.counterexamples.is_empty()).then_some(line)
}

/// Returns a line that names the other git checkouts which hold a part of the agent's work, if
/// there are any.
pub fn other_checkouts(language: Language, round: &RoundRecord) -> Option<Line> {
    let folders = &round.facts.other_checkouts;
    let text = language.other_checkouts(&joined_by_commas(folders.iter()));
    (!folders.is_empty()).then(|| Line::new().with(text, Tone::Bad))
}

fn gate_lines(gate: &CheckRun, label: &str) -> Vec<Line> {
    let verdict = gate_verdict(gate);
    let command = script_line(&gate.command, 4 * BRIEF_COLUMNS);
    let text = format!("{command} ({}, {})", gate.ending, duration(gate.duration));
    let head =
        Line::plain(format!("{label} ")).with(format!("{} ", verdict.label()), verdict).text(text);
    with_output(vec![head], (!gate.passed).then_some(&gate.output))
}

/// Returns `head`, followed by the last lines of a command's `output`.
fn with_output(head: Vec<Line>, output: Option<&Masked>) -> Vec<Line> {
    let Some(output) = output else { return head };
    let output = output.parts(|text| text.lines().filter(|line| !line.trim().is_empty()).collect());
    let tail = output[output.len().saturating_sub(GATE_LINES)..].iter();
    head.into_iter()
        .chain(tail.map(|line| Line::plain("  ").with(line.clip(BRIEF_COLUMNS), Tone::Dim)))
        .collect()
}

/// Returns a judge's verdict on criterion `number`, if it gave one.
pub fn mark(opinion: &Opinion, number: usize) -> Option<Verdict> {
    opinion.criteria.get(&number).map(|mark| mark.verdict)
}

/// Returns a table label for each criterion of a goal. A review has no criteria, so it gets none.
pub fn criteria(terms: &Terms, columns: usize) -> Vec<String> {
    let criteria = (1..).zip(terms.goal.criteria()).filter(|_| terms.mode.is_goal());
    criteria
        .map(|(number, text)| {
            shorten(&format!("C{number} {}", prose::without_comments(text)), columns)
        })
        .collect()
}

fn table(terms: &Terms, opinions: &[(&str, Opinion)], title: &str, columns: usize) -> Vec<Line> {
    let labels = criteria(terms, columns);
    let verdict = terms.language.verdict();
    let marks = opinions.iter().flat_map(|(_, opinion)| opinion.criteria.values());
    let headings = opinions.iter().flat_map(|(name, opinion)| [*name, opinion.verdict.label()]);
    let cell = widest(headings.chain(marks.map(|mark| mark.verdict.label()))).clamp(5, 16) + 2;
    let room = columns.saturating_sub(cell * opinions.len() + 2).max(12);
    let first =
        widest(labels.iter().chain([&verdict]).map(String::as_str).chain([title])).min(room);

    let row = |label: &str, tone, cells: Vec<(String, Tone)>| {
        let start =
            Line::new().with(pad(&shorten(label, first), first), tone).yielding().text("  ");
        cells.iter().fold(start, |line, (text, tone)| line.with(pad(text, cell), *tone))
    };
    let verdicts = |pick: &dyn Fn(&Opinion) -> Option<Verdict>| {
        let shown = |verdict: Verdict| (verdict.label().into(), verdict.into());
        opinions
            .iter()
            .map(|(_, opinion)| pick(opinion).map_or(("-".into(), Tone::Dim), shown))
            .collect()
    };
    let names = opinions.iter().map(|(name, _)| (shorten(name, cell - 2), Tone::Strong));
    let mut rows = vec![row(title, Tone::Strong, names.collect())];
    for (number, label) in (1..).zip(&labels) {
        rows.push(row(label, Tone::Plain, verdicts(&|opinion| mark(opinion, number))));
    }
    rows.push(row(&verdict, Tone::Strong, verdicts(&|opinion| Some(opinion.verdict))));
    rows
}

fn reasons(terms: &Terms, opinions: &[(&str, Opinion)]) -> Vec<Line> {
    let language = terms.language;
    let indent = widest(opinions.iter().map(|(name, _)| *name)) + 2;
    let lines = opinions.iter().flat_map(|(name, opinion)| {
        let next = opinion.next.iter().filter(|next| **next != opinion.reason);
        let texts = ([opinion.reason.to_string()].into_iter())
            .chain(next.map(|next| format!("{}: {next}", language.next())))
            .chain(opinion.notes.iter().map(|note| format!("{}: {note}", language.note())))
            .flat_map(|text| Vec::from_iter(text.lines().take(REASON_LINES).map(str::to_owned)));
        texts.enumerate().map(move |(index, text)| {
            let name = pad(if index == 0 { name } else { "" }, indent);
            Line::new().with(name, Tone::Strong).text(clip(&text, 4 * BRIEF_COLUMNS))
        })
    });
    lines.collect()
}

/// Lists the changed files on one line, or returns `None` if no file changed.
pub fn changed(terms: &Terms, evidence: &Evidence) -> Option<Line> {
    let changes = evidence.changes();
    let names: Vec<String> =
        changes.map(|change| format!("{}{}", sign(change.kind), change.path)).collect();
    let label = Line::new().with(format!("{} ", terms.language.files()), Tone::Dim);
    (!names.is_empty()).then(|| label.text(shorten(&names.join(" "), BRIEF_COLUMNS)))
}

pub fn sign(kind: ChangeKind) -> &'static str {
    match kind {
        ChangeKind::Added => "+",
        ChangeKind::Modified => "~",
        ChangeKind::Removed => "-",
    }
}

/// Formats the time, cost and tokens that were used, and names the judges that report no cost.
pub fn spend(terms: &Terms, rounds: &[&RoundRecord], Spend { time, usd }: Spend) -> Line {
    let language = terms.language;
    let answers = || rounds.iter().flat_map(|round| &round.answers).flat_map(Answer::with_replaced);
    let mut usage = Usage::default();
    answers().for_each(|answer| usage += &answer.usage);
    let has_no_price =
        |name: &&str| answers().any(|answer| answer.judge == *name && answer.usage.usd.is_none());
    let unpriced: Vec<&str> =
        terms.judges().map(|judge| judge.name.as_str()).filter(has_no_price).collect();

    let mut parts = vec![language.spent(&duration(time), usd)];
    parts.extend((!unpriced.is_empty()).then(|| language.unpriced(&unpriced.join(", "))));
    parts.extend(
        (usage.input_tokens > 0).then(|| language.tokens(usage.input_tokens, usage.output_tokens)),
    );
    Line::new().with(parts.join(" · "), Tone::Dim)
}

/// Joins items with commas, and shortens the result to fit a round's summary.
pub fn joined_by_commas(items: impl Iterator<Item: ToString>) -> String {
    shorten(&items.map(|item| item.to_string()).collect::<Vec<_>>().join(", "), BRIEF_COLUMNS)
}

#[cfg(test)]
mod tests {
    use judgectl_core::goal::Goal;
    use judgectl_core::goal::terms::Limits;

    use super::*;

    #[test]
    fn a_title_counts_on_after_a_resume() {
        let terms = |rounds| Terms {
            goal: Goal::default(),
            mode: Default::default(),
            gates: Vec::new(),
            protect: Vec::new(),
            panel: Vec::new(),
            limits: Limits { rounds, ..Limits::none(0) },
            language: Language::English,
            trials: Default::default(),
            sandbox: None,
            standbys: Vec::new(),
            tests: Vec::new(),
            keeps_tests: false,
        };
        for (rounds, after, number, expected) in [
            (Some(3), 0, 2, "Round 2 of 3"),
            (Some(3), 3, 3, "Round 3, judged again"),
            (Some(3), 3, 4, "Round 4 (1 of 3 more)"),
            (Some(5), 3, 8, "Round 8 (5 of 5 more)"),
            (None, 0, 1, "Round 1"),
        ] {
            assert_eq!(title(&terms(rounds), after, number), expected);
        }
    }
}
