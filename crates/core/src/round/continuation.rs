//! The prompts that start the agent and send it back to work.

use std::collections::{BTreeMap, BTreeSet};

use crate::goal::terms::{Mode, Terms, Trials};
use crate::judge::reply::{Subject, Verdict};
use crate::round::difference::Difference;
use crate::round::record::RoundRecord;
use judgectl_evidence::quote::quote;
use judgectl_evidence::test_run::{Breakage, TestResult, TestRun};
use judgectl_evidence::trial::Trial;
use judgectl_evidence::{Masked, masked};
use judgectl_messages::Language;

const MAX_OUTPUT_BYTES: usize = 8000;
/// The maximum number of bytes of a counterexample's script in the prompt to the agent. The limit
/// is large, because a truncated script is of no use to the agent.
const MAX_SCRIPT_BYTES: usize = 20_000;
const MAX_REASON_BYTES: usize = 2000;
const MAX_FINDINGS: usize = 10;

/// Returns the prompt that gives the agent its goal: the text as it was `typed`, followed by the
/// criteria, gates, protected patterns and waivers that the text does not state.
pub fn opening(typed: &str, terms: &Terms) -> String {
    let say = terms.language;
    let mut parts = vec![typed.to_owned()];
    parts.extend(list(say.prompt_criteria(), "- ", terms.goal.separate_criteria()));
    parts.extend(list(say.prompt_gates(), "    ", &terms.gates));
    if matches!(terms.trials, Trials::Unavailable(_)) {
        parts.extend(list(say.prompt_run_tests_yourself(), "    ", terms.default_tests()));
    }
    parts.extend(list(say.prompt_protected(), "    ", &terms.protect));
    let criteria = (1..).zip(&terms.goal.listed);
    let waived = criteria.filter(|(number, _)| terms.goal.is_waived(*number));
    parts.extend(waived.map(|(_, criterion)| say.prompt_waived(criterion)));
    parts.join("\n\n")
}

/// Takes an [`opening`] prompt apart again, into the goal as it was typed and its separate criteria.
pub fn split_opening(prompt: &str) -> (&str, Vec<&str>) {
    let languages = [Language::English, Language::Japanese];
    let find = |heading: String| prompt.find(&format!("\n\n{heading}\n"));
    let headings = languages.map(|say| {
        let tests = say.prompt_run_tests_yourself();
        [say.prompt_criteria(), say.prompt_gates(), tests, say.prompt_protected()]
    });
    let end = headings.into_iter().flatten().filter_map(find).min();
    let list = languages.into_iter().find_map(|say| find(say.prompt_criteria()));
    let items = list.iter().flat_map(|at| prompt[at + 2..].lines().skip(1));
    let criteria = items.map_while(|line| line.strip_prefix("- ")).collect();
    (&prompt[..end.unwrap_or(prompt.len())], criteria)
}

/// Returns the prompt that sends the agent back to work after `round`. It lists what is unmet, the
/// evidence, and the suggested next step.
pub fn continuation(terms: &Terms, round: &RoundRecord) -> String {
    let say = terms.language;
    let mut parts = match terms.mode {
        Mode::Review(_) => vec![say.prompt_review()],
        Mode::Goal => vec![
            say.prompt_not_met(round.number),
            say.prompt_goal(&opening(&terms.goal.text, terms)),
        ],
    };
    let share = MAX_OUTPUT_BYTES / round.failed_gates().count().max(1);
    parts.extend(round.gates.iter().filter(|gate| !gate.passed).map(|gate| {
        let heading = say.prompt_gate_failed(&gate.command, &gate.ending.to_string());
        format!("{heading}\n{}", quote(&gate.output, share))
    }));
    let facts = &round.facts;
    parts.extend(facts.already_failing.iter().map(|gate| say.prompt_gate_already_failing(gate)));
    parts.extend(facts.other_checkouts.iter().map(|folder| say.prompt_other_checkout(folder)));
    parts.extend((!facts.branch.is_empty()).then(|| say.prompt_branch_differs()));
    parts.extend(facts.branch.iter().map(|Difference { kind, detail }| {
        format!("{}\n{}{}", kind.heading(say), quote(detail, MAX_REASON_BYTES), kind.advice(say))
    }));
    parts.extend(round.tests.iter().flat_map(|test| tests(say, test, share)));

    let opinions = round.opinions(terms);
    let mut unmet: BTreeMap<Subject, Vec<&Masked>> = BTreeMap::new();
    for (subject, reason) in opinions.iter().flat_map(|(_, opinion)| opinion.objections()) {
        unmet.entry(subject).or_default().push(reason);
    }
    for (subject, reasons) in unmet {
        let mut listed = (1..).zip(&terms.goal.listed);
        let heading = match listed.find(|(number, _)| subject == Subject::Criterion(*number)) {
            Some((number, criterion)) => say.prompt_unmet_criterion(number, criterion),
            None => say.prompt_unmet(),
        };
        let unexplained = format!("{heading}\n{}", say.prompt_no_reason());
        parts.push(quotes(heading, reasons).unwrap_or(unexplained));
    }
    parts.extend(trials(terms, round));
    let findings = round.findings.iter().take(MAX_FINDINGS);
    let findings: Vec<_> = findings
        .map(|finding| masked!("{} {}: {}", finding.kind.name(), finding.path, finding.evidence))
        .collect();
    parts.extend(quotes(say.prompt_findings(), &findings));
    let next = opinions.iter().filter_map(|(_, opinion)| opinion.next.as_ref());
    parts.extend(quotes(say.prompt_next(), next));

    parts.push(say.prompt_no_new_permission());
    parts.iter().map(|part| part.trim_end()).collect::<Vec<_>>().join("\n\n")
}

