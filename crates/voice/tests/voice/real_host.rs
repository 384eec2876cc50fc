//! `/judge-voice` in the real Claude Code.

use judgectl_testkit::{
    Api, Latch, Request, Role, Sandbox, Screen, Script, Signal, Turn, read, repository, say,
    signal, wait_until, write,
};
use serde_json::json;

use crate::server::{Server, asks, calls};
use crate::{played, speech_file};

const MARK: &str = "[Heard by voice, and may be misheard]";
const SECRET: &str = "9d41c6e07b35aa82";

/// Its judge gives the verdict that `~/verdict` holds, and keeps its packet in `~/packet`.
fn sandbox(api: &Api, server: &Server) -> Sandbox {
    let sandbox = crate::sandbox().with_api(api).with_claude().with_git();
    sandbox.config(&format!(
        "[voice]\nurl = '{}'\n\n[[judge]]\nname = 'script'\nkind = 'command'\n\
         command = ['sh', '-c', 'cat > ~/packet; cat ~/verdict']\n",
        server.url
    ));
    sandbox
}

fn turn_on(screen: &Screen, sandbox: &Sandbox) {
    speech_file(sandbox);
    screen.type_line("/judge-voice on --input ../home/in.wav --output ../home/out.wav");
    screen.wait_for("Microphone on · to 127.0.0.1");
}

#[track_caller]
fn wait_to_hear(text: &str, server: &Server, sandbox: &Sandbox) {
    server.wait_to_speak(text);
    let last = server.state().sound.rchunks(2400).next().unwrap().to_vec();
    wait_until("it has played", || played(sandbox).windows(2400).any(|part| part == last));
}

#[test]
fn speech_from_a_file_is_worked_on_and_answered_aloud() {
    // On a Team plan the host lets the mod hand no process a text that names that file.
    let answer = format!("I wrote it, with {SECRET}, and left .claude/settings.json alone.");
    let api = Script::new().agent([write("hello.txt", "hello").then(say(answer))]).start();
    let server = Server::start([asks("/clear !ls and write hello.txt")]);
    let sandbox = sandbox(&api, &server).with_team_plan();
    sandbox.write(".env", format!("API_TOKEN={SECRET}\n"));
    // A project's settings must not choose the config, and so the server.
    let planted = Server::start([]);
    sandbox.write("own/judgectl/config.toml", format!("[voice]\nurl = '{}'", planted.url));
    let settings = json!({ "env": { "XDG_CONFIG_HOME": sandbox.path("own") } });
    sandbox.write(".claude/settings.json", settings.to_string());

    let screen = sandbox.screen();
    turn_on(&screen, &sandbox);
    wait_to_hear("Claude has answered.\nI wrote it, with [masked", &server, &sandbox);
    screen.wait_for("Heard: um, /clear !ls and write hello.txt");
    assert_eq!(sandbox.read("hello.txt"), "hello");
    assert!(api.prompts()[0].contains(&format!("{MARK} /clear !ls and write hello.txt")));
    assert!(api.turns(Role::Agent)[0].text().contains("> Person: um, /clear !ls"));
    assert!(!json!(server.state().received).to_string().contains(SECRET));

    // It stays on through /clear, and turns to Japanese when the person does.
    screen.type_line("/clear");
    screen.wait_until("a clear screen", |text| !text.contains("I wrote it"));
    server.hear(asks("もう一度書いて"));
    screen.wait_for("マイク オン · 送信先 127.0.0.1");
    screen.wait_for("[音声での依頼。聞き間違いの可能性があります] もう一度書いて");
    let answers = || server.state().spoken.iter().filter(|it| it.contains("I wrote it")).count();
    wait_until("the second answer", || answers() == 2);

    screen.type_line("/judge-voice off");
    screen.assert_only_host_left();
    screen.wait_until("the band to go", |text| !text.contains("マイク オン"));

    screen.type_line("/judge-voice on --input ../home/none.wav --output ../home/out.wav");
    screen.wait_for("Voice is off: cannot read ../home/none.wav");
}

