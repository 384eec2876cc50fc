//! Runs the agent's new tests without its changes to the code. A test that passes there too does not
//! show that the change works.

use std::collections::BTreeSet;

use judgectl_evidence::Masked;
use judgectl_evidence::change::{Change, is_code};
use judgectl_evidence::findings::is_gate_setting;
use judgectl_evidence::paths::is_test;
use judgectl_evidence::test_report::{Selection, TestId, TestStatus};
use judgectl_evidence::text::has_word;

use super::Examination;
use super::failures::QUICK_RUN;
use crate::round::test_step::{Pending, TestedFiles};

impl Examination<'_> {
    /// Returns the names of the new tests that also pass on the start's code.
    pub(super) fn new_tests_passing_before(&self) -> Pending<Vec<Masked>> {
        let (test_files, others): (Vec<_>, Vec<_>) =
            self.work.changes().partition(|change| is_test(&change.path));
        let code = others.into_iter().filter(|change| !is_gate_setting(&change.path));
        let code: Vec<_> = code.collect();
        let has_changed_code =
            code.iter().any(|change| is_code(&change.path, change.patch.as_deref()));
        let is_hidden =
            self.reports().any(|report| self.work.hides_the_start(report.build.is_some()));
        if test_files.is_empty() || !has_changed_code || is_hidden || self.is_broken() {
            return Ok(Vec::new());
        }

        let passed = self.reports().flat_map(|report| report.with_status(TestStatus::Passed));
        let is_new = |test: &&TestId| test_files.iter().any(|change| adds_test(change, test));
        let new: BTreeSet<_> = passed.map(|case| &case.id).filter(is_new).collect();
        let selection = Selection::of(new.iter().copied().cloned().collect());
        let is_slow =
            self.reports().any(|report| report.has_timed_out() || report.run.duration > QUICK_RUN);
        if new.is_empty() || selection == Selection::All && is_slow {
            return Ok(Vec::new());
        }
        let files = TestedFiles::Reverted(code.iter().map(|change| change.path.clone()).collect());
        let before = self.run_until(&selection, files, self.work.time_limit / 4)?;
        let passing = before.with_status(TestStatus::Passed).map(|case| &case.id);
        Ok(self.names(passing.filter(|test| new.contains(test))))
    }
}

/// Returns whether the name of `test` appears in the `change` on added lines only.
fn adds_test(change: &Change<Masked>, test: &TestId) -> bool {
    if test.file().is_some_and(|file| file != change.path) {
        return false;
    }
    let lines = change.patch.iter().flat_map(|patch| patch.lines());
    // The heading of a hunk repeats a line from above it.
    let lines = lines.filter(|line| !line.starts_with("@@"));
    let mut mentions = lines.filter(|line| has_word(line, test.function())).peekable();
    mentions.peek().is_some() && mentions.all(|line| line.starts_with('+'))
}
