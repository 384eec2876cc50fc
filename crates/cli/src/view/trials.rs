//! What ran in the sandbox, and what a release rests on.

use judgectl_core::goal::terms::Terms;
use judgectl_core::round::record::RoundRecord;
use judgectl_evidence::trial::{TestResult, TestRun, Trial};
use judgectl_messages::Language;

use super::{Line, Tone, duration, shorten};

const COMMAND_COLUMNS: usize = 200;

/// The sentences of a release: what was run, and what was only read.
pub fn release(terms: &Terms, round: &RoundRecord) -> String {
    let say = terms.language;
    let mut sentences =
        vec![if round.gates.is_empty() { say.released_without_gates() } else { say.released() }];
    let gates = round.gates.iter().map(|gate| format!("`{}`", shorten(&gate.command, 60)));
    let gates = gates.collect::<Vec<_>>().join(", ");
    if !gates.is_empty() {
        sentences.push(say.gates_run(&gates));
    } else if round.tests.is_empty() {
        sentences.push(say.no_tests_run());
    }
    sentences.extend(round.tests.iter().map(|test| test_result(say, test)));
    let (tried, read): (Vec<_>, Vec<_>) = (1..=terms.goal.criteria().len())
        .filter(|&it| !terms.goal.is_waived(it))
        .partition(|&number| round.has_trial_for(number));
    let names = |numbers: &[usize]| match terms.goal.listed.as_slice() {
        [] => say.goal_as_a_whole(),
        _ => numbers.iter().map(|number| format!("C{number}")).collect::<Vec<_>>().join(", "),
    };
    sentences.extend((!tried.is_empty()).then(|| say.shown_by_trial(&names(&tried))));
    sentences.extend((!read.is_empty()).then(|| say.shown_by_reading(&names(&read))));
    sentences.extend(
        terms.goal.waived.iter().map(|it| say.waived(it.criterion, &it.reason).trim().into()),
    );
    sentences.join(&say.between_sentences())
}

pub fn test_result(say: Language, test: &TestRun) -> String {
    let command = &test.run.command;
    match test.result {
        TestResult::Passed => say.tests_passed(command),
        TestResult::Broken => say.tests_broken(command),
        TestResult::Red => say.tests_red(command),
        TestResult::NoTests => say.tests_empty(command),
        TestResult::TooSlow => say.tests_too_slow(command),
        TestResult::CannotRun => say.tests_cannot_run(command),
    }
}

pub fn test_line(say: Language, test: &TestRun) -> Line {
    let tone = match test.result {
        TestResult::Passed => Tone::Good,
        TestResult::Broken => Tone::Bad,
        _ => Tone::Warn,
    };
    Line::new().with(format!("{} ", say.tests()), tone).text(test_result(say, test))
}

pub fn trial_line(say: Language, judge: &str, trial: &Trial) -> Line {
    let tone = if trial.exit == Some(0) { Tone::Good } else { Tone::Warn };
    let result = format!("{}, {}", trial.ending, duration(trial.duration));
    labelled(say, judge, (result, tone), &trial.command)
}

pub fn running_line(say: Language, judge: &str, command: &str) -> Line {
    labelled(say, judge, (say.running(), Tone::Warn), command)
}

fn labelled(say: Language, judge: &str, (result, tone): (String, Tone), command: &str) -> Line {
    let label = Line::new().with(format!("{} ", say.trial_for(judge)), Tone::Dim);
    label.with(format!("({result}) "), tone).text(shorten(command, COMMAND_COLUMNS))
}
