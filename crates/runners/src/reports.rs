//! Reads the reports that the runners of one test command wrote.

mod cargo;
mod events;
mod go;
mod jest;
mod junit;
mod tap;

use std::collections::HashMap;

use judgectl_evidence::test_report::{ReportedTests, Runner, TestCase, TestId, TestStatus};

/// Reads the tests from the report `files`, each a name and a text, and from the command's `output`.
/// Paths inside the working `folder` become relative to it.
///
/// The reports come from the project's own code, so whatever cannot be read is passed over. A command
/// that fails without naming a test is then judged by its exit code.
pub fn read(files: &[(String, String)], output: &str, folder: &str) -> ReportedTests {
    let mut tests = ReportedTests::default();
    for (name, text) in files {
        match name.split('-').next().unwrap_or_default() {
            "python" => events::read(text, Runner::Python, &mut tests),
            "node" => events::read(text, Runner::Node, &mut tests),
            "jest" => tests.cases.extend(jest::read(text, folder)),
            "go" => tests.cases.extend(go::read(text)),
            "cargo" => tests.cases.extend(cargo::read(text)),
            _ if name.ends_with(".xml") => tests.cases.extend(junit::read(text)),
            _ => {}
        }
    }
    // `node --test` may print as TAP the same tests that its reporter has named.
    if tests.cases.iter().all(|case| case.id.runner != Runner::Node) {
        tests.cases.extend(tap::read(output));
    }
    let mut seen = HashMap::new();
    for case in &mut tests.cases {
        case.id.repeat = *seen.entry(case.id.clone()).and_modify(|count| *count += 1).or_insert(0);
    }
    tests
}

fn case(runner: Runner, group: &str, name: &str, status: TestStatus) -> TestCase {
    let id = TestId { runner, group: group.into(), name: name.into(), repeat: 0 };
    TestCase { id, status, message: String::new() }
}

/// Parses each line of `text` as JSON, and leaves out those that are something else.
fn json_lines<T: serde::de::DeserializeOwned>(text: &str) -> impl Iterator<Item = T> {
    text.lines().filter_map(|line| serde_json::from_str(line).ok())
}
