//! The seccomp filters: the system calls that are refused, and those that are supervised.

use std::collections::BTreeMap;

use anyhow::Result;
use libc::*;
use seccompiler::SeccompCmpOp::{Eq, MaskedEq, Ne};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, apply_filter, sock_filter,
};

use super::listener::Listener;

/// The number of `fchmodat2`, which is the newest call that these filters take into account.
pub const FCHMODAT2: i64 = 452;

/// The system calls that a confined command is refused because they reach the person's services, or
/// another process's memory.
#[rustfmt::skip]
const FORBIDDEN: &[i64] = &[
    SYS_socket, SYS_add_key, SYS_keyctl, SYS_request_key, SYS_mq_open, SYS_mq_unlink,
    SYS_msgget, SYS_msgctl, SYS_msgrcv, SYS_msgsnd, SYS_semget, SYS_semctl, SYS_semop, SYS_semtimedop,
    SYS_shmget, SYS_shmat, SYS_shmctl, SYS_ioprio_set, SYS_syslog,
    SYS_ptrace, SYS_process_vm_readv, SYS_process_vm_writev,
];
/// The system calls that fail with `ENOSYS`, because they would get round the sandbox's other rules
/// and programs can do without them.
#[rustfmt::skip]
const MISSING: &[i64] = &[
    SYS_io_uring_setup, SYS_pidfd_open, SYS_pidfd_send_signal,
    #[cfg(target_arch = "x86_64")] SYS_utime,
    #[cfg(target_arch = "x86_64")] SYS_utimes,
    #[cfg(target_arch = "x86_64")] SYS_futimesat,
];
/// The calls that change extended attributes. They fail as on a file system that has none.
const UNSUPPORTED: &[i64] = &[
    SYS_setxattr,
    SYS_lsetxattr,
    SYS_fsetxattr,
    SYS_removexattr,
    SYS_lremovexattr,
    SYS_fremovexattr,
];
/// The calls that change a file's owner. They succeed and do nothing, so that `cp -p` and `tar` work.
#[rustfmt::skip]
const IGNORED: &[i64] = &[
    SYS_fchown, SYS_fchownat,
    #[cfg(target_arch = "x86_64")] SYS_chown,
    #[cfg(target_arch = "x86_64")] SYS_lchown,
];
/// The system calls that seccomp hands to the supervising process because they change a file's mode
/// or times, or send a signal.
#[rustfmt::skip]
const SUPERVISED: &[i64] = &[
    #[cfg(target_arch = "x86_64")] SYS_chmod,
    SYS_fchmod, SYS_fchmodat, FCHMODAT2, SYS_utimensat,
    SYS_kill, SYS_tkill, SYS_tgkill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo,
];
/// The system calls that change the process whose id is their first argument, where 0 means the
/// caller.
const SUPERVISED_FOR_OTHERS: &[i64] = &[
    SYS_prlimit64,
    SYS_sched_setaffinity,
    SYS_sched_setattr,
    SYS_sched_setparam,
    SYS_sched_setscheduler,
];

/// The requests of `ioctl` that set a file's flags, as `chattr` does, or name a process to signal.
const FORBIDDEN_IOCTLS: [u64; 4] = [0x4008_6602, 0x401c_5820, 0x8901, 0x8902];
/// The commands of `fcntl` that name a process to signal: `F_SETOWN` and `F_SETOWN_EX`.
const FORBIDDEN_FCNTLS: [u64; 2] = [8, 15];
const SOCKET_TYPE_MASK: u64 = 0xf;

/// The system calls that a seccomp filter matches, each with conditions on its arguments of which
/// one must hold. An empty list always matches.
type Rules = BTreeMap<i64, Vec<SeccompRule>>;

/// Installs the seccomp filters on the calling thread, and returns the listener that receives the
/// system calls which need the supervisor's answer.
pub fn install() -> Result<Listener> {
    let fails_with = |error: c_int| SeccompAction::Errno(error as u32);
    apply_filter(&newer_calls_are_missing())?;
    apply_filter(&compile(forbidden()?, fails_with(EPERM))?)?;
    for (calls, error) in [(MISSING, ENOSYS), (UNSUPPORTED, EOPNOTSUPP), (IGNORED, 0)] {
        apply_filter(&compile(always(calls), fails_with(error))?)?;
    }

    let mut supervised = always(SUPERVISED);
    for call in SUPERVISED_FOR_OTHERS {
        supervised.insert(*call, vec![argument(0, Ne, 0)?]);
    }
    // Seccompiler has no action for a listener, so another one is compiled and then replaced.
    let mut filter = compile(supervised, SeccompAction::Trap)?;
    for instruction in &mut filter {
        if *instruction == returns(SECCOMP_RET_TRAP) {
            *instruction = returns(SECCOMP_RET_USER_NOTIF);
        }
    }
    Ok(Listener::install(&filter)?)
}

fn forbidden() -> Result<Rules> {
    let one_of = |values: &[u64]| -> Result<_> {
        values.iter().map(|value| argument(1, Eq, *value)).collect()
    };
    // A pair of stream sockets stays connected to itself, but a datagram can be sent anywhere.
    let of_type = |kind: c_int| argument(1, MaskedEq(SOCKET_TYPE_MASK), kind as u64);
    let not_local = argument(0, Ne, AF_UNIX as u64)?;
    let mut rules = always(FORBIDDEN);
    rules.extend([
        (SYS_socketpair, vec![not_local, of_type(SOCK_DGRAM)?, of_type(SOCK_RAW)?]),
        (SYS_ioctl, one_of(&FORBIDDEN_IOCTLS)?),
        (SYS_fcntl, one_of(&FORBIDDEN_FCNTLS)?),
        (SYS_setpriority, vec![argument(0, Ne, 0)?, argument(1, Ne, 0)?]),
    ]);
    Ok(rules)
}

fn always(calls: &[i64]) -> Rules {
    calls.iter().map(|call| (*call, Vec::new())).collect()
}

fn argument(index: u8, comparison: SeccompCmpOp, value: u64) -> Result<SeccompRule> {
    let condition = SeccompCondition::new(index, SeccompCmpArgLen::Dword, comparison, value)?;
    Ok(SeccompRule::new(vec![condition])?)
}

fn compile(rules: Rules, action: SeccompAction) -> Result<BpfProgram> {
    let machine = std::env::consts::ARCH.try_into()?;
    Ok(SeccompFilter::new(rules, SeccompAction::Allow, action, machine)?.try_into()?)
}

/// Returns a filter under which the kernel seems to have no call above [`FCHMODAT2`]. That covers
/// future ways to change a file, and the x32 numbers of the calls that are refused here.
fn newer_calls_are_missing() -> BpfProgram {
    let load_number = sock_filter { code: (BPF_LD | BPF_W | BPF_ABS) as u16, jt: 0, jf: 0, k: 0 };
    let skip_unless_newer =
        sock_filter { code: (BPF_JMP | BPF_JGT | BPF_K) as u16, jt: 0, jf: 1, k: FCHMODAT2 as u32 };
    let missing = returns(SECCOMP_RET_ERRNO | ENOSYS as u32);
    vec![load_number, skip_unless_newer, missing, returns(SECCOMP_RET_ALLOW)]
}

fn returns(action: u32) -> sock_filter {
    sock_filter { code: (BPF_RET | BPF_K) as u16, jt: 0, jf: 0, k: action }
}
