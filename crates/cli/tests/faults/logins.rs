//! Logins that expire, against a mock OAuth server whose refresh tokens work only once.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use judgectl_testkit::{Api, Command, Sandbox, Script, Signal, wait_until};
use serde_json::{Value, json};

use crate::common::rounds::*;
use crate::common::*;

/// The claims `{"exp":1000000000}` and `{"exp":9999999999}`, as JSON Web Tokens.
const EXPIRED: &str = "e30.eyJleHAiOjEwMDAwMDAwMDB9.c2ln";
const FRESH: &str = "e30.eyJleHAiOjk5OTk5OTk5OTl9.c2ln";

struct OAuthServer {
    url: String,
    /// The refresh token of each request.
    spent: Arc<Mutex<Vec<String>>>,
}

impl OAuthServer {
    /// Starts a server that takes a while to answer, and hands out this `access_token`.
    fn start(access_token: &'static str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let spent = Arc::new(Mutex::new(Vec::new()));
        let log = spent.clone();
        let answer = move |stream: std::net::TcpStream| {
            let mut reader = BufReader::new(&stream);
            let headers =
                (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
            let length = headers
                .filter_map(|line| {
                    line.to_lowercase().strip_prefix("content-length: ")?.parse().ok()
                })
                .last();
            let mut body = String::new();
            reader.take(length.unwrap_or(0)).read_to_string(&mut body).unwrap();
            let Some((_, token)) = body.split_once("dummy-refresh-") else {
                return write!(&stream, "HTTP/1.1 404 Not Found\r\nconnection: close\r\n\r\n");
            };
            let count = {
                let mut log = log.lock().unwrap();
                log.push(token.chars().take_while(char::is_ascii_digit).collect::<String>());
                log.len()
            };
            thread::sleep(Duration::from_millis(700));
            let tokens = json!({"access_token": access_token, "refresh_token": format!("dummy-refresh-{count}")});
            write!(
                &stream,
                "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\nconnection: close\r\n\r\n{tokens}"
            )
        };
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let answer = answer.clone();
                thread::spawn(move || answer(stream));
            }
        });
        Self { url, spent }
    }

    fn spent(&self) -> Vec<String> {
        self.spent.lock().unwrap().clone()
    }

    /// Asserts that no token was spent twice, and that the last one is stored.
    #[track_caller]
    fn assert_login_is_intact(&self, sandbox: &Sandbox) {
        let spent = self.spent();
        assert!(!spent.is_empty());
        assert_eq!(spent, Vec::from_iter((0..spent.len()).map(|number| number.to_string())));
        let stored: Value =
            serde_json::from_str(&sandbox.read("../home/.codex/auth.json")).unwrap();
        assert_eq!(stored["tokens"]["refresh_token"], format!("dummy-refresh-{}", spent.len()));
    }
}

/// Returns a project with one Codex judge, whose login has expired.
fn with_expired_login(api: &Api, server: &OAuthServer) -> Sandbox {
    let sandbox = sandbox(api);
    sandbox.config(&seat("codex", "3m"));
    let config = sandbox.read("../home/.codex/config.toml");
    let config = config.replace("experimental_bearer_token", "requires_openai_auth = true\n#");
    sandbox.write(
        "../home/.codex/config.toml",
        format!("chatgpt_base_url = '{}'\n{config}", server.url),
    );
    let tokens = json!({"id_token": FRESH, "access_token": EXPIRED, "refresh_token": "dummy-refresh-0", "account_id": "a"});
    let login =
        json!({"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": "2020-01-01T00:00:00Z"});
    sandbox.write("../home/.codex/auth.json", login.to_string());
    sandbox.write("note.txt", "words\n");
    sandbox.with_env("CODEX_REFRESH_TOKEN_URL_OVERRIDE", &server.url)
}

fn check_note(sandbox: &Sandbox) -> Command {
    sandbox.judgectl(["check", "--base", "HEAD", "--goal", "write a note"])
}

#[test]
fn judges_that_start_together_refresh_a_login_once() {
    let (api, server) = (Script::new().judges([OK]).start(), OAuthServer::start(FRESH));
    let sandbox = with_expired_login(&api, &server);
    for running in [(); 3].map(|()| check_note(&sandbox).spawn()) {
        running.wait().assert_code(0);
    }
    assert_eq!(server.spent().len(), 1);
    server.assert_login_is_intact(&sandbox);
}

#[test]
fn a_login_that_does_not_say_when_it_expires_is_used_by_one_start_at_a_time() {
    let (api, server) = (Script::new().judges([OK]).start(), OAuthServer::start("opaque"));
    let sandbox = with_expired_login(&api, &server);
    // With instructions to hide, the judge runs in a home of its own.
    sandbox.write("../home/.codex/AGENTS.md", "Be brief.\n");
    for running in [(); 2].map(|()| check_note(&sandbox).spawn()) {
        running.wait().assert_code(0);
    }
    server.assert_login_is_intact(&sandbox);
}

#[test]
fn ctrl_c_during_a_refresh_does_not_lose_the_new_token() {
    let (api, server) = (Script::new().judges([OK]).start(), OAuthServer::start(FRESH));
    let sandbox = with_expired_login(&api, &server);
    let running = check_note(&sandbox).spawn();
    wait_until("the refresh", || !server.spent().is_empty());
    running.signal(Signal::INT);
    running.wait().assert_code(130);
    let is_saved = || sandbox.read("../home/.codex/auth.json").contains("dummy-refresh-1");
    judgectl_testkit::wait_at_most(Duration::from_secs(30), "the new token", is_saved);
    server.assert_login_is_intact(&sandbox);
}

#[test]
fn a_claude_code_that_would_harm_the_login_is_only_asked_for_its_version() {
    let sandbox = Sandbox::new(JUDGECTL).with_git();
    sandbox.script("claude", "echo \"$*\" >> ~/calls; echo '2.1.300 (Claude Code)'");
    let commands: [&[&str]; 4] = [
        &["check", "--base", "HEAD", "--goal", "g"],
        &["run", "--goal", "g"],
        &["doctor"],
        &["install"],
    ];
    for args in commands {
        sandbox.judgectl(args).run().assert_says("2.1.301");
        let calls = sandbox.read("../home/calls");
        assert!(calls.lines().all(|call| call == "--version"), "{args:?}: {calls}");
    }
}