/// Returns the prompt's paragraphs on one of the project's test commands, if the agent has to act on it.
fn tests(say: Language, test: &TestRun, output_bytes: usize) -> Vec<String> {
    let command = &test.run.command;
    let heading = match (test.result, test.breakage) {
        (TestResult::Broken, None) => say.prompt_tests_fail(command),
        (TestResult::Broken, Some(Breakage::Gone)) => say.prompt_tests_gone(command),
        (TestResult::Broken, Some(Breakage::Hangs)) => say.prompt_tests_hang(command),
        (TestResult::Broken, Some(Breakage::Weakened)) => say.prompt_tests_weakened(command),
        _ if test.needs_agent() => say.prompt_tests_gave_no_result(command),
        _ => return Vec::new(),
    };
    let output = test.agent_output.as_ref().unwrap_or(&test.run.output);
    let names = Masked::join(&test.newly_failing, "\n");
    let request = match test.breakage {
        Some(Breakage::Gone | Breakage::Weakened) => None,
        _ if test.needs_agent() => Some(say.prompt_run_tests(&test.full_command())),
        _ => Some(say.prompt_run_tests_if_sandbox_is_cause(&test.full_command())),
    };
    let names = quotes(say.prompt_failing_tests(), [&names]);
    [format!("{heading}\n{}", quote(output, output_bytes))]
        .into_iter()
        .chain(names)
        .chain(request)
        .collect()
}

/// Returns the prompt's paragraphs on trials: the counterexamples, the other trials that objecting
/// judges rest on, and the commands that judges still want to see run.
fn trials(terms: &Terms, round: &RoundRecord) -> Vec<String> {
    let say = terms.language;
    let mut counterexamples: Vec<_> =
        round.counterexamples.iter().map(|each| &each.trial).collect();
    let mut others = Vec::new();
    let mut unproven = Vec::new();
    for answer in &round.answers {
        let opinion = answer.opinion(terms);
        let own = answer.counterexamples(terms);
        let cited = opinion.cited_against();
        // A judge that cites nothing may rest on any of its trials.
        let is_relevant = |trial: &&Trial| cited.is_empty() || cited.contains(&trial.id);
        if !opinion.objections().is_empty() {
            others.extend(
                answer.trials.iter().filter(is_relevant).filter(|trial| !own.contains(trial)),
            );
        }
        counterexamples.extend(own);
        unproven.extend((opinion.verdict == Verdict::Unproven).then_some(opinion.run));
    }

    let mut seen = BTreeSet::new();
    counterexamples.retain(|trial| seen.insert(&trial.script.shown));
    others.retain(|trial| seen.insert(&trial.script.shown));
    let share = MAX_OUTPUT_BYTES / seen.len().max(1);
    let mut parts: Vec<_> = counterexamples
        .iter()
        .map(|trial| describe(say.prompt_counterexample(), trial, MAX_SCRIPT_BYTES, share, terms))
        .collect();
    parts.extend((!round.counterexamples.is_empty()).then(|| say.prompt_counterexample_remains()));
    parts.extend((!counterexamples.is_empty()).then(|| say.prompt_keep_counterexample()));
    parts.extend(
        others.iter().map(|trial| describe(say.prompt_trial(), trial, share, share, terms)),
    );
    parts.extend((!unproven.is_empty()).then(|| say.prompt_unproven()));
    parts.extend(quotes(say.prompt_wanted_runs(), unproven.iter().flatten()));
    parts
}

/// Returns `heading`, followed by the trial's script and its results.
fn describe(
    heading: String,
    trial: &Trial,
    script_bytes: usize,
    output_bytes: usize,
    terms: &Terms,
) -> String {
    let say = terms.language;
    let mut text = format!("{heading}\n{}", quote(&trial.script.shown, script_bytes));
    if let Some(run) = &trial.before {
        text += &format!("{}\n", say.prompt_result_before(&run.ending.to_string()));
    }
    if let Some(run) = &trial.after {
        text += &format!("{}\n", say.prompt_result_now(&run.ending.to_string()));
    }
    let output = trial.runs().last().map(|run| quote(&run.output, output_bytes));
    text + &output.unwrap_or_default()
}

fn list(heading: String, mark: &str, items: impl IntoIterator<Item: AsRef<str>>) -> Option<String> {
    let lines: String =
        items.into_iter().map(|item| ["\n", mark, item.as_ref()].concat()).collect();
    (!lines.is_empty()).then(|| heading + &lines)
}

/// Returns `heading` followed by each distinct text as a quotation, or `None` if there is no text.
/// Texts that differ only in case or final punctuation count as the same.
fn quotes<'a>(heading: String, texts: impl IntoIterator<Item = &'a Masked>) -> Option<String> {
    let normalize = |text: &str| text.to_lowercase().trim_end_matches(['.', '。', ' ']).to_owned();
    let mut seen = vec![String::new()];
    let mut lines = String::new();
    for text in texts {
        if !seen.contains(&normalize(text)) {
            seen.push(normalize(text));
            lines += &quote(text, MAX_REASON_BYTES);
        }
    }
    (!lines.is_empty()).then(|| format!("{heading}\n{lines}"))
}
