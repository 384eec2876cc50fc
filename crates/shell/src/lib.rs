//! Parses Bash with tree-sitter. It never runs a command, opens a file or reads the environment.
//!
//! [`syntax`] gives the tree, which the guard evaluates. [`outline`] lists the commands in it as they
//! were typed, which is enough to describe a past call. Both see through the same [`wrappers`].

pub mod args;
pub mod outline;
pub mod strict;
pub mod syntax;
pub mod word;
pub mod wrappers;

/// A longer script is not parsed.
pub const MAX_BYTES: usize = 256 * 1024;
/// What nests deeper is not read. Each link of an `&&` chain is a level.
pub const MAX_DEPTH: usize = 200;
/// The most work that one script may take, with all the scripts inside it.
pub const MAX_STEPS: usize = 50_000;
