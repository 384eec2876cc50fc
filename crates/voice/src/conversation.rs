//! The conversation's state machine. It takes events and the time, and returns actions. It does no
//! I/O and reads no clock.

mod calls;
mod connection;
mod floor;
mod playback;
mod read_back;
mod server;
mod tools;
mod transcript;

use std::collections::VecDeque;
use std::mem;
use std::time::Duration;

use judgectl_core::goal::Goal;
use judgectl_core::voice::{Diversion, SessionNote};
use judgectl_evidence::secrets::Masker;
use judgectl_evidence::{Masked, masked};
use judgectl_messages::{Language, Problem, UserError, describe};

use self::connection::Connection;
use self::floor::Floor;
use self::playback::Playback;
use self::read_back::ReadBack;
use self::transcript::Transcript;
pub use self::transcript::{Line, Speaker};
use crate::realtime::{ClientEvent, ServerEvent};
use crate::settings::Settings;

/// How many frames from the microphone are kept while there is no connection: 15 seconds' worth.
const MAX_UNSENT_FRAMES: usize = 1500;
/// How many updates from the session can wait to be spoken. When more arrive, the oldest are
/// dropped.
const MAX_NEWS: usize = 8;
/// How many characters of the agent's answer are sent to the server, which summarizes them aloud.
const ANSWER_CHARS: usize = 800;
/// How long a spoken request for the agent waits for the transcript of the speech that led to it.
const TRANSCRIPT_WAIT: Duration = Duration::from_secs(1);
/// How long the microphone stays on while the session is working but reports no activity.
const MAX_SILENT_WORK: Duration = Duration::from_secs(60 * 60);
/// How long the server has to notice speech at the end of an input file.
const END_OF_INPUT_WAIT: Duration = Duration::from_secs(3);

#[derive(Debug)]
pub enum Event {
    /// A periodic timer tick, which lets the conversation check its deadlines.
    Tick,
    Connected,
    Disconnected(Loss),
    Server(ServerEvent),
    /// The microphone has captured ten milliseconds of sound.
    Captured(Vec<i16>),
    /// The speaker has played this many samples of the model's speech.
    Played(usize),
    /// The WAV file that replaces the microphone has ended, and only silence follows.
    InputEnded,
    Session(SessionNote),
    /// Standard input has closed in shell mode, so no more answers can arrive.
    AnswersEnded,
}

/// The reason why the connection to the server was lost.
#[derive(Debug)]
pub enum Loss {
    KeyRefused,
    Other(anyhow::Error),
}

#[derive(Debug)]
pub enum Action {
    Connect,
    Send(ClientEvent),
    Play(Vec<i16>),
    /// Stop the speech, and discard the sound that the speaker has not played yet.
    Hush,
    Report(Report),
    End(End),
}

/// An update that the conversation sends to the session or the shell, to show or to act on.
#[derive(Debug)]
pub enum Report {
    Connecting,
    Listening,
    Heard(Masked),
    Said(Masked),
    Notice(Masked),
    Request { text: Masked, is_answer: bool, context: Vec<Line> },
    Proposal { goal: Masked, criteria: Vec<Masked> },
}

#[derive(Debug, PartialEq)]
pub enum End {
    Idle,
    /// The conversation is over because the input WAV file has ended, or the session or the shell
    /// has gone away.
    Finished,
    Failed(Masked),
}

/// The receiver of the person's spoken requests: a Claude Code session, or a shell's pipe.
#[derive(Clone, Copy, PartialEq)]
pub enum Partner {
    Session,
    Shell,
}

pub struct Conversation {
    settings: Settings,
    partner: Partner,
    masker: Masker,
    language: Language,
    is_language_fixed: bool,

    connection: Connection,
    floor: Floor,
    playback: Playback,
    transcript: Transcript,
    session: SessionView,
    read_back: Option<ReadBack>,

    unsent_sound: VecDeque<Vec<i16>>,
    /// The updates from the session, and the warnings, that wait to be spoken at the next pause in
    /// the conversation.
    news: VecDeque<Masked>,
    /// The updates and warnings that the voice model's current response is speaking.
    news_being_spoken: Vec<Masked>,
    /// Whether the model must still respond to something that the server already has, such as a
    /// tool's output.
    owes_response: bool,
    failed_responses: usize,
    /// The spoken requests for the agent that are waiting for the transcript of the speech that led
    /// to them.
    requests: Vec<WaitingRequest>,

