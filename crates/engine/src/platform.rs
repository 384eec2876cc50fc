//! All that depends on the operating system. A port replaces this file.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::DirBuilder;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, MetadataExt, PermissionsExt};
use std::os::unix::process::{CommandExt, ExitStatusExt, parent_id};
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use nix::time::ClockId;
use rustix::process::{Pid, Signal, WaitOptions, kill_process, kill_process_group, wait, waitpid};
use sysinfo::{Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};
use tokio::process::{Child, Command};
use tokio::signal::unix::{SignalKind, signal};

/// A process group that does not outlive this value, nor this process, even after SIGKILL.
///
/// Its leader is a shell that waits on a pipe from us, and ends the group when that closes.
pub(crate) struct Group {
    leader: Pid,
    _tether: Child,
}

impl Group {
    pub fn new() -> io::Result<Self> {
        let tether = Command::new("/bin/sh")
            .args(["-c", "trap '' TERM; read -r line; kill -TERM 0; sleep 1; kill -KILL 0"])
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        let leader = tether.id().and_then(pid).ok_or(io::ErrorKind::NotFound)?;
        Ok(Self { leader, _tether: tether })
    }

    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        command.process_group(self.leader.as_raw_pid()).spawn()
    }

    pub fn ask_to_end(&self) {
        let _ = kill_process_group(self.leader, Signal::TERM);
    }

    pub fn kill(&self) {
        let _ = kill_process_group(self.leader, Signal::KILL);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Ends, when dropped, the descendants that left their group. Only Linux lets us find them.
pub(crate) struct Reaper {
    /// Children that came with the process, such as the `tee` in `2> >(tee log)`.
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
        // Each one that ends hands its own children to us.
        let ended = |child: &Pid| {
            !self.inherited.contains(child)
                && kill_process(*child, Signal::KILL).is_ok()
                && waitpid(Some(*child), WaitOptions::empty()).is_ok()
        };
        while children().into_iter().filter(ended).count() > 0 {}
    }
}

fn children() -> Vec<Pid> {
    // Looking through all processes takes milliseconds, so those that have ended are collected first.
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

/// A process that has ended is not alive, although nobody may ever collect it in a container.
pub fn is_alive(id: u32) -> bool {
    let status = inspect(id, ProcessRefreshKind::nothing(), Process::status);
    status.is_some_and(|status| status != ProcessStatus::Zombie)
}

/// Whether the process that had this id at `date`, in milliseconds since the Unix epoch, still runs.
/// After a restart another program may have the id.
pub fn is_alive_since(id: u32, date: u64) -> bool {
    /// How many seconds the date may be put right by while a process runs.
    const SLACK: u64 = 60;
    let began = inspect(id, ProcessRefreshKind::nothing(), Process::start_time);
    began.is_some_and(|seconds| seconds <= date / 1000 + SLACK) && is_alive(id)
}

pub fn parent() -> u32 {
    parent_id()
}

/// What a process was started with. Empty if the system does not tell.
#[derive(Default)]
pub struct Launch {
    pub arguments: Vec<String>,
    pub vars: BTreeMap<OsString, OsString>,
}

pub fn launch_of(id: u32) -> Launch {
    let pair = |entry: &OsString| {
        let entry = entry.as_bytes();
        let (name, value) = entry.split_at(entry.iter().position(|&byte| byte == b'=')?);
        Some((OsStr::from_bytes(name).into(), OsStr::from_bytes(&value[1..]).into()))
    };
    let launch = |process: &Process| Launch {
        arguments: process.cmd().iter().map(|it| it.to_string_lossy().into()).collect(),
        vars: process.environ().iter().filter_map(pair).collect(),
    };
    let wanted = ProcessRefreshKind::nothing().with_environ(UpdateKind::Always);
    inspect(id, wanted.with_cmd(UpdateKind::Always), launch).unwrap_or_default()
}

pub struct RunningProgram {
    pub pid: u32,
    pub folder: PathBuf,
    /// In seconds since the Unix epoch.
    pub started_at: u64,
    /// When its terminal was last typed in. Only Linux tells, in steps of eight seconds.
    pub typed_in_at: Option<u64>,
}

pub fn programs_named(name: &str) -> Vec<RunningProgram> {
    let Ok(mut system) = System::new() else { return Vec::new() };
    let wanted = ProcessRefreshKind::nothing().with_cwd(UpdateKind::Always).without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
    let program = |process: &Process| {
        let input = std::fs::metadata(format!("/proc/{}/fd/0", process.pid())).ok();
        let terminal = input.filter(|input| input.file_type().is_char_device());
        Some(RunningProgram {
            pid: process.pid().as_u32(),
            folder: process.cwd()?.into(),
            started_at: process.start_time(),
            typed_in_at: terminal.map(|terminal| terminal.atime() as u64 / 8 * 8),
        })
    };
    system.processes_by_exact_name(name.as_ref()).filter_map(program).collect()
}

/// Puts `program` in the place of this process, and returns only if it cannot.
pub fn become_program(program: &mut std::process::Command) -> io::Error {
    program.exec()
}

/// Starts a program that outlives this process and its group, and so must end by itself.
pub fn start_apart(program: &mut std::process::Command) -> io::Result<()> {
    program.process_group(0).spawn().map(drop)
}

fn inspect<T>(id: u32, wanted: ProcessRefreshKind, look: impl Fn(&Process) -> T) -> Option<T> {
    let (mut system, id) = (System::new().ok()?, sysinfo::Pid::from_u32(id));
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[id]),
        false,
        wanted.without_tasks(),
    );
    system.process(id).map(look)
}

