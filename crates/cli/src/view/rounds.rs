//! One round, in brief and in full.

use judgectl_core::goal::terms::{Spend, Terms};
use judgectl_core::judge::reply::{Opinion, Subject, Verdict};
use judgectl_core::recording::Case;
use judgectl_core::round::decision::{Decision, History, Outcome};
use judgectl_core::round::record::RoundRecord;
use judgectl_core::run::Run;
use judgectl_evidence::Masked;
use judgectl_evidence::change::ChangeKind;
use judgectl_evidence::check::CheckRun;
use judgectl_evidence::evidence::Evidence;
use judgectl_messages::Language;

use super::{Line, Tone, duration, pad, shorten, trials, widest};

const BRIEF_COLUMNS: usize = 300;
const GATE_LINES: usize = 8;

pub fn title(terms: &Terms, after: u32, number: u32) -> String {
    let say = terms.language;
    match terms.limits.rounds {
        _ if terms.mode.is_review() => say.review(),
        Some(rounds) if after == 0 => say.round_of(number, rounds),
        Some(_) if number <= after => say.round_again(number),
        Some(rounds) => say.round_since(number, number - after, rounds),
        None => say.round(number),
    }
}

pub fn counted(rounds: u32, say: Language) -> String {
    if rounds == 1 { say.one_round() } else { say.rounds(rounds) }
}

pub fn next_title(run: &Run) -> String {
    title(run.terms(), run.leg().after, run.next_round_number(true))
}

pub fn gate_verdict(gate: &CheckRun) -> Verdict {
    if gate.passed { Verdict::Ok } else { Verdict::Ng }
}

