//! Reads JUnit XML.

use judgectl_evidence::test_report::{Runner, TestCase, TestStatus};
use junit_parser::{TestStatus as Outcome, TestSuite};

use super::case;

pub fn read(text: &str) -> Vec<TestCase> {
    let report = junit_parser::from_reader(text.as_bytes()).unwrap_or_default();
    report.suites.iter().flat_map(cases).collect()
}

fn cases(suite: &TestSuite) -> Vec<TestCase> {
    let own = suite.cases.iter().map(|test| {
        let (status, message) = match &test.status {
            Outcome::Success => (TestStatus::Passed, String::new()),
            Outcome::Skipped(_) => (TestStatus::Skipped, String::new()),
            Outcome::Error(error) => {
                (TestStatus::Failed, format!("{}\n{}", error.message, error.text))
            }
            Outcome::Failure(failure) => {
                (TestStatus::Failed, format!("{}\n{}", failure.message, failure.text))
            }
        };
        let group = test.classname.as_ref().unwrap_or(&suite.name);
        TestCase { message, ..case(Runner::Other, group, &test.original_name, status) }
    });
    own.chain(suite.suites.iter().flat_map(cases)).collect()
}
