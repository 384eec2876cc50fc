//! Processes, folders and clocks: all that judgectl knows of the operating system.
//!
//! `clippy.toml` keeps the other crates from starting a process, reading a variable or making a
//! temporary folder by themselves.

pub mod clock;
pub mod environment;
pub mod files;
pub mod jobs;
pub mod process;
pub mod process_info;
pub mod signal;
pub mod text;
