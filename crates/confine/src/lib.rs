//! Confines a command on a machine that has no namespaces to offer.
//!
//! One [`Policy`] is enforced by Landlock and seccomp on Linux, and by Seatbelt on macOS.

#[cfg(target_os = "linux")]
pub mod linux;
pub mod seatbelt;

use std::path::PathBuf;

/// The devices that every confined command may read and write. The terminal is not among them.
const DEVICES: [&str; 4] = ["/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"];

/// The files that a command may use. Each path stands for itself and for everything beneath it.
///
/// Under any policy, a command has no sockets, and can signal only its own processes.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// The files and folders that a confined command may read and execute.
    pub readable: Vec<PathBuf>,
    /// The folders in which a confined command may see file names, but no content.
    pub listable: Vec<PathBuf>,
    /// The folders that a confined command may read and also change. Their paths must have no
    /// symbolic link in them.
    pub writable: Vec<PathBuf>,
}
