//! A script that judgectl runs on the work: a gate or a judge's trial.

use judgectl_evidence::Masked;
use judgectl_evidence::check::{CheckRun, Script};

/// A request to run one script.
#[derive(Clone, Debug, PartialEq)]
pub struct Check {
    pub script: Script,
    pub requester: Requester,
    pub files: CheckedFiles,
}

/// The party that asked for a check. Each variant holds the index of the gate or the judge
/// in the run's terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Requester {
    /// The person set the script as a gate.
    Gate(usize),
    /// A judge asked for the script as a trial.
    Judge(usize),
}

/// Where a check runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// The check runs in the real workspace, with the person's permissions.
    Workspace,
    /// The check runs in the sandbox, where it cannot change the real files.
    Sandbox,
}

/// The state of the files that a check runs on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CheckedFiles {
    Current,
    AtStart,
}

impl Check {
    /// Returns the check for the gate at this index of the terms.
    pub fn gate(index: usize, script: &Masked) -> Self {
        let requester = Requester::Gate(index);
        Self { script: script.clone().into(), requester, files: CheckedFiles::Current }
    }

    /// Returns where the check runs. Only a script that the person chose runs outside the sandbox.
    pub fn location(&self) -> Location {
        match self.requester {
            Requester::Gate(_) => Location::Workspace,
            Requester::Judge(_) => Location::Sandbox,
        }
    }
}

/// Returns whether two runs of one script both failed, with the same exit and the same output.
///
/// Plain whole numbers are compared, so that fewer errors count as a difference. Any other word
/// that begins with a digit, such as a duration or an address, differs from run to run, and so does
/// a temporary name.
pub fn fail_alike(one: &CheckRun, other: &CheckRun) -> bool {
    fn stable_words(output: &str) -> Vec<&str> {
        let words: Vec<&str> = output.split_whitespace().collect();
        let is_unit = |word: &str| ["ms", "s", "sec", "secs", "seconds"].contains(&word);
        let stable = words.iter().enumerate().filter(|&(index, word)| {
            let number = word.trim_matches(|c: char| c.is_ascii_punctuation());
            let is_count = number.bytes().all(|byte| byte.is_ascii_digit())
                && number.len() <= 5
                && !words.get(index + 1).is_some_and(|next| is_unit(next));
            let varies = number.starts_with(|c: char| c.is_ascii_digit())
                || word.contains("tmp")
                || word.contains("0x")
                || word.bytes().filter(u8::is_ascii_digit).count() > 5;
            is_count || !varies
        });
        stable.map(|(_, word)| *word).collect()
    }
    !one.passed
        && one.command == other.command
        && one.ending == other.ending
        && stable_words(&one.output) == stable_words(&other.output)
}
