//! `judgectl-voice` by itself.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Stdio;
use std::thread;

use judgectl_testkit::{Command, Sandbox, wait_until};
use serde_json::{Value, json};

use crate::server::{REVOKED_KEY, Server, asks};
use crate::{VOICE, played, sandbox, speech_file};

const KEY: &str = "4be1c07d95aa32f8";

fn with_files(sandbox: &Sandbox, url: &str) -> Command {
    let command = sandbox.command(VOICE).args(["--url", url, "--input"]).arg(speech_file(sandbox));
    command.arg("--output").arg(sandbox.home().join("out.wav"))
}

#[test]
fn speech_becomes_one_line_and_openais_key_stays_at_home() {
    let (server, sandbox) = (Server::start([asks("run the tests")]), sandbox());
    let output = with_files(&sandbox, &server.url).env("OPENAI_API_KEY", KEY).run().assert_code(0);
    let context = [json!({ "from": "person", "text": "um, run the tests" })];
    assert_eq!(output.json(), json!({ "request": "run the tests", "context": context }));
    assert_eq!(output.stdout.lines().count(), 1);
    assert!(output.stderr.contains("Microphone on · to 127.0.0.1"), "{output}");
    assert_eq!(server.state().keys, [None]);
    assert!(!played(&sandbox).is_empty());
    assert_eq!(played(&sandbox), server.state().sound);
}

#[test]
fn an_answer_on_standard_input_is_masked_and_spoken_after_the_session_expires() {
    let (server, sandbox) = (Server::start([asks("run the tests")]), sandbox());
    sandbox.write(".env", "API_TOKEN=71c0e2b9f4d8a653\n");
    let command = with_files(&sandbox, &server.url).args(["--key-env", "MINE"]).env("MINE", KEY);
    let mut command = command.into_std();
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut voice = command.spawn().unwrap();
    let mut requests = BufReader::new(voice.stdout.take().unwrap()).lines();
    assert!(requests.next().unwrap().unwrap().contains("run the tests"));

    server.wait_to_speak("Handed over");
    server.expire();
    wait_until("it connects again", || server.state().keys.len() == 2);
    write!(voice.stdin.as_ref().unwrap(), "\r\nAll pass with {KEY} and 71c0e2b9f4d8a653.\r\n")
        .unwrap();
    assert!(voice.wait().unwrap().success());

    assert!(server.has_spoken("[Session] All pass with [masked] and [masked#"));
    let state = server.state();
    assert_eq!(state.keys, vec![Some(format!("Bearer {KEY}")); 2]);
    let second = state.received.rsplit(|event| event["type"] == "session.update").next().unwrap();
    assert_eq!(second[0]["item"]["content"][0]["text"], "um, run the tests");
}

#[test]
fn each_failure_names_its_cause_and_the_next_step() {
    let refusal = |code: &str| json!({ "code": code, "message": format!("Not with {KEY}") });
    let rows: [(Option<Value>, &[&str], i32, &str); 7] = [
        (None, &["--key-env", "UNSET"], 2, "there is no key in UNSET\nHint: Export it"),
        (None, &["--key-env", "REVOKED"], 1, "refused the key in REVOKED\nHint: Put a valid one"),
        (Some(refusal("invalid_api_key")), &[], 1, "Name the variable"),
        (Some(refusal("insufficient_quota")), &["--key-env", "MINE"], 1, "the account's billing"),
        (
            Some(refusal("invalid_value")),
            &["--key-env", "MINE"],
            1,
            "[masked]\nHint: Check the model",
        ),
        (None, &["--idle", "soon"], 2, "no length of time"),
        (None, &["--idle", "1s"], 0, "The microphone is off after 1s"),
    ];
    for (refusal, flags, code, message) in rows {
        let (server, sandbox) = (Server::start([asks("hello")]), sandbox());
        server.state().refusal = refusal;
        let command =
            with_files(&sandbox, &server.url).env("MINE", KEY).env("REVOKED", REVOKED_KEY);
        let output = command.args(flags).run().assert_code(code).assert_says(message);
        assert!(!(output.stdout + &output.stderr).contains(KEY));
    }
}

#[test]
fn nothing_is_sent_without_a_device_or_a_readable_file() {
    let (server, sandbox) = (Server::start([]), sandbox());
    let (speech, no_devices) = (speech_file(&sandbox), sandbox.write("alsa.conf", ""));
    let speech = speech.to_str().unwrap();
    sandbox.write("song.mp3", "ID3 and so on");
    for (flags, message) in [
        (vec![], "microphone cannot be used"),
        (vec!["--input", speech], "or pass --output WAV"),
        (vec!["--input", "song.mp3"], "cannot read song.mp3"),
        (vec!["--input", speech, "--output", speech], "would be overwritten"),
        (vec!["--input", speech, "--output", "no/such.wav"], "cannot write no/such.wav"),
    ] {
        let command = sandbox.command(VOICE).env("ALSA_CONFIG_PATH", &no_devices);
        command.args(["--url", &server.url]).args(flags).run().assert_code(2).assert_says(message);
    }
    assert_eq!(server.state().keys, []);
}

#[test]
fn only_the_users_own_config_chooses_the_server() {
    let (server, sandbox) = (Server::start([asks("hello")]), sandbox());
    server.state().refusal = Some(json!({ "code": "invalid_value" }));
    let table = format!("[voice]\nurl = '{}'\nvoice = 'cedar'\n", server.url);
    sandbox.config(&format!("language = 'ja'\n{table}"));
    sandbox.write("judgectl.toml", table.replace("cedar", "ash"));
    let command = sandbox.command(VOICE).args(["--output", "out.wav", "--input"]);
    command.arg(speech_file(&sandbox)).run().assert_code(1).assert_says("セッションを拒否しました");
    assert_eq!(server.state().received[0]["session"]["audio"]["output"]["voice"], "cedar");
    let check = sandbox.judgectl(["check", "--dry-run", "--goal", "it works"]).run();
    check.assert_code(2).assert_says("judgectl.toml に `voice` があります");
}

#[test]
fn the_connection_goes_through_the_persons_proxy() {
    let (server, sandbox) = (Server::start([asks("run the tests")]), sandbox());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let proxy = format!("http://me:word@{}", listener.local_addr().unwrap());
    let upstream = TcpStream::connect(server.url.split('/').nth(2).unwrap()).unwrap();
    let tunnel = thread::spawn(move || {
        let (client, _) = listener.accept().unwrap();
        let lines = BufReader::new(&client).lines().map(Result::unwrap);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        write!(&client, "HTTP/1.1 200 OK\r\n\r\n").unwrap();
        for (from, to) in [(&client, &upstream), (&upstream, &client)] {
            let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
            thread::spawn(move || io::copy(&mut from, &mut to));
        }
        head.join("\n")
    });
    let voice = with_files(&sandbox, "ws://voice.invalid/v1/realtime").env("HTTP_PROXY", proxy);
    assert_eq!(voice.run().assert_code(0).json()["request"], "run the tests");
    let head = tunnel.join().unwrap();
    assert!(
        head.starts_with("CONNECT voice.invalid:80 ") && head.contains("Basic bWU6d29yZA=="),
        "{head}"
    );
}
