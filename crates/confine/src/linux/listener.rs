//! Receives the system calls that a seccomp filter hands over, and answers them. See
//! `seccomp_unotify(2)`.

#![allow(unsafe_code, reason = "only libseccomp, a C library, wraps these three calls")]

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{Errno, retry_on_intr};
use seccompiler::BpfProgramRef;

pub struct Listener(OwnedFd);

/// A system call of a confined process, which seccomp has paused until the supervisor answers it.
pub struct Call {
    id: u64,
    /// The id of the calling thread.
    pub thread: u32,
    pub number: i64,
    pub arguments: [u64; 6],
}

pub enum Answer {
    /// The kernel carries the paused system call out. This is safe only if the decision read none
    /// of the caller's memory, which another thread can change.
    Proceed,
    /// The paused system call returns this result and is not carried out.
    Return(Result<(), Errno>),
}

impl Listener {
    /// Installs the seccomp `filter` on the calling thread, and returns the listener for the system
    /// calls that it hands over.
    pub fn install(filter: BpfProgramRef) -> io::Result<Self> {
        let program = libc::sock_fprog {
            len: filter.len().try_into().map_err(io::Error::other)?,
            filter: filter.as_ptr().cast_mut().cast(),
        };
        // The second flag keeps a signal from making the caller repeat a call that is under way.
        let flags =
            libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
        // SAFETY: `program` describes a live slice of `sock_filter`, which the kernel only reads.
        let result = unsafe {
            libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program)
        };
        if result < 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: The call returned a new descriptor, which nothing else owns.
        Ok(Self(unsafe { OwnedFd::from_raw_fd(result as RawFd) }))
    }

    /// Waits for the next system call that the seccomp filter hands over. Returns `None` once no
    /// process has the filter any more.
    pub fn receive(&self) -> Option<Call> {
        loop {
            let mut state = [PollFd::new(&self.0, PollFlags::IN)];
            retry_on_intr(|| poll(&mut state, None)).ok()?;
            if !state[0].revents().contains(PollFlags::IN) {
                return None;
            }
            let data = libc::seccomp_data { nr: 0, arch: 0, instruction_pointer: 0, args: [0; 6] };
            let mut call = libc::seccomp_notif { id: 0, pid: 0, flags: 0, data };
            // SAFETY: This request fills in one `seccomp_notif`, which must be zeroed.
            let result = unsafe {
                libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call)
            };
            // The request fails if the caller has been interrupted meanwhile.
            if result == 0 {
                let libc::seccomp_notif { id, pid: thread, data, .. } = call;
                return Some(Call { id, thread, number: data.nr.into(), arguments: data.args });
            }
        }
    }

    pub fn answer(&self, call: &Call, answer: Answer) {
        let mut response = libc::seccomp_notif_resp { id: call.id, val: 0, error: 0, flags: 0 };
        match answer {
            Answer::Proceed => response.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
            Answer::Return(Ok(())) => {}
            Answer::Return(Err(error)) => response.error = -error.raw_os_error(),
        }
        // SAFETY: This request reads one `seccomp_notif_resp`. It fails only if the caller has gone.
        unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response) };
    }
}
