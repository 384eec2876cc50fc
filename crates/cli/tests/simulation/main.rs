//! A seeded simulation of the agent and the person, over the real binary and the fake host.
//!
//! The judges always say OK, so only judgectl's own rules stand between bad work and `met`. Each
//! seed picks a [`scenario`] and plays random [`actions`]. After each action the [`invariants`] are
//! checked, with an [`oracle`] that shares no code with judgectl.
//!
//! ```sh
//! cargo test --workspace --test simulation
//! SIMULATION_SEEDS=1000..3000 cargo test --workspace --test simulation
//! SIMULATION_SEEDS=17 SIMULATION_BINARY=/path/to/judgectl cargo test --workspace --test simulation
//! ```
//!
//! With `--nocapture`, a single seed prints its trace even if it passes.
//!
//! To extend it, add to the lists in `actions/` and `invariants.rs`. Never narrow an action to
//! avoid a failure: fix judgectl, or state the documented exception in the invariant.

#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "this code starts processes and makes folders independently of the code under test"
)]

mod actions;
mod invariants;
mod oracle;
mod random;
mod runner;
mod scenario;
mod world;

use std::env;
use std::ops::Range;
use std::path::{self, PathBuf};

const DEFAULT_SEEDS: Range<u64> = 0..48;

#[test]
fn random_actions_break_no_invariant() {
    let results = runner::play_all(seeds(), &binary());
    let releases: usize = results.iter().map(|result| result.releases).sum();
    println!("Played {} seeds, with {releases} releases.", results.len());
    if let [only] = results.as_slice() {
        println!("{only}");
    }

    let failures: Vec<_> = results.iter().filter(|result| !result.violations.is_empty()).collect();
    let summary: Vec<_> = failures.iter().map(|failure| failure.summary()).collect();
    assert!(failures.is_empty(), "{} seeds failed:\n{}", failures.len(), summary.join("\n"));
    // Most invariants are about `met`, so a judgectl that never releases must not pass.
    assert!(releases >= results.len() / 4, "too few releases to show anything");
}

/// Reads `SIMULATION_SEEDS`, which is one seed or a range such as `100..200`.
fn seeds() -> Range<u64> {
    let Ok(text) = env::var("SIMULATION_SEEDS") else { return DEFAULT_SEEDS };
    let parse = |number: &str| -> u64 {
        number.parse().expect("SIMULATION_SEEDS is a number, or a range such as 100..200")
    };
    match text.split_once("..") {
        Some((start, end)) => parse(start)..parse(end),
        None => parse(&text)..parse(&text) + 1,
    }
}

fn binary() -> PathBuf {
    match env::var_os("SIMULATION_BINARY") {
        Some(binary) => path::absolute(binary).expect("SIMULATION_BINARY is a path"),
        None => env!("CARGO_BIN_EXE_judgectl").into(),
    }
}
