//! Compares failing tests with the start, by name.

use std::collections::BTreeSet;
use std::time::Duration;

use judgectl_evidence::test_report::{Selection, TestCase, TestId, TestReport, TestStatus};

use super::Examination;
use crate::round::test_step::{Pending, TestedFiles};

/// The maximum duration of a test run that is repeated as a whole when its failing tests pass on
/// their own.
pub(super) const QUICK_RUN: Duration = Duration::from_secs(10);

pub(super) struct Failure {
    pub kind: FailureKind,
    /// The test runner's message about this failing test. Secrets in it are not masked yet.
    pub message: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FailureKind {
    /// The test was seen to fail on the start's files, and has not passed since.
    Excused,
    /// The test also fails on the snapshot from before the work, but that run may still use code
    /// that the agent changed, so the failure may be new.
    NotCompared,
    /// The test passed on a second try.
    Flaky,
    New,
}

impl Examination<'_> {
    pub(super) fn failures_of_kind(
        &self,
        kind: FailureKind,
    ) -> impl Iterator<Item = (&TestId, &Failure)> {
        self.failures.iter().filter(move |(_, failure)| failure.kind == kind)
    }

    /// Classifies each failing test in `report` as old, flaky, new or not comparable, unless it is
    /// classified already. The report is about a run of the tests in `selection`.
    pub(super) fn compare_failures(
        &mut self,
        report: &TestReport,
        selection: &Selection,
    ) -> Pending<()> {
        let mut open = Vec::new();
        for case in report.failures() {
            if self.failures.contains_key(&case.id) {
                continue;
            } else if self.history.failed_at_start(&case.id) && self.may_be_excused(case) {
                self.classify([case], FailureKind::Excused);
            } else {
                open.push(case);
            }
        }
        let open = self.excuse(open, report, None)?;
        if open.is_empty() {
            return Ok(());
        }

        let by_name = names(&open);
        let alone = self.run_to_end(&by_name, TestedFiles::Current)?;
        let (failing, open) = split(open, alone.failures());
        self.classify(failing, FailureKind::New);
        let (mut passing, mut failing) = split(open, alone.with_status(TestStatus::Passed));
        // A test may fail only after certain others, or have a name that cannot be selected.
        let is_quick = !report.has_timed_out() && report.run.duration <= QUICK_RUN;
        if by_name != *selection && (is_quick && !passing.is_empty() || !failing.is_empty()) {
            let again = self.run_to_end(selection, TestedFiles::Current)?;
            failing.extend(passing);
            (passing, failing) = split(failing, again.with_status(TestStatus::Passed));
            failing = self.excuse(failing, report, Some(selection))?;
        }
        self.classify(passing, FailureKind::Flaky);
        self.classify(failing, FailureKind::New);
        Ok(())
    }

    /// Classifies the failing test `cases` that also fail on the files from before the work, and
    /// returns the others. The tests are run on those files by name, unless a wider `selection` is
    /// given.
    fn excuse<'c>(
        &mut self,
        cases: Vec<&'c TestCase>,
        report: &TestReport,
        selection: Option<&Selection>,
    ) -> Pending<Vec<&'c TestCase>> {
        let (candidates, mut others): (Vec<_>, Vec<_>) =
            cases.into_iter().partition(|case| self.may_be_excused(case));
        if candidates.is_empty() {
            return Ok(others);
        }
        let (old, new) = if self.work.is_unchanged() {
            (candidates, Vec::new())
        } else {
            let selection = selection.cloned().unwrap_or_else(|| names(&candidates));
            let at_start = self.run_to_end(&selection, TestedFiles::AtStart)?;
            self.exit_codes_at_start.extend(at_start.exit_code_of_failures());
            split(candidates, at_start.failures())
        };
        let is_hidden = self.work.hides_the_start(report.build.is_some());
        self.classify(old, if is_hidden { FailureKind::NotCompared } else { FailureKind::Excused });
        others.extend(new);
        Ok(others)
    }

    fn may_be_excused(&self, case: &TestCase) -> bool {
        self.work.changes.is_some() && !self.history.has_seen_pass(&case.id)
    }

    fn classify<'c>(&mut self, cases: impl IntoIterator<Item = &'c TestCase>, kind: FailureKind) {
        for case in cases {
            self.failures.insert(case.id.clone(), Failure { kind, message: case.message.clone() });
        }
    }
}

fn names(cases: &[&TestCase]) -> Selection {
    Selection::of(cases.iter().map(|case| case.id.clone()).collect())
}

/// Splits `cases` into those whose test is `among` the results of another run, and the others.
fn split<'c, 'o>(
    cases: Vec<&'c TestCase>,
    among: impl Iterator<Item = &'o TestCase>,
) -> (Vec<&'c TestCase>, Vec<&'c TestCase>) {
    let tests: BTreeSet<_> = among.map(|case| &case.id).collect();
    cases.into_iter().partition(|case| tests.contains(&case.id))
}
