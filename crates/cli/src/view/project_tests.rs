//! Puts the results of the project's own tests into words.

use judgectl_evidence::Masked;
use judgectl_evidence::test_run::{Breakage, TestCounts, TestResult, TestRun};
use judgectl_messages::Language;

use super::{Line, Tone, shorten};

/// The most tests that one sentence names. The JSON report names more.
const MAX_NAMES: usize = 5;
const NAME_COLUMNS: usize = 100;

/// Describes what a test command showed in a round.
pub fn result(language: Language, test: &TestRun) -> String {
    let TestCounts { failed, excused, .. } = test.counts.unwrap_or_default();
    let some_by_agent =
        test.result == TestResult::Passed && test.agent_output.is_some() && test.counts.is_some();
    let sentences = [
        Some(headline(language, test)),
        names(language, &test.newly_failing, failed.saturating_sub(excused))
            .map(|names| language.newly_failing(&names)),
        names(language, &test.not_compared, 0)
            .map(|names| language.failing_and_not_compared(&names)),
        names(language, &test.failing_before, excused).map(|names| language.failing_before(&names)),
        names(language, &test.flaky, 0).map(|names| language.flaky_tests(&names)),
        some_by_agent.then(|| language.some_tests_passed_for_agent()),
    ];
    Vec::from_iter(sentences.into_iter().flatten()).join(&language.between_sentences())
}

pub fn line(language: Language, test: &TestRun) -> Line {
    let tone = match test.result {
        TestResult::Passed => Tone::Good,
        TestResult::Broken => Tone::Bad,
        _ => Tone::Warn,
    };
    Line::new().with(format!("{} ", language.tests()), tone).text(result(language, test))
}

/// Describes the result of running a test command once before the agent's first turn, which shows
/// whether later rounds can run it.
pub fn first_try(language: Language, test: &TestRun) -> Line {
    let command = &test.run.command;
    let TestCounts { passed, failed, .. } = test.counts.unwrap_or_default();
    let runs = language.tests_run_in_sandbox(command, &counts(language, test));
    let (text, tone) = match test.result {
        TestResult::NoTests => (language.tests_empty(command), Tone::Warn),
        TestResult::CannotRun => {
            let last_line = test.run.output.lines().rfind(|line| !line.trim().is_empty());
            let cause = last_line.map_or(test.run.ending.to_string(), |line| shorten(line, 160));
            (language.tests_do_not_run_in_sandbox(command, &cause), Tone::Warn)
        }
        TestResult::Unfinished if passed == 0 => {
            (language.tests_are_slow_to_start(command), Tone::Dim)
        }
        _ if failed > 0 => (
            runs + &language.between_sentences() + &language.old_failures_are_excused(),
            Tone::Warn,
        ),
        _ => (runs, Tone::Dim),
    };
    Line::new().with(text, tone)
}

fn headline(language: Language, test: &TestRun) -> String {
    let command = &test.run.command;
    let counts = &counts(language, test);
    match (test.result, test.breakage) {
        (TestResult::Passed, _) if test.agent_output.is_some() && test.counts.is_none() => {
            language.tests_passed_for_agent(command)
        }
        (TestResult::Passed, _) if test.run.passed && test.failing_before.is_empty() => {
            language.tests_passed(command, counts)
        }
        (TestResult::Passed, _) => language.tests_have_no_new_failure(command, counts),
        (TestResult::Broken, None) => language.tests_broken(command, counts),
        (TestResult::Broken, Some(Breakage::Gone)) => language.tests_gone(command),
        (TestResult::Broken, Some(Breakage::Hangs)) => language.tests_hang(command),
        (TestResult::Broken, Some(Breakage::Weakened)) => language.tests_weakened(command),
        (TestResult::Red, _) => language.tests_red(command, counts),
        (TestResult::NoTests, _) => language.tests_empty(command),
        (TestResult::TooSlow, _) => language.tests_too_slow(command, counts),
        (TestResult::Unfinished, _) => language.tests_unfinished(command, counts),
        (TestResult::CannotRun, _) => language.tests_cannot_run(command),
        (TestResult::AgentMustRun, _) => language.tests_are_for_agent(command),
        (TestResult::NotRun, _) => language.tests_were_not_run(command),
    }
}

/// Formats the numbers of passed, failed and skipped tests in parentheses. Returns an empty string
/// if the test runner's output named no tests.
fn counts(language: Language, test: &TestRun) -> String {
    let Some(TestCounts { passed, failed, skipped, total, .. }) = test.counts else {
        return String::new();
    };
    let parts = [
        Some(language.count_passed(passed)),
        (failed > 0).then(|| language.count_failed(failed)),
        (skipped > 0).then(|| language.count_skipped(skipped)),
        total.map(|total| language.count_of_total(total)),
    ];
    language.in_parentheses(
        &Vec::from_iter(parts.into_iter().flatten()).join(&language.between_counts()),
    )
}

/// Lists the first few names in `tests`, and says how many more there are. `count` is the total, of
/// which `tests` may hold only some.
fn names(language: Language, tests: &[Masked], count: usize) -> Option<String> {
    let shown: Vec<_> =
        tests.iter().take(MAX_NAMES).map(|name| shorten(name, NAME_COLUMNS)).collect();
    let list = shown.join(", ");
    match count.max(tests.len()) - shown.len() {
        _ if shown.is_empty() => None,
        0 => Some(list),
        more => Some(language.and_more_tests(&list, more)),
    }
}
