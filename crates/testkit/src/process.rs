//! Finding a sandbox's processes, which needs Linux's `/proc`.
//!
//! They are known by an inherited variable, because that survives `setsid` and a parent's death.

use std::path::Path;
use std::time::Duration;
use std::{fs, io};

pub use rustix::process::Signal;
use rustix::process::{Pid, kill_process};

use crate::wait::poll;

pub(crate) const MARKER: &str = "TESTKIT_SANDBOX";

/// How long a process that was told to end may take over it.
const GRACE: Duration = Duration::from_secs(10);

/// A live process.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Process {
    pub pid: u32,
    /// The arguments, joined by spaces.
    pub command: String,
}

/// Signals one process, if it is still there.
pub fn signal(pid: u32, signal: Signal) {
    let pid = pid.try_into().ok().and_then(Pid::from_raw).expect("a process id");
    kill_process(pid, signal).ok();
}

pub(crate) fn list(root: &Path) -> Vec<Process> {
    scan(root).expect("listing processes needs /proc")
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

/// Goes round again until none is left, since one may fork while the others are killed.
pub(crate) fn kill_all(root: &Path) {
    poll(GRACE, || {
        let left = scan(root).unwrap_or_default();
        for process in &left {
            signal(process.pid, Signal::KILL);
        }
        left.is_empty()
    });
}

fn scan(root: &Path) -> io::Result<Vec<Process>> {
    let marker = format!("{MARKER}={}", root.display());
    let marked = |entry: fs::DirEntry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        // A zombie's environment is empty, so the dead are not listed.
        let environment = fs::read(entry.path().join("environ")).ok()?;
        environment.split(|&byte| byte == 0).find(|&pair| pair == marker.as_bytes())?;
        let command = fs::read(entry.path().join("cmdline")).ok()?;
        let command = String::from_utf8_lossy(&command).replace('\0', " ").trim_end().to_owned();
        Some(Process { pid, command })
    };
    Ok(fs::read_dir("/proc")?.flatten().filter_map(marked).collect())
}
