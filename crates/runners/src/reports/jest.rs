//! Reads the JSON report of Jest, which Vitest writes too.

use judgectl_evidence::test_report::{Runner, TestCase, TestStatus};
use serde::Deserialize;

use super::case;

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    test_results: Vec<File>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    name: String,
    status: String,
    message: Option<String>,
    assertion_results: Vec<Test>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Test {
    ancestor_titles: Vec<String>,
    title: String,
    status: String,
    failure_messages: Option<Vec<String>>,
}

pub fn read(text: &str, folder: &str) -> Vec<TestCase> {
    let report: Report = serde_json::from_str(text).unwrap_or_default();
    let inside = format!("{folder}/");
    let mut cases = Vec::new();
    for file in report.test_results {
        let group = file.name.strip_prefix(&inside).unwrap_or(&file.name);
        let has_failed_test = file.assertion_results.iter().any(|test| test.status == "failed");
        if file.status == "failed" && !has_failed_test {
            let message = file.message.unwrap_or_default();
            cases.push(TestCase { message, ..case(Runner::Node, group, "", TestStatus::Failed) });
        }
        for mut test in file.assertion_results {
            let status = match test.status.as_str() {
                "passed" => TestStatus::Passed,
                "failed" => TestStatus::Failed,
                _ => TestStatus::Skipped,
            };
            test.ancestor_titles.retain(|title| !title.is_empty());
            test.ancestor_titles.push(test.title);
            let name = test.ancestor_titles.join(" > ");
            let message = test.failure_messages.unwrap_or_default().join("\n");
            cases.push(TestCase { message, ..case(Runner::Node, group, &name, status) });
        }
    }
    cases
}
