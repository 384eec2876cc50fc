//! Sound input and output, in frames of ten milliseconds at the protocol's sample rate.
//!
//! A device or a file drives a [`Capture`] and a [`Render`] from its own thread, at its own rate.

pub mod device;
mod echo;
pub mod file;
mod resample;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::Result;
use judgectl_messages::{Language, describe};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use self::echo::EchoCanceller;
use self::resample::Resampler;
use crate::conversation::Event;
use crate::error::AudioError;
use crate::realtime::RATE;

/// The number of samples in a frame of ten milliseconds.
pub const FRAME: usize = RATE / 100;
/// The 16-bit value that corresponds to a floating-point sample of 1.0.
const FULL_SCALE: f32 = 32768.0;
/// The most audio messages that may be queued: half a minute of input and output.
const MAX_SIGNALS: usize = 6000;

/// A message from one of the threads that capture or play sound.
enum Signal {
    Captured(Vec<f32>),
    /// A frame of sound was played through the speaker. Its first `speech` samples were the model's
    /// speech, and the rest silence.
    Rendered {
        frame: Vec<f32>,
        speech: usize,
    },
    InputEnded,
    Failed(anyhow::Error),
}

/// The handle through which a microphone's or a speaker's thread reaches the [`Audio`].
#[derive(Clone)]
pub struct Port {
    signals: UnboundedSender<Signal>,
    unplayed: Arc<Mutex<VecDeque<i16>>>,
}

pub struct Audio {
    port: Port,
    signals: UnboundedReceiver<Signal>,
    echo: Option<EchoCanceller>,
}

impl Audio {
    /// Creates the audio queues. `has_echo` turns echo cancellation on, which is needed only if a
    /// real microphone can hear a real speaker.
    pub fn new(has_echo: bool) -> Self {
        let (sender, signals) = unbounded_channel();
        let port = Port { signals: sender, unplayed: Arc::default() };
        Self { port, signals, echo: has_echo.then(EchoCanceller::new) }
    }

    pub fn port(&self) -> Port {
        self.port.clone()
    }

    pub fn play(&self, samples: Vec<i16>) {
        self.port.unplayed().extend(samples);
    }

    pub fn hush(&self) {
        self.port.unplayed().clear();
    }

    /// Waits for the next audio event. If a device or a file fails, returns the message for the
    /// person.
    pub async fn next(&mut self, language: Language) -> Result<Event, String> {
        loop {
            // A speaker whose sound server has gone takes frames as fast as they can be made.
            if self.signals.len() > MAX_SIGNALS {
                return Err(describe(&AudioError::Overloaded.into(), language));
            }
            match self.signals.recv().await.expect("`port` keeps the channel open") {
                Signal::Captured(mut frame) => {
                    if let Some(echo) = &mut self.echo {
                        frame = echo.remove_from(&frame);
                    }
                    let samples = frame.iter().map(|sample| (sample * FULL_SCALE).round() as i16);
                    return Ok(Event::Captured(samples.collect()));
                }
                Signal::Rendered { frame, speech } => {
                    self.echo.iter_mut().for_each(|echo| echo.expect(&frame));
                    if speech > 0 {
                        return Ok(Event::Played(speech));
                    }
                }
                Signal::InputEnded => return Ok(Event::InputEnded),
                Signal::Failed(error) => return Err(describe(&error, language)),
            }
        }
    }
}

impl Port {
    /// Sends a message to the [`Audio`]. A failure is ignored, since it means that the conversation
    /// is over.
    fn signal(&self, signal: Signal) {
        let _ = self.signals.send(signal);
    }

    fn unplayed(&self) -> MutexGuard<'_, VecDeque<i16>> {
        self.unplayed.lock().expect("nothing panics while it holds the queue")
    }

    /// Takes up to one frame of the model's speech from the queue, and reports that it is being
    /// played.
    fn take_speech(&self) -> Vec<i16> {
        let mut unplayed = self.unplayed();
        let count = unplayed.len().min(FRAME);
        let speech: Vec<i16> = unplayed.drain(..count).collect();
        drop(unplayed);
        let mut frame: Vec<f32> =
            speech.iter().map(|&sample| f32::from(sample) / FULL_SCALE).collect();
        frame.resize(FRAME, 0.0);
        self.signal(Signal::Rendered { frame, speech: count });
        speech
    }
}

/// Converts a microphone's samples into mono frames at the protocol's sample rate.
pub struct Capture {
    port: Port,
    channels: usize,
    resampler: Resampler,
    ready: Vec<f32>,
}

impl Capture {
    pub fn new(port: Port, rate: usize, channels: usize) -> Result<Self> {
        Ok(Self { port, channels, resampler: Resampler::new(rate, RATE)?, ready: Vec::new() })
    }

    /// Adds captured samples, in any number, with their channels interleaved.
    pub fn push(&mut self, samples: &[f32]) {
        let mix = |channels: &[f32]| channels.iter().sum::<f32>() / channels.len() as f32;
        let mono = samples.chunks_exact(self.channels).map(mix);
        self.ready.extend(self.resampler.convert(mono));
        while self.ready.len() >= FRAME {
            self.port.signal(Signal::Captured(self.ready.drain(..FRAME).collect()));
        }
    }
}

/// Converts the model's speech into a speaker's samples, and fills the gaps with silence.
pub struct Render {
    port: Port,
    channels: usize,
    resampler: Resampler,
    ready: VecDeque<f32>,
}

impl Render {
    pub fn new(port: Port, rate: usize, channels: usize) -> Result<Self> {
        Ok(Self { port, channels, resampler: Resampler::new(RATE, rate)?, ready: VecDeque::new() })
    }

    /// Fills a speaker's buffer of any length, with its channels interleaved.
    pub fn fill(&mut self, samples: &mut [f32]) {
        for channels in samples.chunks_mut(self.channels) {
            while self.ready.is_empty() {
                let mut speech = self.port.take_speech();
                speech.resize(FRAME, 0);
                let frame = speech.into_iter().map(|sample| f32::from(sample) / FULL_SCALE);
                self.ready.extend(self.resampler.convert(frame));
            }
            channels.fill(self.ready.pop_front().unwrap_or_default());
        }
    }
}
