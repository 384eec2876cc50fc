//! The process behind `judgectl_testkit::fake_host`: Claude Code and the mod, as judgectl sees them.
//!
//! With `-p` it plays the agent that the scripted API describes. Without, it reads the steps of a
//! `FakeHost` from stdin. With `--stand-in-judge` it is a judge of the kind `command`. Misuse panics,
//! which fails the test.

#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "this code stands in for a host, independently of the code under test"
)]

mod model;
mod plugin;
mod session;
mod store;
mod tools;

use std::io;
use std::process::ExitCode;

use judgectl_testkit::fake_host::wire::Step;

use crate::model::{Model, ModelReply};
use crate::session::Session;
use crate::store::Store;

/// Claude Code's command-line arguments, as passed to the fake host. Those that it does not use are
/// accepted and ignored.
struct Arguments(Vec<String>);

impl Arguments {
    fn has(&self, flag: &str) -> bool {
        self.0.iter().any(|word| word == flag)
    }

    fn value(&self, flag: &str) -> Option<&str> {
        let position = self.0.iter().position(|word| word == flag)?;
        self.0.get(position + 1).map(String::as_str).filter(|value| !value.starts_with('-'))
    }
}

fn main() -> ExitCode {
    let arguments = Arguments(std::env::args().skip(1).collect());
    if arguments.has("--version") {
        println!("2.1.358 (Claude Code)");
        return ExitCode::SUCCESS;
    }
    if let Some(kind) = arguments.value("--stand-in-judge") {
        return run_judge(kind);
    }
    assert!(
        !arguments.has("--system-prompt"),
        "the fake host cannot be a judge of the kind `claude`"
    );

    let store = match arguments.value("--resume") {
        Some(id) => Store::of_session(id),
        None if arguments.has("--continue") => Store::of_latest_session(),
        None => Some(Store::of_new_session()),
    };
    let Some(store) = store else {
        eprintln!("No conversation found");
        return ExitCode::FAILURE;
    };
    if arguments.has("-p") { run_headless(&arguments, store) } else { run_interactive(store) }
}

fn run_judge(kind: &str) -> ExitCode {
    let packet = io::read_to_string(io::stdin()).expect("a packet on stdin");
    match model::ask_as_judge(kind, &packet) {
        Ok(reply) => {
            println!("{reply}");
            ExitCode::SUCCESS
        }
        Err(message) => {
            eprintln!("{message}");
            ExitCode::FAILURE
        }
    }
}

fn run_headless(arguments: &Arguments, store: Store) -> ExitCode {
    let prompt = match arguments.value("-p") {
        Some(prompt) => prompt.to_owned(),
        None => io::read_to_string(io::stdin()).expect("a prompt on stdin"),
    };
    let mut model = Model::new(store.clone(), !arguments.has("--no-session-persistence"));
    let is_planning = arguments.value("--permission-mode") == Some("plan");
    let mut session = Session::open(store, true, is_planning);

    session.type_line(&prompt);
    let (mut text, mut code) = (String::new(), 0);
    loop {
        let reaction = session.take_reaction();
        if let Some(answer) = reaction.answer {
            text = answer.text;
            code = answer.code;
        }
        match reaction.prompt {
            Some(prompt) => (text, code) = play_turn(&prompt, &mut model, &mut session),
            None if session.has_jobs() => session.await_job(),
            None => break,
        }
    }
    session.close("other");
    println!("{text}");
    ExitCode::from(u8::try_from(code).expect("an exit code"))
}

/// Plays one turn of the scripted agent, and returns what the host would print and exit with.
fn play_turn(prompt: &str, model: &mut Model, session: &mut Session) -> (String, i32) {
    let mut reply = model.send_prompt(prompt);
    loop {
        match reply {
            ModelReply::ToolCall { id, name, input } => {
                let result = session.call_tool(&name, input, false);
                reply = model.send_tool_result(&id, &result.output);
            }
            ModelReply::Text(answer) => {
                session.begin_stop(&answer);
                session.end_turn();
                return (answer, 0);
            }
            ModelReply::Error(message) => {
                session.fail_turn(&message);
                return (message, 1);
            }
        }
    }
}

fn run_interactive(store: Store) -> ExitCode {
    let report = |session: &mut Session| {
        println!("{}", serde_json::to_string(&session.take_reaction()).expect("JSON"));
    };
    let mut session = Session::open(store, false, false);
    report(&mut session);
    for line in io::stdin().lines().map_while(Result::ok) {
        match serde_json::from_str(&line).expect("a step") {
            Step::Type { line } => session.type_line(&line),
            Step::Tool { name, input, is_approved } => {
                session.call_tool(&name, input, is_approved);
            }
            Step::BeginStop { answer } => session.begin_stop(&answer),
            Step::AwaitStopHook => session.await_stop_hook(),
            Step::EndTurn => session.end_turn(),
            Step::Escape => session.escape(),
            Step::ApiError { message } => session.fail_turn(&message),
            Step::AwaitJob => session.await_job(),
            Step::Clear => session.clear(),
            Step::Close => session.close("prompt_input_exit"),
        }
        report(&mut session);
    }
    ExitCode::SUCCESS
}
