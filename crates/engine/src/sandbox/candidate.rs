//! One back end of the sandbox, before it has been tested.

use std::fmt;
use std::path::PathBuf;

use judgectl_core::goal::terms::SandboxKind;

use super::backend::Backend;
use super::bubblewrap::Bubblewrap;
use super::copy::Copies;

/// A sandbox back end that has not been tested yet, and so may not work on this machine.
#[derive(Clone, PartialEq, Eq)]
pub enum Candidate {
    Bubblewrap(PathBuf),
    Copy,
}

impl Candidate {
    pub fn kind(&self) -> SandboxKind {
        self.backend().kind()
    }

    pub(super) fn backend(&self) -> Box<dyn Backend> {
        match self {
            Self::Bubblewrap(program) => Box::new(Bubblewrap { program: program.clone() }),
            Self::Copy => Box::new(Copies::default()),
        }
    }
}

impl fmt::Display for Candidate {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bubblewrap(program) => program.display().fmt(formatter),
            Self::Copy if cfg!(target_os = "macos") => formatter.write_str("sandbox-exec"),
            Self::Copy => formatter.write_str("Landlock"),
        }
    }
}
