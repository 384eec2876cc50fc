//! Carries out the conversation's actions, and brings it its events.

use std::time::{Duration, Instant};

use judgectl_evidence::secrets::remask;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::interval;

use crate::audio::Audio;
use crate::conversation::{Action, Conversation, End, Event};
use crate::link::Link;
use crate::settings::Settings;
use crate::socket;

/// How often it looks at the time, and whether it is still wanted.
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
    /// For a link to bring its events by.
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
        let (began, mut glances) = (Instant::now(), interval(POLL_INTERVAL));
        let mut server = None;
        loop {
            let event = tokio::select! {
                // Sound goes before the server, so that what has played is known when speech cuts it.
                biased;
                _ = glances.tick() => match link.is_wanted() {
                    true => Event::Tick,
                    false => return End::Finished,
                },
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
                    Action::Send(event) => drop(server.as_ref().map(|it| it.send(event))),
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
