//! The limits on a sandboxed command's memory, writes and processes.
//!
//! They are enforced by measuring from outside. An ordinary user often has no cgroup to use, root
//! ignores `ulimit -u`, and `ulimit -v` breaks Node, Go, the JVM and Chromium, which reserve far more
//! address space than they use.

use std::sync::Arc;
use std::time::Duration;

use judgectl_messages::Language;
use judgectl_sys::resources::{self, ProcessFolder};
use tokio::task::spawn_blocking;
use tokio::time::sleep;

const MIB: u64 = 1 << 20;
/// The bytes of memory that a machine is taken to have if it does not say.
const ASSUMED_MEMORY: u64 = 8 << 30;

/// Measures what a running command uses.
pub trait Meter: Send + Sync + 'static {
    /// Whether the files that the command writes are kept in memory, and so count as its memory.
    const WRITES_TO_MEMORY: bool;
    const INTERVAL: Duration = Duration::from_millis(25);

    /// Returns the bytes that the command has written to files. Far below the limit, it may return less.
    fn written(&self) -> u64;

    fn processes(&self) -> Vec<ProcessFolder>;
}

/// How much of the machine one sandboxed command may use.
#[derive(Clone, Copy)]
pub struct Limits {
    /// The most bytes of memory that a sandboxed command may use for its processes, and for its
    /// files if those are in memory.
    pub memory: u64,
    /// The most bytes that a sandboxed command may write to files.
    pub writes: u64,
    /// The most processes and threads that a sandboxed command may have.
    pub processes: u64,
    /// The bytes of memory that must stay available on the machine. Below that, a large command is
    /// stopped early, since several may run at once.
    pub spare_memory: u64,
}

/// A resource limit that a sandboxed command has exceeded.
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

    /// Measures a running command's resource use at intervals until it exceeds a limit, and returns
    /// that limit.
    pub(super) async fn until_exceeded<M: Meter>(self, meter: &Arc<M>) -> Exceeded {
        loop {
            sleep(M::INTERVAL).await;
            let meter = meter.clone();
            if let Ok(Some(exceeded)) = spawn_blocking(move || self.exceeded(&*meter)).await {
                return exceeded;
            }
        }
    }

    /// Measures the writes of a command that has ended, since it can fill a folder and exit between
    /// two measurements.
    pub(super) fn exceeded_writes(&self, meter: &impl Meter) -> Option<Exceeded> {
        (meter.written() > self.writes).then_some(Exceeded::Writes)
    }

    /// Returns the limit that the command exceeds at this moment, if any.
    fn exceeded<M: Meter>(&self, meter: &M) -> Option<Exceeded> {
        let written = meter.written();
        if written > self.writes {
            return Some(Exceeded::Writes);
        }
        let written = if M::WRITES_TO_MEMORY { written } else { 0 };
        let processes = meter.processes();
        if processes.len() as u64 > self.processes {
            return Some(Exceeded::Processes);
        }
        let usages: Vec<_> = processes.iter().map(ProcessFolder::usage).collect();
        if usages.iter().map(|usage| usage.threads).sum::<u64>() > self.processes {
            return Some(Exceeded::Processes);
        }

        // The quick measure counts a page again for each forked process, so the slow one decides.
        let at_most = written + usages.iter().map(|usage| usage.memory).sum::<u64>();
        let exactly =
            || written + processes.iter().map(ProcessFolder::share_of_memory).sum::<u64>();
        let uses_more_than = |bytes: u64| at_most > bytes && exactly() > bytes;
        if uses_more_than(self.memory) {
            return Some(Exceeded::Memory);
        }
        let is_machine_full =
            resources::available_memory().is_some_and(|bytes| bytes < self.spare_memory);
        (is_machine_full && uses_more_than(self.memory / 8)).then_some(Exceeded::MachineMemory)
    }
}
