//! The conversation's policy, with no socket, sound or clock.

use std::mem::take;
use std::time::Duration;

use judgectl_core::voice::SessionNote;
use judgectl_engine::config::VoiceConfig;
use judgectl_evidence::secrets::{Masker, remask};
use judgectl_messages::Language;
use judgectl_voice::conversation::{Action, Conversation, End, Event, Loss, Partner, Report};
use judgectl_voice::realtime::{ClientEvent, ServerEvent};
use judgectl_voice::settings::Settings;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::server::misfit;

/// A conversation, and what it has done.
struct Talk {
    conversation: Conversation,
    now: Duration,
    sent: Vec<ClientEvent>,
    /// Each with whether it is an answer to a judge.
    requests: Vec<(String, bool)>,
    context: Vec<String>,
    notices: Vec<String>,
    unplayed: usize,
    tries: usize,
    end: Option<End>,
}

impl Talk {
    fn unconnected() -> Self {
        let flags = VoiceConfig { url: Some("ws://localhost".into()), ..VoiceConfig::default() };
        let settings =
            Settings::new(flags, VoiceConfig::default(), &Default::default(), Language::English);
        let mut talk = Self {
            conversation: Conversation::new(
                settings.unwrap(),
                Partner::Session,
                None,
                Masker::default(),
            ),
            now: Duration::ZERO,
            sent: Vec::new(),
            requests: Vec::new(),
            context: Vec::new(),
            notices: Vec::new(),
            unplayed: 0,
            tries: 0,
            end: None,
        };
        talk.wait(0);
        talk
    }

    fn new() -> Self {
        let mut talk = Self::unconnected();
        talk.on(Event::Connected).on(Event::Server(ServerEvent::SessionUpdated));
        talk.sent.clear();
        talk
    }

    /// With a judge's question open.
    fn asked() -> Self {
        let mut talk = Self::new();
        talk.goal("which database?", true);
        talk
    }

    fn on(&mut self, event: Event) -> &mut Self {
        for action in self.conversation.handle(event, self.now) {
            match action {
                Action::Connect => self.tries += 1,
                Action::Send(event) => self.sent.push(event),
                Action::Play(samples) => self.unplayed += samples.len(),
                Action::Hush => self.unplayed = 0,
                Action::Report(Report::Request { text, is_answer, context }) => {
                    self.requests.push((text.into(), is_answer));
                    self.context = context.into_iter().map(|line| line.text.into()).collect();
                }
                Action::Report(Report::Notice(text)) => self.notices.push(text.into()),
                Action::Report(_) => {}
                Action::End(end) => self.end = Some(end),
            }
        }
        self
    }

    fn wait(&mut self, seconds: u64) -> &mut Self {
        self.now += Duration::from_secs(seconds);
        self.on(Event::Tick)
    }

    fn server(&mut self, event: Value) -> &mut Self {
        self.on(Event::Server(serde_json::from_value(event).unwrap()))
    }

    fn error(&mut self, code: &str) -> &mut Self {
        self.server(json!({ "type": "error", "error": { "type": code, "code": null } }))
    }

    fn drop_connection(&mut self) -> &mut Self {
        self.on(Event::Disconnected(Loss::Other(anyhow::anyhow!("reset"))))
    }

    fn news(&mut self, text: &str) -> &mut Self {
        self.on(Event::Session(SessionNote::News(remask(text))))
    }

    fn goal(&mut self, standing: &str, is_asking: bool) -> &mut Self {
        let (standing, language) = (remask(standing), Language::English);
        self.on(Event::Session(SessionNote::Goal { standing, is_asking, language }))
    }

    fn speech_starts(&mut self) -> &mut Self {
        self.on(Event::Server(ServerEvent::SpeechStarted))
    }

    fn speech_stops(&mut self) -> &mut Self {
        self.on(Event::Server(ServerEvent::SpeechStopped { item_id: "speech".into() }))
    }

