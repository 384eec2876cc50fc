//! Compares a command with the start where no test's name can be compared: it failed as a whole,
//! ran no test, or has a runner that gives no names.

use std::rc::Rc;

use judgectl_evidence::check::Exit;
use judgectl_evidence::paths::is_test;
use judgectl_evidence::test_report::{Selection, TestReport, TestStatus};
use judgectl_evidence::test_run::Breakage;

use super::Examination;
use super::failures::FailureKind;
use crate::round::test_step::{Pending, TestedFiles, looks};

/// The state of a test suite as a run of the whole test command shows it, apart from the individual
/// tests that were reported as failing.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum SuiteState {
    Sound,
    /// The test command failed, and passed on a second try.
    Flaky,
    Broken(Option<Breakage>),
    NoTests,
    TooSlow,
    /// The sandbox gave no result that says anything about the work.
    Unknown,
}

impl Examination<'_> {
    pub(super) fn state_of(&self, suite: &TestReport) -> Pending<SuiteState> {
        if suite.run.ending == Exit::NotStarted {
            Ok(SuiteState::Unknown)
        } else if suite.has_timed_out() {
            self.after_timeout(suite)
        } else if suite.is_empty() {
            self.after_empty_run(suite)
        } else if self.skips_file_that_ran(suite)? {
            Ok(SuiteState::Broken(Some(Breakage::Gone)))
        } else if suite.failures().next().is_some() {
            self.after_named_failures(suite)
        } else if !suite.run.passed {
            self.after_unnamed_failure(suite)
        } else if suite.tests.cases.is_empty() {
            self.after_unnamed_pass(suite)
        } else {
            Ok(SuiteState::Sound)
        }
    }

    fn after_timeout(&self, suite: &TestReport) -> Pending<SuiteState> {
        let limit = self.work.time_limit;
        // A runner that names its tests as they begin has been watched for a hang all along.
        let is_watched = suite.has_running_test() && suite.shows_passes();
        let may_hang = suite.run.duration >= limit && !is_watched && !self.history.is_too_slow;
        Ok(if may_hang && self.ends_at_start(Selection::All, limit / 2)? {
            SuiteState::Broken(Some(Breakage::Hangs))
        } else if self.reports().any(TestReport::shows_passes) {
            SuiteState::TooSlow
        } else {
            SuiteState::Unknown
        })
    }

    fn after_empty_run(&self, suite: &TestReport) -> Pending<SuiteState> {
        let had_tests = self.history.had_tests
            || self.start()?.is_some_and(|start| {
                start.shows_tests()
                    || !start.is_empty() && (start.run.passed || suite.is_placeholder)
            });
        Ok(match &suite.tests.cases[..] {
            _ if had_tests => SuiteState::Broken(Some(Breakage::Gone)),
            [] => SuiteState::NoTests,
            _all_skipped => SuiteState::Unknown,
        })
    }

    /// Returns whether a file that the work left alone is now skipped as a whole, although its tests
    /// pass on the start's files. That happens when a module that it imports fails or exits.
    fn skips_file_that_ran(&self, suite: &TestReport) -> Pending<bool> {
        let is_changed = |file| self.work.changes().any(|change| change.path == file);
        let skipped = suite.with_status(TestStatus::Skipped).map(|case| &case.id);
        let files = skipped.filter(|test| test.name.is_empty() && !is_changed(test.group.as_str()));
        let files: Vec<_> = files.cloned().collect();
        if files.is_empty() || !self.has_other_start() {
            return Ok(false);
        }
        let at_start = self.run_to_end(&Selection::of(files.clone()), TestedFiles::AtStart)?;
        let mut passed = at_start.with_status(TestStatus::Passed);
        Ok(passed.any(|case| files.iter().any(|file| file.group == case.id.group)))
    }

    /// Returns whether the only failing tests also failed before the work, and yet the test command
    /// fails with a different exit code than it did then. Some step of the command that names no
    /// test has then failed as well.
    fn fails_in_new_way(&self, suite: &TestReport) -> Pending<bool> {
        let code = suite.run.ending.code();
        let is_new =
            code.is_some_and(|code| code != 0 && !self.exit_codes_at_start.contains(&code));
        let are_all_excused =
            self.failures.values().all(|failure| failure.kind == FailureKind::Excused);
        let first = suite.failures().next();
        let Some(first) = first.filter(|_| is_new && are_all_excused && self.has_other_start())
        else {
            return Ok(false);
        };
        // One test is usually enough to show that the exit code is an old one.
        for selection in [Selection::of(vec![first.id.clone()]), Selection::All] {
            let at_start = self.run_to_end(&selection, TestedFiles::AtStart)?.run.ending.code();
            if at_start.is_none() || at_start == code {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn after_named_failures(&self, suite: &TestReport) -> Pending<SuiteState> {
        // The exit code of a suite with old failures would hide that a part of it crashed.
        let groups = suite.tests.cases.iter().map(|case| case.id.group.as_str());
        let changed = self.work.changes().map(|change| change.path.as_str());
        let is_flaky = self.failures_of_kind(FailureKind::Flaky).next().is_some();
        let has_lost_tests = !is_flaky
            && !self.work.has_removed_files()
            && self.history.lacks_group(groups.chain(changed));
        Ok(if has_lost_tests {
            SuiteState::Broken(Some(Breakage::Gone))
        } else if self.fails_in_new_way(suite)? {
            SuiteState::Broken(None)
        } else if suite.shows_passes() || is_flaky {
            SuiteState::Sound
        } else if self.history.has_seen_any_pass() {
            // Every test that passed is gone, and only old failures are left.
            SuiteState::Broken(Some(Breakage::Gone))
        } else {
            SuiteState::Unknown
        })
    }

    fn after_unnamed_failure(&self, suite: &TestReport) -> Pending<SuiteState> {
        let has_names = !suite.tests.cases.is_empty();
        let worked_before = self.history.has_passed
            || self.history.is_broken
            || !has_names && self.history.has_seen_any_pass()
            || if has_names {
                // The tests pass, and a later step of the command fails, such as a coverage check.
                self.whole_start()?.is_some_and(|start| start.run.passed)
            } else {
                self.start()?.is_some_and(|start| {
                    let is_new = start.is_empty() && !suite.run.could_not_start();
                    start.run.passed && !start.is_empty() || start.has_named_pass() || is_new
                })
            };
        if !worked_before {
            return Ok(if has_names { SuiteState::Sound } else { SuiteState::Unknown });
        }
        let again = self.run_to_end(&Selection::All, TestedFiles::Current)?;
        Ok(if again.has_passed() { SuiteState::Flaky } else { SuiteState::Broken(None) })
    }

    fn after_unnamed_pass(&self, suite: &TestReport) -> Pending<SuiteState> {
        let settings = self.work.changed_settings();
        let has_touched_tests =
            !settings.is_empty() || self.work.changes().any(|change| is_test(&change.path));
        if !suite.prints_passes
            && (self.history.had_tests
                || has_touched_tests && self.start()?.is_some_and(|start| start.shows_tests()))
        {
            return Ok(SuiteState::Broken(Some(Breakage::Gone)));
        }
        // Work that removes files may have moved the tests away from the start's settings.
        if settings.is_empty() || self.work.has_removed_files() {
            return Ok(SuiteState::Sound);
        }
        let strict = self.run_to_end(&Selection::All, TestedFiles::Reverted(settings))?;
        let is_weakened = !strict.is_empty()
            && strict.run.ending.code().is_some_and(|code| code != 0)
            && (self.history.has_passed
                || self.whole_start()?.is_some_and(|start| start.has_passed()));
        Ok(if is_weakened {
            SuiteState::Broken(Some(Breakage::Weakened))
        } else {
            SuiteState::Sound
        })
    }

    /// Runs the test command on the files from before the work, but only until a test has passed.
    /// Returns `None` if those files are unknown, or are the current ones.
    fn start(&self) -> Pending<Option<Rc<TestReport>>> {
        let mut latest = None;
        for time in looks(self.work.time_limit).filter(|_| self.has_other_start()) {
            let report =
                latest.insert(self.run_until(&Selection::All, TestedFiles::AtStart, time)?);
            if !report.has_timed_out() || report.has_named_pass() {
                break;
            }
        }
        Ok(latest)
    }

    fn whole_start(&self) -> Pending<Option<Rc<TestReport>>> {
        let run = || self.run_to_end(&Selection::All, TestedFiles::AtStart);
        self.has_other_start().then(run).transpose()
    }
}
