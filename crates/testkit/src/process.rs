//! Finds a sandbox's processes.
//!
//! They are known by an inherited variable, because that survives `setsid` and a parent's death.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::time::Duration;

pub use rustix::process::Signal;
use rustix::process::{Pid, kill_process};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use crate::wait::poll;

pub(crate) const MARKER: &str = "TESTKIT_SANDBOX";

/// How long a process that was told to end may take to exit.
const GRACE: Duration = Duration::from_secs(10);

/// A live process.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Process {
    pub pid: u32,
    /// The process's command-line arguments, joined by spaces.
    pub command: String,
}

/// Signals one process, if it is still there.
pub fn signal(pid: u32, signal: Signal) {
    let pid = pid.try_into().ok().and_then(Pid::from_raw).expect("a process id");
    kill_process(pid, signal).ok();
}

#[track_caller]
pub(crate) fn assert_none_left(root: &Path, except: Option<u32>) {
    let mut left = Vec::new();
    let gone = poll(GRACE, || {
        left = list(root);
        left.retain(|process| Some(process.pid) != except);
        left.is_empty()
    });
    assert!(gone, "processes were left behind: {left:#?}");
}

/// Kills every process of the test sandbox at `root`. Repeats until none is left, since one may
/// fork while the others are killed.
pub(crate) fn kill_all(root: &Path) {
    poll(GRACE, || {
        let left = list(root);
        for process in &left {
            signal(process.pid, Signal::KILL);
        }
        left.is_empty()
    });
}

pub(crate) fn list(root: &Path) -> Vec<Process> {
    let marker = OsString::from(format!("{MARKER}={}", root.display()));
    let details = ProcessRefreshKind::nothing().without_tasks();
    let details = details.with_environ(UpdateKind::Always).with_cmd(UpdateKind::Always);
    let mut system = System::new().expect("a view of the processes");
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
    // A zombie's environment is empty, so the dead are not listed.
    let marked = system.processes().values().filter(|process| process.environ().contains(&marker));
    let describe = |process: &sysinfo::Process| Process {
        pid: process.pid().as_u32(),
        command: process.cmd().join(OsStr::new(" ")).to_string_lossy().into(),
    };
    marked.map(describe).collect()
}
