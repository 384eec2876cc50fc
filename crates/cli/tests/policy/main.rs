//! judgectl's own rules, on the fake host and with judges that are shell scripts.

#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "this code starts processes and makes folders independently of the code under test"
)]

mod chat_judges;
mod chat_tools;
mod checkpoints;
#[path = "../common/mod.rs"]
mod common;
mod concurrency;
mod convergence;
mod copies;
mod counterexamples;
mod files;
mod freezing;
mod gates;
mod goals;
mod halts;
mod hosts;
mod judges;
mod kills;
mod proof;
mod queue;
mod reports;
mod sessions;
mod standbys;
mod state;
mod steering;
mod support;
mod trials;
mod watchers;
