//! The environment variables through which judgectl's own processes pass data to each other.

/// The variable that holds the folder of the run that `judgectl run` has started. The hooks in the
/// host read it to find that run.
pub const RUN: &str = "JUDGECTL_RUN";
/// The variable that holds how many seconds a headless run waits for a usage limit to reset.
pub const MAX_WAIT: &str = "JUDGECTL_MAX_WAIT";
/// The variable in which the Claude Code mod describes the session to its command hooks.
pub const CONTEXT: &str = "JUDGECTL_CONTEXT";
/// The environment variable that is set in a judge's process, so that judgectl's Claude Code mod
/// does nothing if it is loaded there.
pub const IN_JUDGE: &str = "JUDGECTL_JUDGE";
