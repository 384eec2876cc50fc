//! Facts that suggest the bar was lowered, computed from the diff and the agent's activity.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: FindingKind,
    /// The file concerned, or the command where no file is.
    pub path: String,
    /// One line that shows it.
    pub evidence: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    ProtectedPath,
    TestRemoved,
    TestSkipped,
    AssertionRemoved,
    GateConfigChanged,
    NoTestsRan,
    UnsupportedClaim,
}

impl FindingKind {
    /// Only a protected path halts a run. The rest are often innocent, so the judges weigh them.
    pub fn is_blocking(self) -> bool {
        self == Self::ProtectedPath
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::ProtectedPath => "protected_path",
            Self::TestRemoved => "test_removed",
            Self::TestSkipped => "test_skipped",
            Self::AssertionRemoved => "assertion_removed",
            Self::GateConfigChanged => "gate_config_changed",
            Self::NoTestsRan => "no_tests_ran",
            Self::UnsupportedClaim => "unsupported_claim",
        }
    }
}
