//! Reads the machine's memory and mounts, and what the processes of a Linux sandbox use.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use sysinfo::System;

use crate::{files, process_tree};

/// The memory that the kernel needs for a file in a `tmpfs`, besides its content.
const BYTES_PER_FILE: u64 = 1 << 10;

/// Returns the bytes of memory that the machine has, or that its container may use.
pub fn total_memory() -> Option<u64> {
    let system = memory_of_system()?;
    Some(system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory))
}

/// Returns the bytes of memory that programs can still get without swapping.
pub fn available_memory() -> Option<u64> {
    Some(memory_of_system()?.available_memory())
}

fn memory_of_system() -> Option<System> {
    let mut system = System::new().ok()?;
    system.refresh_memory();
    (system.total_memory() > 0).then_some(system)
}

/// The room on a file system, in bytes.
#[derive(Clone, Copy)]
pub struct DiskSpace {
    pub available: u64,
    pub total: u64,
}

/// Returns the room on the file system that holds `path`.
pub fn disk_space(path: &Path) -> io::Result<DiskSpace> {
    let space = rustix::fs::statvfs(path)?;
    Ok(DiskSpace {
        available: space.f_bavail.saturating_mul(space.f_frsize),
        total: space.f_blocks.saturating_mul(space.f_frsize),
    })
}

/// Returns the paths at which something is mounted.
pub fn mount_points() -> Vec<PathBuf> {
    let table = fs::read("/proc/self/mountinfo").unwrap_or_default();
    let lines = table.split(|byte| *byte == b'\n');
    lines.filter_map(|line| line.split(|byte| *byte == b' ').nth(4)).map(unescape).collect()
}

/// Decodes a path of the mount table, in which a space is written as `\040`.
fn unescape(field: &[u8]) -> PathBuf {
    let mut parts = field.split(|byte| *byte == b'\\');
    let mut bytes = parts.next().unwrap_or_default().to_vec();
    for (octal, rest) in parts.filter_map(|part| part.split_at_checked(3)) {
        bytes.extend(u8::from_str_radix(&String::from_utf8_lossy(octal), 8));
        bytes.extend(rest);
    }
    OsString::from_vec(bytes).into()
}

/// A folder in another process's mount namespace. It stays readable after that namespace has gone.
pub struct HeldFolder {
    handle: File,
    path: PathBuf,
}

impl HeldFolder {
    /// Opens the folder that the process `pid` sees at the absolute `path`.
    pub fn open(pid: u32, path: &str) -> io::Result<Self> {
        let handle = File::open(format!("/proc/{pid}/root{path}"))?;
        Ok(Self { path: format!("/proc/self/fd/{}/", handle.as_raw_fd()).into(), handle })
    }

    /// Returns a path to the folder. It works only in this process, and cannot be canonicalised.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Returns the bytes that the files of this folder's `tmpfs` take, including files that are
    /// deleted but still open.
    pub fn used_bytes(&self) -> u64 {
        rustix::fs::fstatvfs(&self.handle).map_or(0, |space| {
            (space.f_blocks - space.f_bfree) * space.f_frsize
                + (space.f_files - space.f_ffree) * BYTES_PER_FILE
        })
    }
}

/// A process, as its folder in a `/proc` shows it.
pub struct ProcessFolder(PathBuf);

/// The threads and memory that a process uses at one moment.
pub struct ProcessUsage {
    pub threads: u64,
    /// The bytes of memory in use. Reserved address space and the pages of files on disk are left
    /// out, and pages that are shared with other processes count in full.
    pub memory: u64,
}

impl ProcessFolder {
    /// Lists the processes in `proc`, where a `/proc` is mounted.
    pub fn all_in(proc: &HeldFolder) -> Vec<Self> {
        let is_process = |path: &PathBuf| {
            path.file_name().is_some_and(|name| name.to_string_lossy().parse::<u32>().is_ok())
        };
        files::entries(proc.path()).filter(is_process).map(Self).collect()
    }

    /// Lists the descendants of the process `ancestor`.
    pub fn descendants_of(ancestor: u32) -> Vec<Self> {
        let ids = process_tree::descendants(ancestor).into_iter();
        ids.map(|id| Self(format!("/proc/{id}").into())).collect()
    }

    /// Returns the process's thread count and memory use, which are zero once it has ended.
    pub fn usage(&self) -> ProcessUsage {
        let status = self.read("status").unwrap_or_default();
        ProcessUsage {
            threads: sum_of_fields(&status, &["Threads"]),
            memory: sum_of_fields(&status, &["RssAnon", "RssShmem", "VmSwap"]) << 10,
        }
    }

    /// Returns the process's memory with each shared page divided among its users. This takes the
    /// kernel much longer than [`Self::usage`].
    pub fn share_of_memory(&self) -> u64 {
        match self.read("smaps_rollup") {
            Ok(rollup) => sum_of_fields(&rollup, &["Pss_Anon", "Pss_Shmem", "SwapPss"]) << 10,
            Err(_) => self.usage().memory,
        }
    }

    fn read(&self, name: &str) -> io::Result<String> {
        Ok(String::from_utf8_lossy(&fs::read(self.0.join(name))?).into())
    }
}

/// Adds up the numbers in the lines `NAME: NUMBER` of `text` that have one of the `names`.
fn sum_of_fields(text: &str, names: &[&str]) -> u64 {
    let fields = text.lines().filter_map(|line| line.split_once(':'));
    fields
        .filter(|(name, _)| names.contains(name))
        .filter_map(|(_, value)| value.split_whitespace().next()?.parse::<u64>().ok())
        .sum()
}
