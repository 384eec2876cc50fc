//! Reads the JSON lines of judgectl's own reporters for pytest, unittest and `node --test`.

use std::collections::HashMap;

use judgectl_evidence::test_report::{ReportedTests, Runner, TestCase, TestStatus};
use serde::Deserialize;

use super::{case, json_lines};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    group: String,
    name: String,
    status: Option<Status>,
    message: String,
    total: Option<usize>,
    has_installed_copy: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Started,
    Passed,
    Failed,
    Skipped,
}

pub fn read(text: &str, runner: Runner, tests: &mut ReportedTests) {
    let mut running = HashMap::new();
    for event in json_lines::<Event>(text) {
        tests.has_installed_copy |= event.has_installed_copy;
        if let Some(total) = event.total {
            *tests.total.get_or_insert(0) += total;
        }
        let status = match event.status {
            None => continue,
            Some(Status::Started) => TestStatus::Unfinished,
            Some(Status::Passed) => TestStatus::Passed,
            Some(Status::Failed) => TestStatus::Failed,
            Some(Status::Skipped) => TestStatus::Skipped,
        };
        let case =
            TestCase { message: event.message, ..case(runner, &event.group, &event.name, status) };
        if let Some(index) = running.remove(&case.id) {
            tests.cases[index] = case;
            continue;
        }
        if status == TestStatus::Unfinished {
            running.insert(case.id.clone(), tests.cases.len());
        }
        tests.cases.push(case);
    }
}
