//! Changes a file's mode or times for a confined command, if the file is one that it may write.
//!
//! The file is opened once, and that handle is both checked and changed. So the command gains
//! nothing by swapping a link or rewriting the path meanwhile.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Mode, OFlags, Timespec, Timestamps, UTIME_NOW};
use rustix::io::{Errno, Result};

use super::filters::FCHMODAT2;
use super::listener::Call;

/// A request to change a file, with the arguments of `fchmodat2` or `utimensat`.
pub struct Change {
    thread: u32,
    /// The confined process's file descriptor that a relative path in its system call starts from.
    descriptor: i32,
    /// The address of the path argument in the confined process's memory. Without one, the system
    /// call applies to the file that its descriptor argument refers to.
    path: Option<u64>,
    flags: u64,
    attribute: Attribute,
}

enum Attribute {
    Mode(u64),
    /// The address of the new access and modification times in the confined process's memory, or 0
    /// for the current time.
    Times(u64),
}

impl Change {
    /// Returns the change of a file's mode or times that `call` asks for, or `None` if it is a
    /// system call of another kind.
    pub fn of(call: &Call) -> Option<Self> {
        let [first, second, third, fourth, ..] = call.arguments;
        let (descriptor, path, attribute, flags) = match call.number {
            #[cfg(target_arch = "x86_64")]
            libc::SYS_chmod => (libc::AT_FDCWD, Some(first), Attribute::Mode(second), 0),
            libc::SYS_fchmod => (first as i32, None, Attribute::Mode(second), 0),
            libc::SYS_fchmodat => (first as i32, Some(second), Attribute::Mode(third), 0),
            FCHMODAT2 => (first as i32, Some(second), Attribute::Mode(third), fourth),
            libc::SYS_utimensat => {
                (first as i32, (second != 0).then_some(second), Attribute::Times(third), fourth)
            }
            _ => return None,
        };
        Some(Self { thread: call.thread, descriptor, path, flags, attribute })
    }

    pub fn apply_within(&self, writable: &[PathBuf]) -> Result<()> {
        let follows_link = self.flags & libc::AT_SYMLINK_NOFOLLOW as u64 == 0;
        let no_follow = if follows_link { OFlags::empty() } else { OFlags::NOFOLLOW };
        let flags = OFlags::PATH | OFlags::CLOEXEC | no_follow;
        let file = rustix::fs::open(self.path_from_outside()?, flags, Mode::empty())?;

        let handle = format!("/proc/self/fd/{}", file.as_raw_fd());
        let real_path = fs::read_link(&handle).map_err(|_| Errno::PERM)?;
        if !writable.iter().any(|folder| real_path.starts_with(folder)) {
            return Err(Errno::PERM);
        }
        match self.attribute {
            Attribute::Mode(mode) => rustix::fs::chmod(handle, Mode::from_raw_mode(mode as u32)),
            Attribute::Times(address) => {
                rustix::fs::utimensat(CWD, handle, &self.read_times(address)?, AtFlags::empty())
            }
        }
    }

    /// Returns the path by which this supervising process reaches the file that the confined
    /// process's system call names.
    fn path_from_outside(&self) -> Result<PathBuf> {
        let caller = PathBuf::from(format!("/proc/{}", self.thread));
        let start = match self.descriptor {
            libc::AT_FDCWD => caller.join("cwd"),
            descriptor => caller.join(format!("fd/{descriptor}")),
        };
        let Some(address) = self.path else { return Ok(start) };
        let mut buffer = [0; libc::PATH_MAX as usize];
        let bytes = self.read(address, &mut buffer)?;
        let length = bytes.iter().position(|byte| *byte == 0).ok_or(Errno::NAMETOOLONG)?;
        let path = Path::new(OsStr::from_bytes(&bytes[..length]));
        match path.strip_prefix("/proc/self") {
            Ok(rest) => Ok(caller.join(rest)),
            Err(_) if length > 0 => Ok(start.join(path)),
            Err(_) if self.flags & libc::AT_EMPTY_PATH as u64 != 0 => Ok(start),
            Err(_) => Err(Errno::NOENT),
        }
    }

    fn read_times(&self, address: u64) -> Result<Timestamps> {
        let mut numbers = [0, UTIME_NOW, 0, UTIME_NOW];
        if address != 0 {
            let mut buffer = [0; 32];
            let (words, _) = self.read(address, &mut buffer)?.as_chunks();
            let words: [[u8; 8]; 4] = words.try_into().map_err(|_| Errno::FAULT)?;
            numbers = words.map(i64::from_ne_bytes);
        }
        Ok(Timestamps {
            last_access: Timespec { tv_sec: numbers[0], tv_nsec: numbers[1] },
            last_modification: Timespec { tv_sec: numbers[2], tv_nsec: numbers[3] },
        })
    }

    /// Reads the confined process's memory at `address`, as far as it is mapped and `buffer` has
    /// room.
    fn read<'b>(&self, address: u64, buffer: &'b mut [u8]) -> Result<&'b [u8]> {
        let memory = File::open(format!("/proc/{}/mem", self.thread)).map_err(|_| Errno::PERM)?;
        let count = memory.read_at(buffer, address).map_err(|_| Errno::FAULT)?;
        Ok(&buffer[..count])
    }
}
