//! The system's default microphone and speaker. Each works until its stream is dropped.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use cpal::traits::{DeviceTrait, HostTrait, StreamTrait};
use cpal::{
    BufferSize, Device, ErrorKind, FromSample, SampleFormat, SizedSample, Stream, StreamConfig,
    SupportedBufferSize, SupportedStreamConfig,
};
use judgectl_core::messages::Language;

use super::{Capture, Port, Render, Signal};

const LONGEST_TROUBLE: Duration = Duration::from_secs(5);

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
trait Explain: Fn(&str) -> String + Send + 'static {}

impl<F: Fn(&str) -> String + Send + 'static> Explain for F {}

pub fn microphone(port: Port, say: Language) -> Result<Stream> {
    let explain = move |cause: &str| say.voice_no_microphone(cause.trim_end_matches('.'));
    let open = || {
        let device = cpal::default_host().default_input_device().context("there is none")?;
        let offered = device.default_input_config()?;
        let config = with_short_buffer(&offered);
        with_sample_type!(offered.sample_format(), input(&device, config, port, explain))
    };
    open().map_err(|error| anyhow!(explain(&error.to_string())))
}

pub fn speaker(port: Port, say: Language) -> Result<Stream> {
    let explain = move |cause: &str| say.voice_no_speaker(cause.trim_end_matches('.'));
    let open = || {
        let device = cpal::default_host().default_output_device().context("there is none")?;
        let offered = device.default_output_config()?;
        let config = with_short_buffer(&offered);
        with_sample_type!(offered.sample_format(), output(&device, config, port, explain))
    };
    open().map_err(|error| anyhow!(explain(&error.to_string())))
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

/// A stream goes on after most errors: ALSA's PulseAudio plugin gives a burst of them each time that
/// it starts or falls behind. It gives the same ones, and no more sound, when the sound server has gone.
#[derive(Clone, Default)]
struct Trouble {
    /// When the first error came that no sound has followed.
    since: Arc<Mutex<Option<Instant>>>,
}

impl Trouble {
    fn sound_moved(&self) {
        self.since().take();
    }

    fn is_lasting(&self, kind: ErrorKind, now: Instant) -> bool {
        let has_stopped = matches!(
            kind,
            ErrorKind::DeviceNotAvailable
                | ErrorKind::StreamInvalidated
                | ErrorKind::PermissionDenied
        );
        has_stopped || now - *self.since().get_or_insert(now) >= LONGEST_TROUBLE
    }

    fn handler(
        &self,
        port: Port,
        explain: impl Explain,
    ) -> impl FnMut(cpal::Error) + Send + 'static {
        let trouble = self.clone();
        move |error| {
            if trouble.is_lasting(error.kind(), Instant::now()) {
                port.signal(Signal::Failed(explain(&error.to_string())));
            }
        }
    }

    fn since(&self) -> MutexGuard<'_, Option<Instant>> {
        self.since.lock().expect("nothing panics while it holds the time")
    }
}

fn input<T: SizedSample>(
    device: &Device,
    config: StreamConfig,
    port: Port,
    explain: impl Explain,
) -> Result<Stream>
where
    f32: FromSample<T>,
{
    let (trouble, mut floats) = (Trouble::default(), Vec::new());
    let on_error = trouble.handler(port.clone(), explain);
    let mut capture = Capture::new(port, config.sample_rate as usize, config.channels.into())?;
    let on_samples = move |samples: &[T], _: &_| {
        trouble.sound_moved();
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
    explain: impl Explain,
) -> Result<Stream> {
    let (trouble, mut floats) = (Trouble::default(), Vec::new());
    let on_error = trouble.handler(port.clone(), explain);
    let mut render = Render::new(port, config.sample_rate as usize, config.channels.into())?;
    let on_room = move |samples: &mut [T], _: &_| {
        trouble.sound_moved();
        floats.resize(samples.len(), 0.0);
        render.fill(&mut floats);
        for (sample, float) in samples.iter_mut().zip(&floats) {
            *sample = T::from_sample(*float);
        }
    };
    start(device.build_output_stream(config, on_room, on_error, None)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_pass_as_long_as_sound_follows_them() {
        let (trouble, start) = (Trouble::default(), Instant::now());
        let fails_at = |second: &u64| {
            if *second <= 20 {
                trouble.sound_moved();
            }
            trouble.is_lasting(ErrorKind::BackendError, start + Duration::from_secs(*second))
        };
        assert_eq!((0..60).find(fails_at), Some(25));
    }
}
