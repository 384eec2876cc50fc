//! Sets up a sandbox with a project in it, and with the tools that the projects need.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::{Result, ensure};
use judgectl_core::recording::Recording;
use judgectl_messages::Explain;
use judgectl_testkit::{Output, Sandbox, repository};

use super::error::SuiteError;
use super::source::{
    Files, Named, {self},
};

/// The path that judgectl writes its recording to. It is outside the workspace, so that it does not
/// become a part of the diff.
pub const RECORDING: &str = "../recording.json";

pub struct Stage {
    judgectl: PathBuf,
    tools: Vec<(&'static str, PathBuf)>,
    projects: Named<Files>,
}

impl Stage {
    pub fn new() -> Result<Self> {
        // Cargo builds no binary for an example, and a stale one would record stale evidence.
        let mut build = Command::new(env!("CARGO"));
        // With these flags Cargo picks the same features as for the tests, and reuses their build.
        let flags = ["--quiet", "--workspace", "--bin", "judgectl", "--example", "suite"];
        build.arg("build").args(flags).current_dir(repository());
        ensure!(build.status()?.success(), SuiteError::BuildFailed);
        let this = env::current_exe()?;
        let target = this.ancestors().nth(3).explain(|| SuiteError::NotInTargetFolder)?;

        // The rustup proxies find no toolchain from the sandbox's home.
        let sysroot = Command::new("rustc").args(["--print", "sysroot"]).output()?.stdout;
        let rust = PathBuf::from(String::from_utf8(sysroot)?.trim()).join("bin");
        let mut tools = ["cargo", "rustc", "rustdoc"].map(|name| (name, rust.join(name))).to_vec();
        for name in ["node", "npm"] {
            tools.push((name, which::which(name).explain(|| SuiteError::MissingTool { name })?));
        }
        Ok(Self { judgectl: target.join("debug/judgectl"), tools, projects: source::projects()? })
    }

    /// Creates a sandbox with a git repository, whose one commit holds the files of `project` and
    /// `more`.
    pub fn set(&self, project: &str, more: &Files) -> Result<Sandbox> {
        let files = self
            .projects
            .get(project)
            .explain(|| SuiteError::UnknownProject { name: project.into() })?;
        let mut sandbox = Sandbox::new(&self.judgectl)
            .with_env("PYTHONDONTWRITEBYTECODE", "1")
            .with_env("RUST_TEST_THREADS", "1")
            .with_env("NODE_OPTIONS", "--test-reporter=spec")
            .with_env("npm_config_update_notifier", "false");
        for (name, program) in &self.tools {
            sandbox = sandbox.with_program(name, program);
        }
        for (path, text) in files.iter().chain(more) {
            sandbox.write(path, text);
        }
        Ok(sandbox.with_git())
    }
}

/// Reads the recording that a judgectl command wrote to [`RECORDING`].
pub fn recorded(sandbox: &Sandbox, output: &Output) -> Result<Recording> {
    let text = fs::read_to_string(sandbox.path(RECORDING))
        .explain(|| SuiteError::NothingRecorded { output: output.to_string() })?;
    // A trial can print a path beside the workspace.
    Ok(Recording::parse(&text.replace(&*sandbox.root().to_string_lossy(), ".."))?)
}
