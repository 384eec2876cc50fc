//! Removes the speaker's echo from the microphone's sound, so that the model does not interrupt
//! itself.

use sonora::{AudioProcessing, Config, StreamConfig};

use super::FRAME;
use crate::realtime::RATE;

const ONE_FRAME: &str = "a frame is ten milliseconds at the configured rate";

pub struct EchoCanceller(AudioProcessing);

impl EchoCanceller {
    pub fn new() -> Self {
        let stream = StreamConfig::new(RATE as u32, 1);
        let config = Config { echo_canceller: Some(Default::default()), ..Config::default() };
        let builder = AudioProcessing::builder().config(config);
        Self(builder.capture_config(stream).render_config(stream).build())
    }

    /// Records a frame that is going to the speaker, so that its echo can be removed later.
    pub fn expect(&mut self, frame: &[f32]) {
        self.0.process_render_f32(&[frame], &mut [&mut [0.0; FRAME]]).expect(ONE_FRAME);
    }

    pub fn remove_from(&mut self, frame: &[f32]) -> Vec<f32> {
        let mut cleaned = vec![0.0; FRAME];
        self.0.process_capture_f32(&[frame], &mut [&mut cleaned]).expect(ONE_FRAME);
        cleaned
    }
}
