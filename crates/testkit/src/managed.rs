//! An organisation's files for Claude Code and Codex, which only one sandbox's programs see.
//!
//! The hosts read them from `/etc` alone, so each program starts in a private mount
//! namespace. Its `/etc` holds their folders, and a link for each entry of the real one.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use crate::Command;
use crate::hosts::on_path;

/// The sandbox's own `/etc/claude-code`, which is made on first use.
pub(crate) fn folder(root: &Path) -> PathBuf {
    let (own, real) = (root.join("etc"), root.join("real-etc"));
    if !own.exists() {
        for folder in [&real, &own.join("claude-code")] {
            fs::create_dir_all(folder).expect("a folder in the sandbox");
        }
        let entries = fs::read_dir("/etc").expect("a readable /etc").flatten();
        for entry in entries
            .filter(|entry| entry.file_name() != "claude-code" && entry.file_name() != "codex")
        {
            let target = entry.path().read_link().unwrap_or_else(|_| real.join(entry.file_name()));
            symlink(target, own.join(entry.file_name())).expect("a link in the sandbox");
        }
    }
    own.join("claude-code")
}

/// Returns a command that runs its further arguments, under the same process id, in a private mount
/// namespace with the sandbox's own `/etc`.
pub(crate) fn launcher(root: &Path) -> Command {
    let script = r#"mount --rbind /etc "$0/real-etc" && mount --bind "$0/etc" /etc && exec "$@""#;
    let unshare = Command::new(on_path("unshare"));
    unshare.args(["--map-root-user", "--mount", "/bin/sh", "-c", script]).arg(root)
}
