//! Sound in and out, as frames of ten milliseconds at the protocol's rate.
//!
//! A device or a file drives a [`Capture`] and a [`Render`] from its own thread, at its own rate.

pub mod device;
mod echo;
pub mod file;
mod resample;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::Result;
use judgectl_messages::Language;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use self::echo::EchoCanceller;
use self::resample::Resampler;
use crate::conversation::Event;
use crate::realtime::RATE;

pub const FRAME: usize = RATE / 100;
/// What a sample of 1.0 is in 16 bits.
const FULL_SCALE: f32 = 32768.0;
/// Half a minute of sound both ways.
const MOST_SIGNALS: usize = 6000;

/// From the threads that move sound.
enum Signal {
    Captured(Vec<f32>),
    /// The first `speech` samples were the model's, and silence fills the rest.
    Rendered {
        frame: Vec<f32>,
        speech: usize,
    },
    InputEnded,
    Failed(String),
}

/// What those threads hold of the [`Audio`].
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
    /// There is an echo only where a microphone can hear the speaker.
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

    /// Fails with what to tell the person when a device or a file does.
    pub async fn next(&mut self, say: Language) -> Result<Event, String> {
        loop {
            // A speaker whose sound server has gone takes frames as fast as they can be made.
            if self.signals.len() > MOST_SIGNALS {
                return Err(say.voice_sound_floods());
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
                Signal::Failed(message) => return Err(message),
            }
        }
    }
}

impl Port {
    /// Nobody listens once the conversation is over.
    fn signal(&self, signal: Signal) {
        let _ = self.signals.send(signal);
    }

    fn unplayed(&self) -> MutexGuard<'_, VecDeque<i16>> {
        self.unplayed.lock().expect("nothing panics while it holds the queue")
    }

    /// A frame of the model's speech, or as much as there is.
    fn take_speech(&self) -> Vec<i16> {
        let mut unplayed = self.unplayed();
        let count = unplayed.len().min(FRAME);
        let speech: Vec<i16> = unplayed.drain(..count).collect();
        drop(unplayed);
        let mut frame: Vec<f32> = speech.iter().map(|&it| f32::from(it) / FULL_SCALE).collect();
        frame.resize(FRAME, 0.0);
        self.signal(Signal::Rendered { frame, speech: count });
        speech
    }
}

/// Makes frames of a microphone's samples.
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

    /// Takes any number of samples, with their channels interleaved.
    pub fn push(&mut self, samples: &[f32]) {
        let mix = |channels: &[f32]| channels.iter().sum::<f32>() / channels.len() as f32;
        let mono = samples.chunks_exact(self.channels).map(mix);
        self.ready.extend(self.resampler.convert(mono));
        while self.ready.len() >= FRAME {
            self.port.signal(Signal::Captured(self.ready.drain(..FRAME).collect()));
        }
    }
}

/// Makes a speaker's samples of the model's speech, and of silence where there is none.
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

    /// Fills any number of samples, with their channels interleaved.
    pub fn fill(&mut self, samples: &mut [f32]) {
        for channels in samples.chunks_mut(self.channels) {
            while self.ready.is_empty() {
                let mut speech = self.port.take_speech();
                speech.resize(FRAME, 0);
                let frame = speech.into_iter().map(|it| f32::from(it) / FULL_SCALE);
                self.ready.extend(self.resampler.convert(frame));
            }
            channels.fill(self.ready.pop_front().unwrap_or_default());
        }
    }
}