/// Every verdict on one line, and then each reason.
pub fn brief(terms: &Terms, after: u32, round: &RoundRecord) -> Vec<Line> {
    let (say, opinions) = (terms.language, round.opinions(terms));
    let gates = round.all_gates().map(gate_verdict).max().map(|worst| (say.gates(), worst));
    let judges = opinions.iter().map(|(name, opinion)| (name.to_string(), opinion.verdict));
    let headline = Line::new().with(title(terms, after, round.number), Tone::Strong);
    let headline = gates.into_iter().chain(judges).fold(headline, |line, (name, verdict)| {
        line.with(" · ", Tone::Dim).text(name + " ").with(verdict.label(), verdict)
    });

    let reason = |name: &str, text: &str| {
        Line::new().with(format!("  {name}: "), Tone::Dim).text(shorten(text, BRIEF_COLUMNS))
    };
    let mut lines = vec![headline];
    lines.extend(
        round
            .failed_gates()
            .map(|gate| reason(&say.gate(), &format!("{} ({})", gate.command, gate.ending))),
    );
    lines.extend(other_checkouts(say, round).map(Line::indented));
    let tests = round.tests.iter().map(|test| trials::test_line(say, test));
    let tried = round.trials().map(|(judge, trial)| trials::trial_line(say, judge, trial));
    lines.extend(tests.chain(tried).map(Line::indented));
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

/// The criterion-by-judge table under `title`, the reasons, the gates and the findings.
pub fn full(terms: &Terms, round: &RoundRecord, title: &str, columns: usize) -> Vec<Line> {
    let (say, opinions) = (terms.language, round.opinions(terms));
    let mut blocks = match opinions.as_slice() {
        [] if title.is_empty() => Vec::new(),
        [] => vec![vec![Line::new().with(title, Tone::Strong)]],
        opinions => vec![table(terms, opinions, title, columns), reasons(terms, opinions)],
    };
    blocks.push(round.gates.iter().flat_map(|gate| gate_lines(gate, &say.gate())).collect());
    blocks.push(other_checkouts(say, round).into_iter().collect());
    let tests = round.tests.iter().flat_map(|test| {
        with_output(trials::test_line(say, test), (!test.run.passed).then_some(&test.run.output))
    });
    let tried = round.trials().flat_map(|(judge, trial)| {
        with_output(trials::trial_line(say, judge, trial), Some(&trial.output))
    });
    blocks.push(tests.chain(tried).collect());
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

/// Names the other checkouts that hold a part of the work, if there are any.
fn other_checkouts(say: Language, round: &RoundRecord) -> Option<Line> {
    let folders = &round.facts.other_checkouts;
    let text = say.other_checkouts(&joined_by_commas(folders.iter()));
    (!folders.is_empty()).then(|| Line::new().with(text, Tone::Bad))
}

fn gate_lines(gate: &CheckRun, label: &str) -> Vec<Line> {
    let verdict = gate_verdict(gate);
    let text = format!("{} ({}, {})", gate.command, gate.ending, duration(gate.duration));
    let head =
        Line::plain(format!("{label} ")).with(format!("{} ", verdict.label()), verdict).text(text);
    with_output(head, (!gate.passed).then_some(&gate.output))
}

/// `head`, and under it the end of the output.
fn with_output(head: Line, output: Option<&Masked>) -> Vec<Line> {
    let Some(output) = output else { return vec![head] };
    let output = output.parts(|text| text.lines().filter(|line| !line.trim().is_empty()).collect());
    let tail = output[output.len().saturating_sub(GATE_LINES)..].iter();
    [head]
        .into_iter()
        .chain(tail.map(|line| Line::plain("  ").with(line.clip(BRIEF_COLUMNS), Tone::Dim)))
        .collect()
}

/// A judge's word on criterion `number`, where it gave one.
pub fn mark(opinion: &Opinion, number: usize) -> Option<Verdict> {
    opinion.criteria.get(&number).map(|mark| mark.verdict)
}

/// A table's label for each criterion. A review has a request, which is none.
pub fn criteria(terms: &Terms, columns: usize) -> Vec<String> {
    let criteria = (1..).zip(terms.goal.criteria()).filter(|_| terms.mode.is_goal());
    criteria.map(|(number, text)| shorten(&format!("C{number} {text}"), columns)).collect()
}

fn table(terms: &Terms, opinions: &[(&str, Opinion)], title: &str, columns: usize) -> Vec<Line> {
    let labels = criteria(terms, columns);
    let verdict = terms.language.verdict();
    let cell = widest(opinions.iter().map(|(name, _)| *name)).clamp(5, 16) + 2;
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
    let say = terms.language;
    let indent = widest(opinions.iter().map(|(name, _)| *name)) + 2;
    let lines = opinions.iter().flat_map(|(name, opinion)| {
        let next = opinion.next.iter().filter(|next| **next != opinion.reason);
        let texts = (opinion.reason.lines().take(30).map(str::to_owned))
            .chain(next.map(|next| format!("{}: {next}", say.next())))
            .chain(opinion.notes.iter().map(|note| format!("{}: {note}", say.note())));
        texts.enumerate().map(move |(index, text)| {
            let name = pad(if index == 0 { name } else { "" }, indent);
            Line::new().with(name, Tone::Strong).text(shorten(&text, 4 * BRIEF_COLUMNS))
        })
    });
    lines.collect()
}

/// The changed files, on one line.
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

/// Time, spend and tokens, and whose spend is not counted.
pub fn spend(terms: &Terms, rounds: &[&RoundRecord], Spend { time, usd }: Spend) -> Line {
    let say = terms.language;
    let answers = || rounds.iter().flat_map(|round| &round.answers);
    let mut usage = judgectl_core::judge::Usage::default();
    answers().for_each(|answer| usage += &answer.usage);
    let has_no_price =
        |name: &&str| answers().any(|answer| answer.judge == *name && answer.usage.usd.is_none());
    let unpriced: Vec<&str> =
        terms.panel.iter().map(|seat| seat.name.as_str()).filter(has_no_price).collect();

    let mut parts = vec![say.spent(&duration(time), usd)];
    parts.extend((!unpriced.is_empty()).then(|| say.unpriced(&unpriced.join(", "))));
    parts.extend(
        (usage.input_tokens > 0).then(|| say.tokens(usage.input_tokens, usage.output_tokens)),
    );
    Line::new().with(parts.join(" · "), Tone::Dim)
}

/// Why things stand as `decision` says. `round` is the one that made it, if one did.
pub fn explain(decision: Decision, history: History, round: Option<&RoundRecord>) -> String {
    let (terms, none) = (history.terms, RoundRecord::default());
    let (say, round) = (terms.language, round.unwrap_or(&none));
    if terms.mode.is_review() {
        return match decision {
            Decision::Released => say.review_passed(),
            Decision::WorkRemains => say.review_sent_back(),
            Decision::RoundLimit => say.review_capped(),
            _ => say.review_failed(),
        };
    }
    let subject = |subject: Subject| match subject {
        Subject::WholeGoal => say.goal_as_a_whole(),
        Subject::Criterion(number) => format!("C{number}"),
    };
    let (gates, criteria) = history.failures(round);
    let failing = joined_by_commas(
        gates.iter().map(|gate| format!("`{gate}`")).chain(criteria.into_iter().map(subject)),
    );
    let limit =
        |text: String| if failing.is_empty() { text } else { text + &say.still_failing(&failing) };
    match decision {
        Decision::Released => trials::release(terms, round),
        Decision::WorkRemains => say.work_remains(),
        Decision::RoundLimit => {
            limit(say.round_limit(&counted(terms.limits.rounds.unwrap_or_default(), say)))
        }
        Decision::TimeLimit => {
            limit(say.time_limit(&duration(terms.limits.time.unwrap_or_default())))
        }
        Decision::CostLimit => limit(say.cost_limit(terms.limits.usd.unwrap_or_default())),
        Decision::Stalled => {
            let is_alike = |earlier: &&&RoundRecord| earlier.facts.files == round.facts.files;
            match history.earlier.iter().rev().take_while(is_alike).last() {
                Some(first) => say.stalled(&failing, round.number, first.number),
                None => {
                    let first = history.earlier.iter().find(is_alike).map_or(0, |it| it.number);
                    say.going_in_circles(&failing, round.number, first)
                }
            }
        }
        Decision::Split => history
            .lasting_split(round)
            .map_or_else(|| say.work_remains(), |(judge, on)| say.split(judge, &subject(on))),
        Decision::Asked => {
            let mut opinions = round.opinions(terms).into_iter();
            let asked = opinions.find(|(_, opinion)| opinion.verdict == Verdict::Ask);
            let (judge, question) =
                asked.map(|(judge, it)| (judge, it.next.unwrap_or(it.reason))).unwrap_or_default();
            say.asked(judge, &shorten(&question, BRIEF_COLUMNS))
        }
        Decision::GateCannotStart => say.gate_cannot_start(&joined_by_commas(
            round.facts.cannot_start.iter().map(|gate| format!("`{gate}`")),
        )),
        Decision::GateAlreadyFailing => say.gate_already_failing(&failing),
        Decision::PlanMode => say.plan_mode(),
        Decision::Refused => say.refused(),
        Decision::ProtectedPath => {
            say.protected_path(&joined_by_commas(round.blocking_findings().map(|it| &it.path)))
        }
        Decision::StateEdited => say.state_edited(),
        Decision::NoVerdict => {
            let failed = round
                .opinions(terms)
                .into_iter()
                .filter(|(_, opinion)| opinion.verdict == Verdict::Error);
            say.no_verdict(&joined_by_commas(failed.map(|(name, _)| name)))
        }
        Decision::FilesMoving => say.files_moving(&joined_by_commas(round.facts.moving.iter())),
        Decision::NotJudged => say.not_judged(),
        Decision::Contradictory => say.contradictory(),
        Decision::Accepted => say.accepted(),
        Decision::Stopped => say.stopped(),
        Decision::Cleared => say.cleared(),
        Decision::Replaced => say.replaced(),
        Decision::Interrupted => say.interrupted(),
    }
}

fn joined_by_commas(items: impl Iterator<Item: ToString>) -> String {
    shorten(&items.map(|it| it.to_string()).collect::<Vec<_>>().join(", "), BRIEF_COLUMNS)
}

/// A recorded round's outcome, and why.
pub fn recorded(case: &Case) -> (Outcome, String) {
    let (outcome, cause) = case.ruling();
    let why = cause.map(|cause| explain(cause, case.history(), Some(&case.recorded.round)));
    (outcome, why.unwrap_or_default())
}

/// The outcome's name, and why.
pub fn ruling(outcome: Outcome, why: &str) -> Line {
    Line::new().with(format!("[{outcome}] "), outcome).text(why)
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
