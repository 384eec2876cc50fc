//! Formats the tests and trials that ran in the sandbox, and the evidence behind a met goal.

use judgectl_core::goal::terms::Terms;
use judgectl_core::round::record::RoundRecord;
use judgectl_evidence::trial::{TestResult, TestRun, Trial};
use judgectl_messages::Language;

use super::{Line, Tone, duration, shorten};

const COMMAND_COLUMNS: usize = 200;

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
    sentences.extend(round.tests.iter().map(|test| test_result(language, test)));
    let (tried, read): (Vec<_>, Vec<_>) = (1..=terms.goal.criteria().len())
        .filter(|&number| !terms.goal.is_waived(number))
        .partition(|&number| round.has_trial_for(number));
    let names = |numbers: &[usize]| match terms.goal.listed.as_slice() {
        [] => language.goal_as_a_whole(),
        _ => numbers.iter().map(|number| format!("C{number}")).collect::<Vec<_>>().join(", "),
    };
    sentences.extend((!tried.is_empty()).then(|| language.shown_by_trial(&names(&tried))));
    sentences.extend((!read.is_empty()).then(|| language.shown_by_reading(&names(&read))));
    sentences.extend(
        terms
            .goal
            .waived
            .iter()
            .map(|waiver| language.waived(waiver.criterion, &waiver.reason).trim().into()),
    );
    sentences.join(&language.between_sentences())
}

pub fn test_result(language: Language, test: &TestRun) -> String {
    let command = &test.run.command;
    match test.result {
        TestResult::Passed => language.tests_passed(command),
        TestResult::Broken => language.tests_broken(command),
        TestResult::Red => language.tests_red(command),
        TestResult::NoTests => language.tests_empty(command),
        TestResult::TooSlow => language.tests_too_slow(command),
        TestResult::CannotRun => language.tests_cannot_run(command),
    }
}

pub fn test_line(language: Language, test: &TestRun) -> Line {
    let tone = match test.result {
        TestResult::Passed => Tone::Good,
        TestResult::Broken => Tone::Bad,
        _ => Tone::Warn,
    };
    Line::new().with(format!("{} ", language.tests()), tone).text(test_result(language, test))
}

pub fn trial_line(language: Language, judge: &str, trial: &Trial) -> Line {
    let tone = if trial.exit == Some(0) { Tone::Good } else { Tone::Warn };
    let result = format!("{}, {}", trial.ending, duration(trial.duration));
    labelled(language, judge, (result, tone), &trial.command)
}

pub fn running_line(language: Language, judge: &str, command: &str) -> Line {
    labelled(language, judge, (language.running(), Tone::Warn), command)
}

fn labelled(
    language: Language,
    judge: &str,
    (result, tone): (String, Tone),
    command: &str,
) -> Line {
    let label = Line::new().with(format!("{} ", language.trial_for(judge)), Tone::Dim);
    label.with(format!("({result}) "), tone).text(shorten(command, COMMAND_COLUMNS))
}
