//! Measures a command that works on a copy.

use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use ignore::WalkBuilder;
use judgectl_sys::resources::{ProcessFolder, disk_space};

use super::mirror::size_on_disk;
use crate::sandbox::limits::{Limits, Meter};

pub struct CopyMeter {
    /// The file that holds the id of the process from which all the command's processes descend.
    pid_file: PathBuf,
    writable: Vec<PathBuf>,
    bytes_at_start: u64,
    limit: u64,
    /// The free disk space below which the command may have exceeded its limit on written bytes.
    /// Its folders are searched only then, because that is slow.
    threshold: AtomicU64,
}

impl CopyMeter {
    pub fn start(
        pid_file: PathBuf,
        writable: Vec<PathBuf>,
        bytes_at_start: u64,
        limits: &Limits,
    ) -> io::Result<Self> {
        let available = disk_space(&writable[0])?.available;
        let threshold = AtomicU64::new(available.saturating_sub(limits.writes / 2));
        Ok(Self { pid_file, writable, bytes_at_start, limit: limits.writes, threshold })
    }
}

impl Meter for CopyMeter {
    const WRITES_TO_MEMORY: bool = false;
    /// The time between two measurements of a command. It is longer than the default, because
    /// listing the command's processes means reading about every process on the machine.
    const INTERVAL: Duration = Duration::from_millis(100);

    fn written(&self) -> u64 {
        let available = disk_space(&self.writable[0]).map_or(0, |space| space.available);
        if available > self.threshold.load(Ordering::Relaxed) {
            return 0;
        }
        let walk = |folder| WalkBuilder::new(folder).standard_filters(false).build().flatten();
        let files = self.writable.iter().flat_map(walk).filter_map(|entry| entry.metadata().ok());
        let bytes: u64 = files.map(|file| size_on_disk(&file)).sum();
        let written = bytes.saturating_sub(self.bytes_at_start);
        // Other programs use the disk too, so the next search is due when half the rest is gone.
        let rest = self.limit.saturating_sub(written);
        self.threshold.store(available.saturating_sub(rest / 2), Ordering::Relaxed);
        written
    }

    fn processes(&self) -> Vec<ProcessFolder> {
        let pid =
            std::fs::read_to_string(&self.pid_file).ok().and_then(|pid| pid.trim().parse().ok());
        pid.map(ProcessFolder::descendants_of).unwrap_or_default()
    }
}