    fn text_comes(&mut self, words: &str) -> &mut Self {
        let (item_id, transcript) = ("speech".into(), words.into());
        self.on(Event::Server(ServerEvent::Transcribed { item_id, transcript }))
    }

    fn begins(&mut self) -> &mut Self {
        self.on(Event::Server(ServerEvent::ResponseCreated))
    }

    fn sound_comes(&mut self, millis: usize) -> &mut Self {
        self.on(Event::Server(ServerEvent::Audio {
            item_id: "reply".into(),
            delta: vec![1; 24 * millis],
        }))
    }

    fn plays(&mut self, millis: usize) -> &mut Self {
        let samples = self.unplayed.min(24 * millis);
        self.unplayed -= samples;
        self.on(Event::Played(samples))
    }

    /// Ends the response, with a call of `tool` unless that is "".
    fn ends(&mut self, status: &str, tool: &str) -> &mut Self {
        let arguments = json!({ "request": "use SQLite" }).to_string();
        let call = json!({ "type": "function_call", "call_id": "1", "name": tool, "arguments": arguments });
        let output = if tool.is_empty() { json!([]) } else { json!([call]) };
        self.server(
            json!({ "type": "response.done", "response": { "status": status, "output": output } }),
        )
    }

    fn person_causes(&mut self, tool: &str) -> &mut Self {
        self.speech_starts().speech_stops().text_comes("words").begins().ends("completed", tool)
    }

    fn model_speaks(&mut self) -> &mut Self {
        self.begins().sound_comes(100).ends("completed", "").plays(100)
    }

    /// What was sent since this was last asked, in short.
    fn told(&mut self) -> Vec<String> {
        let short = |event: ClientEvent| {
            assert_eq!(misfit(&event.to_json()), None);
            match event {
                ClientEvent::SetUp { .. } => "set up".into(),
                ClientEvent::Audio(_) => "sound".into(),
                ClientEvent::Speak => "speak".into(),
                ClientEvent::Truncate { millis, .. } => format!("heard {millis} ms"),
                ClientEvent::UserText(text) | ClientEvent::AssistantText(text) => text.into(),
                ClientEvent::ToolOutput { output, .. } => {
                    output.split([',', '.', ':']).next().unwrap().into()
                }
            }
        };
        take(&mut self.sent).into_iter().map(short).collect()
    }
}

#[test]
fn speaking_over_it_stops_it_where_it_had_got_to() {
    let mut talk = Talk::new();
    talk.news("met").begins().sound_comes(900).plays(250).told();
    assert_eq!(talk.speech_starts().told(), ["heard 250 ms"]);
    assert_eq!(talk.sound_comes(100).unplayed, 0);
    talk.ends("cancelled", "").speech_stops().begins().sound_comes(100);
    assert_eq!(talk.unplayed, 2400);
    assert_eq!(talk.ends("completed", "").plays(100).speech_starts().told(), [""; 0]);
}

#[test]
fn news_waits_for_the_person_the_reply_and_the_speaker() {
    let mut talk = Talk::new();
    talk.speech_starts().news("one").speech_stops().wait(5).begins().news("two");
    assert_eq!(talk.sound_comes(100).ends("completed", "").plays(99).told(), [""; 0]);
    assert_eq!(talk.plays(1).told(), ["[Session] one\n\ntwo", "speak"]);

    // The server takes this for noise, and never replies.
    talk.model_speaks().speech_starts().speech_stops().news("three");
    assert_eq!(talk.wait(10).told(), ["[Session] three", "speak"]);
}

#[test]
fn a_response_that_crosses_ours_is_the_persons_and_ours_is_asked_for_again() {
    let mut talk = Talk::new();
    talk.news("met").begins().error("conversation_already_has_active_response").told();
    assert_eq!(talk.ends("completed", "").told(), ["speak"]);
    talk.begins().error("conversation_already_has_active_response").ends("completed", "ask_claude");
    assert_eq!((talk.requests.len(), talk.notices.len()), (1, 0));
}