    now: Duration,
    last_activity: Duration,
    input_ended: Option<Duration>,
    actions: Vec<Action>,
}

/// The known state of the Claude Code session, or of the program at the other end of a shell's
/// pipes.
#[derive(Default)]
struct SessionView {
    is_working: bool,
    /// The agent's answer in the current turn.
    answer: Masked,
    goal: Option<Masked>,
    is_asking: bool,
    last_news: Masked,
    unanswered: usize,
    is_closed: bool,
}

struct WaitingRequest {
    text: Masked,
    is_answer: bool,
    until: Duration,
}

impl Conversation {
    /// Creates a conversation. Without a `language` it starts in English, and switches to Japanese
    /// once the person or the goal uses Japanese.
    pub fn new(
        settings: Settings,
        partner: Partner,
        language: Option<Language>,
        masker: Masker,
    ) -> Self {
        Self {
            settings,
            partner,
            masker,
            language: language.unwrap_or_default(),
            is_language_fixed: language.is_some(),
            connection: Connection::default(),
            floor: Floor::default(),
            playback: Playback::default(),
            transcript: Transcript::default(),
            session: SessionView::default(),
            read_back: None,
            unsent_sound: VecDeque::new(),
            news: VecDeque::new(),
            news_being_spoken: Vec::new(),
            owes_response: false,
            failed_responses: 0,
            requests: Vec::new(),
            now: Duration::ZERO,
            last_activity: Duration::ZERO,
            input_ended: None,
            actions: Vec::new(),
        }
    }

    pub fn language(&self) -> Language {
        self.language
    }

    /// Handles one event, and returns the actions to take. `now` is the time since the conversation
    /// began.
    pub fn handle(&mut self, event: Event, now: Duration) -> Vec<Action> {
        self.now = now;
        match event {
            Event::Tick => self.floor.expire(now),
            Event::Connected => self.connected(),
            Event::Disconnected(loss) => self.disconnected(loss),
            Event::Server(event) => self.handle_server_event(event),
            Event::Captured(frame) => self.captured(frame),
            Event::Played(samples) => self.playback.play(samples),
            Event::InputEnded => self.input_ended = Some(now),
            Event::Session(note) => self.handle_session_note(note),
            Event::AnswersEnded => self.session.is_closed = true,
        }
        if self.connection.begin_attempt(now) && !self.is_ending() {
            self.report(Report::Connecting);
            self.actions.push(Action::Connect);
        }
        self.hand_over(|this, request| !this.transcript.is_behind() || now >= request.until);
        self.speak_if_free();
        self.end_if_over();
        mem::take(&mut self.actions)
    }

    fn captured(&mut self, frame: Vec<i16>) {
        if self.connection.is_open() {
            return self.send(ClientEvent::Audio(frame));
        }
        if self.unsent_sound.len() == MAX_UNSENT_FRAMES {
            self.unsent_sound.pop_front();
        }
        self.unsent_sound.push_back(frame);
    }

    fn handle_session_note(&mut self, note: SessionNote) {
        self.last_activity = self.now;
        match note {
            SessionNote::Working => self.session.is_working = true,
            SessionNote::Resting => self.session.is_working = false,
            SessionNote::Answered(answer) => self.session.answer = answer,
            SessionNote::TurnEnded { lead } => {
                self.session.is_working = false;
                self.session.unanswered = self.session.unanswered.saturating_sub(1);
                let answer = mem::take(&mut self.session.answer).clip_chars(ANSWER_CHARS);
                if let Some(lead) = lead {
                    self.announce(masked!("{}\n{}", lead, answer).trimmed());
                }
            }
            SessionNote::News(text) => self.announce(text),
            SessionNote::Goal { standing, is_asking, language } => {
                // A pending answer is dropped when the goal's status changes, since it was for the
                // old question.
                if self.session.goal.as_ref() != Some(&standing) {
                    self.read_back = None;
                }
                self.session.goal = Some(standing);
                self.session.is_asking = is_asking;
                self.learn_language(language);
            }
            SessionNote::Diverted(diversion) => self.warn(&match diversion {
                Diversion::RequestInBox => self.language.voice_request_in_box(),
                Diversion::RequestKept => self.language.voice_request_kept(),
                Diversion::ProposalInLog => self.language.voice_proposal_in_log(),
            }),
        }
    }

