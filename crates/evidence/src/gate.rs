//! What came of running a gate.

use serde::{Deserialize, Serialize};

use crate::Masked;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GateRun {
    pub command: Masked,
    pub passed: bool,
    /// How it ended, such as "exit 1" or "timed out after 30m".
    pub ending: Masked,
    /// Read from the whole output, before that was cut.
    #[serde(skip)]
    pub ran_no_tests: bool,
    #[serde(with = "crate::lines")]
    pub output: Masked,
    pub millis: u64,
}

impl GateRun {
    /// Whether the shell found no such command, or could not run it.
    pub fn could_not_start(&self) -> bool {
        matches!(self.ending.as_str(), "exit 126" | "exit 127")
    }
}
