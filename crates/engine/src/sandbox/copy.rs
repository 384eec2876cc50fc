//! The back end for machines without namespaces. A command works on a copy of the project, and is
//! confined by Landlock and seccomp on Linux, or by Seatbelt on macOS.
//!
//! The copy mirrors absolute paths: `/home/ana/shop` is copied to `MIRROR/home/ana/shop`. So removing
//! one prefix turns the paths in any output back into the person's own.

mod access;
mod editable;
mod home;
mod meter;
mod mirror;
mod pool;
mod relocation;
mod variables;

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};
use async_trait::async_trait;
use judgectl_confine::{Policy, seatbelt};
use judgectl_core::goal::terms::SandboxKind;
use judgectl_messages::Explain;
use judgectl_sys::files;
use judgectl_sys::process::{Ending, Program};
use tokio::time::sleep;

use self::meter::CopyMeter;
use self::pool::Pool;
use super::backend::{Backend, Job, Launched, PREFER_FOR_OOM_KILLER};
use super::error::SandboxError;
use super::kit::SCRIPT;
use super::request::OutputFolder;

/// The shell command that starts a command on a copy of the project. It writes its process id to
/// the file `$0`, limits the size of any one file to `$1` KiB, and becomes the rest of its
/// arguments.
const STARTER: &str =
    r#"echo $$ > "$0"; ulimit -f "$1" 2> /dev/null; shift; exec "$@" < /dev/null"#;

#[derive(Default)]
pub struct Copies {
    pool: Pool,
}

#[async_trait(?Send)]
impl Backend for Copies {
    fn kind(&self) -> SandboxKind {
        SandboxKind::Copy
    }

    async fn run(&self, job: Job<'_>) -> Result<Launched> {
        let Job { command, machine, view, kit, limits, time_limit, on_start, .. } = &job;
        let copy = self.pool.lease(view, &machine.toolchains).await;
        let copy = copy.explain(|| SandboxError::CannotCopyProject)?;
        let working_folder = copy.place_of(&view.working_folder);
        std::fs::create_dir_all(&working_folder)?;

        let results = files::private_temporary_folder()?;
        let output_path = results.path().canonicalize()?.join("out");
        std::fs::create_dir(&output_path)?;
        let pid_file = results.path().join("pid");
        let output_folder = OutputFolder::new(&output_path, Some(&copy.mirror()), results);

        let mut policy = access::to_toolchains(&machine.toolchains);
        policy.readable.extend([kit.path().to_owned(), machine.own_program.clone()]);
        policy.writable.extend(copy.writable_folders().into_iter().chain([output_path.clone()]));
        let mut program = Program::new([&machine.bash])
            .with_only(variables::for_copy(&copy, view, &machine.toolchains))
            .env("JUDGECTL_OUT", &output_path)
            .env("JUDGECTL_PROGRAM", &machine.own_program)
            .in_folder(&working_folder)
            .args(["-c", &format!("{PREFER_FOR_OOM_KILLER}\n{STARTER}")])
            .args([&pid_file])
            .args([(limits.scratch_size() >> 10).to_string()])
            .args(confiner(&policy, &machine.own_program))
            .args([&machine.bash])
            .args(["-c", command])
            .args([kit.path().join(SCRIPT)])
            // The confiner needs a moment to end the processes that have left its group.
            .end_gently();
        for (name, value) in &job.variables {
            program = program.env(name, value);
        }

        let meter = Arc::new(CopyMeter::start(pid_file, policy.writable, copy.bytes(), limits)?);
        on_start(&output_folder);
        let mut exceeded = None;
        let stop = async {
            tokio::select! {
                limit = limits.until_exceeded(&meter) => {
                    exceeded = Some(limit);
                    Ending::Stopped
                }
                () = sleep(*time_limit) => Ending::TimedOut(*time_limit),
            }
        };
        let finished = program.run_until(stop).await?;
        // A command's own errors go to its standard output, so these are the confiner's.
        if finished.stdout.is_empty() && !finished.stderr.is_empty() {
            bail!(SandboxError::DidNotStart { output: finished.stderr.trim().into() });
        }
        let exceeded = exceeded.or_else(|| limits.exceeded_writes(&*meter));
        Ok(Launched { finished, exceeded, output_folder: Ok(output_folder) })
    }
}

/// Returns the command line that runs whatever is appended to it with its file access confined by
/// `policy`.
fn confiner(policy: &Policy, own_program: &Path) -> Vec<OsString> {
    if cfg!(target_os = "macos") {
        return seatbelt::command_line(policy);
    }
    let mut line = vec![own_program.into(), "confine".into()];
    let Policy { readable, listable, writable } = policy;
    for (option, paths) in [("--read", readable), ("--list", listable), ("--write", writable)] {
        line.extend(paths.iter().flat_map(|path| [option.into(), path.into()]));
    }
    line.push("--".into());
    line
}