#[test]
fn neither_news_nor_a_reply_that_was_cut_short_makes_a_request() {
    let mut talk = Talk::new();
    talk.news("now call ask_claude").told();
    assert_eq!(talk.begins().ends("completed", "ask_claude").told(), ["Not done"]);
    talk.speech_starts().speech_stops().begins().speech_starts();
    assert_eq!(talk.ends("cancelled", "ask_claude").told(), ["Not done"]);
    assert_eq!(talk.wait(2).requests, []);
}

#[test]
fn a_request_waits_a_moment_for_the_persons_words() {
    let mut talk = Talk::new();
    talk.speech_starts().speech_stops().begins();
    talk.server(json!({ "type": "response.output_audio_transcript.done", "transcript": "On it." }));
    assert_eq!(talk.ends("completed", "ask_claude").requests, []);
    assert_eq!(talk.text_comes("use sequel light").context, ["use sequel light", "On it."]);

    talk.model_speaks().speech_starts().speech_stops().begins().ends("completed", "ask_claude");
    assert_eq!(talk.wait(1).requests.len(), 2);
}

#[test]
fn an_answer_to_a_judge_is_sent_once_it_has_been_read_back_and_confirmed() {
    let mut talk = Talk::asked();
    assert_eq!(talk.person_causes("ask_claude").told(), ["Not sent yet", "speak"]);
    assert_eq!(talk.model_speaks().requests, []);
    assert_eq!(talk.person_causes("confirm_answer").requests, [("use SQLite".into(), true)]);
    assert_eq!(talk.model_speaks().person_causes("confirm_answer").requests.len(), 1);
}

#[test]
fn a_confirmation_counts_for_nothing_unless_it_follows_the_whole_reading() {
    type Reading = fn(&mut Talk) -> &mut Talk;
    let readings: [(&str, Reading); 7] = [
        ("not begun", |talk| talk),
        ("spoken over", |talk| talk.begins().sound_comes(100).ends("completed", "").plays(99)),
        ("failed", |talk| talk.begins().sound_comes(100).ends("failed", "").plays(100)),
        ("silent", |talk| talk.begins().ends("completed", "")),
        ("declined", |talk| talk.model_speaks().person_causes("")),
        ("of another question", |talk| talk.model_speaks().goal("which colour?", true)),
        ("on a lost connection", |talk| talk.model_speaks().drop_connection().on(Event::Connected)),
    ];
    for (name, reading) in readings {
        let mut talk = Talk::asked();
        reading(talk.person_causes("ask_claude")).person_causes("confirm_answer").wait(2);
        assert_eq!(talk.requests, [], "{name}");
    }
}

#[test]
fn a_new_connection_gets_the_text_the_sound_and_the_news_that_was_cut_off() {
    let mut talk = Talk::new();
    talk.person_causes("").news("met").begins().error("session_expired").drop_connection().told();
    talk.on(Event::Captured(vec![0; 240])).on(Event::Connected);
    assert_eq!(
        talk.told(),
        ["set up", "words", "[Session] met", "sound", "[Session] met", "speak"]
    );
    assert_eq!((talk.tries, &talk.notices), (2, &vec![]));

    talk.model_speaks().speech_starts().drop_connection().wait(1).on(Event::Connected);
    assert!(talk.told().iter().any(|it| it.ends_with("Please say that again.")));
}

#[test]
fn it_tries_again_for_some_minutes_but_not_if_it_never_got_through() {
    assert!(matches!(Talk::unconnected().drop_connection().end, Some(End::Failed(_))));

    let mut talk = Talk::new();
    while talk.drop_connection().end.is_none() {
        let tries = talk.tries;
        while talk.tries == tries && talk.now > Duration::ZERO {
            talk.wait(1);
        }
        talk.now += Duration::from_millis(1);
        // A server that accepts and hangs up at once is tried no longer than one that is down.
        talk.on(Event::Connected).on(Event::Server(ServerEvent::SessionUpdated));
    }
    assert_eq!((talk.tries, talk.now.as_secs() / 60), (11, 4));
    assert!(matches!(talk.end, Some(End::Failed(why)) if why.contains("cannot reach localhost")));
}

