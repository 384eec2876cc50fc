//! Measures a bubblewrap sandbox from outside, through the file systems of its first process.

use std::io;

use judgectl_sys::resources::{HeldFolder, ProcessFolder};

use super::SCRATCH_FOLDERS;
use crate::sandbox::limits::Meter;

/// The folders in the sandbox that bubblewrap itself mounts as a `tmpfs`. The first, `/`, also
/// holds what is written to the overlays.
const BUBBLEWRAP_FOLDERS: [&str; 2] = ["/", "/dev"];

pub struct NamespaceMeter {
    proc: HeldFolder,
    writable: Vec<HeldFolder>,
}

impl NamespaceMeter {
    /// Opens the file systems of the sandbox whose first process is `pid`.
    pub fn attach(pid: u32) -> io::Result<Self> {
        let writable = BUBBLEWRAP_FOLDERS.iter().chain(&SCRATCH_FOLDERS);
        Ok(Self {
            proc: HeldFolder::open(pid, "/proc")?,
            writable: writable.map(|path| HeldFolder::open(pid, path)).collect::<Result<_, _>>()?,
        })
    }
}

impl Meter for NamespaceMeter {
    const WRITES_TO_MEMORY: bool = true;

    fn written(&self) -> u64 {
        self.writable.iter().map(HeldFolder::used_bytes).sum()
    }

    fn processes(&self) -> Vec<ProcessFolder> {
        ProcessFolder::all_in(&self.proc)
    }
}
