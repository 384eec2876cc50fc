//! Starts bubblewrap, and holds its command back until the limits are being watched.

use std::ffi::OsString;
use std::future::pending;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use anyhow::{Result, bail};
use judgectl_messages::Explain;
use judgectl_sys::files;
use judgectl_sys::process::{Ending, Program};
use judgectl_sys::resources::HeldFolder;
use serde::Deserialize;
use tokio::sync::SetOnce;
use tokio::time::sleep;

use super::meter::NamespaceMeter;
use super::{KIT_PATH, OUTPUT_PATH};
use crate::sandbox::backend::{Job, Launched, PREFER_FOR_OOM_KILLER};
use crate::sandbox::error::SandboxError;
use crate::sandbox::kit::SCRIPT;
use crate::sandbox::request::OutputFolder;

/// The shell command that starts bubblewrap with two files in the folder `$0`. Bubblewrap writes
/// the sandbox's process id to `info`, and the command writes to `ready` once it is inside.
const STARTER: &str = r#"exec "$@" 3> "$0/info" 4> "$0/ready""#;
/// The first shell lines of every command in a bubblewrap sandbox. They wait for a line of input,
/// which never comes if judgectl has ended meanwhile. `$1` is the ceiling on processes.
const WAIT_FOR_START: &str = r#"echo >&4; read -r || exit
exec 4>&- < /dev/null; ulimit -u "$1" 2> /dev/null"#;

const START_POLL_INTERVAL: Duration = Duration::from_millis(1);

/// The options of bubblewrap, in order.
#[derive(Default)]
pub struct Options(Vec<OsString>);

impl Options {
    pub fn add(&mut self, option: &str, values: &[&Path]) {
        self.0.push(option.into());
        self.0.extend(values.iter().map(OsString::from));
    }

    pub fn extend(&mut self, more: &Self) {
        self.0.extend_from_slice(&more.0);
    }

    /// Mounts the `layers` at `path`, the last one on top. What is written there is thrown away.
    pub fn add_overlay(&mut self, layers: &[&Path], path: &Path) {
        for layer in layers {
            self.add("--overlay-src", &[layer]);
        }
        self.add("--tmp-overlay", &[path]);
    }
}

/// What bubblewrap reports about a sandbox.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Info {
    child_pid: u32,
}

/// The handles with which judgectl measures a running sandbox and reads its output folder from
/// outside.
struct Attached {
    meter: Arc<NamespaceMeter>,
    output_folder: OutputFolder,
}

/// Runs the `job` in `bubblewrap` with these `options`, until it exits or exceeds a limit.
pub async fn launch(bubblewrap: &Path, options: Options, job: &Job<'_>) -> Result<Launched> {
    let Job { command, machine, limits, time_limit, on_start, .. } = job;
    let handshake = files::private_temporary_folder()?;
    // Bubblewrap's own variables can be read from inside, so it too gets only the allowed ones.
    let program = Program::new([&machine.bash])
        .within(&machine.toolchains.environment)
        .in_folder(Path::new("/"))
        .args(["-c", &format!("{PREFER_FOR_OOM_KILLER}\n{STARTER}")])
        .args([handshake.path(), bubblewrap])
        .args(["--info-fd", "3"])
        .args(options.0)
        .args([Path::new("--"), &machine.bash])
        .args(["-c", &format!("{WAIT_FOR_START}\n{command}"), &format!("{KIT_PATH}/{SCRIPT}")])
        .args([limits.process_ceiling().to_string()])
        .input("\n");

    let attached = SetOnce::new();
    let clearance = async {
        let result = attach(handshake.path()).await;
        _ = attached.set(result.inspect(|attached| on_start(&attached.output_folder)));
    };
    let mut exceeded = None;
    let stop = async {
        let watch = async {
            match attached.wait().await {
                Ok(Attached { meter, .. }) => limits.until_exceeded(meter).await,
                Err(_) => pending().await,
            }
        };
        tokio::select! {
            limit = watch => {
                exceeded = Some(limit);
                Ending::Stopped
            }
            () = sleep(*time_limit) => Ending::TimedOut(*time_limit),
        }
    };
    let finished = program.run_after(clearance, stop).await;
    let finished = finished.explain(|| SandboxError::CannotStartBubblewrap)?;
    if finished.stderr.starts_with("bwrap: ") && finished.stdout.is_empty() {
        bail!(SandboxError::DidNotStart { output: finished.stderr.trim().into() });
    }

    let attached = attached.into_inner().unwrap_or(Err(io::ErrorKind::NotFound.into()));
    let output_folder = attached.explain(|| SandboxError::CannotWatch).map(|attached| {
        exceeded = exceeded.or_else(|| limits.exceeded_writes(&*attached.meter));
        attached.output_folder
    });
    Ok(Launched { finished, exceeded, output_folder })
}

/// Waits until the command is inside the sandbox, and opens the sandbox's file systems.
async fn attach(handshake: &Path) -> io::Result<Attached> {
    while !handshake.join("ready").metadata().is_ok_and(|ready| ready.len() > 0) {
        sleep(START_POLL_INTERVAL).await;
    }
    let Info { child_pid } = serde_json::from_slice(&fs::read(handshake.join("info"))?)?;
    let held = HeldFolder::open(child_pid, OUTPUT_PATH)?;
    let path = held.path().to_owned();
    Ok(Attached {
        meter: Arc::new(NamespaceMeter::attach(child_pid)?),
        output_folder: OutputFolder::new(&path, None, held),
    })
}
