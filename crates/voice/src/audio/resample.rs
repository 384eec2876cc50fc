//! Changes the rate of a stream of mono samples.

use anyhow::{Result, ensure};
use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{Async, FixedAsync, Resampler as _, SincInterpolationParameters, WindowFunction};

use crate::error::AudioError;

/// The length of the resampling filter. It delays the sound by half that many samples.
const TAPS: usize = 128;

pub struct Resampler {
    /// The resampling filter, which is absent if the two rates are equal.
    filter: Option<Async<f32>>,
    waiting: Vec<f32>,
}

impl Resampler {
    pub fn new(from: usize, to: usize) -> Result<Self> {
        for rate in [from, to] {
            ensure!((4_000..=768_000).contains(&rate), AudioError::UnsupportedRate { rate });
        }
        let parameters = SincInterpolationParameters::new(TAPS, WindowFunction::BlackmanHarris2);
        let ratio = to as f64 / from as f64;
        let five_millis = from / 200;
        let filter = || Async::new_sinc(ratio, 1.0, &parameters, five_millis, 1, FixedAsync::Input);
        Ok(Self { filter: (from != to).then(filter).transpose()?, waiting: Vec::new() })
    }

    /// Resamples `samples`. Up to five milliseconds of them are held back for the next call.
    pub fn convert(&mut self, samples: impl Iterator<Item = f32>) -> Vec<f32> {
        let Some(filter) = &mut self.filter else { return samples.collect() };
        self.waiting.extend(samples);
        let size = filter.input_frames_next();
        let mut converted = Vec::new();
        for chunk in self.waiting.chunks_exact(size) {
            let chunk = InterleavedSlice::new(chunk, 1, size).expect("the chunk has that size");
            converted.extend(filter.process(&chunk, None).expect("it takes that size").take_data());
        }
        self.waiting.drain(..self.waiting.len() / size * size);
        converted
    }
}
