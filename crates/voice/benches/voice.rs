//! The voice's figures in `docs/benchmarks.md`. `cargo bench -p judgectl-voice` runs both, and
//! `-- delay` or `-- memory` just one.
//!
//! All of the program runs but the sound library: a thread stands in for a stereo device at 48 kHz.

#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "this code starts processes and makes folders independently of the code under test"
)]

use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use judgectl_core::voice::SessionNote;
use judgectl_engine::config::VoiceConfig;
use judgectl_evidence::secrets::{Masker, remask};
use judgectl_messages::Language;
use judgectl_voice::audio::{Audio, Capture, Render};
use judgectl_voice::conversation::{Conversation, Event, Partner, Report};
use judgectl_voice::driver::Driver;
use judgectl_voice::link::Link;
use judgectl_voice::realtime::ClientEvent;
use judgectl_voice::settings::Settings;
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedSender;
use tokio_tungstenite::tungstenite::{Message, WebSocket, accept, connect};

const DEVICE_RATE: usize = 48_000;
/// The device's buffer, as long as the one that the program asks for.
const PERIOD: Duration = Duration::from_millis(20);
const PERIOD_SAMPLES: usize = DEVICE_RATE / 50;
const CLICKS: usize = 100;

type Socket = WebSocket<TcpStream>;

fn main() {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    for (name, figure) in [("memory", memory as fn()), ("delay", delay)] {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            println!("\n{name}");
            figure();
        }
    }
}

/// Stands in for the session, and answers each request at once.
struct Answerer {
    inbox: UnboundedSender<Event>,
    is_over: Receiver<()>,
}

impl Link for Answerer {
    fn report(&mut self, report: Report, _: Language) -> io::Result<()> {
        if let Report::Request { text, .. } = report {
            let answer = remask(&format!("I did {text}. ").repeat(50));
            for note in
                [SessionNote::Answered(answer), SessionNote::TurnEnded { lead: Some("".into()) }]
            {
                self.inbox.send(Event::Session(note)).unwrap();
            }
        }
        Ok(())
    }

    fn is_wanted(&self) -> bool {
        self.is_over.try_recv().is_err()
    }
}

/// The voice on a thread of its own, with the ends of its device and of its socket.
struct Rig {
    capture: Capture,
    render: Render,
    listener: TcpListener,
    stop: Sender<()>,
}

impl Rig {
    fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = Some(format!("ws://{}", listener.local_addr().unwrap()));
        let ((ports, port), (stop, is_over)) = (channel(), channel());
        thread::spawn(move || {
            let flags = VoiceConfig { url, ..VoiceConfig::default() };
            let settings = Settings::new(
                flags,
                VoiceConfig::default(),
                &Default::default(),
                Language::English,
            )
            .unwrap();
            let mut conversation =
                Conversation::new(settings.clone(), Partner::Session, None, Masker::default());
            let (mut audio, driver) = (Audio::new(true), Driver::default());
            let mut link = Answerer { inbox: driver.inbox(), is_over };
            ports.send(audio.port()).unwrap();
            let runtime =
                tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
            runtime.block_on(driver.run(&mut conversation, &settings, &mut audio, &mut link));
        });
        let port = port.recv().unwrap();
        let capture = Capture::new(port.clone(), DEVICE_RATE, 2).unwrap();
        Self { capture, render: Render::new(port, DEVICE_RATE, 2).unwrap(), listener, stop }
    }

    fn accept(&self) -> Socket {
        let mut socket = accept_from(&self.listener);
        send(&mut socket, json!({ "type": "session.updated" }));
        socket
    }
}

fn accept_from(listener: &TcpListener) -> Socket {
    let stream = listener.accept().unwrap().0;
    stream.set_nodelay(true).unwrap();
    accept(stream).unwrap()
}

fn send(socket: &mut Socket, event: Value) {
    socket.send(Message::text(event.to_string())).unwrap();
}

fn receive(socket: &mut Socket) -> Option<Value> {
    serde_json::from_str(socket.read().ok()?.to_text().ok()?).ok()
}

fn speech(samples: &[i16]) -> Value {
    let delta = &ClientEvent::Audio(samples.into()).to_json()["audio"];
    json!({ "type": "response.output_audio.delta", "item_id": "reply", "delta": delta })
}

/// Clicks go in at every place in the device's buffer, one in each 205 ms, and then come out likewise.
fn delay() {
    let mut rig = Rig::start();
    let mut socket = rig.accept();
    let began = Instant::now();
    let time_of =
        move |sample: usize| began + Duration::from_secs_f64(sample as f64 / DEVICE_RATE as f64);
    let (spacing, periods) = (DEVICE_RATE * 205 / 1000 + 37, CLICKS * 21 / 2);
    let clicks = move || (1..=CLICKS).map(move |number| number * spacing);

    let server = thread::spawn(move || {
        let mut arrivals = Vec::new();
        while arrivals.len() < CLICKS {
            let event = receive(&mut socket).unwrap();
            let bytes =
                BASE64_STANDARD.decode(event["audio"].as_str().unwrap_or_default()).unwrap();
            let is_loud = bytes.as_chunks().0.iter().any(|pair| i16::from_le_bytes(*pair) > 4000);
            note_onset(&mut arrivals, is_loud.then(Instant::now));
        }
        let mut departures = Vec::new();
        for click in clicks() {
            let due = time_of(periods * PERIOD_SAMPLES + click);
            while Instant::now() + 2 * PERIOD < due {
                receive(&mut socket);
            }
            thread::sleep(due - Instant::now());
            departures.push(Instant::now());
            send(&mut socket, speech(&[20_000; 24]));
        }
        (arrivals, departures, socket)
    });

    let mut sounded = Vec::new();
    for period in 0..2 * periods {
        let (first, end) = (period * PERIOD_SAMPLES, (period + 1) * PERIOD_SAMPLES);
        thread::sleep(time_of(end) - Instant::now());
        let mut buffer = [0.0; 2 * PERIOD_SAMPLES];
        rig.render.fill(&mut buffer);
        let onset = buffer.iter().position(|sample| *sample > 0.2);
        let place = |at: usize| Instant::now() + PERIOD * at as u32 / buffer.len() as u32;
        note_onset(&mut sounded, onset.map(place));

        let is_in_click = |at: usize| clicks().any(|click| (click..click + 48).contains(&at));
        let heard = (first..end).flat_map(|at| [if is_in_click(at) { 0.6 } else { 0.0 }; 2]);
        rig.capture.push(&heard.collect::<Vec<_>>());
    }
    let (arrivals, departures, _socket) = server.join().unwrap();
    rig.stop.send(()).unwrap();
    summarise("microphone to server", clicks().map(time_of).zip(arrivals));
    summarise("server to speaker", departures.into_iter().zip(sounded));
    summarise("a bare WebSocket", bare_socket());
}

