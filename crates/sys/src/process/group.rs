//! Makes sure that no process which judgectl starts outlives it.

use std::io;
use std::process::Stdio;

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use tokio::process::{Child, Command};

use super::{GRACE_PERIOD, wait_while};
use crate::process_tree::pid;

/// A process group that is killed when this value is dropped or this process ends, even by SIGKILL.
///
/// The group's leader is a shell that reads a pipe from this process, and kills the group when the
/// pipe closes.
pub(crate) struct Group {
    leader: Pid,
    _leader_process: Child,
    /// The process in the group that is given time to exit by itself before the group is killed.
    awaited: Option<Pid>,
}

impl Group {
    pub fn new() -> io::Result<Self> {
        let shell = Command::new("/bin/sh")
            .args(["-c", "trap '' TERM; read -r line; kill -TERM 0; sleep 1; kill -KILL 0"])
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        let leader = shell.id().and_then(pid).ok_or(io::ErrorKind::NotFound)?;
        Ok(Self { leader, _leader_process: shell, awaited: None })
    }

    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        command.process_group(self.leader.as_raw_pid()).spawn()
    }

    /// Makes dropping the group send SIGTERM first, and wait a moment for `member` to exit.
    pub fn await_on_drop(&mut self, member: &Child) {
        self.awaited = member.id().and_then(pid);
    }

    pub fn terminate(&self) {
        let _ = kill_process_group(self.leader, Signal::TERM);
    }

    pub fn kill(&self) {
        let _ = kill_process_group(self.leader, Signal::KILL);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        let is_running = |member| matches!(waitid(WaitId::Pid(member), options), Ok(None));
        if let Some(member) = self.awaited.filter(|member| is_running(*member)) {
            self.terminate();
            wait_while(GRACE_PERIOD, || is_running(member));
        }
        self.kill();
    }
}
