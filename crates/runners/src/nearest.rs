//! Ranks test files by how near they are to a change. The ranking only decides which tests run first.

use std::cmp::Reverse;

use judgectl_evidence::test_report::Runner;
use judgectl_evidence::text::{file_name, has_word, is_identifier};

/// The most test files in the second batch to run, which holds those that are less closely related
/// to the changed files.
const MAX_RELATED_FILES: usize = 6;
/// The most test files in the first batch to run, which holds those most closely related to the
/// changed files. A change to more files than this is too wide for any tests to count as close.
const MAX_CLOSEST_FILES: usize = 12;

/// A file that the work changed.
pub struct ChangedFile<'a> {
    pub path: &'a str,
    pub patch: &'a str,
}

/// The path and the content of one of the project's test files.
pub struct TestFile {
    pub path: String,
    pub text: String,
}

/// Returns the family of test runners that can be told to run the file at `path`, if it is named
/// like a file of tests.
pub fn runner_of_file(path: &str) -> Option<Runner> {
    let (stem, extension) = file_name(path).rsplit_once('.')?;
    let is_in = |folder| path.split('/').rev().skip(1).any(|part| part == folder);
    match extension {
        "go" if stem.ends_with("_test") => Some(Runner::Go),
        "py" if stem.starts_with("test") || stem.ends_with("_test") => Some(Runner::Python),
        // pytest's `python_files` setting can make any file in such a folder a file of tests.
        "py" if is_in("testing") && !stem.starts_with("__") && stem != "conftest" => {
            Some(Runner::Python)
        }
        "js" | "jsx" | "cjs" | "mjs" | "ts" | "tsx" | "cts" | "mts" => {
            let is_test = ["test", "spec"].iter().any(|end| words(stem).last() == Some(end));
            (is_test || is_in("__tests__") || is_in("test")).then_some(Runner::Node)
        }
        _ => None,
    }
}

/// Returns the test files to run first, in batches. The first batch has the `failing` files of the
/// last round, the changed tests, and the best match for each other changed file.
pub fn batches(
    changes: &[ChangedFile],
    tests: &[TestFile],
    failing: &[String],
) -> Vec<Vec<String>> {
    let is_test = |path: &str| tests.iter().any(|test| test.path == path);
    let (changed_tests, sources): (Vec<_>, Vec<_>) =
        changes.iter().partition(|change| is_test(change.path));
    let mut closest: Vec<&str> = failing.iter().map(String::as_str).collect();
    closest.extend(changed_tests.iter().map(|change| change.path));
    let mut related = Vec::new();
    for source in sources.into_iter().take(MAX_CLOSEST_FILES) {
        let functions = changed_functions(source.patch);
        let scored = tests.iter().map(|test| (Reverse(score(source.path, &functions, test)), test));
        let mut scored: Vec<_> = scored.filter(|(Reverse(score), _)| *score > 1).collect();
        // Of two equal matches, the shorter file probably ends sooner.
        scored.sort_by_key(|(score, test)| (*score, test.text.len()));
        closest.extend(scored.first().map(|(_, test)| test.path.as_str()));
        related.extend(scored);
    }
    related.sort_by_key(|(score, _)| *score);
    let related = related.into_iter().map(|(_, test)| test.path.as_str());

    let first = distinct(closest.into_iter(), &[], MAX_CLOSEST_FILES);
    let second = distinct(related, &first, MAX_RELATED_FILES);
    [first, second].into_iter().filter(|batch| !batch.is_empty()).collect()
}

/// Returns up to `most` of `paths`, without repeats and without those that are already `taken`.
fn distinct<'a>(
    paths: impl Iterator<Item = &'a str>,
    taken: &[String],
    most: usize,
) -> Vec<String> {
    let mut kept: Vec<String> = Vec::new();
    for path in paths {
        if kept.len() < most && !taken.iter().chain(&kept).any(|other| other == path) {
            kept.push(path.into());
        }
    }
    kept
}

/// Scores how likely `test` is to cover a change to these `functions` in the file at `source`.
fn score(source: &str, functions: &[&str], test: &TestFile) -> usize {
    let mut folders = source.split('/').rev().skip(1);
    let module = match stem(source) {
        "__init__" | "index" | "mod" => folders.next().unwrap_or_default(),
        stem => stem,
    };
    let module = module.trim_start_matches('_');
    let subject: Vec<_> = words(stem(&test.path)).filter(|word| *word != "test").collect();
    let module_words: Vec<_> = words(module).collect();
    let is_in_path = |word: &str| words(&test.path).any(|other| other == word);
    let is_import = |line: &&str| line.contains("import") || line.contains("require(");

    let signs = [
        (4, !subject.is_empty() && module_words.iter().all(|word| subject.contains(word))),
        (1, subject == module_words),
        (2, folder(source) == folder(&test.path)),
        (1, folders.next().is_some_and(is_in_path)),
        (2, test.text.lines().filter(is_import).any(|line| has_word(line, module))),
        (2, functions.iter().any(|function| has_word(&test.text, function))),
    ];
    signs.into_iter().filter(|(_, is_present)| *is_present).map(|(points, _)| points).sum()
}

/// Returns the names of the functions and classes that are defined in the hunks of `patch`, or in
/// their headings.
fn changed_functions(patch: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for line in patch.lines() {
        let mut identifiers = line.split(|c| !is_identifier(c)).filter(|word| !word.is_empty());
        if identifiers.any(|word| matches!(word, "def" | "class" | "func" | "function")) {
            names.extend(
                identifiers.next().filter(|name| name.len() > 3 && !name.starts_with("__")),
            );
        }
    }
    names
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(['/', '.', '_', '-']).filter(|word| !word.is_empty())
}

fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

fn stem(path: &str) -> &str {
    file_name(path).split('.').next().unwrap_or_default()
}
