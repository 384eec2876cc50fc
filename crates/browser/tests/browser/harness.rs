//! Runs steps in the installed browser, on a page in a temporary folder.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use judgectl_browser::Outcome;
use judgectl_sys::environment::Environment;
use judgectl_sys::files;
use tempfile::TempDir;

/// A run kills all the child processes of this process, so only one may be under way.
static RUNNING: Mutex<()> = Mutex::new(());

pub struct Workspace {
    folder: TempDir,
}

impl Workspace {
    pub fn new() -> Self {
        Self { folder: files::private_temporary_folder().unwrap() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn picture(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path("pictures").join(name)).unwrap()
    }

    /// Opens a file that holds `html` on line 1, runs `steps`, and returns the output.
    pub fn run_on(&self, html: &str, steps: &str, expected: Outcome) -> String {
        let page = self.path("page #1.html");
        std::fs::write(&page, html).unwrap();
        self.run(&format!("open {}\n{steps}", page.display()), expected)
    }

    /// Runs `steps`, and returns the output.
    pub fn run(&self, steps: &str, expected: Outcome) -> String {
        let (outcome, output) = self.run_with(&installed_browser(), steps).unwrap();
        assert_eq!(outcome, expected, "{output}");
        output
    }

    pub fn run_with(&self, program: &Path, steps: &str) -> anyhow::Result<(Outcome, String)> {
        let _running = RUNNING.lock().unwrap_or_else(PoisonError::into_inner);
        let mut output = Vec::new();
        let outcome = judgectl_browser::run(steps, program, &self.path("pictures"), &mut output)?;
        Ok((outcome, String::from_utf8(output)?))
    }

    /// Writes a shell script that stands in for the browser.
    pub fn program(&self, script: &str) -> PathBuf {
        let program = self.path("program");
        std::fs::write(&program, format!("#!/bin/sh\n{script}\n")).unwrap();
        files::make_executable(&program).unwrap();
        program
    }
}

pub fn installed_browser() -> PathBuf {
    Environment::inherited().unwrap().find("chromium").expect("these tests need Chromium")
}

#[track_caller]
pub fn assert_contains(output: &str, parts: &[&str]) {
    for part in parts {
        assert!(output.contains(part), "`{part}` is not in:\n{output}");
    }
}
