//! The event loop, which feeds events to the conversation and carries out its actions.

use std::time::{Duration, Instant};

use judgectl_evidence::secrets::remask;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::interval;

use crate::audio::Audio;
use crate::conversation::{Action, Conversation, End, Event};
use crate::link::Link;
use crate::settings::Settings;
use crate::socket;

/// How often the voice event loop checks its timers, and whether the session or the shell is still
/// there.
const POLL_INTERVAL: Duration = Duration::from_millis(200);

pub struct Driver {
    sender: UnboundedSender<Event>,
    events: UnboundedReceiver<Event>,
}

impl Default for Driver {
    fn default() -> Self {
        let (sender, events) = unbounded_channel();
        Self { sender, events }
    }
}

impl Driver {
    /// Returns a sender through which the link to the session or the shell, or the server's
    /// WebSocket, delivers events to the conversation.
    pub fn inbox(&self) -> UnboundedSender<Event> {
        self.sender.clone()
    }

    pub async fn run(
        mut self,
        conversation: &mut Conversation,
        settings: &Settings,
        audio: &mut Audio,
        link: &mut dyn Link,
    ) -> End {
        let began = Instant::now();
        let mut ticks = interval(POLL_INTERVAL);
        let mut server = None;
        loop {
            let event = tokio::select! {
                // Sound is handled before the server's events, so that the amount played is known
                 // when the person interrupts.
                biased;
                _ = ticks.tick() => {
                     if !link.is_wanted() {
                         return End::Finished;
                     }
                     Event::Tick
                 }
                sound = audio.next(conversation.language()) => match sound {
                    Ok(event) => event,
                    Err(message) => return End::Failed(remask(&message)),
                },
                Some(event) = self.events.recv() => event,
            };
            for action in conversation.handle(event, began.elapsed()) {
                match action {
                    Action::Connect => server = Some(socket::open(settings.clone(), self.inbox())),
                    // If the connection has just been lost, the event that says so is on its way.
                    Action::Send(event) => drop(server.as_ref().map(|server| server.send(event))),
                    Action::Play(samples) => audio.play(samples),
                    Action::Hush => audio.hush(),
                    Action::Report(report) => {
                        if link.report(report, conversation.language()).is_err() {
                            return End::Finished;
                        }
                    }
                    Action::End(end) => return end,
                }
            }
        }
    }
}
