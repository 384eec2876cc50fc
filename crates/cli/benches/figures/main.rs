//! The figures in `docs/benchmarks.md`, each beside its yardstick in one run.
//!
//! `cargo bench --bench figures` runs them all, and `-- NAME` just one.

#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "this code starts processes and makes folders independently of the code under test"
)]

mod commands;
#[path = "../../tests/common/mod.rs"]
mod common;
mod loops;
mod reading;
mod rounds;
mod session;
mod trials;

use std::process::Stdio;
use std::time::Instant;

use judgectl_testkit::Command;

fn main() {
    if std::env::args().any(|arg| arg == session::HOST) {
        return session::host();
    }
    let figures: [(&str, fn()); 12] = [
        ("overhead", rounds::overhead),
        ("depth", rounds::depth),
        ("wall", rounds::wall),
        ("trials", trials::trials),
        ("copy", trials::copy),
        ("commands", commands::commands),
        ("history", commands::history),
        ("guard", rounds::guard),
        ("calls", rounds::calls),
        ("reading", reading::transcripts),
        ("replay", reading::recordings),
        ("goal", loops::beside_goal),
    ];
    let wanted: Vec<String> =
        std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    for (name, figure) in figures {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            println!("\n{name}");
            let began = Instant::now();
            figure();
            println!("  (measured in {} s)", began.elapsed().as_secs());
        }
    }
}

/// How long the command takes to succeed, in milliseconds, with its output thrown away.
fn time(command: Command) -> f64 {
    let mut command = command.into_std();
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let began = Instant::now();
    assert!(command.status().unwrap().success(), "{command:?}");
    millis_since(began)
}

fn millis_since(began: Instant) -> f64 {
    began.elapsed().as_secs_f64() * 1000.0
}

fn median(samples: impl IntoIterator<Item = f64>) -> f64 {
    let mut samples: Vec<f64> = samples.into_iter().collect();
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// The median of each part of `sample`, so that what is compared is measured in alternation.
fn medians<const N: usize>(count: usize, sample: impl FnMut(usize) -> [f64; N]) -> [f64; N] {
    let samples: Vec<[f64; N]> = (0..count).map(sample).collect();
    std::array::from_fn(|part| median(samples.iter().map(|sample| sample[part])))
}
