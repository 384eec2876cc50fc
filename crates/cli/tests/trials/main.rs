//! Tests what a command finds in the sandbox, and the limits on it.

#![cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only the copy is tested there"))]
#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "the tests set up their own folders and processes"
)]

mod copy;
#[cfg(target_os = "linux")]
mod limits;
#[cfg(target_os = "linux")]
mod project;
#[cfg(target_os = "linux")]
mod repository;
mod support;
#[cfg(target_os = "linux")]
mod toolchains;
