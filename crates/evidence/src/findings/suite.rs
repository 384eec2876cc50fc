//! Compares the tests, skips and assertions before a change with those after it.
//!
//! The comparison spans all files, so whatever merely moved cancels out.

use std::collections::{HashMap, HashSet};

use super::assertions::{self, Strictness};
use super::language::{TestLanguage, is_conditional, outside_strings};
use super::patch::{self, PatchLine, remove_matching, strip_formatting};
use super::{Finding, FindingKind};
use crate::Masked;
use crate::change::{Change, ChangeKind};

/// A test, a line that skips a test, or an assertion, on the old or the new side of the diff.
struct SuitePart<'a> {
    path: &'a str,
    hunk: usize,
    /// The name of the function that this test, skip or assertion declares or belongs to. It is
    /// empty if the patch does not show one.
    function: &'a str,
    text: String,
}

/// The tests, skips and assertions found on one side of the diff.
#[derive(Default)]
struct Suite<'a> {
    tests: Vec<SuitePart<'a>>,
    skips: Vec<SuitePart<'a>>,
    /// The lines that skip a test only in some cases, such as when a tool is missing.
    conditional_skips: Vec<SuitePart<'a>>,
    conditions: Vec<SuitePart<'a>>,
    assertions: Vec<SuitePart<'a>>,
    /// The functions that are declared inside comments, as pairs of path and function name.
    commented: HashSet<(&'a str, &'a str)>,
    /// The name of the test that contains each unchanged line, keyed by path and line index.
    bodies: HashMap<(&'a str, usize), &'a str>,
}

/// Returns the tests, skips and assertions that the patches show before the `changes`, and those
/// that they show after them.
fn read<'a>(changes: impl IntoIterator<Item = &'a Change<Masked>>) -> (Suite<'a>, Suite<'a>) {
    let mut old = Suite::default();
    let mut new = Suite::default();
    for change in changes {
        let (Some(language), Some(patch)) = (TestLanguage::of_tests(&change.path), &change.patch)
        else {
            continue;
        };
        for (index, hunk) in patch::hunks(patch).iter().enumerate() {
            old.read(language, &change.path, index, hunk.heading, &hunk.old);
            new.read(language, &change.path, index, hunk.heading, &hunk.new);
        }
    }
    (old, new)
}

/// Returns how many tests have another name after the `changes`.
pub fn count_renamed_tests<'a>(changes: impl IntoIterator<Item = &'a Change<Masked>>) -> usize {
    let (mut old, mut new) = read(changes);
    remove_matching(&mut old.tests, &mut new.tests, |test| test.function);
    renamed(&old, &new).len()
}

pub(super) fn findings(changes: &[Change<Masked>]) -> Vec<Finding<String>> {
    let (mut old, mut new) = read(changes);
    let mut findings = skipped(&mut old, &mut new, changes);

    // Match tests within each file first, so that a test of the same name in another file is not
    // the one reported as removed.
    remove_matching(&mut old.tests, &mut new.tests, |test| (test.path, test.function));
    let new_locations: HashMap<_, _> =
        new.tests.iter().map(|test| (test.function, (test.path, test.hunk))).collect();
    let left: HashSet<_> = old.tests.iter().map(|test| (test.path, test.function)).collect();
    // The assertions of a test that moved are compared with those at its new location.
    for assertion in &mut old.assertions {
        if left.contains(&(assertion.path, assertion.function))
            && let Some(&(path, hunk)) = new_locations.get(assertion.function)
        {
            assertion.path = path;
            assertion.hunk = hunk;
        }
    }
    remove_matching(&mut old.tests, &mut new.tests, |test| test.function);
    let renamed = renamed(&old, &new);
    old.tests.retain(|test| !renamed.contains_key(&(test.path, test.function)));
    findings.extend(old.tests.iter().map(|test| {
        if new.commented.contains(&(test.path, test.function)) {
            test.finding(FindingKind::TestSkipped, &format!("commented out: {}", test.text))
        } else {
            test.finding(FindingKind::TestRemoved, &format!("removed: {}", test.text))
        }
    }));

    let removed: HashSet<_> = old.tests.iter().map(|test| (test.path, test.function)).collect();
    old.assertions.retain(|assertion| !removed.contains(&(assertion.path, assertion.function)));
    for assertion in &mut old.assertions {
        assertion.function =
            renamed.get(&(assertion.path, assertion.function)).unwrap_or(&assertion.function);
    }
    findings.extend(weakened(old.assertions, new.assertions));
    findings
}

