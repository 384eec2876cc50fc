//! The interface between the sandbox's policy and the means by which a system enforces it.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use judgectl_core::goal::terms::SandboxKind;
use judgectl_sys::process::Finished;

use super::kit::Kit;
use super::limits::{Exceeded, Limits};
use super::request::OutputFolder;
use super::toolchains::Toolchains;
use super::view::View;

/// The first line of the shell that starts a sandbox. If the machine runs out of memory in spite of
/// the limits, Linux then kills the sandbox before the person's programs.
pub const PREFER_FOR_OOM_KILLER: &str = "{ echo 1000 > /proc/self/oom_score_adj; } 2> /dev/null";

/// One way to isolate commands. An instance serves one project.
#[async_trait(?Send)]
pub trait Backend {
    fn kind(&self) -> SandboxKind;

    /// Runs the job until it exits or exceeds a limit, and leaves none of its processes behind. The
    /// job finds its output folder in `JUDGECTL_OUT`, and judgectl in `JUDGECTL_PROGRAM`.
    async fn run(&self, job: Job<'_>) -> Result<Launched>;
}

/// The programs and toolchains of this machine that a sandboxed command can use.
pub struct Machine {
    pub bash: PathBuf,
    pub own_program: PathBuf,
    pub toolchains: Toolchains,
}

/// A command to run in the sandbox, with everything that it may see and use.
pub struct Job<'a> {
    /// The command that `bash -c` runs in the sandbox. Its `$0` is the path of the requested
    /// script's file.
    pub command: &'a str,
    pub machine: &'a Machine,
    pub view: View,
    pub kit: Kit,
    pub variables: Vec<(String, String)>,
    pub limits: Limits,
    pub time_limit: Duration,
    pub on_start: &'a (dyn Fn(&OutputFolder) + Sync),
}

/// The result of running a command in the sandbox: how it ended, any limit that it exceeded, and
/// its output folder.
pub struct Launched {
    pub finished: Finished,
    pub exceeded: Option<Exceeded>,
    /// The sandboxed command's output folder, or the reason why judgectl could not monitor the
    /// sandbox.
    pub output_folder: Result<OutputFolder>,
}
