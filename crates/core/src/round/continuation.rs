//! The prompts that start the agent and send it back to work.

use std::collections::BTreeMap;

use crate::goal::terms::{Mode, Terms};
use crate::judge::reply::{Subject, Verdict};
use crate::round::record::RoundRecord;
use judgectl_evidence::quote::quote;
use judgectl_evidence::trial::TestResult;
use judgectl_evidence::{Masked, masked};

const MAX_OUTPUT_BYTES: usize = 8000;
const MAX_REASON_BYTES: usize = 2000;
const MAX_FINDINGS: usize = 10;

/// Returns the prompt that gives the agent its goal: the text as it was `typed`, followed by the
/// criteria, gates, protected patterns and waivers that the text does not state.
pub fn opening(typed: &str, terms: &Terms) -> String {
    let say = terms.language;
    let mut parts = vec![typed.to_owned()];
    parts.extend(list(say.prompt_criteria(), "- ", terms.goal.separate_criteria()));
    // These are indented instead of bulleted, because `judgectl check` reads this prompt back from
    // the session's log and would treat list items as criteria.
    parts.extend(list(say.prompt_gates(), "    ", &terms.gates));
    parts.extend(list(say.prompt_protected(), "    ", &terms.protect));
    let criteria = (1..).zip(&terms.goal.listed);
    let waived = criteria.filter(|(number, _)| terms.goal.is_waived(*number));
    parts.extend(waived.map(|(_, criterion)| say.prompt_waived(criterion)));
    parts.join("\n\n")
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
    parts.extend(round.failed_gates().map(|gate| {
        let heading = say.prompt_gate_failed(&gate.command, &gate.ending.to_string());
        format!("{heading}\n{}", quote(&gate.output, share))
    }));
    let facts = &round.facts;
    parts.extend(facts.already_failing.iter().map(|gate| say.prompt_gate_already_failing(gate)));
    parts.extend(facts.other_checkouts.iter().map(|folder| say.prompt_other_checkout(folder)));
    let broken = round.tests.iter().filter(|test| test.result == TestResult::Broken);
    parts.extend(broken.map(|test| say.prompt_tests_broken(&test.run.command)));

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

/// Returns the prompt's paragraphs on trials: the output of those that ran for objecting judges,
/// and the commands that judges still want to see run.
fn trials(terms: &Terms, round: &RoundRecord) -> Vec<String> {
    let say = terms.language;
    let mut tried = BTreeMap::new();
    let mut unproven = Vec::new();
    for answer in &round.answers {
        let opinion = answer.opinion(terms);
        if !opinion.objections().is_empty() {
            tried.extend(answer.trials.iter().map(|trial| (trial.command.as_str(), trial)));
        }
        unproven.extend((opinion.verdict == Verdict::Unproven).then_some(opinion.run));
    }
    let share = MAX_OUTPUT_BYTES / tried.len().max(1);
    let shown = tried.values().map(|trial| {
        let text = masked!("$ {}\n{}", trial.command, trial.output);
        format!("{}\n{}", say.prompt_trial(&trial.ending.to_string()), quote(&text, share))
    });
    let proof = (!unproven.is_empty()).then(|| say.prompt_unproven());
    let wanted = quotes(say.prompt_wanted_runs(), unproven.iter().flatten());
    shown.chain(proof).chain(wanted).collect()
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