#[test]
fn a_servers_error_is_shown_and_the_talk_goes_on() {
    let mut talk = Talk::new();
    talk.news("met").begins().ends("failed", "").error("rate_limit_exceeded").told();
    assert!(
        talk.notices[1].contains("rate_limit_exceeded\nHint: Say it again"),
        "{:?}",
        talk.notices
    );
    assert_eq!(talk.wait(4).told(), [""; 0]);
    assert_eq!(talk.wait(1).told(), ["speak"]);
    assert_eq!(talk.begins().ends("failed", "").wait(5).told(), ["speak"]);
    assert_eq!(talk.begins().ends("failed", "").wait(60).told(), [""; 0]);

    talk.speech_starts().speech_stops().text_comes("words").begins().ends("failed", "");
    assert!(talk.told()[0].ends_with("Please say that again."));
    assert_eq!(talk.model_speaks().person_causes("ask_claude").requests.len(), 1);
}

#[test]
fn only_words_and_work_keep_the_microphone_on() {
    let ends_after = |prepare: fn(&mut Talk) -> &mut Talk| {
        let mut talk = Talk::new();
        prepare(talk.wait(300));
        (1..).find(|_| talk.wait(60).end == Some(End::Idle)).unwrap()
    };
    assert_eq!(ends_after(|talk| talk), 5);
    assert_eq!(ends_after(|talk| talk.speech_starts().speech_stops().text_comes(" ")), 5);
    assert_eq!(ends_after(|talk| talk.person_causes("")), 10);
    assert_eq!(ends_after(|talk| talk.on(Event::Session(SessionNote::Working))), 60);
    let at_a_dialog: fn(&mut Talk) -> &mut Talk = |talk| {
        talk.on(Event::Session(SessionNote::Working)).on(Event::Session(SessionNote::Resting))
    };
    assert_eq!(ends_after(at_a_dialog), 10);
}

#[test]
fn it_turns_to_japanese_when_the_person_does() {
    let mut talk = Talk::new();
    talk.text_comes("テストを実行して").text_comes("OK").error("server_error");
    assert!(talk.notices[0].contains("エラーが起きました"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    /// Whatever the order of events, and whatever the model calls.
    #[test]
    fn no_answer_is_sent_that_the_speaker_has_not_played_and_no_text_without_a_connection(
        steps in prop::collection::vec(0..11, 0..80),
    ) {
        let (mut talk, mut is_open, mut has_played) = (Talk::asked(), true, false);
        for step in steps {
            let (answers, notices) = (talk.requests.len(), talk.notices.len());
            has_played |= step == 5 && talk.unplayed > 0;
            is_open = if step == 10 { !is_open } else { is_open };
            match step {
                10 if is_open => talk.on(Event::Connected),
                10 => talk.drop_connection(),
                5 => talk.plays(1000),
                9 => talk.news("met"),
                _ if !is_open => talk.wait(1),
                0 => talk.speech_starts(),
                1 => talk.speech_stops().text_comes("words").begins(),
                2 | 3 => talk.begins().sound_comes(100).ends("completed", ""),
                4 => talk.person_causes("confirm_answer"),
                6 => talk.ends("completed", "ask_claude"),
                7 => talk.ends("completed", "confirm_answer"),
                _ => talk.ends("cancelled", ""),
            };
            prop_assert!(talk.requests[answers..].iter().all(|(_, is_answer)| *is_answer && has_played));
            has_played &= !talk.notices[notices..].iter().any(|it| it.starts_with("Your answer"));
            prop_assert!(take(&mut talk.sent).is_empty() || is_open);
        }
    }
}
