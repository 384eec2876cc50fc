//! The names and results of the tests in one run of a test command.
//!
//! A report is never stored. Its texts are not masked, because the names are needed to run the same
//! tests again.

use std::fmt;

use crate::Masked;
use crate::check::{CheckRun, Exit};

/// One run of a test command in the sandbox.
#[derive(Clone, Debug)]
pub struct TestReport {
    pub run: CheckRun,
    pub tests: ReportedTests,
    /// Whether the command's output says that some test passed, which it may say even if the test
    /// runner does not report tests by name.
    pub prints_passes: bool,
    /// Whether the test command is not defined in the version of the project that was tested, or is
    /// defined to do nothing.
    pub is_placeholder: bool,
    /// The command that rebuilt the project's output before the tests.
    pub build: Option<Masked>,
}

/// What the test runners reported during one run of a test command.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReportedTests {
    pub cases: Vec<TestCase>,
    /// The number of tests that the test runner meant to run, if it says so.
    pub total: Option<usize>,
    /// Whether the project is installed as a package that is a copy of its source. The sandbox
    /// tests the source instead, but a test run outside the sandbox tests the copy.
    pub has_installed_copy: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TestCase {
    pub id: TestId,
    pub status: TestStatus,
    /// The test runner's message about why this test failed. Secrets in it are not masked yet.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TestStatus {
    Passed,
    Failed,
    Skipped,
    /// The test began, and the run ended before the test did.
    Unfinished,
}

/// Identifies a test across runs.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TestId {
    pub runner: Runner,
    /// The file, the Go package or the Cargo target that holds the test.
    pub group: String,
    /// The test's name within its file, Go package or Cargo target. It is empty if the result is
    /// about that whole group of tests, such as a file that cannot be imported.
    pub name: String,
    /// How many earlier tests in the same run have the same name in the same file, Go package or
    /// Cargo target.
    pub repeat: usize,
}

/// A family of test runners that share one way to select tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Runner {
    Python,
    Node,
    Go,
    Cargo,
    /// A program that writes JUnit XML or TAP. It can only run all of its tests.
    Other,
}

/// The part of a test suite that is to run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Selection {
    All,
    /// Selects the tests in the listed files, whose paths are relative to the working folder.
    Files(Vec<String>),
    /// Selects the listed tests. A test runner may also run other tests of the same file, Go
    /// package or Cargo target.
    Tests(Vec<TestId>),
}

impl Selection {
    /// Returns the smallest selection that runs all of `tests`.
    pub fn of(tests: Vec<TestId>) -> Self {
        if tests.iter().any(|test| test.runner == Runner::Other) {
            Self::All
        } else {
            Self::Tests(tests)
        }
    }
}

impl TestReport {
    pub fn has_timed_out(&self) -> bool {
        matches!(self.run.ending, Exit::TimedOut(_))
    }

    pub fn with_status(&self, status: TestStatus) -> impl Iterator<Item = &TestCase> {
        self.tests.cases.iter().filter(move |case| case.status == status)
    }

    /// Returns the tests that failed. A test that did not finish has crashed, unless the run was
    /// stopped at its time limit.
    pub fn failures(&self) -> impl Iterator<Item = &TestCase> {
        let crashed = self.with_status(TestStatus::Unfinished).filter(|_| !self.has_timed_out());
        self.with_status(TestStatus::Failed).chain(crashed)
    }

    /// Returns the command's exit code, if it ran to its end and a test failed.
    pub fn exit_code_of_failures(&self) -> Option<i32> {
        self.failures().next().and(self.run.ending.code())
    }

    pub fn has_named_pass(&self) -> bool {
        self.with_status(TestStatus::Passed).next().is_some()
    }

    pub fn has_running_test(&self) -> bool {
        self.with_status(TestStatus::Unfinished).next().is_some()
    }

    /// Returns whether the test runner says that at least one test passed, by name or in its
    /// output.
    pub fn shows_passes(&self) -> bool {
        if self.tests.cases.is_empty() { self.prints_passes } else { self.has_named_pass() }
    }

    /// Returns whether the test runner says that it ran at least one test, whatever the result.
    pub fn shows_tests(&self) -> bool {
        self.shows_passes() || self.failures().any(|case| !case.id.name.is_empty())
    }

    /// Returns whether the command ran no test, or skipped every one.
    pub fn is_empty(&self) -> bool {
        match &self.tests.cases[..] {
            [] => {
                self.is_placeholder
                    || self.run.ran_no_tests
                    || self.tests.total == Some(0) && self.run.passed
            }
            cases => cases.iter().all(|case| case.status == TestStatus::Skipped),
        }
    }

    /// Returns whether the command ran tests, and neither it nor any of them failed.
    pub fn has_passed(&self) -> bool {
        self.run.passed && !self.is_empty() && self.failures().next().is_none()
    }
}

impl TestId {
    /// Returns the test's name as its source spells it, without its class, module or parameters.
    pub fn function(&self) -> &str {
        let name = self.name.as_str();
        let function = match self.runner {
            Runner::Python => {
                name.split(['[', ' ']).next().and_then(|path| path.rsplit([':', '.']).next())
            }
            Runner::Node => name.rsplit(" > ").next(),
            Runner::Go => name.split('/').next(),
            Runner::Cargo => name.rsplit("::").next(),
            Runner::Other => None,
        };
        function.unwrap_or(name)
    }

    /// Returns the file that holds the test, if the test runner names it.
    pub fn file(&self) -> Option<&str> {
        let is_file = matches!(self.runner, Runner::Python | Runner::Node);
        Some(self.group.as_str()).filter(|group| is_file && !group.is_empty())
    }
}

impl fmt::Display for TestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let between = if self.group.is_empty() || self.name.is_empty() { "" } else { "::" };
        write!(f, "{}{between}{}", self.group, self.name)?;
        if self.repeat > 0 { write!(f, " #{}", self.repeat + 1) } else { Ok(()) }
    }
}
