//! Formats the trials that ran in the sandbox, and the evidence behind a met goal.

use std::collections::BTreeSet;

use judgectl_core::goal::terms::Terms;
use judgectl_core::judge::reply::Verdict;
use judgectl_core::round::proof::{self, Comparison};
use judgectl_core::round::record::{Answer, RoundRecord};
use judgectl_evidence::Masked;
use judgectl_evidence::trial::{Trial, TrialRun};
use judgectl_messages::Language;

use super::{Line, Tone, duration, project_tests, shorten};

const SCRIPT_COLUMNS: usize = 100;

/// Explains why a goal is met: which commands ran, and which criteria were judged only by reading.
pub fn release(terms: &Terms, round: &RoundRecord) -> String {
    let language = terms.language;
    let mut sentences = vec![if round.gates.is_empty() {
        language.released_without_gates()
    } else {
        language.released()
    }];
    let gates = round.gates.iter().map(|gate| format!("`{}`", shorten(&gate.command, 60)));
    let gates = gates.collect::<Vec<_>>().join(", ");
    if !gates.is_empty() {
        sentences.push(language.gates_run(&gates));
    } else if round.tests.is_empty() {
        sentences.push(language.no_tests_run());
    }
    sentences.extend(round.tests.iter().map(|test| project_tests::result(language, test)));
    sentences.extend(proof_sentences(terms, round));
    sentences.extend(
        terms
            .goal
            .waived
            .iter()
            .map(|waiver| language.waived(waiver.criterion, &waiver.reason).trim().into()),
    );
    sentences.join(&language.between_sentences())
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
    let shown = [
        (Comparison::FailedBefore, language.failed_before()),
        (Comparison::PassedBefore, language.passed_before()),
        (Comparison::Unknown, language.not_compared()),
    ];
    let shown = shown.into_iter().filter_map(|(comparison, result)| {
        Some(language.shown_by_trial(&names(Some(comparison))?, &result))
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

pub fn trial_line(language: Language, judge: &str, trial: &Trial) -> Line {
    let tone = if trial.passes() { Tone::Good } else { Tone::Warn };
    let result = format!("{}, {}", endings(language, trial), duration(trial.duration()));
    let label = format!("[{}] {}", trial.id, language.trial_for(judge));
    labelled(&label, (result, tone), &trial.script.shown)
}

pub fn running_line(language: Language, judge: &str, command: &str) -> Line {
    labelled(&language.trial_for(judge), (language.running(), Tone::Warn), command)
}

fn labelled(label: &str, (result, tone): (String, Tone), script: &str) -> Line {
    let label = Line::new().with(format!("{label} "), Tone::Dim);
    label.with(format!("({result}) "), tone).text(shorten(script, SCRIPT_COLUMNS))
}
