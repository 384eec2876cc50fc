//! Tracks how much of the model's speech has been played, since it arrives faster than it plays.

use std::collections::VecDeque;

use crate::realtime::{ClientEvent, RATE};

/// The queue of the model's speech items, oldest first. The last item stays after it has played,
/// because more of its sound may arrive.
#[derive(Default)]
pub struct Playback(VecDeque<Item>);

struct Item {
    id: String,
    received: usize,
    played: usize,
}

impl Playback {
    pub fn receive(&mut self, id: String, samples: usize) {
        match self.0.back_mut().filter(|item| item.id == id) {
            Some(item) => item.received += samples,
            None => self.0.push_back(Item { id, received: samples, played: 0 }),
        }
    }

    pub fn play(&mut self, mut samples: usize) {
        for item in &mut self.0 {
            let part = samples.min(item.received - item.played);
            item.played += part;
            samples -= part;
        }
        while self.0.len() > 1 && self.0[0].played == self.0[0].received {
            self.0.pop_front();
        }
    }

    pub fn is_playing(&self) -> bool {
        self.0.iter().any(|item| item.played < item.received)
    }

    /// Clears the queue of the model's speech, and returns the events that tell the server which
    /// parts were not heard.
    pub fn stop(&mut self) -> Vec<ClientEvent> {
        let unheard = self.0.drain(..).filter(|item| item.played < item.received);
        let truncate = |item: Item| ClientEvent::Truncate {
            item_id: item.id,
            millis: item.played * 1000 / RATE,
        };
        unheard.map(truncate).collect()
    }
}
