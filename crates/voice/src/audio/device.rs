//! The system's default microphone and speaker. Each works until its stream is dropped.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use cpal::traits::{DeviceTrait, HostTrait, StreamTrait};
use cpal::{
    BufferSize, Device, ErrorKind, FromSample, SampleFormat, SizedSample, Stream, StreamConfig,
    SupportedBufferSize, SupportedStreamConfig,
};
use judgectl_messages::Language;
use tokio::time::sleep;

use super::{Capture, Port, Render, Signal};

/// A wireless headset may take some seconds to wake.
const STALL: Duration = Duration::from_secs(10);

/// Calls the generic `$build` for the type of sample that the device has.
macro_rules! with_sample_type {
    ($format:expr, $build:ident $arguments:tt) => {
        match $format {
            SampleFormat::F32 => $build::<f32> $arguments,
            SampleFormat::F64 => $build::<f64> $arguments,
            SampleFormat::I16 => $build::<i16> $arguments,
            SampleFormat::I24 => $build::<cpal::I24> $arguments,
            SampleFormat::I32 => $build::<i32> $arguments,
            SampleFormat::U8 => $build::<u8> $arguments,
            other => bail!("its samples are {other}"),
        }
    };
}

/// Makes a message for the person of a failure's cause.
type Explain = fn(Language, &str) -> String;

pub fn microphone(port: Port, say: Language) -> Result<Stream> {
    let open = || {
        let device =
            cpal::default_host().default_input_device().with_context(|| say.voice_no_device())?;
        let offered = device.default_input_config()?;
        let config = with_short_buffer(&offered);
        with_sample_type!(offered.sample_format(), input(&device, config, port, say))
    };
    open().map_err(|error| anyhow!(say.voice_no_microphone(&cause(error))))
}

pub fn speaker(port: Port, say: Language) -> Result<Stream> {
    let open = || {
        let device =
            cpal::default_host().default_output_device().with_context(|| say.voice_no_device())?;
        let offered = device.default_output_config()?;
        let config = with_short_buffer(&offered);
        with_sample_type!(offered.sample_format(), output(&device, config, port, say))
    };
    open().map_err(|error| anyhow!(say.voice_no_speaker(&cause(error))))
}

fn cause(error: impl ToString) -> String {
    error.to_string().trim_end_matches('.').into()
}

fn start(stream: Stream) -> Result<Stream> {
    stream.play()?;
    Ok(stream)
}

/// Twenty milliseconds, or the nearest that the device has. A sound server's own choice can be seconds.
fn with_short_buffer(offered: &SupportedStreamConfig) -> StreamConfig {
    let buffer_size = match *offered.buffer_size() {
        SupportedBufferSize::Range { min, max } => {
            BufferSize::Fixed((offered.sample_rate() / 50).clamp(min, max))
        }
        SupportedBufferSize::Unknown => BufferSize::Default,
    };
    StreamConfig { buffer_size, ..offered.config() }
}

/// Returns a flag for the stream to raise whenever it moves sound, and its handler of errors.
///
/// A stream goes on after most errors: ALSA's PulseAudio plugin gives a burst of them each time
/// that it starts or falls behind. So what counts is whether sound still moves.
fn watch(
    port: Port,
    say: Language,
    explain: Explain,
) -> (Arc<AtomicBool>, impl FnMut(cpal::Error) + Send + 'static) {
    let fail = move |cause: &str| port.signal(Signal::Failed(explain(say, cause)));
    let has_moved = Arc::new(AtomicBool::new(true));
    tokio::spawn({
        let (has_moved, fail) = (has_moved.clone(), fail.clone());
        async move {
            while has_moved.swap(false, Relaxed) {
                sleep(STALL).await;
            }
            fail(&say.voice_device_stopped());
        }
    });
    let on_error = move |error: cpal::Error| {
        use ErrorKind::{DeviceNotAvailable, PermissionDenied, StreamInvalidated};
        if matches!(error.kind(), DeviceNotAvailable | PermissionDenied | StreamInvalidated) {
            fail(&cause(error));
        }
    };
    (has_moved, on_error)
}

fn input<T: SizedSample>(
    device: &Device,
    config: StreamConfig,
    port: Port,
    say: Language,
) -> Result<Stream>
where
    f32: FromSample<T>,
{
    let ((has_moved, on_error), mut floats) =
        (watch(port.clone(), say, Language::voice_no_microphone), Vec::new());
    let mut capture = Capture::new(port, config.sample_rate as usize, config.channels.into())?;
    let on_samples = move |samples: &[T], _: &_| {
        has_moved.store(true, Relaxed);
        floats.clear();
        floats.extend(samples.iter().map(|sample| sample.to_sample::<f32>()));
        capture.push(&floats);
    };
    start(device.build_input_stream(config, on_samples, on_error, None)?)
}

fn output<T: SizedSample + FromSample<f32>>(
    device: &Device,
    config: StreamConfig,
    port: Port,
    say: Language,
) -> Result<Stream> {
    let ((has_moved, on_error), mut floats) =
        (watch(port.clone(), say, Language::voice_no_speaker), Vec::new());
    let mut render = Render::new(port, config.sample_rate as usize, config.channels.into())?;
    let on_room = move |samples: &mut [T], _: &_| {
        has_moved.store(true, Relaxed);
        floats.resize(samples.len(), 0.0);
        render.fill(&mut floats);
        for (sample, float) in samples.iter_mut().zip(&floats) {
            *sample = T::from_sample(*float);
        }
    };
    start(device.build_output_stream(config, on_room, on_error, None)?)
}
