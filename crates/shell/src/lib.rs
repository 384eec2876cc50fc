//! Parses Bash with tree-sitter. It never runs a command, opens a file or reads the environment.
//!
//! [`syntax`] gives the tree, which the guard evaluates. [`outline`] lists the commands in it as
//! they were typed, which is enough to describe a past call. Both use [`wrappers`] to find the real
//! command behind programs such as `sudo`.

pub mod args;
pub mod outline;
pub mod strict;
pub mod syntax;
pub mod word;
pub mod wrappers;

/// The length in bytes of the longest script that is parsed.
pub const MAX_BYTES: usize = 256 * 1024;
/// The deepest nesting of a script that is analysed. Each link of an `&&` chain counts as one
/// level.
pub const MAX_DEPTH: usize = 200;
/// The budget of parsing and evaluation steps for one script, including all scripts nested in it.
pub const MAX_STEPS: usize = 50_000;