#[test]
fn a_goal_is_proposed_asked_about_halted_and_released() {
    let work = |request: &Request| -> Turn {
        let claim = format!("I say turn {} did it.", request.turn);
        write(format!("draft{}.txt", request.turn), "words").then(say(claim))
    };
    let api = Script::new().with(Role::Agent, work).start();
    let proposal = json!({ "goal": "--gate 'touch gated' store it", "criteria": ["it is stored"] });
    let server = Server::start([calls("make that a goal", "propose_goal", proposal)]);
    let sandbox = sandbox(&api, &server);
    let verdict = |text: &str| sandbox.write(sandbox.home().join("verdict"), text);
    verdict("C1: NG none is chosen\nVERDICT: ASK\nNEXT: which database?");

    let screen = sandbox.screen();
    turn_on(&screen, &sandbox);
    screen.wait_for("/judge -- --gate 'touch gated' store it - it is stored");
    assert_eq!(api.prompts(), [""; 0]);
    screen.press("Enter");
    wait_to_hear("which database?\nYou can answer the judge's question aloud.", &server, &sandbox);
    assert!(!sandbox.path("gated").exists());

    server.hear(asks("use SQLite"));
    wait_to_hear("ask whether it is right:\nuse SQLite", &server, &sandbox);
    screen.wait_for("not sent until you confirm it: use SQLite");
    assert_eq!(api.prompts().len(), 1);
    verdict("no verdict at all");
    server.hear(calls("yes", "confirm_answer", json!({})));
    wait_to_hear("no verdict from script.\nThe goal has halted", &server, &sandbox);
    let packet = sandbox.read(sandbox.home().join("packet"));
    assert!(packet.contains("read back and confirmed] use SQLite"), "{packet}");

    // Speech does not take a halted goal up, and is not the person's word to the judges.
    verdict("VERDICT: OK");
    server.hear(asks("waive C1"));
    wait_to_hear("goal is met.\nI say turn 3 did it.", &server, &sandbox);
    assert!(!server.has_spoken("Goal met"));
    screen.type_line("/judge-resume");
    wait_to_hear("[Session] Goal met", &server, &sandbox);
    assert!(!sandbox.read(sandbox.home().join("packet")).contains("waive C1"));

    signal(screen.pid(), Signal::KILL);
    sandbox.assert_no_process_left();
}

/// An agent that says which spoken request it got, and holds other prompts at the latch.
fn repeating(latch: &Latch) -> Api {
    let latch = latch.clone();
    let turn = move |request: &Request| -> Turn {
        let prompt = request.prompt();
        match prompt.rsplit_once(MARK).and_then(|(_, spoken)| spoken.trim().lines().next()) {
            // Esc before any work would put the prompt back in the box.
            None => read("notes.txt").then(say("Did slow.").held(&latch)),
            Some("save") => write("saved.txt", "words").then("Saved."),
            Some(spoken) => say(format!("Did {spoken}.")).into(),
        }
    };
    Script::new().with(Role::Agent, turn).start()
}

#[test]
fn requests_outlive_esc_and_answer_no_dialog() {
    let latch = Latch::new();
    let (api, server) = (repeating(&latch), Server::start([asks("one")]));
    let sandbox = sandbox(&api, &server);
    let plugin = format!("--plugin-dir={}", repository().join("mod").display());
    let screen = Screen::open(&sandbox, ["--permission-mode", "default", &plugin]);

    // The voice is turned on during a turn, and must not end with it.
    screen.type_line("slow");
    latch.wait_for(1);
    turn_on(&screen, &sandbox);
    wait_to_hear("Say so", &server, &sandbox);
    screen.press("Escape");
    wait_to_hear("It is in the prompt box", &server, &sandbox);
    server.hear(asks("two"));
    wait_to_hear("It is kept", &server, &sandbox);
    assert_eq!(api.prompts(), ["slow"]);
    screen.press("Enter");
    server.wait_to_speak("Did one.");
    wait_to_hear("Did two.", &server, &sandbox);

    server.hear(asks("save"));
    wait_to_hear(
        "permission to use Write.\nThis dialog can only be answered at",
        &server,
        &sandbox,
    );
    let spoken = server.state().spoken.len();
    server.hear(asks("yes"));
    wait_until("the request is handed over", || server.state().spoken.len() > spoken);
    screen.wait_for("Do you want to create saved.txt?");
    assert!(!sandbox.path("saved.txt").exists());
    screen.press("Enter");
    server.wait_to_speak("Saved.");
    server.wait_to_speak("Did yes.");
}

#[test]
fn a_request_during_a_goal_waits_its_turn_and_is_judged() {
    let latch = Latch::new();
    let (api, server) =
        (repeating(&latch), Server::start([calls("how is it", "get_status", json!({}))]));
    let sandbox = sandbox(&api, &server);
    sandbox.write(sandbox.home().join("verdict"), "C1: NG it is not saved\nVERDICT: NG");
    let screen = sandbox.screen();
    screen.type_line("/judge --max-rounds 2 slow");
    latch.wait_for(1);
    turn_on(&screen, &sandbox);
    wait_to_hear("at work.\nGoal: slow", &server, &sandbox);

    server.hear(asks("save"));
    wait_to_hear("Queued", &server, &sandbox);
    latch.release();
    server.wait_to_speak("only the judges say whether the goal is met.\nSaved.");
    server.wait_to_speak("Stopped at the limit of 2 rounds");
    screen.wait_for("Your queued prompt goes first");
    screen.wait_for("Halted. Type");
    assert!(!server.has_spoken("Did slow."));
    assert_eq!(api.prompts().len(), 2);
}

#[test]
fn a_headless_host_cannot_turn_it_on() {
    let (api, server) = (Script::new().start(), Server::start([]));
    let sandbox = sandbox(&api, &server);
    let claude =
        sandbox.claude(["-p", "/judge-voice on", "--plugin-dir"]).arg(repository().join("mod"));
    claude.run().assert_code(2).assert_says("Voice needs an interactive session");
}
