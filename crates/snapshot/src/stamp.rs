//! Digests of file metadata, which show that a file is unchanged without reading it.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use judgectl_sys::{clock, files};
use rustix::fs::{FileType, Stat};

/// A digest of a file's metadata. It covers the change time, which no program can set back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stamp(pub [u8; 8]);

impl Stamp {
    /// The metadata digest that stands for a file or folder that does not exist.
    pub const ABSENT: Self = Self(0_u64.to_le_bytes());
    /// A metadata digest that matches no file, so that the next scan reads the file again.
    pub const UNKNOWN: Self = Self(1_u64.to_le_bytes());

    pub fn of(stat: &Stat) -> Self {
        let fields = [
            modification_time(stat),
            change_time(stat),
            stat.st_size.into(),
            stat.st_ino.into(),
            stat.st_mode.into(),
        ];
        let mix = |hash: u64, field: i128| {
            (hash.rotate_left(29) ^ field as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        };
        Self(fields.into_iter().fold(0, mix).max(2).to_le_bytes())
    }

    /// Returns whether this digest was computed from a file's metadata, and is not the placeholder
    /// for an absent or unknown file.
    pub fn is_of_file(&self) -> bool {
        ![Self::ABSENT, Self::UNKNOWN].contains(self)
    }

    /// Returns the stamp, or metadata digest, to store for a file that is about to be read. A file
    /// that changed within the current tick of the file system's clock could change again and keep
    /// its stamp, so it gets [`Self::UNKNOWN`].
    pub fn if_settled(stat: &Stat) -> Self {
        let changed_at = UNIX_EPOCH + Duration::from_nanos(change_time(stat).max(0) as u64);
        if files::is_settled(changed_at, clock::now()) { Self::of(stat) } else { Self::UNKNOWN }
    }
}

/// The number of nanoseconds in a second.
pub(crate) const NANOS_PER_SECOND: i128 = 1_000_000_000;

pub(crate) fn nanos(time: SystemTime) -> i128 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as i128)
}

/// Returns a file's modification time, in nanoseconds since the Unix epoch.
pub(crate) fn modification_time(stat: &Stat) -> i128 {
    i128::from(stat.st_mtime) * NANOS_PER_SECOND + i128::from(stat.st_mtime_nsec)
}

/// Returns a file's change time (ctime), in nanoseconds since the Unix epoch.
pub(crate) fn change_time(stat: &Stat) -> i128 {
    i128::from(stat.st_ctime) * NANOS_PER_SECOND + i128::from(stat.st_ctime_nsec)
}

/// Returns the mode that git gives this file, or `None` for a folder, socket, pipe or device.
pub(crate) fn mode(stat: &Stat) -> Option<&'static str> {
    match FileType::from_raw_mode(stat.st_mode) {
        FileType::Symlink => Some("120000"),
        FileType::RegularFile if stat.st_mode & 0o100 != 0 => Some("100755"),
        FileType::RegularFile => Some("100644"),
        _ => None,
    }
}
