//! What the output of a runner says about its run.

use crate::plain;
use crate::text::starts_with_any;

/// Whether `output` shows a test runner that ran no test. One empty target beside a full one does not.
pub fn ran_no_tests(output: &str) -> bool {
    RunnerOutput::read(&plain(output)).ran_no_tests()
}

/// Whether `output` says that some test passed.
pub fn shows_passes(output: &str) -> bool {
    RunnerOutput::read(output).passed
}

/// The summary lines that were found. The names and messages of tests count for nothing.
#[derive(Default)]
pub struct RunnerOutput {
    pub failed: bool,
    pub passed: bool,
    /// A summary covers the whole run. Cargo and Go give one for each target instead.
    pub total: bool,
    /// Some test passed just now, not in Go's cache.
    pub fresh: bool,
    /// How many passed, where it says.
    pub passes: u64,
    empty: bool,
    /// A compiler or linter complained.
    pub errors: bool,
    /// A compiler or linter said that it was content.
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
            // A summary is short, and is decorated at its start.
            let line = line[..line.floor_char_boundary(300)]
                .trim_start_matches([' ', '=', '#', 'ℹ'])
                .trim_end();
            report.tests(line);
            report.diagnostics(line);
        }
        report
    }

    pub fn ran_no_tests(&self) -> bool {
        self.empty && !self.passed && !self.failed
    }

    fn tests(&mut self, line: &str) {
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
        } else if starts_with_any(line, EMPTY) {
            self.empty = true;
        } else if let Some(package) =
            line.strip_prefix("ok  ").or_else(|| line.strip_prefix("ok\t"))
        {
            let is_empty = package.ends_with("[no tests to run]");
            self.empty |= is_empty;
            self.passed |= !is_empty;
            self.fresh |= !is_empty && !package.contains("(cached)");
        } else if line.starts_with('?') {
            self.empty |= line.ends_with("[no test files]");
        } else if let Some(counts) = line.strip_prefix("test result: ") {
            self.counts(counts);
        } else if let Some(count) = line.strip_prefix("Ran ").filter(|rest| rest.contains(" test"))
        {
            self.empty |= count.starts_with("0 ");
            self.passes = count.split(' ').next().and_then(|it| it.parse().ok()).unwrap_or(0);
        } else if line == "OK" || line.starts_with("OK (") {
            // unittest says OK to no tests, too.
            if !self.empty {
                (self.passed, self.fresh, self.total) = (true, true, true);
            }
        } else if let Some((word @ ("pass" | "fail"), count)) = line.split_at_checked(4) {
            if let Ok(count) = count.trim().parse() {
                self.total |= self.count(count, word);
            }
        } else if is_tally(line) {
            self.total |= self.counts(line);
        }
    }

    /// Reads `3 passed, 1 failed`, and tells whether there was any such count.
    fn counts(&mut self, line: &str) -> bool {
        let words: Vec<_> =
            line.split([' ', ',', ';', '|']).filter(|word| !word.is_empty()).collect();
        let counts = words.windows(2).filter_map(|pair| Some((pair[0].parse().ok()?, pair[1])));
        counts.fold(false, |any, (count, word)| self.count(count, word) | any)
    }

    fn count(&mut self, count: u64, word: &str) -> bool {
        match word {
            "pass" | "passed" | "passing" if count > 0 => {
                (self.passed, self.fresh) = (true, true);
                self.passes = self.passes.saturating_add(count);
            }
            "pass" | "passed" | "passing" | "skipped" | "deselected" => self.empty = true,
            "fail" | "failed" | "failing" | "error" | "errors" => self.failed |= count > 0,
            _ => return false,
        }
        true
    }

    fn diagnostics(&mut self, line: &str) {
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

/// The closing line of pytest, Jest, Vitest, Mocha, Bun, Playwright or nextest.
fn is_tally(line: &str) -> bool {
    const COUNTED: &[&str] = &["pass", "fail", "skipped", "deselected"];
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let counted = after_number.strip_prefix(' ').filter(|_| after_number.len() < line.len());
    starts_with_any(line, &["Tests:", "Tests ", "Test Suites:", "Test Files ", "Summary ["])
        || counted.is_some_and(|rest| {
            starts_with_any(rest, COUNTED) || starts_with_any(rest, &["error in ", "errors in "])
        })
}
