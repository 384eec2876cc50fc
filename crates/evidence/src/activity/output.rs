//! Parses the output of test runners, compilers and linters to find out how a run ended.

use crate::plain;
use crate::text::starts_with_any;

/// Returns whether `output` shows that a test runner ran no tests at all. A target without tests
/// does not count if another target ran some.
pub fn ran_no_tests(output: &str) -> bool {
    RunnerOutput::read(&plain(output)).ran_no_tests()
}

/// Returns whether a test runner's `output` reports at least one passing test.
pub fn shows_passes(output: &str) -> bool {
    RunnerOutput::read(&plain(output)).passed
}

/// The facts read from the summary lines in the output of a test runner, compiler or linter. The
/// names and messages of individual tests are ignored.
#[derive(Default)]
pub struct RunnerOutput {
    pub failed: bool,
    pub passed: bool,
    /// True if the output has a summary of the whole test run. Cargo and Go print one per target
    /// instead.
    pub has_overall_summary: bool,
    /// True if some test really ran and passed, as opposed to a result from Go's cache.
    pub has_uncached_pass: bool,
    /// The number of tests that passed, or 0 if the output gives no count.
    pub passes: u64,
    /// True if a line of the test runner's output says that some build target or package had no
    /// tests to run.
    has_empty_target: bool,
    /// True if a compiler or linter reported errors.
    pub errors: bool,
    /// True if a compiler or linter reported success.
    pub clean: bool,
}

impl RunnerOutput {
    pub fn read(output: &str) -> Self {
        let mut report = Self::default();
        for line in output.lines() {
            // Task runners such as mise put `[task] ` before each line.
            let line = line
                .strip_prefix('[')
                .and_then(|rest| rest.split_once("] "))
                .map_or(line, |(_, rest)| rest);
            // Summary lines are short, and may begin with decoration such as `===`.
            let line = line[..line.floor_char_boundary(300)]
                .trim_start_matches([' ', '=', '#', 'ℹ'])
                .trim_end();
            report.read_test_line(line);
            report.read_diagnostic_line(line);
        }
        report
    }

    pub fn ran_no_tests(&self) -> bool {
        self.has_empty_target && !self.passed && !self.failed
    }

    fn read_test_line(&mut self, line: &str) {
        #[rustfmt::skip]
        const FAILED: &[&str] = &[
            "--- FAIL", "FAIL\t", "FAIL ", "FAILED ", "error: test failed", "error: test run failed",
            "error: doctest failed",
        ];
        #[rustfmt::skip]
        const EMPTY: &[&str] = &[
            "no tests ran", "NO TESTS RAN", "No tests found", "No test files found", "collected 0 items",
            "error: no tests to run", "Error: No test files found", "Error: No tests found",
        ];
        if line == "FAIL" || starts_with_any(line, FAILED) {
            self.failed = true;
        } else if starts_with_any(line, EMPTY) || is_idle_make(line) {
            self.has_empty_target = true;
        } else if let Some(package) =
            line.strip_prefix("ok  ").or_else(|| line.strip_prefix("ok\t"))
        {
            let is_empty = package.ends_with("[no tests to run]");
            self.has_empty_target |= is_empty;
            self.passed |= !is_empty;
            self.has_uncached_pass |= !is_empty && !package.contains("(cached)");
        } else if line.starts_with('?') {
            self.has_empty_target |= line.ends_with("[no test files]");
        } else if let Some(counts) = line.strip_prefix("test result: ") {
            self.read_counts(counts);
        } else if let Some(count) = line.strip_prefix("Ran ").filter(|rest| rest.contains(" test"))
        {
            self.has_empty_target |= count.starts_with("0 ");
            self.passes =
                count.split(' ').next().and_then(|number| number.parse().ok()).unwrap_or(0);
        } else if line == "OK" || line.starts_with("OK (") {
            // Python's unittest also prints OK when it ran no tests.
            if !self.has_empty_target {
                self.passed = true;
                self.has_uncached_pass = true;
                self.has_overall_summary = true;
            }
        } else if let Some((word @ ("pass" | "fail"), count)) = line.split_at_checked(4) {
            if let Ok(count) = count.trim().parse() {
                self.has_overall_summary |= self.record_count(count, word);
            }
        } else if is_summary_line(line) {
            self.has_overall_summary |= self.read_counts(line);
        }
    }

    /// Records the counts in a line such as `3 passed, 1 failed`, and returns whether it had any.
    fn read_counts(&mut self, line: &str) -> bool {
        let words: Vec<_> =
            line.split([' ', ',', ';', '|']).filter(|word| !word.is_empty()).collect();
        let counts = words.windows(2).filter_map(|pair| Some((pair[0].parse().ok()?, pair[1])));
        counts.fold(false, |any, (count, word)| self.record_count(count, word) | any)
    }

    /// Records one count, such as `3 passed`, and returns whether `word` names a test result.
    fn record_count(&mut self, count: u64, word: &str) -> bool {
        match word {
            "pass" | "passed" | "passing" if count > 0 => {
                self.passed = true;
                self.has_uncached_pass = true;
                self.passes = self.passes.saturating_add(count);
            }
            "pass" | "passed" | "passing" | "skipped" | "deselected" => {
                self.has_empty_target = true
            }
            "fail" | "failed" | "failing" | "error" | "errors" => self.failed |= count > 0,
            _ => return false,
        }
        true
    }

    fn read_diagnostic_line(&mut self, line: &str) {
        #[rustfmt::skip]
        const CLEAN: &[&str] = &[
            "Finished `", "0 issues", "All checks passed", "Success: no issues", "✓ built in", "0 errors",
        ];
        const ERRORS: &[&str] =
            &["error:", "error[", "npm error", "npm ERR!", "make: ***", "Diff in ", "vet: "];
        let is_go_error = |(file, rest): (&str, &str)| {
            file.ends_with(".go") && rest.split(':').take(2).all(|n| n.parse::<u32>().is_ok())
        };
        self.clean |= starts_with_any(line, CLEAN);
        self.errors |= starts_with_any(line, ERRORS)
            || line.ends_with(" issues:") && line.starts_with(|c: char| c.is_ascii_digit())
            || line.starts_with("Found ")
                && line.contains(" error")
                && !line.contains(" 0 ")
                && !line.contains("(0 ")
            || line.starts_with('✖') && line.contains(" problem") && !line.contains("(0 errors")
            || line
                .split_once(':')
                .is_some_and(|parts| is_go_error(parts) || line.contains(" error TS"));
    }
}

/// Returns whether `line` is the final summary of pytest, Jest, Vitest, Mocha, Bun, Playwright or
/// nextest.
fn is_summary_line(line: &str) -> bool {
    const COUNTED: &[&str] = &["pass", "fail", "skipped", "deselected"];
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let counted = after_number.strip_prefix(' ').filter(|_| after_number.len() < line.len());
    starts_with_any(line, &["Tests:", "Tests ", "Test Suites:", "Test Files ", "Summary ["])
        || counted.is_some_and(|rest| {
            starts_with_any(rest, COUNTED) || starts_with_any(rest, &["error in ", "errors in "])
        })
}

/// Returns whether `line` is make's remark, in any language, that its `test` target needs no work.
fn is_idle_make(line: &str) -> bool {
    line.starts_with("make: ") && line.contains("test'") && !line.contains("***")
}
