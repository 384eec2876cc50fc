//! WAV files in place of the microphone and the speaker. They go at the speed of real sound, since
//! a server finds the ends of sentences by time, and speech can only be cut short while it plays.

use std::io::Read;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, anyhow};
use hound::{SampleFormat, WavReader, WavSpec, WavWriter};
use judgectl_messages::Language;
use tokio::time::interval;

use super::{Capture, Port, Signal};
use crate::realtime::RATE;

const FRAME_TIME: Duration = Duration::from_millis(10);

/// Plays the file into `port`, and silence after it.
pub fn microphone(path: &Path, port: Port, say: Language) -> Result<()> {
    let explain = |cause: String| {
        anyhow!(say.voice_bad_input(&path.to_string_lossy(), cause.trim_end_matches('.')))
    };
    let reader = WavReader::open(path).map_err(|error| explain(error.to_string()))?;
    let (rate, channels) = (reader.spec().sample_rate as usize, reader.spec().channels.into());
    let mut capture =
        Capture::new(port.clone(), rate, channels).map_err(|error| explain(error.to_string()))?;
    let mut samples = samples_of(reader).map_err(|error| explain(error.to_string()))?;

    tokio::spawn(async move {
        let (mut clock, mut has_ended) = (interval(FRAME_TIME), false);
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

/// A file that was written to a pipe claims more samples than it has, so a failure after the
/// first sample is taken for its end.
fn samples_of(
    reader: WavReader<impl Read + Send + 'static>,
) -> hound::Result<impl Iterator<Item = f32> + Send> {
    let WavSpec { sample_format, bits_per_sample, .. } = reader.spec();
    let full_scale = 2f32.powi(i32::from(bits_per_sample) - 1);
    let mut samples: Box<dyn Iterator<Item = hound::Result<f32>> + Send> = match sample_format {
        SampleFormat::Float => Box::new(reader.into_samples()),
        SampleFormat::Int => {
            Box::new(reader.into_samples::<i32>().map(move |it| Ok(it? as f32 / full_scale)))
        }
    };
    let first = samples.next().transpose()?;
    Ok(first.into_iter().chain(samples.map_while(Result::ok)).fuse())
}

/// Writes the model's speech to the file, without the silence between.
pub fn speaker(path: &Path, port: Port, say: Language) -> Result<()> {
    let name = path.to_string_lossy().into_owned();
    let explain = move |error: hound::Error| say.voice_bad_output(&name, &error.to_string());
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
    let mut writer = create().map_err(|error| anyhow!(explain(error)))?;
    // Each flush mends the header, so the file is whole however the program ends.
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
                && let Err(error) = write(speech)
            {
                return port.signal(Signal::Failed(explain(error)));
            }
        }
    });
    Ok(())
}
