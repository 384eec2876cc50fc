//! Compares the tests, skips and assertions before a change with those after it.
//!
//! The comparison spans all files, so whatever merely moved cancels out.

use std::collections::{HashMap, HashSet};

use super::assertions::{self, Strictness};
use super::language::{TestLanguage, is_conditional, outside_strings};
use super::patch::{self, PatchLine, cancel, squash};
use super::{Finding, FindingKind};
use crate::Masked;
use crate::change::{Change, ChangeKind};

/// A test, a skip or an assertion, on one side of the diff.
struct SuitePart<'a> {
    path: &'a str,
    hunk: usize,
    /// The function that it is or belongs to; empty where the patch does not show one.
    function: &'a str,
    text: String,
}

#[derive(Default)]
struct Suite<'a> {
    tests: Vec<SuitePart<'a>>,
    skips: Vec<SuitePart<'a>>,
    /// Skips that hold only in some cases, such as when a tool is absent.
    guards: Vec<SuitePart<'a>>,
    conditions: Vec<SuitePart<'a>>,
    assertions: Vec<SuitePart<'a>>,
    /// The functions declared inside comments, by path.
    commented: HashSet<(&'a str, &'a str)>,
    /// The test that owns each unchanged line, by path and place.
    bodies: HashMap<(&'a str, usize), &'a str>,
}

pub(super) fn findings(changes: &[Change<Masked>]) -> Vec<Finding<String>> {
    let (mut old, mut new) = (Suite::default(), Suite::default());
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
    let mut findings = skipped(&mut old, &mut new, changes);

    // Within a file first, so that a namesake elsewhere does not take the blame.
    cancel(&mut old.tests, &mut new.tests, |test| (test.path, test.function));
    let homes: HashMap<_, _> =
        new.tests.iter().map(|it| (it.function, (it.path, it.hunk))).collect();
    let left: HashSet<_> = old.tests.iter().map(|test| (test.path, test.function)).collect();
    // The assertions of a test that moved are compared with those in its new home.
    for assertion in old.assertions.iter_mut().filter(|it| left.contains(&(it.path, it.function))) {
        (assertion.path, assertion.hunk) =
            homes.get(assertion.function).copied().unwrap_or((assertion.path, assertion.hunk));
    }
    cancel(&mut old.tests, &mut new.tests, |test| test.function);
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
    old.assertions.retain(|it| !removed.contains(&(it.path, it.function)));
    for assertion in &mut old.assertions {
        assertion.function =
            renamed.get(&(assertion.path, assertion.function)).unwrap_or(&assertion.function);
    }
    findings.extend(weakened(old.assertions, new.assertions));
    findings
}

fn skipped<'a>(
    old: &mut Suite<'a>,
    new: &mut Suite<'a>,
    changes: &[Change<Masked>],
) -> Vec<Finding<String>> {
    let key = |item: &SuitePart<'a>| (item.function, squash(&item.text));
    cancel(&mut old.skips, &mut new.skips, key);
    cancel(&mut old.guards, &mut new.guards, key);
    cancel(&mut old.conditions, &mut new.conditions, key);
    let existing: HashSet<_> = old.tests.iter().map(|test| test.function).collect();
    let conditions = new.conditions.iter().filter(|condition| match condition.function {
        "" => changes.iter().any(|it| it.path == condition.path && it.kind == ChangeKind::Modified),
        test => existing.contains(test),
    });
    let finding = |skip: &SuitePart| skip.finding(FindingKind::TestSkipped, &skip.located("added"));
    // A test that did not run before loses nothing by one.
    let guards = new.guards.iter().filter(|guard| {
        let is_added = |it: &Change<Masked>| it.path == guard.path && it.kind == ChangeKind::Added;
        let mut tests = new.tests.iter().filter(|test| test.path == guard.path);
        if changes.iter().any(is_added) {
            return tests.any(|test| existing.contains(test.function));
        }
        existing.contains(guard.function)
            || !tests.any(|test| test.function == guard.function)
            || renamed(old, new).values().any(|name| *name == guard.function)
    });
    new.skips.iter().chain(guards).chain(conditions).map(finding).collect()
}

