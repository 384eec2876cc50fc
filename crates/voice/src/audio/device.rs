//! The system's default microphone and speaker. Each works until its stream is dropped.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::{Result, bail};
use cpal::traits::{DeviceTrait, HostTrait, StreamTrait};
use cpal::{
    BufferSize, Device, ErrorKind, FromSample, SampleFormat, SizedSample, Stream, StreamConfig,
    SupportedBufferSize, SupportedStreamConfig,
};
use judgectl_messages::{Explain, UserError};
use tokio::time::sleep;

use super::{Capture, Port, Render, Signal};
use crate::error::AudioError;

/// How long an audio device may capture or play no samples before it counts as stopped. A wireless
/// headset can take several seconds to wake.
const STALL_TIMEOUT: Duration = Duration::from_secs(10);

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
            other => bail!(AudioError::UnsupportedSamples { format: other.to_string() }),
        }
    };
}

/// Opens the default microphone, which sends its sound to `port` until the stream is dropped.
pub fn microphone(port: Port) -> Result<Stream> {
    let open = || {
        let device =
            cpal::default_host().default_input_device().explain(|| AudioError::NoDevice)?;
        let offered = device.default_input_config()?;
        let config = with_short_buffer(&offered);
        with_sample_type!(offered.sample_format(), input(&device, config, port))
    };
    open().explain(|| AudioError::Microphone)
}

/// Opens the default speaker, which plays the speech from `port` until the stream is dropped.
pub fn speaker(port: Port) -> Result<Stream> {
    let open = || {
        let device =
            cpal::default_host().default_output_device().explain(|| AudioError::NoDevice)?;
        let offered = device.default_output_config()?;
        let config = with_short_buffer(&offered);
        with_sample_type!(offered.sample_format(), output(&device, config, port))
    };
    open().explain(|| AudioError::Speaker)
}

fn start(stream: Stream) -> Result<Stream> {
    stream.play()?;
    Ok(stream)
}

/// Returns an audio device's stream config with a buffer of twenty milliseconds, or the nearest
/// size that it supports. A sound server's default buffer can be seconds long.
fn with_short_buffer(offered: &SupportedStreamConfig) -> StreamConfig {
    let buffer_size = match *offered.buffer_size() {
        SupportedBufferSize::Range { min, max } => {
            BufferSize::Fixed((offered.sample_rate() / 50).clamp(min, max))
        }
        SupportedBufferSize::Unknown => BufferSize::Default,
    };
    StreamConfig { buffer_size, ..offered.config() }
}

/// Starts a watchdog for an audio stream. Returns a flag that the stream must set whenever it moves
/// sound, and the stream's error handler.
///
/// A stream survives most errors: ALSA's PulseAudio plugin reports a burst of them each time it
/// starts or falls behind. So the watchdog checks whether sound is still moving.
fn watch(
    port: Port,
    problem: fn() -> AudioError,
) -> (Arc<AtomicBool>, impl FnMut(cpal::Error) + Send + 'static) {
    let fail = move |cause: anyhow::Error| {
        port.signal(Signal::Failed(UserError::new(problem(), Some(cause)).into()))
    };
    let has_moved = Arc::new(AtomicBool::new(true));
    tokio::spawn({
        let has_moved = has_moved.clone();
        let fail = fail.clone();
        async move {
            while has_moved.swap(false, Relaxed) {
                sleep(STALL_TIMEOUT).await;
            }
            fail(AudioError::DeviceStopped.into());
        }
    });
    let on_error = move |error: cpal::Error| {
        use ErrorKind::{DeviceNotAvailable, PermissionDenied, StreamInvalidated};
        if matches!(error.kind(), DeviceNotAvailable | PermissionDenied | StreamInvalidated) {
            fail(error.into());
        }
    };
    (has_moved, on_error)
}

fn input<T: SizedSample>(device: &Device, config: StreamConfig, port: Port) -> Result<Stream>
where
    f32: FromSample<T>,
{
    let (has_moved, on_error) = watch(port.clone(), || AudioError::Microphone);
    let mut floats = Vec::new();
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
) -> Result<Stream> {
    let (has_moved, on_error) = watch(port.clone(), || AudioError::Speaker);
    let mut floats = Vec::new();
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