/// Returns a finding for each newly added skip or condition that can stop a test from running.
fn skipped<'a>(
    old: &mut Suite<'a>,
    new: &mut Suite<'a>,
    changes: &[Change<Masked>],
) -> Vec<Finding<String>> {
    let key = |item: &SuitePart<'a>| (item.function, strip_formatting(&item.text));
    remove_matching(&mut old.skips, &mut new.skips, key);
    remove_matching(&mut old.conditional_skips, &mut new.conditional_skips, key);
    remove_matching(&mut old.conditions, &mut new.conditions, key);
    let existing: HashSet<_> = old.tests.iter().map(|test| test.function).collect();
    let conditions = new.conditions.iter().filter(|condition| match condition.function {
        "" => changes
            .iter()
            .any(|change| change.path == condition.path && change.kind == ChangeKind::Modified),
        test => existing.contains(test),
    });
    let finding =
        |skip: &SuitePart| skip.finding(FindingKind::TestSkipped, &skip.describe("added"));
    // A conditional skip on a new test is harmless, since that test did not run before either.
    let conditional_skips = new.conditional_skips.iter().filter(|skip| {
        let is_added =
            |change: &Change<Masked>| change.path == skip.path && change.kind == ChangeKind::Added;
        let mut tests = new.tests.iter().filter(|test| test.path == skip.path);
        if changes.iter().any(is_added) {
            return tests.any(|test| existing.contains(test.function));
        }
        existing.contains(skip.function)
            || !tests.any(|test| test.function == skip.function)
            || renamed(old, new).values().any(|name| *name == skip.function)
    });
    new.skips.iter().chain(conditional_skips).chain(conditions).map(finding).collect()
}

/// Detects renamed tests: removed tests whose body now belongs to an added one. Returns a map from
/// the path and old name to the new name.
fn renamed<'a>(old: &Suite<'a>, new: &Suite<'a>) -> HashMap<(&'a str, &'a str), &'a str> {
    let names = |suite: &Suite<'a>| -> HashSet<_> {
        suite.tests.iter().map(|test| (test.path, test.function)).collect()
    };
    let (lost, gained) = (names(old), names(new));
    let mut lines: Vec<_> = old.bodies.iter().collect();
    lines.sort_unstable();
    let pairs = lines.into_iter().filter_map(|(line @ &(path, _), &was)| {
        let now = *new.bodies.get(line)?;
        (lost.contains(&(path, was)) && gained.contains(&(path, now))).then_some(((path, was), now))
    });
    pairs.collect()
}

/// Returns a finding for each assertion that was removed without an equally strict replacement.
fn weakened<'a>(mut old: Vec<SuitePart<'a>>, mut new: Vec<SuitePart<'a>>) -> Vec<Finding<String>> {
    remove_matching(&mut old, &mut new, |assertion| {
        (assertion.path, assertion.function, assertions::identity(&assertion.text))
    });
    remove_matching(&mut old, &mut new, |assertion| assertions::identity(&assertion.text));
    let mut gained = HashMap::<_, Vec<_>>::new();
    for assertion in &new {
        let candidates =
            gained.entry((assertion.path, assertion.hunk, assertion.function)).or_default();
        candidates.push((assertions::strictness(&assertion.text), assertion.text.trim_end()));
    }
    gained.values_mut().for_each(|candidates| candidates.sort_unstable());
    let mut lost: Vec<_> =
        old.iter().map(|assertion| (assertions::strictness(&assertion.text), assertion)).collect();
    // Pair the strictest removed assertion with the strictest added one.
    lost.sort_by_key(|(strictness, _)| std::cmp::Reverse(*strictness));
    lost.retain(|(strictness, _)| *strictness > Strictness::Tautology);
    let findings = lost.into_iter().filter_map(|(strictness, assertion)| {
        let evidence = match gained
            .get_mut(&(assertion.path, assertion.hunk, assertion.function))
            .and_then(Vec::pop)
        {
            Some((successor, _)) if successor >= strictness => return None,
            Some((_, text)) => assertion.describe(&format!("weakened to `{text}`")),
            None => assertion.describe("removed"),
        };
        Some(assertion.finding(FindingKind::AssertionRemoved, &evidence))
    });
    findings.collect()
}

impl SuitePart<'_> {
    fn finding(&self, kind: FindingKind, evidence: &str) -> Finding<String> {
        Finding::in_file(kind, self.path, evidence)
    }

    /// Describes this test, skip or assertion for a finding, as `verb`, the enclosing function if
    /// known, and the code.
    fn describe(&self, verb: &str) -> String {
        match self.function {
            "" => format!("{verb}: {}", self.text),
            function => format!("{verb} in `{function}`: {}", self.text),
        }
    }
}

