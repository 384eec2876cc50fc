//! The conversation by itself, the program in a shell, and the program in the real Claude Code.

#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "this code starts processes and makes folders independently of the code under test"
)]

mod audio;
mod conversation;
mod real_host;
mod server;
mod shell;

use std::f32::consts::TAU;
use std::path::{Path, PathBuf};

use hound::{SampleFormat, WavReader, WavSpec, WavWriter};
use judgectl_testkit::Sandbox;

const VOICE: &str = env!("CARGO_BIN_EXE_judgectl-voice");

/// With both programs on its PATH. `cargo test --workspace` builds judgectl beside the voice.
fn sandbox() -> Sandbox {
    let judgectl = Path::new(VOICE).with_file_name("judgectl");
    assert!(judgectl.exists(), "these tests need judgectl: run `cargo test --workspace`");
    Sandbox::new(judgectl).with_program("judgectl-voice", VOICE)
}

fn tone(hertz: f32, rate: usize, millis: usize) -> impl Iterator<Item = f32> {
    (0..rate * millis / 1000).map(move |at| 0.5 * (TAU * hertz * at as f32 / rate as f32).sin())
}

/// A file as a recorder saves it, which the scripted server takes for one sentence.
fn speech_file(sandbox: &Sandbox) -> PathBuf {
    let path = sandbox.home().join("in.wav");
    let spec = WavSpec {
        channels: 2,
        sample_rate: 44_100,
        bits_per_sample: 16,
        sample_format: SampleFormat::Int,
    };
    let mut writer = WavWriter::create(&path, spec).unwrap();
    for sample in tone(300.0, 44_100, 400).flat_map(|sample| [sample; 2]) {
        writer.write_sample((sample * 32768.0) as i16).unwrap();
    }
    writer.finalize().unwrap();
    path
}

/// What the voice has written to `out.wav` in the home folder so far.
fn played(sandbox: &Sandbox) -> Vec<i16> {
    let reader = WavReader::open(sandbox.home().join("out.wav"));
    reader.into_iter().flat_map(|it| it.into_samples().map_while(Result::ok)).collect()
}