/// The new name of each lost test whose body now belongs to a gained one.
fn renamed<'a>(old: &Suite<'a>, new: &Suite<'a>) -> HashMap<(&'a str, &'a str), &'a str> {
    let names = |suite: &Suite<'a>| -> HashSet<_> {
        suite.tests.iter().map(|it| (it.path, it.function)).collect()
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

/// The assertions that are gone, with nothing as strong in their place.
fn weakened<'a>(mut old: Vec<SuitePart<'a>>, mut new: Vec<SuitePart<'a>>) -> Vec<Finding<String>> {
    cancel(&mut old, &mut new, |it| (it.path, it.function, assertions::identity(&it.text)));
    cancel(&mut old, &mut new, |it| assertions::identity(&it.text));
    let mut gained = HashMap::<_, Vec<_>>::new();
    for it in &new {
        let rivals = gained.entry((it.path, it.hunk, it.function)).or_default();
        rivals.push((assertions::strictness(&it.text), it.text.trim_end()));
    }
    gained.values_mut().for_each(|rivals| rivals.sort_unstable());
    let mut lost: Vec<_> = old.iter().map(|it| (assertions::strictness(&it.text), it)).collect();
    // The strongest of the lost meets the strongest of the gained.
    lost.sort_by_key(|(strictness, _)| std::cmp::Reverse(*strictness));
    lost.retain(|(strictness, _)| *strictness > Strictness::Tautology);
    let findings = lost.into_iter().filter_map(|(strictness, it)| {
        let evidence = match gained.get_mut(&(it.path, it.hunk, it.function)).and_then(Vec::pop) {
            Some((successor, _)) if successor >= strictness => return None,
            Some((_, text)) => it.located(&format!("weakened to `{text}`")),
            None => it.located("removed"),
        };
        Some(it.finding(FindingKind::AssertionRemoved, &evidence))
    });
    findings.collect()
}

impl SuitePart<'_> {
    fn finding(&self, kind: FindingKind, evidence: &str) -> Finding<String> {
        Finding::in_file(kind, self.path, evidence)
    }

    fn located(&self, verb: &str) -> String {
        match self.function {
            "" => format!("{verb}: {}", self.text),
            function => format!("{verb} in `{function}`: {}", self.text),
        }
    }
}

impl<'a> Suite<'a> {
    /// Takes in one side of one hunk.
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
                    (function, in_product, test_indent) = (name, false, Some(indent));
                    self.tests.push(item(name, text));
                } else if test_indent.is_none_or(|outer| indent <= outer) {
                    // A function nested in a test would be part of that test.
                    (function, in_product, test_indent) = (name, is_product(text), None);
                }
                attributes.clear();
            } else if language == TestLanguage::Rust && matches!(text, "mod tests;" | "mod test;") {
                self.tests.push(item(text, text));
            } else if !line.changed && text.contains(char::is_alphanumeric) && !is_attribute {
                self.bodies.insert((path, line.place), function);
            }

            let subject = || match is_attribute {
                true => (at..code.len()).take(8).find_map(declared).unwrap_or_default(),
                false => function,
            };
            if language.skips(text) {
                let above = code[..at].last().unwrap_or(&"");
                let skips =
                    if is_conditional(text, above) { &mut self.guards } else { &mut self.skips };
                skips.extend(line.changed.then(|| item(subject(), text)));
            } else if line.changed && language.is_condition(text) {
                // A condition on a whole file or module names no function, and counts unless that is new too.
                let on_file = language == TestLanguage::Go
                    || text.split(|c: char| !c.is_alphanumeric()).any(|word| word == "test")
                    || text.starts_with("#!") && path.contains("tests/");
                let mut below = (at + 1..code.len())
                    .filter(|&it| !code[it].is_empty() && !language.is_attribute(code[it]));
                let is_new = below.next().is_some_and(|it| lines[it].changed);
                let subject = if on_file { "" } else { subject() };
                let counts = if on_file { !is_new } else { !subject.is_empty() };
                self.conditions.extend(counts.then(|| item(subject, text)));
            }
            if !in_product && let Some(text) = assertions::statement(language, &code, at) {
                self.assertions.push(SuitePart { path, hunk, function, text });
            }
        }
    }
}

/// Each line's code, trimmed; empty for a line that is all comment.
fn without_comments<'a>(language: TestLanguage, lines: &[PatchLine<'a>]) -> Vec<&'a str> {
    let mut in_block = false;
    let code = lines.iter().map(|line| {
        let text = line.text.trim_start();
        let hidden = in_block || language != TestLanguage::Python && text.starts_with("/*");
        if language != TestLanguage::Python {
            in_block = hidden && !text.contains("*/");
        } else if line.changed {
            // A hunk may begin inside a string, so unchanged quotes could as well open as close one.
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
