//! The limits on a sandboxed command's memory, writes and processes.
//!
//! They are enforced by measuring from outside. An ordinary user often has no cgroup to use, root
//! ignores `ulimit -u`, and `ulimit -v` breaks Node, Go, the JVM and Chromium, which reserve far more
//! address space than they use.

use std::io;

use judgectl_messages::Language;
use judgectl_sys::resources::{self, HeldFolder, ProcessFolder};

use super::OUTPUT_PATH;

const MIB: u64 = 1 << 20;
/// The bytes of memory that a machine is taken to have if it does not say.
const ASSUMED_MEMORY: u64 = 8 << 30;

/// The folders that are each a `tmpfs` with a size of [`Limits::scratch_size`].
pub const SCRATCH_FOLDERS: [&str; 4] = ["/tmp", "/var/tmp", "/dev/shm", OUTPUT_PATH];
/// The folders that are a `tmpfs` of bubblewrap's own. The first also holds what is written to the
/// overlays.
const BUBBLEWRAP_FOLDERS: [&str; 2] = ["/", "/dev"];

/// How much of the machine one command may use.
#[derive(Clone, Copy)]
pub struct Limits {
    /// The bytes of memory for its processes and its written files together.
    pub memory: u64,
    /// The bytes of its written files, which are all kept in memory.
    pub writes: u64,
    /// The number of its processes and threads.
    pub processes: u64,
    /// The bytes of memory that must stay available on the machine. Below that, a large command is
    /// stopped early, since several may run at once.
    pub spare_memory: u64,
}

/// A limit that a command has exceeded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exceeded {
    Memory,
    MachineMemory,
    Writes,
    Processes,
}

impl Limits {
    pub fn for_this_machine() -> Self {
        let total = resources::total_memory().unwrap_or(ASSUMED_MEMORY);
        Self { memory: total / 2, writes: total / 4, processes: 4096, spare_memory: total / 32 }
    }

    /// Returns the size at which the kernel refuses writes to a scratch folder. It lies just above
    /// the limit, so that a full folder is reported as such.
    pub(super) fn scratch_size(&self) -> u64 {
        self.writes + MIB
    }

    /// Returns the number of processes at which the kernel refuses an ordinary user another one.
    pub(super) fn process_ceiling(&self) -> u64 {
        2 * self.processes
    }

    pub(super) fn describe(&self, exceeded: Exceeded, language: Language) -> String {
        match exceeded {
            Exceeded::Memory => language.stopped_for_memory(self.memory / MIB),
            Exceeded::MachineMemory => language.stopped_for_machine_memory(),
            Exceeded::Writes => language.stopped_for_writes(self.writes / MIB),
            Exceeded::Processes => language.stopped_for_processes(self.processes),
        }
    }
}

/// Measures what a sandbox uses.
pub struct Meter {
    proc: HeldFolder,
    writable: Vec<HeldFolder>,
}

impl Meter {
    /// Opens the file systems of the sandbox whose first process is `pid`.
    pub fn attach(pid: u32) -> io::Result<Self> {
        let writable = BUBBLEWRAP_FOLDERS.iter().chain(&SCRATCH_FOLDERS);
        Ok(Self {
            proc: HeldFolder::open(pid, "/proc")?,
            writable: writable.map(|path| HeldFolder::open(pid, path)).collect::<Result<_, _>>()?,
        })
    }

    /// Returns the limit that the sandbox exceeds at this moment, if any.
    pub fn exceeded(&self, limits: &Limits) -> Option<Exceeded> {
        let written: u64 = self.writable.iter().map(HeldFolder::used_bytes).sum();
        if written > limits.writes {
            return Some(Exceeded::Writes);
        }
        let processes = ProcessFolder::all_in(&self.proc);
        if processes.len() as u64 > limits.processes {
            return Some(Exceeded::Processes);
        }
        let usages: Vec<_> = processes.iter().map(ProcessFolder::usage).collect();
        if usages.iter().map(|usage| usage.threads).sum::<u64>() > limits.processes {
            return Some(Exceeded::Processes);
        }

        // The quick measure counts a page again for each forked process, so the slow one decides.
        let at_most = written + usages.iter().map(|usage| usage.memory).sum::<u64>();
        let exactly =
            || written + processes.iter().map(ProcessFolder::share_of_memory).sum::<u64>();
        let uses_more_than = |bytes: u64| at_most > bytes && exactly() > bytes;
        if uses_more_than(limits.memory) {
            return Some(Exceeded::Memory);
        }
        let is_machine_full =
            resources::available_memory().is_some_and(|bytes| bytes < limits.spare_memory);
        (is_machine_full && uses_more_than(limits.memory / 8)).then_some(Exceeded::MachineMemory)
    }
}