/// A click that straddles two buffers counts once.
fn note_onset(onsets: &mut Vec<Instant>, loud_at: Option<Instant>) {
    let is_new = |at: &Instant| onsets.last().is_none_or(|last| *at - *last > 4 * PERIOD);
    onsets.extend(loud_at.filter(is_new));
}

/// The yardstick: the same frame over the same loopback, with nothing else done.
fn bare_socket() -> impl Iterator<Item = (Instant, Instant)> {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("ws://{}", listener.local_addr().unwrap());
    let client = thread::spawn(move || connect(url).unwrap().0);
    let (mut server, mut client) = (accept_from(&listener), client.join().unwrap());
    (0..CLICKS).map(move |_| {
        let sent = Instant::now();
        send(&mut server, speech(&[0; 240]));
        client.read().unwrap();
        (sent, Instant::now())
    })
}

fn summarise(name: &str, journeys: impl Iterator<Item = (Instant, Instant)>) {
    let mut millis: Vec<f64> =
        journeys.map(|(from, to)| (to - from).as_secs_f64() * 1000.0).collect();
    assert_eq!(millis.len(), CLICKS, "{name}: some clicks were lost");
    millis.sort_by(f64::total_cmp);
    let [median, most, worst] = [CLICKS / 2, CLICKS * 95 / 100, CLICKS - 1].map(|at| millis[at]);
    println!("{name}: median {median:.2} ms, 95th percentile {most:.2} ms, worst {worst:.2} ms");
}

/// Two hours of sound as fast as it goes. Every 30 seconds the person makes a request, which gets
/// two spoken replies of five seconds, and after an hour the session expires.
fn memory() {
    let mut rig = Rig::start();
    let (mut socket, began) = (rig.accept(), Instant::now());
    let five_seconds: Vec<i16> = (0..120_000).map(|at| (at * 7919 % 8000) as i16 - 4000).collect();
    let (mut buffer, mut replies, mut sizes) = (vec![0.0; 2 * PERIOD_SAMPLES], 0, Vec::new());
    for second in 1..=7200 {
        if second == 3599 {
            send(&mut socket, json!({ "type": "error", "error": { "code": "session_expired" } }));
            socket.close(None).unwrap();
            socket = rig.accept();
        }
        if second % 30 == 1 {
            request(second).into_iter().for_each(|event| send(&mut socket, event));
        }
        for _ in 0..50 {
            rig.render.fill(&mut buffer);
            rig.capture.push(&buffer);
        }
        // All but the last few frames, which the resampler may still hold.
        let mut frames = if second == 1 || second == 3599 { 5 } else { 0 };
        while frames < 100 {
            match receive(&mut socket).unwrap()["type"].as_str().unwrap() {
                "input_audio_buffer.append" => frames += 1,
                "response.create" => {
                    replies += 1;
                    reply(&five_seconds).into_iter().for_each(|event| send(&mut socket, event));
                }
                _ => {}
            }
        }
        if second % 1200 == 0 {
            sizes.push(resident_kib());
            println!("after {} minutes: {} KiB", second / 60, resident_kib());
        }
    }
    rig.stop.send(()).unwrap();
    assert_eq!(replies, 2 * 240);
    println!("end / 20 minutes: {:.3}", sizes[5] / sizes[0]);
    println!("speed: {:.0} times real time", 7200.0 / began.elapsed().as_secs_f64());
}

fn request(number: usize) -> [Value; 5] {
    let (id, words) = (format!("speech_{number}"), format!("task number {number}"));
    let arguments = json!({ "request": words }).to_string();
    let call = json!({ "type": "function_call", "call_id": id, "name": "ask_claude", "arguments": arguments });
    let transcribed = "conversation.item.input_audio_transcription.completed";
    [
        json!({ "type": "input_audio_buffer.speech_started" }),
        json!({ "type": "input_audio_buffer.speech_stopped", "item_id": id }),
        json!({ "type": transcribed, "item_id": id, "transcript": words }),
        json!({ "type": "response.created" }),
        json!({ "type": "response.done", "response": { "status": "completed", "output": [call] } }),
    ]
}

fn reply(samples: &[i16]) -> Vec<Value> {
    let mut events = vec![json!({ "type": "response.created" })];
    events.extend(samples.chunks(4800).map(speech));
    events.push(
        json!({ "type": "response.output_audio_transcript.done", "transcript": "It is done." }),
    );
    events.push(json!({ "type": "response.done", "response": { "status": "completed" } }));
    events
}

fn resident_kib() -> f64 {
    let status = fs::read_to_string("/proc/self/status").expect("this figure needs Linux");
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
    line.trim().trim_end_matches(" kB").parse().unwrap()
}
