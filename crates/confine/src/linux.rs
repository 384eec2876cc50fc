//! Runs a command under Landlock and seccomp, and supervises it until it ends.
//!
//! Landlock decides which files can be opened. It does not cover sockets, a file's mode and times
//! or, before Linux 6.12, signals. Seccomp refuses the sockets, and hands the other calls to this
//! process, which allows them only for the command's own files and processes.

mod attributes;
mod filters;
mod listener;
mod processes;

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::thread;

use anyhow::{Context, Result, anyhow};
use judgectl_sys::process_tree::Subreaper;
use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
    path_beneath_rules,
};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};

use self::listener::{Answer, Listener};
use crate::{DEVICES, Policy};

/// The first version of Landlock that keeps a readable file from being truncated, from Linux 6.2.
const LANDLOCK_VERSION: ABI = ABI::V3;

/// Runs `program` under `policy`, ends every process that it leaves behind, and returns its exit
/// code. The calling process must have no other children.
pub fn run(policy: &Policy, program: &OsString, arguments: &[OsString]) -> Result<u8> {
    let subreaper = Subreaper::new()?;
    // Landlock and seccomp apply to one thread and to what it starts, so this thread stays free.
    let start = || {
        restrict_files(policy).context("Landlock is not available")?;
        let none = CapabilitySet::empty();
        let sets = CapabilitySets { effective: none, permitted: none, inheritable: none };
        set_capabilities(None, sets).context("cannot drop root's capabilities")?;
        let listener = filters::install().context("seccomp is not available")?;
        #[allow(clippy::disallowed_types, reason = "this very thread must start the command")]
        let mut command = std::process::Command::new(program);
        let child = command.args(arguments).stdin(Stdio::null()).process_group(0).spawn()?;
        anyhow::Ok((listener, child.id()))
    };
    let started = thread::scope(|scope| scope.spawn(start).join());
    let (listener, command) = started.map_err(|_| anyhow!("cannot start the command"))??;

    let policy = policy.clone();
    thread::spawn(move || supervise(&listener, &policy));
    Ok(subreaper.wait_for(command)?)
}

fn restrict_files(policy: &Policy) -> Result<()> {
    let all = AccessFs::from_all(LANDLOCK_VERSION);
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(all)?
        .create()?
        .add_rules(path_beneath_rules(&policy.readable, AccessFs::from_read(LANDLOCK_VERSION)))?
        .add_rules(path_beneath_rules(&policy.listable, AccessFs::ReadDir))?
        .add_rules(path_beneath_rules(&policy.writable, all))?
        .add_rules(path_beneath_rules(DEVICES, AccessFs::ReadFile | AccessFs::WriteFile))?
        // Node and others fail without `/proc/self`, and a rule cannot name a process that does not
        // exist yet. Landlock still denies other processes' memory, variables and open files.
        .add_rules(path_beneath_rules(["/proc"], AccessFs::ReadFile))?
        .restrict_self()?;
    Ok(())
}

/// Answers the system calls that seccomp hands over for a confined command, until its last process
/// has ended.
fn supervise(listener: &Listener, policy: &Policy) {
    while let Some(call) = listener.receive() {
        let answer = match attributes::Change::of(&call) {
            Some(change) => Answer::Return(change.apply_within(&policy.writable)),
            None => processes::answer(&call),
        };
        listener.answer(&call, answer);
    }
}
