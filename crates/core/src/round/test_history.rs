//! What earlier rounds, and the try before the first turn, have seen of the project's tests.

use std::collections::{BTreeMap, BTreeSet};

use judgectl_evidence::test_report::{TestId, TestReport, TestStatus};
use judgectl_evidence::test_run::{TestResult, TestRun};
use judgectl_evidence::{Masked, hash};
use serde::{Deserialize, Serialize};

use super::snapshot::SnapshotId;

/// The number of hexadecimal digits that are stored of the hash of a test's or a test group's name.
const KEY_DIGITS: usize = 12;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct TestHistory {
    commands: BTreeMap<String, SuiteHistory>,
    /// The files that the tests last ran on.
    pub files: SnapshotId,
    /// The length of the journal when the tests last ran.
    pub seen_events: usize,
    /// The position in the journal before which the agent's own test runs are stale.
    pub fresh_events: usize,
}

/// The results of one test command so far in a run. Test names are stored as hashes, since secrets
/// in them are not masked.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct SuiteHistory {
    /// The tests that have passed at any time in this run.
    passed: BTreeSet<String>,
    failed_at_start: BTreeSet<String>,
    /// The exit codes of the test command's runs on the files from before the work, for the runs in
    /// which a test failed.
    pub exit_codes_at_start: BTreeSet<i32>,
    /// The hashed names of the test [functions](functions_in) that ran before the work, each with
    /// the number of test groups, such as files, that had it.
    functions_at_start: BTreeMap<String, usize>,
    /// The hashed names of the test groups, such as files, in which a test has passed.
    groups: BTreeSet<String>,
    /// Whether the command has shown that it runs at least one test.
    pub had_tests: bool,
    /// Whether the whole test command has exited with 0 in the sandbox.
    pub has_passed: bool,
    /// Whether the work broke the tests, and no later result has shown that they are fixed.
    pub is_broken: bool,
    pub is_too_slow: bool,
    /// The files of the tests that failed in the last round.
    pub failing_files: Vec<String>,
}

impl TestHistory {
    pub fn of(&self, command: &Masked) -> &SuiteHistory {
        static UNKNOWN: SuiteHistory = SuiteHistory {
            passed: BTreeSet::new(),
            failed_at_start: BTreeSet::new(),
            exit_codes_at_start: BTreeSet::new(),
            functions_at_start: BTreeMap::new(),
            groups: BTreeSet::new(),
            had_tests: false,
            has_passed: false,
            is_broken: false,
            is_too_slow: false,
            failing_files: Vec::new(),
        };
        self.commands.get(command.as_str()).unwrap_or(&UNKNOWN)
    }

    pub fn of_mut(&mut self, command: &Masked) -> &mut SuiteHistory {
        self.commands.entry(command.to_string()).or_default()
    }

    /// Records that the tests are about to run on these `files`, after this many `events`. If the
    /// files have changed, only a run that the agent made since the last time can count for them.
    pub fn begin_round(&mut self, files: &SnapshotId, events: usize) {
        if self.files != *files {
            self.files = files.clone();
            self.fresh_events = self.seen_events;
        }
        self.seen_events = events;
    }
}

impl SuiteHistory {
    pub fn has_seen_pass(&self, test: &TestId) -> bool {
        self.passed.contains(&test_key(test))
    }

    pub fn has_seen_any_pass(&self) -> bool {
        !self.passed.is_empty()
    }

    pub fn failed_at_start(&self, test: &TestId) -> bool {
        self.failed_at_start.contains(&test_key(test))
    }

    /// Returns whether a test group, such as a file, in which tests have passed is missing from the
    /// `present` groups.
    pub fn lacks_group<'g>(&self, present: impl Iterator<Item = &'g str>) -> bool {
        let present: BTreeSet<_> = present.collect();
        !self.groups.is_subset(&present.into_iter().map(|group| key([group])).collect())
    }

    /// Returns how many of the tests that ran at the start are not in this report on the whole
    /// `suite`.
    pub fn count_missing(&self, suite: &TestReport) -> usize {
        let present = functions_in(suite);
        let missing = |(function, count): (&String, &usize)| {
            count.saturating_sub(present.get(function).copied().unwrap_or(0))
        };
        self.functions_at_start.iter().map(missing).sum()
    }

    /// Records which tests passed and failed in a `report` on the files from before the work.
    pub fn learn_start(&mut self, report: &TestReport) {
        self.add_passes(report);
        self.has_passed |= report.has_passed();
        self.functions_at_start = functions_in(report);
        self.exit_codes_at_start.extend(report.exit_code_of_failures());
        self.failed_at_start.extend(report.failures().map(|case| test_key(&case.id)));
    }

    /// Records a round's `reports` on the current files, the tests that it `excused`, and its `result`.
    pub fn learn<'r>(
        &mut self,
        reports: impl Iterator<Item = &'r TestReport>,
        excused: impl Iterator<Item = &'r TestId>,
        result: &TestRun,
    ) {
        reports.for_each(|report| self.add_passes(report));
        self.failed_at_start.extend(excused.map(test_key));
        self.is_too_slow |= result.result == TestResult::TooSlow;
        self.has_passed |= result.result == TestResult::Passed && result.run.passed;
        match result.result {
            TestResult::Broken => self.is_broken = true,
            TestResult::Passed | TestResult::TooSlow => self.is_broken = false,
            _ => {}
        }
    }

    fn add_passes(&mut self, report: &TestReport) {
        self.had_tests |= report.shows_tests();
        let passed = || report.with_status(TestStatus::Passed).map(|case| &case.id);
        self.passed.extend(passed().map(test_key));
        let groups: BTreeSet<_> = passed().map(|test| test.group.as_str()).collect();
        self.groups.extend(groups.into_iter().map(|group| key([group])));
    }
}

/// Counts the tests of a `report` by their own names, without their files, classes and parameters.
/// A test that has only moved keeps that name.
fn functions_in(report: &TestReport) -> BTreeMap<String, usize> {
    let tests = report.tests.cases.iter().map(|case| {
        let name = case.id.name.split(['[', '/', '(']).next().unwrap_or_default();
        (&case.id.group, name)
    });
    let mut counts = BTreeMap::new();
    for (_, name) in BTreeSet::from_iter(tests.filter(|(_, name)| !name.is_empty())) {
        let own_name = name.rsplit([':', '.', '>']).next().unwrap_or(name);
        *counts.entry(key([own_name.trim()])).or_default() += 1;
    }
    counts
}

fn test_key(test: &TestId) -> String {
    key([test.group.as_str(), &test.name, &test.repeat.to_string()])
}

fn key<const N: usize>(parts: [&str; N]) -> String {
    hash(parts)[..KEY_DIGITS].into()
}
