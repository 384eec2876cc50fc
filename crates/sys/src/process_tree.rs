//! Finds and ends the descendants of a process. Only Linux, with its `/proc`, can find them.

use std::io;
use std::path::Path;

use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitOptions, kill_process, kill_process_group, wait, waitpid};
use signal_hook::iterator::Signals;

use crate::files;

/// The ids of a process, its parent and its process group.
#[derive(Clone, Copy)]
pub struct Lineage {
    pub id: u32,
    pub parent: u32,
    pub group: u32,
}

impl Lineage {
    /// Reads the parent and the process group of a process, or of one of its threads.
    pub fn of(id: u32) -> Option<Self> {
        let stat = std::fs::read(format!("/proc/{id}/stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let mut numbers = stat.rsplit_once(") ")?.1.split(' ').skip(1).map(str::parse);
        Some(Self { id, parent: numbers.next()?.ok()?, group: numbers.next()?.ok()? })
    }
}

pub fn all() -> impl Iterator<Item = Lineage> {
    files::entries(Path::new("/proc"))
        .filter_map(|path| Lineage::of(path.file_name()?.to_str()?.parse().ok()?))
}

/// Returns whether the process `id` descends from `ancestor`, or `None` if there is no such process.
pub fn descends_from(id: u32, ancestor: u32) -> Option<bool> {
    let mut line =
        std::iter::successors(Some(Lineage::of(id)?), |process| Lineage::of(process.parent));
    Some(line.any(|process| process.parent == ancestor))
}

pub fn descendants(ancestor: u32) -> Vec<u32> {
    let mut others: Vec<_> = all().collect();
    let mut found = vec![ancestor];
    let mut next = 0;
    while let Some(&parent) = found.get(next) {
        let children = others.extract_if(.., |process| process.parent == parent);
        found.extend(children.map(|process| process.id));
        next += 1;
    }
    found.split_off(1)
}

/// A guard that makes this process adopt its orphaned descendants, and kills them when it is dropped.
pub(crate) struct Reaper {
    /// The children that this process already had when it started, such as the `tee` in `2> >(tee
    /// log)`. They are not killed.
    inherited: Vec<Pid>,
}

impl Reaper {
    pub fn new() -> Self {
        #[cfg(target_os = "linux")]
        let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
        Self { inherited: children() }
    }
}

impl Drop for Reaper {
    fn drop(&mut self) {
        // The children of a killed process become our children, so this repeats until none is left.
        loop {
            let mut killed = children();
            killed.retain(|child| {
                !self.inherited.contains(child) && kill_process(*child, Signal::KILL).is_ok()
            });
            killed.retain(|child| waitpid(Some(*child), WaitOptions::empty()).is_ok());
            if killed.is_empty() {
                return;
            }
        }
    }
}

/// Makes this process the `init` of one command: it adopts the command's orphans, and ends them all.
pub struct Subreaper {
    termination: Signals,
    _reaper: Reaper,
}

impl Subreaper {
    pub fn new() -> io::Result<Self> {
        let termination = Signals::new([Signal::INT.as_raw(), Signal::TERM.as_raw()])?;
        Ok(Self { termination, _reaper: Reaper::new() })
    }

    /// Waits for the child `command`, which must lead a process group, and returns its exit code as
    /// a shell would report it. SIGINT or SIGTERM to this process kills the command.
    pub fn wait_for(self, command: u32) -> io::Result<u8> {
        let Self { mut termination, _reaper } = self;
        let command = pid(command).ok_or(io::ErrorKind::NotFound)?;
        std::thread::spawn(move || {
            termination.forever().next();
            _ = kill_process_group(command, Signal::KILL);
            _ = kill_process(command, Signal::KILL);
        });
        loop {
            let ended = retry_on_intr(|| wait(WaitOptions::empty()))?;
            if let Some((_, status)) = ended.filter(|(child, _)| *child == command) {
                _ = kill_process_group(command, Signal::KILL);
                let by_signal = status.terminating_signal().map(|signal| 128 + signal);
                return Ok(by_signal.or(status.exit_status()).unwrap_or(1) as u8);
            }
        }
    }
}

fn children() -> Vec<Pid> {
    // Scanning `/proc` takes milliseconds. Exited children are reaped first, and the scan is
    // skipped if no child is left.
    while let Ok(Some(_)) = wait(WaitOptions::NOHANG) {}
    if wait(WaitOptions::NOHANG).is_err() {
        return Vec::new();
    }
    let own = std::process::id();
    all().filter(|process| process.parent == own).filter_map(|child| pid(child.id)).collect()
}

pub(crate) fn pid(id: u32) -> Option<Pid> {
    Pid::from_raw(id.try_into().ok()?)
}
