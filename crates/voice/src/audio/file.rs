//! WAV files that replace the microphone and the speaker. They run in real time, because a server
//! detects the end of a sentence by timing, and speech can be interrupted only while it plays.

use std::io::Read;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use hound::{SampleFormat, WavReader, WavSpec, WavWriter};
use judgectl_messages::Explain;
use tokio::time::interval;

use super::{Capture, Port, Signal};
use crate::error::AudioError;
use crate::realtime::RATE;

const FRAME_TIME: Duration = Duration::from_millis(10);

/// Feeds the WAV file at `path` into `port` as microphone input, followed by silence.
pub fn microphone(path: &Path, port: Port) -> Result<()> {
    let unreadable = || AudioError::UnreadableInput { file: path.display().to_string() };
    let reader = WavReader::open(path).explain(unreadable)?;
    let rate = reader.spec().sample_rate as usize;
    let channels = reader.spec().channels.into();
    let mut capture = Capture::new(port.clone(), rate, channels).explain(unreadable)?;
    let mut samples = samples_of(reader).explain(unreadable)?;

    tokio::spawn(async move {
        let mut clock = interval(FRAME_TIME);
        let mut has_ended = false;
        let size = rate / 100 * channels;
        while !port.signals.is_closed() {
            clock.tick().await;
            let mut frame: Vec<f32> = samples.by_ref().take(size).collect();
            if frame.len() < size && !has_ended {
                has_ended = true;
                port.signal(Signal::InputEnded);
            }
            frame.resize(size, 0.0);
            capture.push(&frame);
        }
    });
    Ok(())
}

/// Returns a WAV file's samples as floats. An error after the first sample is treated as the end of
/// the file, because a file that was written to a pipe claims more samples than it has.
fn samples_of(
    reader: WavReader<impl Read + Send + 'static>,
) -> hound::Result<impl Iterator<Item = f32> + Send> {
    let WavSpec { sample_format, bits_per_sample, .. } = reader.spec();
    let full_scale = 2f32.powi(i32::from(bits_per_sample) - 1);
    let mut samples: Box<dyn Iterator<Item = hound::Result<f32>> + Send> = match sample_format {
        SampleFormat::Float => Box::new(reader.into_samples()),
        SampleFormat::Int => Box::new(
            reader.into_samples::<i32>().map(move |sample| Ok(sample? as f32 / full_scale)),
        ),
    };
    let first = samples.next().transpose()?;
    Ok(first.into_iter().chain(samples.map_while(Result::ok)).fuse())
}

/// Writes the model's speech to a WAV file, leaving out the silence between responses.
pub fn speaker(path: &Path, port: Port) -> Result<()> {
    let file = path.display().to_string();
    let unwritable = move || AudioError::UnwritableOutput { file: file.clone() };
    let spec = WavSpec {
        channels: 1,
        sample_rate: RATE as u32,
        bits_per_sample: 16,
        sample_format: SampleFormat::Int,
    };
    let create = || {
        let mut writer = WavWriter::create(path, spec)?;
        writer.flush().map(|()| writer)
    };
    let mut writer = create().explain(&unwritable)?;
    // Each flush updates the header, so the file is valid however the program ends.
    let mut write = move |speech: Vec<i16>| {
        speech.into_iter().try_for_each(|sample| writer.write_sample(sample))?;
        writer.flush()
    };

    tokio::spawn(async move {
        let mut clock = interval(FRAME_TIME);
        loop {
            clock.tick().await;
            let speech = port.take_speech();
            if !speech.is_empty()
                && let Err(error) = write(speech).explain(&unwritable)
            {
                return port.signal(Signal::Failed(error));
            }
        }
    });
    Ok(())
}
