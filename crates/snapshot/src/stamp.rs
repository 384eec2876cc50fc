//! Telling that a file is unchanged without reading it.

use std::time::{SystemTime, UNIX_EPOCH};

use judgectl_sys::clock;
use rustix::fs::{FileType, Stat};

/// A digest of a file's metadata. It covers the change time, which no program can set back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stamp(pub [u8; 8]);

impl Stamp {
    pub const ABSENT: Self = Self(0_u64.to_le_bytes());
    /// Equals the stamp of no file, so the next scan looks again.
    pub const UNSURE: Self = Self(1_u64.to_le_bytes());

    pub fn of(stat: &Stat) -> Self {
        let fields = [
            modified(stat),
            changed(stat),
            stat.st_size.into(),
            stat.st_ino.into(),
            stat.st_mode.into(),
        ];
        let mix = |hash: u64, field: i128| {
            (hash.rotate_left(29) ^ field as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        };
        Self(fields.into_iter().fold(0, mix).max(2).to_le_bytes())
    }

    /// The stamp to remember for what is read from now on. A file changed within the current tick of
    /// the file system's clock could change again and keep its stamp.
    pub fn settled(stat: &Stat) -> Self {
        let tick = if stat.st_ctime_nsec == 0 { 2 * SECOND } else { SECOND / 50 };
        if changed(stat) + tick < nanos(clock::now()) { Self::of(stat) } else { Self::UNSURE }
    }
}

pub(crate) const SECOND: i128 = 1_000_000_000;

pub(crate) fn nanos(time: SystemTime) -> i128 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as i128)
}

pub(crate) fn modified(stat: &Stat) -> i128 {
    i128::from(stat.st_mtime) * SECOND + i128::from(stat.st_mtime_nsec)
}

pub(crate) fn changed(stat: &Stat) -> i128 {
    i128::from(stat.st_ctime) * SECOND + i128::from(stat.st_ctime_nsec)
}

/// The mode that git gives this file. `None` for folders, sockets, pipes and devices.
pub(crate) fn mode(stat: &Stat) -> Option<&'static str> {
    match FileType::from_raw_mode(stat.st_mode) {
        FileType::Symlink => Some("120000"),
        FileType::RegularFile if stat.st_mode & 0o100 != 0 => Some("100755"),
        FileType::RegularFile => Some("100644"),
        _ => None,
    }
}
