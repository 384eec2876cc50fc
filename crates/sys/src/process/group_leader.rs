//! The process groups of blocking programs.
//!
//! Starting a group's leader costs a third as much as a short git command, so one program after
//! another runs in the same group.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The shells that lead process groups whose programs have exited, kept so that the groups can be
/// reused.
static IDLE: Mutex<Vec<GroupLeader>> = Mutex::new(Vec::new());

/// A shell that leads a process group, and kills the group when its standard input closes. The
/// input closes when this value is dropped or when this process ends, even by SIGKILL.
pub(super) struct GroupLeader(Child);

impl GroupLeader {
    pub fn idle_or_new() -> io::Result<Self> {
        let last = idle().pop();
        // Another program may have killed it.
        last.and_then(Self::if_running).map_or_else(Self::start, Ok)
    }

    fn start() -> io::Result<Self> {
        Command::new("/bin/sh")
            .args(["-c", "read -r line; kill -KILL 0"])
            .current_dir("/")
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .map(Self)
    }

    fn if_running(mut self) -> Option<Self> {
        matches!(self.0.try_wait(), Ok(None)).then_some(self)
    }

    pub fn group(&self) -> i32 {
        self.0.id() as i32
    }

    pub fn keep_for_reuse(self) {
        idle().push(self);
    }
}

impl Drop for GroupLeader {
    fn drop(&mut self) {
        // `wait` closes the shell's standard input before it waits.
        let _ = self.0.wait();
    }
}

/// Ends the groups in which blocking programs have run, with whatever those programs left running.
/// Call it before this process exits, so that no shell is left for `init` to wait for.
pub fn end_idle_groups() {
    idle().clear();
}

fn idle() -> MutexGuard<'static, Vec<GroupLeader>> {
    IDLE.lock().unwrap_or_else(PoisonError::into_inner)
}
