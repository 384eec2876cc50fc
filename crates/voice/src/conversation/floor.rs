//! Tracks whose turn it is to speak. A server runs one response at a time, and starts one by itself
//! when the person has spoken.

use std::time::Duration;

/// How long to wait for the voice model's response to begin. None may come, if the server took the
/// speech for noise.
const START_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a response may produce nothing, or the person may speak without a pause, before the
/// conversation stops waiting.
const STALL_TIMEOUT: Duration = Duration::from_secs(120);
/// How long to wait after a failed response before requesting another.
const RECOVERY_DELAY: Duration = Duration::from_secs(5);

/// The state of turn-taking between the person and the model. Each field holds the deadline at
/// which it expires.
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
    /// This program has requested a response from the voice model, which has not begun yet.
    Asked,
    Running {
        cause: Cause,
        is_spoken_over: bool,
    },
}

/// The reason why the model is responding.
#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    Person,
    /// This program requested the voice model's response, to speak a session update or a tool's
    /// output.
    Us,
}

impl Floor {
    pub fn is_free(&self) -> bool {
        self.person.is_none() && self.response.is_none() && self.pause.is_none()
    }

    /// Returns whether the person has said something that has not had a complete reply yet.
    pub fn is_person_waiting(&self) -> bool {
        self.person.is_some() || self.running().is_some_and(|(cause, _)| cause == Cause::Person)
    }

    pub fn is_spoken_over(&self) -> bool {
        self.running().is_some_and(|(_, is_spoken_over)| is_spoken_over)
    }

    pub fn speech_started(&mut self, now: Duration) {
        self.person = Some((Person::Speaking, now + STALL_TIMEOUT));
        if let Some((Response::Running { is_spoken_over, .. }, _)) = &mut self.response {
            *is_spoken_over = true;
        }
    }

    pub fn speech_stopped(&mut self, now: Duration) {
        self.person = Some((Person::AwaitingReply, now + START_TIMEOUT));
    }

    pub fn ask(&mut self, now: Duration) {
        self.response = Some((Response::Asked, now + START_TIMEOUT));
    }

    /// Delays the next response, to give a server that has failed time to recover.
    pub fn pause(&mut self, now: Duration) {
        self.pause = Some(now + RECOVERY_DELAY);
    }

    pub fn response_began(&mut self, now: Duration) {
        let is_awaited =
            self.person.take_if(|(person, _)| *person == Person::AwaitingReply).is_some();
        let was_asked = matches!(self.response, Some((Response::Asked, _)));
        let cause = if was_asked && !is_awaited { Cause::Us } else { Cause::Person };
        let is_spoken_over = self.person.is_some();
        self.response = Some((Response::Running { cause, is_spoken_over }, now + STALL_TIMEOUT));
    }

    pub fn response_progressed(&mut self, now: Duration) {
        if let Some((_, deadline)) = &mut self.response {
            *deadline = now + STALL_TIMEOUT;
        }
    }

    /// Records that the running response is a reply to the person, which the server began just
    /// before we requested one.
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
