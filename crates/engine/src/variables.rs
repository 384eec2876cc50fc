//! The environment variables by which judgectl's own processes talk to each other.

/// Holds the folder of the run that `judgectl run` has set, for the hooks in the host that it starts.
pub const RUN: &str = "JUDGECTL_RUN";
/// Holds the number of seconds for which that run waits for a usage limit to reset.
pub const MAX_WAIT: &str = "JUDGECTL_MAX_WAIT";
/// Holds what the mod tells its command hooks about the session.
pub const CONTEXT: &str = "JUDGECTL_CONTEXT";
/// Is set for judges, so that a mod which is loaded inside a judge does nothing.
pub const IN_JUDGE: &str = "JUDGECTL_JUDGE";