/// Catches, from this call on, the signals that ask a program to end.
pub fn interruption() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    // Under `nohup` a hang-up must stay ignored, and otherwise each `Group` ends by itself.
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

/// Whether one of those signals ended the program, or the command that a shell was waiting for.
pub fn was_interrupted(status: ExitStatus) -> bool {
    let signal = status.signal().or(status.code().map(|code| code - 128));
    [Signal::INT, Signal::TERM].iter().any(|asking| signal == Some(asking.as_raw()))
}

/// Creates the folder and its missing parents, for their owner alone.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// A folder for its owner alone, which goes when it is dropped.
pub fn private_temporary_folder() -> io::Result<tempfile::TempDir> {
    tempfile::Builder::new()
        .prefix("judgectl-")
        .permissions(PermissionsExt::from_mode(0o700))
        .tempdir()
}

pub fn make_executable(path: &Path) -> io::Result<()> {
    std::fs::set_permissions(path, PermissionsExt::from_mode(0o755))
}

pub fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
}

pub fn make_link(target: &Path, path: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, path)
}

/// Makes the entry by which a layer of an overlay says that there is no such file.
#[cfg(target_os = "linux")]
pub fn make_whiteout(path: &Path) -> io::Result<()> {
    use rustix::fs::{CWD, FileType, Mode, mknodat};
    Ok(mknodat(CWD, path, FileType::CharacterDevice, Mode::empty(), 0)?)
}

#[cfg(not(target_os = "linux"))]
pub fn make_whiteout(_: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Milliseconds on a clock that all processes share, and that stands still while the machine sleeps.
pub fn working_clock() -> u64 {
    #[cfg(target_vendor = "apple")]
    let clock = ClockId::from_raw(nix::libc::CLOCK_UPTIME_RAW);
    #[cfg(not(target_vendor = "apple"))]
    let clock = ClockId::CLOCK_MONOTONIC;
    clock.now().map_or(0, |time| Duration::from(time).as_millis() as u64)
}

/// When the file's content or name last changed, in milliseconds since the Unix epoch. Unlike its
/// modification time, no program can set this back.
pub fn changed_at(file: &std::fs::Metadata) -> u64 {
    (file.ctime() * 1000 + file.ctime_nsec() / 1_000_000) as u64
}

/// Whether one of these processes listens on a TCP port. Only Linux tells.
pub fn is_any_listening(processes: impl IntoIterator<Item = u32>) -> bool {
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"].map(std::fs::read_to_string);
    let socket = |row: &str| match row.split_whitespace().collect::<Vec<_>>()[..] {
        [_, _, _, "0A", _, _, _, _, _, inode, ..] => {
            Some(PathBuf::from(format!("socket:[{inode}]")))
        }
        _ => None,
    };
    let sockets: Vec<_> =
        tables.iter().flatten().flat_map(|it| it.lines()).filter_map(socket).collect();
    let folders = processes.into_iter().flat_map(|id| std::fs::read_dir(format!("/proc/{id}/fd")));
    folders
        .flatten()
        .flatten()
        .flat_map(|fd| fd.path().read_link())
        .any(|open| sockets.contains(&open))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::environment::now;

    #[test]
    fn a_process_that_began_later_is_not_the_one_that_had_its_id() {
        let (id, day) = (std::process::id(), 24 * 3600 * 1000);
        assert!(is_alive_since(id, now()));
        assert!(!is_alive_since(id, now() - day));
    }
}