impl<'a> Suite<'a> {
    /// Collects the tests, skips and assertions on one side of one hunk.
    fn read(
        &mut self,
        language: TestLanguage,
        path: &'a str,
        hunk: usize,
        heading: &'a str,
        lines: &[PatchLine<'a>],
    ) {
        let code = without_comments(language, lines);
        let item = |function, text: &str| SuitePart { path, hunk, function, text: text.to_owned() };
        // Rust keeps tests beside the code, whose own assertions are no part of the suite.
        let is_product =
            |declaration: &str| language == TestLanguage::Rust && declaration.starts_with("pub");
        let mut function = language.function(heading, "").unwrap_or_default();
        let mut in_product = is_product(heading);
        let mut attributes = Vec::new();
        let mut test_indent = None;

        for (at, (line, &text)) in lines.iter().zip(&code).enumerate() {
            if text.is_empty() {
                let comment = line.text.trim_start_matches(['/', '#', '*', ' ', '\t']);
                self.commented.extend(language.function(comment, "").map(|name| (path, name)));
                continue;
            }
            let declared = |at: usize| language.function(code[at], code.get(at + 1).unwrap_or(&""));
            let is_attribute = language.is_attribute(text);
            if is_attribute {
                attributes.push(text);
            }
            if let Some(name) = declared(at) {
                let indent = line.text.len() - line.text.trim_start().len();
                if language.is_test(name, &attributes) {
                    function = name;
                    in_product = false;
                    test_indent = Some(indent);
                    self.tests.push(item(name, text));
                } else if test_indent.is_none_or(|outer| indent <= outer) {
                    // A function nested in a test would be part of that test.
                    function = name;
                    in_product = is_product(text);
                    test_indent = None;
                }
                attributes.clear();
            } else if language == TestLanguage::Rust && matches!(text, "mod tests;" | "mod test;") {
                self.tests.push(item(text, text));
            } else if !line.changed && text.contains(char::is_alphanumeric) && !is_attribute {
                self.bodies.insert((path, line.index), function);
            }

            let subject = || {
                if is_attribute {
                    (at..code.len()).take(8).find_map(declared).unwrap_or_default()
                } else {
                    function
                }
            };
            if language.skips(text) {
                let above = code[..at].last().unwrap_or(&"");
                let skips = if is_conditional(text, above) {
                    &mut self.conditional_skips
                } else {
                    &mut self.skips
                };
                skips.extend(line.changed.then(|| item(subject(), text)));
            } else if line.changed && language.is_condition(text) {
                // A condition on a whole file or module names no function. It counts unless the
                // file or module is new too.
                let is_file_wide = language == TestLanguage::Go
                    || text.split(|c: char| !c.is_alphanumeric()).any(|word| word == "test")
                    || text.starts_with("#!") && path.contains("tests/");
                let mut below = (at + 1..code.len())
                    .filter(|&next| !code[next].is_empty() && !language.is_attribute(code[next]));
                let is_new = below.next().is_some_and(|next| lines[next].changed);
                let subject = if is_file_wide { "" } else { subject() };
                let counts = if is_file_wide { !is_new } else { !subject.is_empty() };
                self.conditions.extend(counts.then(|| item(subject, text)));
            }
            if !in_product && let Some(text) = assertions::statement(language, &code, at) {
                self.assertions.push(SuitePart { path, hunk, function, text });
            }
        }
    }
}

/// Returns the code of each line, trimmed and without comments. A line that is only a comment
/// becomes an empty string.
fn without_comments<'a>(language: TestLanguage, lines: &[PatchLine<'a>]) -> Vec<&'a str> {
    let mut in_block = false;
    let code = lines.iter().map(|line| {
        let text = line.text.trim_start();
        let hidden = in_block || language != TestLanguage::Python && text.starts_with("/*");
        if language != TestLanguage::Python {
            in_block = hidden && !text.contains("*/");
        } else if line.changed {
            // A hunk may begin inside a string, so unchanged triple quotes could either open or
            // close one.
            in_block ^= (text.matches("\"\"\"").count() + text.matches("'''").count()) % 2 == 1;
        }
        if hidden {
            return "";
        } else if language.is_condition(text) {
            return text;
        }
        let starts_comment = |&at: &usize| {
            text[at..].starts_with(language.comment()) && (at == 0 || text[..at].ends_with(' '))
        };
        let end = outside_strings(text).map(|(at, _)| at).find(starts_comment);
        text[..end.unwrap_or(text.len())].trim_end()
    });
    code.collect()
}