    /// Sends the spoken requests that are `ready` to the session or the shell, in the order in
    /// which they were made.
    fn hand_over(&mut self, ready: impl Fn(&Self, &WaitingRequest) -> bool) {
        while self.requests.first().is_some_and(|request| ready(self, request)) {
            let WaitingRequest { text, is_answer, .. } = self.requests.remove(0);
            self.session.unanswered += 1;
            let context = self.transcript.hand_over();
            self.report(Report::Request { text, is_answer, context });
        }
    }

    /// Asks the model to speak any waiting session updates or tool output, if nobody is speaking.
    fn speak_if_free(&mut self) {
        if !self.is_quiet() {
            return;
        }
        if let Some(read_back) = &mut self.read_back {
            read_back.fell_silent();
        }
        self.news_being_spoken.clear();
        // A tool's output gets a response of its own, so that news cannot displace a read-back.
        if !mem::take(&mut self.owes_response) {
            if self.news.is_empty() {
                return;
            }
            self.news_being_spoken = self.news.drain(..).collect();
            let news = Masked::join(&self.news_being_spoken, "\n\n");
            self.transcript.add(Speaker::Session, &news);
            self.send(transcript::from_session(&news));
        }
        if let Some(read_back) = &mut self.read_back {
            read_back.response_asked();
        }
        self.floor.ask(self.now);
        self.send(ClientEvent::Speak);
    }

    fn is_quiet(&self) -> bool {
        self.connection.is_open() && self.floor.is_free() && !self.playback.is_playing()
    }

    fn end_if_over(&mut self) {
        let idle = self.settings.idle;
        let idle_limit = if self.session.is_working { idle.max(MAX_SILENT_WORK) } else { idle };
        let quiet_for = self.now - self.last_activity;
        if self.is_ending() {
            return;
        }
        if quiet_for >= idle_limit && !self.playback.is_playing() {
            return self.end(End::Idle);
        }
        // A session may have news at any time, so there only the idle time ends it.
        let is_input_over = self.partner == Partner::Shell
            && self.input_ended.is_some_and(|at| self.now - at >= END_OF_INPUT_WAIT);
        let awaits_answer = self.session.unanswered > 0 && !self.session.is_closed;
        if is_input_over && self.is_quiet() && quiet_for >= END_OF_INPUT_WAIT && !awaits_answer {
            self.end(End::Finished);
        }
    }

    fn announce(&mut self, news: Masked) {
        if self.news.len() == MAX_NEWS {
            self.news.pop_front();
        }
        self.session.last_news = news.clone();
        self.news.push_back(news);
    }

    /// Shows a warning on the screen, and also has it spoken.
    fn warn(&mut self, text: &str) {
        let text = self.masker.mask(text);
        self.report(Report::Notice(text.clone()));
        self.announce(text);
    }

    fn learn_language(&mut self, language: Language) {
        if !self.is_language_fixed {
            self.language = self.language.max(language);
        }
    }

    /// Masks the secrets in text that comes from the person's speech, and notes which language it
    /// is in.
    fn words(&mut self, text: &str) -> Masked {
        let words = self.masker.mask(text).trimmed();
        self.learn_language(Goal::new(words.clone(), &[]).language());
        words
    }

    fn fail(&mut self, problem: impl Problem, cause: Option<anyhow::Error>) {
        let error = UserError::new(problem, cause).into();
        self.end(End::Failed(self.masker.mask(&describe(&error, self.language))));
    }

    fn end(&mut self, end: End) {
        self.hand_over(|_, _| true);
        self.actions.push(Action::End(end));
    }

    fn is_ending(&self) -> bool {
        self.actions.iter().any(|action| matches!(action, Action::End(_)))
    }

    fn send(&mut self, event: ClientEvent) {
        self.actions.push(Action::Send(event));
    }

    fn report(&mut self, report: Report) {
        self.actions.push(Action::Report(report));
    }
}
