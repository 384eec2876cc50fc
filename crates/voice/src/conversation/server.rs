//! What each event of the server, and the loss of it, means for the conversation.

use std::mem;

use judgectl_evidence::Masked;
use judgectl_evidence::secrets::remask;
use judgectl_messages::Language;

use super::floor::Cause;
use super::{Action, Conversation, Loss, Partner, Report, Speaker, tools};
use crate::realtime::{
    ClientEvent, OutputItem, Response, ResponseStatus, ServerError, ServerEvent,
};

const CAUSE_BYTES: usize = 400;
/// How often a response that we asked for is asked for again.
const MOST_RETRIES: usize = 2;

impl Conversation {
    /// A new connection knows nothing, so it is given the text so far.
    pub(super) fn connected(&mut self) {
        self.connection.opened(self.now);
        // The server hears the end of the file only now.
        self.input_ended = self.input_ended.and(Some(self.now));
        let language: &str = match self.say {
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
            return self.fail(&self.say.voice_unreachable(&self.settings.server, &cause));
        }
        // The next connection has none of these items to truncate.
        self.stop_playing();
        self.owes_response = false;
        for news in mem::take(&mut self.telling).into_iter().rev() {
            self.news.push_front(news);
        }
        let was_answering = self.read_back.take().is_some_and(|it| it.is_under_way());
        if mem::take(&mut self.floor).is_person_waiting() || was_answering {
            self.warn(&self.say.voice_say_again());
        }
    }

    pub(super) fn hear_server(&mut self, event: ServerEvent) {
        if !matches!(event, ServerEvent::Error { .. } | ServerEvent::Other) {
            self.connection.worked();
        }
        match event {
            ServerEvent::SpeechStarted => {
                self.floor.speech_started(self.now);
                self.read_back.iter_mut().for_each(|it| it.person_spoke());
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
            // It was on its way when the person began to speak.
            ServerEvent::Audio { .. } if self.floor.is_spoken_over() => {}
            ServerEvent::Audio { item_id, delta } => {
                self.floor.response_went_on(self.now);
                self.read_back.iter_mut().for_each(|it| it.sound_came());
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
        let is_whole =
            status.is_none_or(|it| it == ResponseStatus::Completed) && !self.floor.is_spoken_over();
        let cause = self.floor.response_ended();
        if status == Some(ResponseStatus::Failed) {
            self.server_failed(&status_details.and_then(|it| it.error).unwrap_or_default());
            self.make_up_for_failure(cause);
        } else {
            self.failed_responses = 0;
        }
        if cause == Cause::Us && !is_whole {
            self.read_back.iter_mut().for_each(|it| it.lapse());
        }
        for item in output.into_iter().flatten() {
            if let OutputItem::FunctionCall(call) = item {
                self.answer_call(call, cause, is_whole);
            }
        }
        if cause == Cause::Person && is_whole {
            self.read_back.iter_mut().for_each(|it| it.passed_over());
        }
    }

    /// Somebody across the room does not see the error, and must not be left waiting in silence.
    fn make_up_for_failure(&mut self, cause: Cause) {
        self.failed_responses += 1;
        match cause {
            Cause::Person => self.announce(remask(&self.say.voice_not_understood())),
            Cause::Us if self.failed_responses <= MOST_RETRIES => {
                self.owes_response = true;
                self.floor.pause(self.now);
            }
            Cause::Us => self.failed_responses = 0,
        }
    }

    fn server_failed(&mut self, error: &ServerError) {
        let (say, server) = (self.say, self.settings.server.clone());
        let cause = self.masker.mask(error.message()).on_one_line().clip(CAUSE_BYTES);
        let cause = if cause.ends_with(['.', '…']) { cause.into() } else { format!("{cause}.") };
        match error.name() {
            "conversation_already_has_active_response" => {
                self.floor.asked_too_late();
                self.owes_response = true;
            }
            // The first is a harmless race, and after the second the server closes the connection.
            "response_cancel_not_active" | "session_expired" => {}
            "invalid_api_key" => self.key_refused(),
            "insufficient_quota" => self.fail(&say.voice_no_quota(&server, &cause)),
            _ if !self.connection.has_worked() => {
                self.fail(&say.voice_setup_refused(&server, &cause))
            }
            _ => self
                .report(Report::Notice(self.masker.mask(&say.voice_server_error(&server, &cause)))),
        }
    }

    fn key_refused(&mut self) {
        let server = &self.settings.server;
        self.fail(&match &self.settings.key {
            Some(key) => self.say.voice_key_refused(server, &key.variable),
            None => self.say.voice_key_wanted(server),
        });
    }

    /// Returns what tells the server how much was heard.
    fn stop_playing(&mut self) -> Vec<ClientEvent> {
        self.actions.push(Action::Hush);
        self.playback.stop()
    }
}
