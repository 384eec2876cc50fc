//! The conversation's policy: events and the time in, actions out. No I/O and no clock.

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
use judgectl_messages::Language;

use self::connection::Connection;
use self::floor::Floor;
use self::playback::Playback;
use self::read_back::ReadBack;
use self::transcript::Transcript;
pub use self::transcript::{Line, Speaker};
use crate::realtime::{ClientEvent, ServerEvent};
use crate::settings::Settings;

/// How much of the microphone's sound is kept while there is no connection: 15 seconds.
const MOST_UNSENT_FRAMES: usize = 1500;
/// How many pieces of news wait to be spoken. The oldest give way.
const MOST_NEWS: usize = 8;
/// How much of an answer goes to the server, which makes a few sentences of it.
const ANSWER_CHARS: usize = 800;
/// How long a request waits for the text of the words that led to it.
const TRANSCRIPT_WAIT: Duration = Duration::from_secs(1);
/// Work that gives no sign of life keeps the microphone on for this long, and no longer.
const SILENT_WORK: Duration = Duration::from_secs(60 * 60);
/// How long the server has to notice speech at the end of an input file.
const LAST_WORDS: Duration = Duration::from_secs(3);

#[derive(Debug)]
pub enum Event {
    /// Time has passed.
    Tick,
    Connected,
    Disconnected(Loss),
    Server(ServerEvent),
    /// Ten milliseconds from the microphone.
    Captured(Vec<i16>),
    /// The speaker has taken this many samples.
    Played(usize),
    /// The input file is over, and silence follows.
    InputEnded,
    Session(SessionNote),
    /// A shell's standard input is over, so no answer can come.
    AnswersEnded,
}

#[derive(Debug)]
pub enum Loss {
    KeyRefused,
    Other(String),
}

#[derive(Debug)]
pub enum Action {
    Connect,
    Send(ClientEvent),
    Play(Vec<i16>),
    /// Drop what the speaker has not played.
    Hush,
    Report(Report),
    End(End),
}

/// For the screen, the session or the shell.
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
    /// The input file is over, or somebody asked.
    Finished,
    Failed(Masked),
}

/// Who gets the requests.
#[derive(Clone, Copy, PartialEq)]
pub enum Partner {
    Session,
    Shell,
}

pub struct Conversation {
    settings: Settings,
    partner: Partner,
    masker: Masker,
    say: Language,
    is_language_fixed: bool,

    connection: Connection,
    floor: Floor,
    playback: Playback,
    transcript: Transcript,
    session: SessionView,
    read_back: Option<ReadBack>,

    unsent_sound: VecDeque<Vec<i16>>,
    /// What waits for the floor, and what the response under way is telling.
    news: VecDeque<Masked>,
    telling: Vec<Masked>,
    /// The model has something to say that the server already holds, such as a tool's output.
    owes_response: bool,
    failed_responses: usize,
    /// Requests that wait for the transcript.
    requests: Vec<WaitingRequest>,

    now: Duration,
    last_activity: Duration,
    input_ended: Option<Duration>,
    actions: Vec<Action>,
}

