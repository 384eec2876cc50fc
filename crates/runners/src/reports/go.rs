//! Reads the output of `go test -json`.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use judgectl_evidence::test_report::{Runner, TestCase, TestStatus};
use serde::Deserialize;

use super::{case, json_lines};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Event {
    action: String,
    package: String,
    test: String,
    output: String,
    /// The import path of the Go package build that a compiler message belongs to.
    import_path: String,
    /// The import path of the Go package build whose failure made the tested package fail.
    failed_build: String,
}

pub fn read(text: &str) -> Vec<TestCase> {
    let mut cases = BTreeMap::new();
    let mut build_output = HashMap::<String, String>::new();
    for event in json_lines::<Event>(text) {
        if event.package.is_empty() {
            *build_output.entry(event.import_path).or_default() += &event.output;
            continue;
        }
        let case = cases.entry((event.package, event.test)).or_insert_with_key(|(group, name)| {
            case(Runner::Go, group, name, TestStatus::Unfinished)
        });
        case.message += build_output.get(&event.failed_build).unwrap_or(&event.output);
        case.status = match event.action.as_str() {
            "fail" => TestStatus::Failed,
            // With `-count`, a test runs again after it has failed.
            _ if case.status == TestStatus::Failed => continue,
            "pass" => TestStatus::Passed,
            "skip" => TestStatus::Skipped,
            _ => continue,
        };
    }

    // Before Go 1.24, a package that does not compile gets a line of plain text.
    for line in text.lines().filter(|line| line.ends_with(" failed]")) {
        if let Some((package, _)) =
            line.strip_prefix("FAIL\t").and_then(|rest| rest.split_once(' '))
        {
            let failed = case(Runner::Go, package, "", TestStatus::Failed);
            cases.insert((package.into(), String::new()), failed);
        }
    }

    // A package counts as a test only if it failed for a reason that none of its tests gives.
    let is_failure =
        |case: &TestCase| !matches!(case.status, TestStatus::Passed | TestStatus::Skipped);
    let failed_tests = cases.values().filter(|case| !case.id.name.is_empty() && is_failure(case));
    let explained: BTreeSet<_> = failed_tests.map(|case| case.id.group.clone()).collect();
    let is_test = |case: &TestCase| {
        !case.id.name.is_empty() || is_failure(case) && !explained.contains(&case.id.group)
    };
    cases.into_values().filter(is_test).collect()
}
