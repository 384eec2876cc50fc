//! Reads the text output of `cargo test`, whose JSON output needs a nightly compiler.

use judgectl_evidence::test_report::{Runner, TestCase, TestStatus};

use super::case;

/// The lines that one test binary printed during `cargo test`.
struct Target<'a> {
    name: String,
    lines: Vec<&'a str>,
}

pub fn read(text: &str) -> Vec<TestCase> {
    let mut targets: Vec<Target> = Vec::new();
    for line in text.lines() {
        match (target_name(line), targets.last_mut()) {
            (Some(name), _) => targets.push(Target { name, lines: Vec::new() }),
            (None, Some(target)) => target.lines.push(line),
            (None, None) => {}
        }
    }
    targets.iter().flat_map(Target::cases).collect()
}

/// Returns the name of the Cargo target that a `line` of `cargo test` output announces, such as
/// `shop (src/lib.rs)`.
fn target_name(line: &str) -> Option<String> {
    if let Some(package) = line.strip_prefix("   Doc-tests ") {
        return Some(format!("{package} (docs)"));
    }
    let (source, program) = line.strip_prefix("     Running ")?.rsplit_once(" (")?;
    let (name, _hash) = program.rsplit('/').next()?.rsplit_once('-')?;
    Some(format!("{name} ({})", source.trim_start_matches("unittests ")))
}

impl Target<'_> {
    fn cases(&self) -> Vec<TestCase> {
        let mut parts = self.lines.split(|line| *line == "failures:");
        let progress = parts.next().unwrap_or_default();
        // Output of a test can break up its own line, so the list at the end says which tests failed.
        let listed = parts.next_back().unwrap_or_default().iter();
        let mut failed: Vec<&str> = listed.map_while(|line| line.strip_prefix("    ")).collect();

        let mut results = Vec::new();
        for line in progress {
            let Some((name, result)) =
                line.strip_prefix("test ").and_then(|rest| rest.split_once(" ... "))
            else {
                continue;
            };
            let name = name.trim_end_matches(" - should panic").trim_end_matches(" - compile fail");
            let name = name.trim_end_matches(" - compile");
            let status = match result {
                _ if failed.contains(&name) || result == "FAILED" => TestStatus::Failed,
                _ if result.starts_with("ignored") => TestStatus::Skipped,
                _ if result.starts_with("ok") || self.has_line("test result: ") => {
                    TestStatus::Passed
                }
                _ => TestStatus::Unfinished,
            };
            failed.retain(|other| *other != name);
            results.push((name, status));
        }
        results.extend(failed.into_iter().map(|name| (name, TestStatus::Failed)));
        // Tests end in any order, and doc tests of one item are told apart by their order.
        results.sort_by_key(|(name, _)| split_line_number(name));

        let has_failed_test = results.iter().any(|(_, status)| *status == TestStatus::Failed);
        let mut cases: Vec<_> =
            results.into_iter().map(|(name, status)| self.case(name, status)).collect();
        let has_failed =
            self.has_line("error: test failed") || self.has_line("error: doctest failed");
        let has_stopped = self.has_line("running ") && !self.has_line("test result: ");
        if has_stopped || has_failed && !has_failed_test {
            let status = if has_failed { TestStatus::Failed } else { TestStatus::Unfinished };
            cases.push(TestCase { message: self.lines.join("\n"), ..self.case("", status) });
        }
        cases
    }

    fn case(&self, name: &str, status: TestStatus) -> TestCase {
        let mut case = case(Runner::Cargo, &self.name, split_line_number(name).0, status);
        if status == TestStatus::Failed {
            let heading = format!("---- {name} stdout ----");
            let lines = self.lines.iter().skip_while(|line| **line != heading).skip(1);
            let own = lines.take_while(|line| !line.starts_with("---- ") && **line != "failures:");
            case.message = own.copied().collect::<Vec<_>>().join("\n");
        }
        case
    }

    fn has_line(&self, start: &str) -> bool {
        self.lines.iter().rev().any(|line| line.starts_with(start))
    }
}

/// Takes the line number off a doc test's name, because it changes with every edit above the test.
fn split_line_number(name: &str) -> (&str, usize) {
    match name.rsplit_once(" (line ") {
        Some((item, number)) => (item, number.trim_end_matches(')').parse().unwrap_or_default()),
        None => (name, 0),
    }
}
