//! Handles the server's events, and the loss of the connection to it.

use std::mem;

use judgectl_evidence::Masked;
use judgectl_evidence::secrets::remask;
use judgectl_messages::{Language, describe};

use super::floor::Cause;
use super::{Action, Conversation, Loss, Partner, Report, Speaker, tools};
use crate::error::ServerProblem;
use crate::realtime::{
    ClientEvent, OutputItem, Response, ResponseStatus, ServerError, ServerEvent,
};

const CAUSE_BYTES: usize = 400;
/// How many times a voice model response that this program requested is retried if it fails.
const MAX_RETRIES: usize = 2;

impl Conversation {
    /// Sets up a new connection, and sends it the transcript so far, since the server remembers
    /// nothing.
    pub(super) fn connected(&mut self) {
        self.connection.opened(self.now);
        // The server hears the end of the file only now.
        self.input_ended = self.input_ended.and(Some(self.now));
        let language: &str = match self.language {
            Language::English => "English",
            Language::Japanese => "Japanese",
        };
        self.send(ClientEvent::SetUp {
            instructions: Masked::fill(include_str!("instructions.txt"), &[&language]),
            tools: tools::definitions(self.partner == Partner::Session),
            transcription_model: self.settings.transcription_model.clone(),
            voice: self.settings.voice.clone(),
        });
        let sound = self.unsent_sound.drain(..).map(ClientEvent::Audio);
        self.actions.extend(self.transcript.replay().chain(sound).map(Action::Send));
        self.report(Report::Listening);
    }

    pub(super) fn disconnected(&mut self, loss: Loss) {
        let Loss::Other(cause) = loss else { return self.key_refused() };
        if !self.connection.lost(self.now) {
            let server = self.settings.server.clone();
            return self.fail(ServerProblem::Unreachable { server }, Some(cause));
        }
        // The next connection has none of these items to truncate.
        self.stop_playing();
        self.owes_response = false;
        for news in mem::take(&mut self.news_being_spoken).into_iter().rev() {
            self.news.push_front(news);
        }
        let was_answering = self.read_back.take().is_some_and(|read_back| read_back.is_under_way());
        if mem::take(&mut self.floor).is_person_waiting() || was_answering {
            self.warn(&self.language.voice_say_again());
        }
    }

    pub(super) fn handle_server_event(&mut self, event: ServerEvent) {
        if !matches!(event, ServerEvent::Error { .. } | ServerEvent::Other) {
            self.connection.worked();
        }
        match event {
            ServerEvent::SpeechStarted => {
                self.floor.speech_started(self.now);
                self.read_back.iter_mut().for_each(|read_back| read_back.person_spoke());
                self.stop_playing().into_iter().for_each(|truncate| self.send(truncate));
            }
            ServerEvent::SpeechStopped { item_id } => {
                self.floor.speech_stopped(self.now);
                self.transcript.expect(item_id);
            }
            ServerEvent::Transcribed { item_id, transcript } => {
                let words = self.words(&transcript);
                self.transcript.fill_in(&item_id, &words);
                // Noise has no words, and does not keep the microphone on.
                if !words.is_empty() {
                    self.last_activity = self.now;
                    self.report(Report::Heard(words));
                }
            }
            ServerEvent::ResponseCreated => self.floor.response_began(self.now),
            // This sound was already on its way when the person interrupted, so it is dropped.
            ServerEvent::Audio { .. } if self.floor.is_spoken_over() => {}
            ServerEvent::Audio { item_id, delta } => {
                self.floor.response_progressed(self.now);
                self.read_back.iter_mut().for_each(|read_back| read_back.sound_arrived());
                self.playback.receive(item_id, delta.len());
                self.actions.push(Action::Play(delta));
            }
            ServerEvent::Said { transcript } => {
                let words = self.masker.mask(&transcript);
                self.transcript.add(Speaker::Voice, &words);
                self.report(Report::Said(words));
            }
            ServerEvent::ResponseDone { response } => self.response_done(response),
            ServerEvent::Error { error } => self.server_failed(&error),
            ServerEvent::SessionUpdated | ServerEvent::Other => {}
        }
    }

    fn response_done(&mut self, Response { status, status_details, output }: Response) {
        let is_complete = status.is_none_or(|status| status == ResponseStatus::Completed)
            && !self.floor.is_spoken_over();
        let cause = self.floor.response_ended();
        if status == Some(ResponseStatus::Failed) {
            self.server_failed(
                &status_details.and_then(|details| details.error).unwrap_or_default(),
            );
            self.recover_from_failure(cause);
        } else {
            self.failed_responses = 0;
        }
        if cause == Cause::Us && !is_complete {
            self.read_back.iter_mut().for_each(|read_back| read_back.lapse());
        }
        for item in output.into_iter().flatten() {
            if let OutputItem::FunctionCall(call) = item {
                self.answer_call(call, cause, is_complete);
            }
        }
        if cause == Cause::Person && is_complete {
            self.read_back.iter_mut().for_each(|read_back| read_back.left_unconfirmed());
        }
    }

    /// Retries a failed response, or asks the person to repeat what they said. Somebody across the
    /// room cannot see the error, and must not be left waiting in silence.
    fn recover_from_failure(&mut self, cause: Cause) {
        self.failed_responses += 1;
        match cause {
            Cause::Person => self.announce(remask(&self.language.voice_not_understood())),
            Cause::Us if self.failed_responses <= MAX_RETRIES => {
                self.owes_response = true;
                self.floor.pause(self.now);
            }
            Cause::Us => self.failed_responses = 0,
        }
    }

    fn server_failed(&mut self, error: &ServerError) {
        let server = self.settings.server.clone();
        let cause = self.masker.mask(error.message()).on_one_line().clip(CAUSE_BYTES).into();
        match error.name() {
            "conversation_already_has_active_response" => {
                self.floor.asked_too_late();
                self.owes_response = true;
            }
            // The first is a harmless race, and after the second the server closes the connection.
            "response_cancel_not_active" | "session_expired" => {}
            "invalid_api_key" => self.key_refused(),
            "insufficient_quota" => self.fail(ServerProblem::NoQuota { server, cause }, None),
            _ if !self.connection.has_worked() => {
                self.fail(ServerProblem::SessionRefused { server, cause }, None)
            }
            _ => {
                let error = ServerProblem::Reported { server, cause }.into();
                self.report(Report::Notice(self.masker.mask(&describe(&error, self.language))));
            }
        }
    }

    fn key_refused(&mut self) {
        let server = self.settings.server.clone();
        let problem = match &self.settings.key {
            Some(key) => ServerProblem::KeyRefused { server, variable: key.variable.clone() },
            None => ServerProblem::KeyRequired { server },
        };
        self.fail(problem, None);
    }

    /// Stops the speech, and returns the events that tell the server how much of it was heard.
    fn stop_playing(&mut self) -> Vec<ClientEvent> {
        self.actions.push(Action::Hush);
        self.playback.stop()
    }
}