/// What is known of the session, or of the program behind a shell's pipes.
#[derive(Default)]
struct SessionView {
    is_working: bool,
    /// Of the turn under way.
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
    /// With no `language`, it is English until the person or the goal turns out to be Japanese.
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
            say: language.unwrap_or_default(),
            is_language_fixed: language.is_some(),
            connection: Connection::default(),
            floor: Floor::default(),
            playback: Playback::default(),
            transcript: Transcript::default(),
            session: SessionView::default(),
            read_back: None,
            unsent_sound: VecDeque::new(),
            news: VecDeque::new(),
            telling: Vec::new(),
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
        self.say
    }

    /// `now` is the time since the conversation began.
    pub fn handle(&mut self, event: Event, now: Duration) -> Vec<Action> {
        self.now = now;
        match event {
            Event::Tick => self.floor.expire(now),
            Event::Connected => self.connected(),
            Event::Disconnected(loss) => self.disconnected(loss),
            Event::Server(event) => self.hear_server(event),
            Event::Captured(frame) => self.captured(frame),
            Event::Played(samples) => self.playback.play(samples),
            Event::InputEnded => self.input_ended = Some(now),
            Event::Session(note) => self.hear_session(note),
            Event::AnswersEnded => self.session.is_closed = true,
        }
        if self.connection.begin_try(now) && !self.is_ending() {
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
        if self.unsent_sound.len() == MOST_UNSENT_FRAMES {
            self.unsent_sound.pop_front();
        }
        self.unsent_sound.push_back(frame);
    }

    fn hear_session(&mut self, note: SessionNote) {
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
                // An answer belongs to the question that it was given to.
                if self.session.goal.as_ref() != Some(&standing) {
                    self.read_back = None;
                }
                (self.session.goal, self.session.is_asking) = (Some(standing), is_asking);
                self.learn_language(language);
            }
            SessionNote::Diverted(diversion) => self.warn(&match diversion {
                Diversion::RequestInBox => self.say.voice_request_in_box(),
                Diversion::RequestKept => self.say.voice_request_kept(),
                Diversion::ProposalInLog => self.say.voice_proposal_in_log(),
            }),
        }
    }

    /// Passes on the requests that are `ready`, in the order in which they were made.
    fn hand_over(&mut self, ready: impl Fn(&Self, &WaitingRequest) -> bool) {
        while self.requests.first().is_some_and(|request| ready(self, request)) {
            let WaitingRequest { text, is_answer, .. } = self.requests.remove(0);
            self.session.unanswered += 1;
            let context = self.transcript.hand_over();
            self.report(Report::Request { text, is_answer, context });
        }
    }

    fn speak_if_free(&mut self) {
        if !self.is_quiet() {
            return;
        }
        if let Some(read_back) = &mut self.read_back {
            read_back.fell_silent();
        }
        self.telling.clear();
        // A tool's output gets a response of its own, so that no news crowds out a read-back.
        if !mem::take(&mut self.owes_response) {
            if self.news.is_empty() {
                return;
            }
            self.telling = self.news.drain(..).collect();
            let news = Masked::join(&self.telling, "\n\n");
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
        let patience = if self.session.is_working { idle.max(SILENT_WORK) } else { idle };
        let quiet_for = self.now - self.last_activity;
        if self.is_ending() {
            return;
        }
        if quiet_for >= patience && !self.playback.is_playing() {
            return self.end(End::Idle);
        }
        // A session may have news at any time, so there only the idle time ends it.
        let is_input_over = self.partner == Partner::Shell
            && self.input_ended.is_some_and(|at| self.now - at >= LAST_WORDS);
        let awaits_answer = self.session.unanswered > 0 && !self.session.is_closed;
        if is_input_over && self.is_quiet() && quiet_for >= LAST_WORDS && !awaits_answer {
            self.end(End::Finished);
        }
    }

    fn announce(&mut self, news: Masked) {
        if self.news.len() == MOST_NEWS {
            self.news.pop_front();
        }
        self.session.last_news = news.clone();
        self.news.push_back(news);
    }

    /// Both shows and speaks it.
    fn warn(&mut self, text: &str) {
        let text = self.masker.mask(text);
        self.report(Report::Notice(text.clone()));
        self.announce(text);
    }

    fn learn_language(&mut self, language: Language) {
        if !self.is_language_fixed {
            self.say = self.say.max(language);
        }
    }

    /// What the person said, or the model made of it.
    fn words(&mut self, text: &str) -> Masked {
        let words = self.masker.mask(text).trimmed();
        self.learn_language(Goal::new(words.clone(), &[]).language());
        words
    }

    fn fail(&mut self, message: &str) {
        self.end(End::Failed(self.masker.mask(message)));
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
