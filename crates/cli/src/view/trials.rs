//! Formats the trials that ran in the sandbox, and the evidence behind a met goal.

use std::collections::BTreeSet;

use judgectl_core::goal::terms::Terms;
use judgectl_core::judge::reply::Verdict;
use judgectl_core::round::proof::{self, Comparison};
use judgectl_core::round::record::{Answer, RoundRecord};
use judgectl_evidence::Masked;
use judgectl_evidence::trial::{Trial, TrialRun};
use judgectl_messages::Language;

use super::{Line, Tone, clip, duration, project_tests, script_line, shorten};

const SCRIPT_COLUMNS: usize = 100;
/// How many lines of a script the terminal shows.
const SCRIPT_LINES: usize = 40;

/// Explains why a goal is met: which commands ran, and which criteria were judged only by reading.
pub fn release(terms: &Terms, round: &RoundRecord) -> String {
    let language = terms.language;
    let mut sentences = vec![release_briefly(language, round)];
    let gates = round.gates.iter().map(|gate| format!("`{}`", script_line(&gate.command, 60)));
    let gates = gates.collect::<Vec<_>>().join(", ");
    if !gates.is_empty() {
        sentences.push(language.gates_run(&gates));
    } else if round.tests.is_empty() {
        sentences.push(language.no_tests_run());
    }
    sentences.extend(round.tests.iter().map(|test| project_tests::result(language, test)));
    sentences.extend(proof_sentences(terms, round));
    sentences.extend(failed_citations(terms, round));
    sentences.extend(
        terms
            .goal
            .waived
            .iter()
            .map(|waiver| language.waived(waiver.criterion, &waiver.reason).trim().into()),
    );
    sentences.join(&language.between_sentences())
}

/// Says in one sentence that a goal is met, and names any standby judge that answered in place of
/// another.
pub fn release_briefly(language: Language, round: &RoundRecord) -> String {
    let met = if round.gates.is_empty() {
        language.released_without_gates()
    } else {
        language.released()
    };
    let by_standbys = round.answers.iter().filter(|answer| answer.judge != *answer.seat());
    let standbys =
        by_standbys.map(|answer| language.standby_answered(&answer.judge, answer.seat()));
    Vec::from_iter([met].into_iter().chain(standbys)).join(&language.between_sentences())
}

/// Returns a sentence for each trial that a judge cites for an OK verdict although the trial
/// failed.
pub fn failed_citations(terms: &Terms, round: &RoundRecord) -> Vec<String> {
    let sentences = round.answers.iter().flat_map(|answer| {
        answer.failed_citations(terms).into_iter().filter_map(|trial| {
            let ending = trial.after.as_ref()?.ending.to_string();
            Some(terms.language.cited_trial_fails(&answer.judge, &trial.id.to_string(), &ending))
        })
    });
    sentences.collect()
}

pub fn comparison(language: Language, comparison: Comparison) -> String {
    match comparison {
        Comparison::FailedBefore => language.failed_before(),
        Comparison::PassedBefore => language.passed_before(),
        Comparison::Unknown => language.not_compared(),
    }
}

/// Says for each criterion whether a trial showed it, and how that trial did before the work.
fn proof_sentences(terms: &Terms, round: &RoundRecord) -> Vec<String> {
    let language = terms.language;
    let proofs = proof::of(round, terms);
    let names = |comparison: Option<Comparison>| {
        let matching = proofs.iter().filter(|proof| proof.comparison() == comparison);
        let name = |criterion| match terms.goal.listed.as_slice() {
            [] => language.goal_as_a_whole(),
            _ => format!("C{criterion}"),
        };
        let names: Vec<_> = matching.map(|proof| name(proof.criterion)).collect();
        (!names.is_empty()).then(|| names.join(", "))
    };
    let shown = [Comparison::FailedBefore, Comparison::PassedBefore, Comparison::Unknown];
    let shown = shown.into_iter().filter_map(|result| {
        Some(language.shown_by_trial(&names(Some(result))?, &comparison(language, result)))
    });
    shown.chain(names(None).map(|names| language.shown_by_reading(&names))).collect()
}

/// Returns the trials that a round's summary lists: the counterexamples that still fail, and those
/// that the judges cite. For a judge that objects and cites nothing, it lists all of its trials.
pub fn cited<'r>(terms: &Terms, round: &'r RoundRecord) -> Vec<(&'r str, &'r Trial)> {
    let repeated = round.counterexamples.iter().map(|each| (each.judge.as_str(), &each.trial));
    let of_answer = |answer: &'r Answer| {
        let mut trials = answer.cited_trials(terms);
        if trials.is_empty() && answer.opinion(terms).verdict != Verdict::Ok {
            trials.extend(&answer.trials);
        }
        trials.into_iter().map(|trial| (answer.judge.as_str(), trial))
    };
    repeated.chain(round.answers.iter().flat_map(of_answer)).collect()
}

/// Tells the person how to share the hidden files that failed commands have named, if any have.
pub fn sharing_hint<'a>(
    language: Language,
    hidden: impl Iterator<Item = &'a Masked>,
) -> Option<Line> {
    let names: BTreeSet<_> =
        hidden.map(|name| format!("`{}`", shorten(name, SCRIPT_COLUMNS))).collect();
    let list = Vec::from_iter(names).join(", ");
    (!list.is_empty())
        .then(|| Line::new().with(language.hidden_files_may_be_needed(&list), Tone::Warn))
}

/// Describes how a trial ended, such as "exit 1 before, exit 0 now".
pub fn endings(language: Language, trial: &Trial) -> String {
    let ending = |run: &TrialRun| run.ending.to_string();
    match (trial.before.as_ref().map(ending), trial.after.as_ref().map(ending)) {
        (Some(before), Some(after)) => language.before_and_now(&before, &after),
        (Some(before), None) => language.only_before(&before),
        (None, after) => after.unwrap_or_default(),
    }
}

/// Formats a trial on one line, with the start of its script.
pub fn trial_line(language: Language, judge: &str, trial: &Trial) -> Line {
    trial_heading(language, judge, trial).text(script_line(&trial.script.shown, SCRIPT_COLUMNS))
}

/// Formats a trial with its script. A multi-line script is shown on separate lines.
pub fn trial_lines(language: Language, judge: &str, trial: &Trial) -> Vec<Line> {
    let script = trial.script.shown.trim_end();
    if !script.contains('\n') {
        return vec![trial_line(language, judge, trial)];
    }
    let mut lines = vec![trial_heading(language, judge, trial)];
    let row = |text| Line::new().with("  │ ", Tone::Dim).text(clip(text, 3 * SCRIPT_COLUMNS));
    lines.extend(script.lines().take(SCRIPT_LINES).map(row));
    lines.extend(script.lines().nth(SCRIPT_LINES).map(|_| row("…")));
    lines
}

fn trial_heading(language: Language, judge: &str, trial: &Trial) -> Line {
    let tone = if trial.passes() { Tone::Good } else { Tone::Warn };
    let result = format!("{}, {}", endings(language, trial), duration(trial.duration()));
    heading(&format!("[{}] {}", trial.id, language.trial_for(judge)), &result, tone)
}

pub fn running_line(language: Language, judge: &str, script: &str) -> Line {
    heading(&language.trial_for(judge), &language.running(), Tone::Warn)
        .text(script_line(script, SCRIPT_COLUMNS))
}

fn heading(label: &str, result: &str, tone: Tone) -> Line {
    Line::new().with(format!("{label} "), Tone::Dim).with(format!("({result}) "), tone)
}
