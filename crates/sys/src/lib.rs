//! Processes, folders and clocks: judgectl's interface to the operating system.
//!
//! `clippy.toml` keeps the other crates from starting a process, reading a variable or making a
//! temporary folder by themselves.

#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "this crate wraps these calls for all the others"
)]

pub mod clock;
pub mod environment;
pub mod files;
pub mod jobs;
pub mod process;
pub mod process_info;
pub mod process_tree;
pub mod resources;
pub mod signal;
pub mod text;
