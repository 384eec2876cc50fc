//! The result of running a check: a gate, the project's tests or a judge's trial.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::picture::Picture;
use crate::secrets::Masker;
use crate::{Masked, Piece};

/// The shell script of a gate, a test command or a judge's trial. It runs exactly as it was
/// written, and is shown and stored masked.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Script {
    #[serde(with = "crate::lines")]
    pub shown: Masked,
    /// The script's original text, kept only if masking its secrets changed it.
    #[serde(skip)]
    unmasked: Option<String>,
}

impl Script {
    pub fn new(text: &str, masker: &Masker) -> Self {
        let shown = masker.mask(text);
        Self { unmasked: (shown != text).then(|| text.to_owned()), shown }
    }

    /// Returns the script's original, unmasked text, for running it. It may hold a secret, so it
    /// must not be shown or recorded.
    pub fn exact(&self) -> &str {
        self.unmasked.as_deref().unwrap_or(&self.shown)
    }
}

impl From<Masked> for Script {
    fn from(shown: Masked) -> Self {
        Self { shown, unmasked: None }
    }
}

impl fmt::Debug for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.shown, f)
    }
}

/// The result of one run of a gate, a test command or a judge's trial.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckRun {
    pub command: Masked,
    pub passed: bool,
    pub ending: Exit,
    /// True if the output says that no test ran. It is computed before the output is truncated.
    #[serde(skip)]
    pub ran_no_tests: bool,
    #[serde(with = "crate::lines")]
    pub output: Masked,
    #[serde(rename = "millis", with = "crate::millis")]
    pub duration: Duration,
    /// The paths of the person's private files that the sandbox hid from the script, and that the
    /// output of this failed run names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hidden: Vec<Masked>,
    /// The pictures that a trial's script wrote to the output folder that `JUDGECTL_OUT` names.
    #[serde(skip)]
    pub pictures: Vec<Picture>,
}

/// The way in which a script ended. It is serialized as its display text, such as "exit 1".
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Masked", into = "String")]
pub enum Exit {
    Code(i32),
    TimedOut(Duration),
    /// The sandbox could not start the script.
    NotStarted,
    /// The script was ended in some other way, such as by a signal. The text describes how.
    Killed(Masked),
}

impl Exit {
    /// A shell's exit code for a command that it cannot find.
    pub const NOT_FOUND: Self = Self::Code(127);
    /// A shell's exit code for a command that it finds but cannot execute.
    pub const NOT_EXECUTABLE: Self = Self::Code(126);

    pub fn code(&self) -> Option<i32> {
        match self {
            Self::Code(code) => Some(*code),
            Self::TimedOut(_) | Self::NotStarted | Self::Killed(_) => None,
        }
    }
}

impl CheckRun {
    /// Returns whether the shell could not find or execute the command.
    pub fn could_not_start(&self) -> bool {
        [Exit::NOT_FOUND, Exit::NOT_EXECUTABLE].contains(&self.ending)
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exit {code}"),
            Self::TimedOut(limit) => {
                write!(f, "timed out after {}", humantime::format_duration(*limit))
            }
            Self::NotStarted => f.write_str("not run"),
            Self::Killed(reason) => f.write_str(reason),
        }
    }
}

impl Piece for Exit {}

impl From<Exit> for String {
    fn from(exit: Exit) -> Self {
        exit.to_string()
    }
}

impl From<Masked> for Exit {
    fn from(text: Masked) -> Self {
        let code = || text.strip_prefix("exit ")?.parse().ok();
        let limit = || humantime::parse_duration(text.strip_prefix("timed out after ")?).ok();
        let not_started = || (text == "not run").then_some(Self::NotStarted);
        let known = code().map(Self::Code).or_else(|| limit().map(Self::TimedOut));
        known.or_else(not_started).unwrap_or(Self::Killed(text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exit_is_read_back_from_its_text() {
        for (exit, text) in [
            (Exit::NOT_FOUND, "exit 127"),
            (Exit::TimedOut(Duration::from_secs(90)), "timed out after 1m 30s"),
            (Exit::NotStarted, "not run"),
            (Exit::Killed("signal: 9 (SIGKILL)".into()), "signal: 9 (SIGKILL)"),
        ] {
            assert_eq!(exit.to_string(), text);
            assert_eq!(Exit::from(Masked::from(text)), exit);
        }
    }
}
