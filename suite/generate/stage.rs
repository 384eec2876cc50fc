//! A sandbox with a project in it, and the tools that the projects need.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use judgectl_core::recording::Recording;
use judgectl_testkit::{Output, Sandbox, repository};

use super::source::{self, Files, Named};

/// Outside the workspace, where it would be a part of the diff.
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
        build.args(["build", "--quiet", "--bin", "judgectl"]).current_dir(repository());
        ensure!(build.status()?.success(), "cannot build judgectl");
        let this = env::current_exe()?;
        let target = this.ancestors().nth(3).context("this program is not in a target folder")?;

        // The rustup proxies find no toolchain from the sandbox's home.
        let sysroot = Command::new("rustc").args(["--print", "sysroot"]).output()?.stdout;
        let rust = PathBuf::from(String::from_utf8(sysroot)?.trim()).join("bin");
        let mut tools = ["cargo", "rustc", "rustdoc"].map(|name| (name, rust.join(name))).to_vec();
        for name in ["node", "npm"] {
            tools.push((name, which::which(name).with_context(|| format!("{name} is needed"))?));
        }
        Ok(Self { judgectl: target.join("debug/judgectl"), tools, projects: source::projects()? })
    }

    /// A repository whose one commit holds `project`, with `more` on top.
    pub fn set(&self, project: &str, more: &Files) -> Result<Sandbox> {
        let files = self.projects.get(project).with_context(|| format!("no project {project}"))?;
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

/// What a command that was given [`RECORDING`] left there.
pub fn recorded(sandbox: &Sandbox, output: &Output) -> Result<Recording> {
    let text = fs::read_to_string(sandbox.path(RECORDING))
        .with_context(|| format!("nothing was recorded\n{output}"))?;
    // A trial can print a path beside the workspace.
    Ok(Recording::parse(&text.replace(&*sandbox.root().to_string_lossy(), ".."))?)
}
