//! Lets a confined command signal or change its own processes, and no others.

use judgectl_sys::process_tree::{self, Lineage};
use rustix::io::Errno;

use super::listener::{Answer, Call};

/// Allows a system `call` only if it targets the confined command's own processes. Its first
/// argument names a process or, for `kill`, a group of them.
pub fn answer(call: &Call) -> Answer {
    let targets = match call.arguments[0] as i32 {
        -1 => return Answer::Return(Err(Errno::PERM)),
        0 => Lineage::of(call.thread).map(|caller| members(caller.group)).unwrap_or_default(),
        group @ ..0 => members(group.unsigned_abs()),
        process => vec![process.unsigned_abs()],
    };
    // A process that has ended since it was listed no longer counts.
    let supervisor = std::process::id();
    let are_own: Vec<_> =
        targets.into_iter().filter_map(|id| process_tree::descends_from(id, supervisor)).collect();
    if are_own.is_empty() {
        Answer::Return(Err(Errno::SRCH))
    } else if are_own.contains(&false) {
        Answer::Return(Err(Errno::PERM))
    } else {
        Answer::Proceed
    }
}

fn members(group: u32) -> Vec<u32> {
    process_tree::all().filter(|process| process.group == group).map(|process| process.id).collect()
}
