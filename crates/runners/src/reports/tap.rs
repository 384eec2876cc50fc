//! Reads the TAP in a command's output, among whatever else the command printed.

use judgectl_evidence::test_report::{Runner, TestCase, TestStatus};

use super::case;

pub fn read(output: &str) -> Vec<TestCase> {
    let mut cases: Vec<TestCase> = Vec::new();
    // Without a plan, a line that begins with "ok" is only a word.
    if !output.lines().any(is_plan) {
        return cases;
    }
    for line in output.lines() {
        match (test_point(line), cases.last_mut()) {
            (Some(case), _) => cases.push(case),
            (None, Some(last)) if last.status == TestStatus::Failed && !is_plan(line) => {
                last.message += line;
                last.message.push('\n');
            }
            (None, _) => {}
        }
    }
    cases
}

fn is_plan(line: &str) -> bool {
    let count = line.strip_prefix("1..").and_then(|rest| rest.split_whitespace().next());
    count.is_some_and(|count| count.parse::<usize>().is_ok())
}

/// Parses one test's result from a line of TAP output, such as `not ok 3 - adds tax # TODO later`.
fn test_point(line: &str) -> Option<TestCase> {
    let line = line.trim();
    let (status, rest) = match line.strip_prefix("not ") {
        Some(rest) => (TestStatus::Failed, rest.strip_prefix("ok")?),
        None => (TestStatus::Passed, line.strip_prefix("ok")?),
    };
    if !rest.is_empty() && !rest.starts_with(' ') {
        return None;
    }
    let (text, comment) = rest.split_once(" # ").unwrap_or((rest, ""));
    let directive = comment.get(..4).unwrap_or_default().to_ascii_lowercase();
    let status =
        if directive == "skip" || directive == "todo" { TestStatus::Skipped } else { status };
    // The number changes when a test is added, so it is the name only where there is no other.
    let text = text.trim();
    let description = text.trim_start_matches(|c: char| c.is_ascii_digit()).trim_start();
    let description = description.strip_prefix("- ").unwrap_or(description);
    Some(case(Runner::Other, "", if description.is_empty() { text } else { description }, status))
}
