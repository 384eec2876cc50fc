//! Makes sure that no process which judgectl starts outlives it.

use std::io;
use std::process::Stdio;

use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, WaitOptions, kill_process, kill_process_group, wait,
    waitid, waitpid,
};
use tokio::process::{Child, Command};

use super::{GRACE_PERIOD, wait_while};

/// A process group that is killed when this value is dropped or this process ends, even by SIGKILL.
///
/// The group's leader is a shell that reads a pipe from this process, and kills the group when the
/// pipe closes.
pub(crate) struct Group {
    leader: Pid,
    _leader_process: Child,
    /// The member that is given time to exit by itself before the group is killed.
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

/// A guard that, when dropped, kills the descendants that left their process group. Only Linux can
/// find them.
pub(crate) struct Reaper {
    /// The children that this process already had when it started, such as the `tee` in `2> >(tee
    /// log)`. They are not killed.
    inherited: Vec<Pid>,
}

impl Reaper {
    pub fn new() -> Self {
        #[cfg(target_os = "linux")]
        let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
        Self { inherited: children() }
    }
}

impl Drop for Reaper {
    fn drop(&mut self) {
        // The children of a killed process become our children, so this repeats until none is left.
        let ended = |child: &Pid| {
            !self.inherited.contains(child)
                && kill_process(*child, Signal::KILL).is_ok()
                && waitpid(Some(*child), WaitOptions::empty()).is_ok()
        };
        while children().into_iter().filter(ended).count() > 0 {}
    }
}

fn children() -> Vec<Pid> {
    // Scanning `/proc` takes milliseconds. Exited children are reaped first, and the scan is
    // skipped if no child is left.
    while let Ok(Some(_)) = wait(WaitOptions::NOHANG) {}
    if wait(WaitOptions::NOHANG).is_err() {
        return Vec::new();
    }
    let own = std::process::id().to_string();
    let child = |entry: std::fs::DirEntry| {
        let id = entry.file_name().to_str()?.parse().ok()?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let parent = stat.rsplit_once(") ")?.1.split(' ').nth(1)?;
        pid(id).filter(|_| parent == own)
    };
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(child).collect()
}

fn pid(id: u32) -> Option<Pid> {
    Pid::from_raw(id.try_into().ok()?)
}
