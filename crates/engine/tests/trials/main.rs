//! Tests what a command finds in the sandbox, and the limits on it.

#![cfg(target_os = "linux")]
#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "the tests set up their own folders and processes"
)]

mod limits;
mod project;
mod repository;
mod support;
mod toolchains;
