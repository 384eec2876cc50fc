//! Looks at processes that judgectl did not start, such as its host.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::os::unix::process::parent_id;
use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use sysinfo::{Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

/// Returns whether a process is running. A zombie counts as ended, because in a container nothing
/// may ever reap it.
pub fn is_alive(id: u32) -> bool {
    let status = inspect(id, ProcessRefreshKind::nothing(), Process::status);
    status.is_some_and(|status| status != ProcessStatus::Zombie)
}

/// Returns whether the process that had this id at `date` still runs. After a restart, another
/// program may have the same id.
pub fn is_alive_since(id: u32, date: SystemTime) -> bool {
    /// The largest correction of the system's date that is allowed for while a process runs.
    const TOLERANCE: Duration = Duration::from_secs(60);
    let started_at = inspect(id, ProcessRefreshKind::nothing(), start_time);
    started_at.is_some_and(|started_at| started_at <= date + TOLERANCE) && is_alive(id)
}

fn start_time(process: &Process) -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(process.start_time())
}

/// Returns whether this process may send a signal to the process `id`. None is sent.
pub fn can_signal(id: u32) -> bool {
    crate::process_tree::pid(id).is_some_and(|id| rustix::process::test_kill_process(id).is_ok())
}

/// Returns the name of the namespace in which this process sees process ids. Only Linux has one.
pub fn own_namespace() -> Option<PathBuf> {
    std::fs::read_link("/proc/self/ns/pid").ok()
}

/// Returns the id of this process's parent.
pub fn parent() -> u32 {
    parent_id()
}

/// The arguments and variables that a process was started with. Both are empty if the operating
/// system does not reveal them.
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
        arguments: process.cmd().iter().map(|argument| argument.to_string_lossy().into()).collect(),
        vars: process.environ().iter().filter_map(pair).collect(),
    };
    let wanted = ProcessRefreshKind::nothing().with_environ(UpdateKind::Always);
    inspect(id, wanted.with_cmd(UpdateKind::Always), launch).unwrap_or_default()
}

pub struct RunningProgram {
    pub pid: u32,
    pub folder: PathBuf,
    pub started_at: SystemTime,
    /// The time of the last input on the program's terminal. Only Linux reports it, in steps of
    /// eight seconds.
    pub typed_in_at: Option<SystemTime>,
}

/// Returns the running processes whose executable is called `name`.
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
            started_at: start_time(process),
            typed_in_at: terminal
                .map(|terminal| UNIX_EPOCH + Duration::from_secs(terminal.atime() as u64 / 8 * 8)),
        })
    };
    system.processes_by_exact_name(name.as_ref()).filter_map(program).collect()
}

fn inspect<T>(id: u32, wanted: ProcessRefreshKind, read: impl Fn(&Process) -> T) -> Option<T> {
    let mut system = System::new().ok()?;
    let id = sysinfo::Pid::from_u32(id);
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[id]),
        false,
        wanted.without_tasks(),
    );
    system.process(id).map(read)
}

/// Returns whether any of `processes` listens on a TCP port. The answer is always `false` on
/// systems other than Linux.
pub fn is_any_listening(processes: impl IntoIterator<Item = u32>) -> bool {
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"].map(std::fs::read_to_string);
    let socket = |row: &str| match row.split_whitespace().collect::<Vec<_>>()[..] {
        [_, _, _, "0A", _, _, _, _, _, inode, ..] => {
            Some(PathBuf::from(format!("socket:[{inode}]")))
        }
        _ => None,
    };
    let sockets: Vec<_> =
        tables.iter().flatten().flat_map(|table| table.lines()).filter_map(socket).collect();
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
    use crate::clock::now;

    #[test]
    fn a_process_that_began_later_is_not_the_one_that_had_its_id() {
        let id = std::process::id();
        let day = Duration::from_secs(24 * 3600);
        assert!(is_alive_since(id, now()));
        assert!(!is_alive_since(id, now() - day));
    }
}
