//! Whose turn it is to speak. A server runs one response at a time, and starts one by itself
//! when the person has spoken.

use std::time::Duration;

/// How long a response may take to begin. A server may also take speech for noise, and start none.
const BEGINNING: Duration = Duration::from_secs(10);
/// How long a response may go on with no sign of life, or the person with no pause.
const STALL: Duration = Duration::from_secs(120);
const RECOVERY: Duration = Duration::from_secs(5);

/// Each part has the time at which it is given up.
#[derive(Default)]
pub struct Floor {
    person: Option<(Person, Duration)>,
    response: Option<(Response, Duration)>,
    pause: Option<Duration>,
}

#[derive(Clone, Copy, PartialEq)]
enum Person {
    Speaking,
    AwaitingReply,
}

#[derive(Clone, Copy, PartialEq)]
enum Response {
    /// We have asked for one, which has not begun.
    Asked,
    Running {
        cause: Cause,
        is_spoken_over: bool,
    },
}

/// Why the model responds.
#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    Person,
    /// We asked it to, with news or a tool's output.
    Us,
}

impl Floor {
    pub fn is_free(&self) -> bool {
        self.person.is_none() && self.response.is_none() && self.pause.is_none()
    }

    /// Whether the person has said something that has had no whole reply.
    pub fn is_person_waiting(&self) -> bool {
        self.person.is_some() || self.running().is_some_and(|(cause, _)| cause == Cause::Person)
    }

    pub fn is_spoken_over(&self) -> bool {
        self.running().is_some_and(|(_, is_spoken_over)| is_spoken_over)
    }

    pub fn speech_started(&mut self, now: Duration) {
        self.person = Some((Person::Speaking, now + STALL));
        if let Some((Response::Running { is_spoken_over, .. }, _)) = &mut self.response {
            *is_spoken_over = true;
        }
    }

    pub fn speech_stopped(&mut self, now: Duration) {
        self.person = Some((Person::AwaitingReply, now + BEGINNING));
    }

    pub fn ask(&mut self, now: Duration) {
        self.response = Some((Response::Asked, now + BEGINNING));
    }

    /// Gives a server that has failed time to recover.
    pub fn pause(&mut self, now: Duration) {
        self.pause = Some(now + RECOVERY);
    }

    pub fn response_began(&mut self, now: Duration) {
        let is_awaited = self.person.take_if(|(it, _)| *it == Person::AwaitingReply).is_some();
        let was_asked = matches!(self.response, Some((Response::Asked, _)));
        let cause = if was_asked && !is_awaited { Cause::Us } else { Cause::Person };
        let is_spoken_over = self.person.is_some();
        self.response = Some((Response::Running { cause, is_spoken_over }, now + STALL));
    }

    pub fn response_went_on(&mut self, now: Duration) {
        if let Some((_, deadline)) = &mut self.response {
            *deadline = now + STALL;
        }
    }

    /// The server had begun one of its own just before we asked.
    pub fn asked_too_late(&mut self) {
        if let Some((Response::Running { cause, .. }, _)) = &mut self.response {
            *cause = Cause::Person;
        }
    }

    pub fn response_ended(&mut self) -> Cause {
        match self.response.take() {
            Some((Response::Running { cause, .. }, _)) => cause,
            Some((Response::Asked, _)) => Cause::Us,
            None => Cause::Person,
        }
    }

    pub fn expire(&mut self, now: Duration) {
        self.person.take_if(|(_, deadline)| now >= *deadline);
        self.response.take_if(|(_, deadline)| now >= *deadline);
        self.pause.take_if(|deadline| now >= *deadline);
    }

    fn running(&self) -> Option<(Cause, bool)> {
        match self.response? {
            (Response::Running { cause, is_spoken_over }, _) => Some((cause, is_spoken_over)),
            (Response::Asked, _) => None,
        }
    }
}
