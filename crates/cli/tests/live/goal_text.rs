//! The agent gets the person's words once and unchanged, although the host expands a skill's text.

use judgectl_testkit::{Api, Role, Sandbox, Script};

use crate::common::*;

/// Everything that the host substitutes, escapes or runs in a skill.
const SPECIAL_TEXT: &str =
    "$0 $1 $ARGUMENTS $label ${CLAUDE_SESSION_ID} `a` !`touch ran` \"q\" it's <tags> 日本語";
const COMMANDS: [&str; 3] = ["judge", "judge-amend", "judge-resume"];

/// Returns the words to type after a command. They mention a file that is named after the command.
fn words_for(command: &str) -> String {
    format!("only-in-{command}: {SPECIAL_TEXT} @{command}.txt end")
}

/// Creates a project in which every turn ends in a halt, so that each command starts one turn.
fn project() -> (Api, Sandbox) {
    let api = Script::new().with(Role::Agent, real_work).start();
    let sandbox = sandbox(&api);
    let judge = scripted_seat("script", &format!("cat > ~/packet; echo '{NG}'"), "3m");
    sandbox.config(&format!("max_rounds = 1\n{judge}"));
    for command in COMMANDS {
        sandbox.write(format!("{command}.txt"), format!("content of {command}.txt"));
    }
    (api, sandbox)
}

#[track_caller]
fn assert_delivered_once(api: &Api, sandbox: &Sandbox, command: &str) {
    let start = format!("only-in-{command}:");
    let turns = api.turns(Role::Agent);
    let request = turns.iter().find(|request| request.prompt().contains(&start)).unwrap();
    let prompt = request.prompt();
    assert!(prompt.contains(&words_for(command)), "{prompt}");
    assert_eq!(prompt.matches(&start).count(), 1, "{prompt}");
    assert!(prompt.contains("judgectl is on (Unless"), "{prompt}");
    assert!(request.text().contains(&format!("content of {command}.txt")), "{prompt}");
    assert!(!sandbox.path("ran").exists());
}

#[test]
fn a_headless_agent_gets_each_text_once_and_check_finds_the_goal() {
    let (api, sandbox) = project();
    let sandbox = sandbox.with_team_plan();
    for command in COMMANDS {
        let line = format!("/{command} {}", words_for(command));
        headless(&sandbox, &line).args((command != "judge").then_some("--continue")).run();
        assert_delivered_once(&api, &sandbox, command);
    }

    sandbox.write(sandbox.home().join("packet"), "");
    let output = sandbox.judgectl(["check"]).run();
    let packet = kept_packet(&sandbox);
    assert!(packet.contains(&words_for("judge")), "{output}\n{packet}");
    assert!(!packet.contains("Task:"), "{packet}");
}

#[test]
fn an_agent_on_screen_gets_each_text_once() {
    let (api, sandbox) = project();
    let screen = sandbox.screen();
    for (earlier_turns, command) in COMMANDS.into_iter().enumerate() {
        screen.type_line(&format!("/{command} {}", words_for(command)));
        // The host queues the next command if this turn has not ended yet.
        screen.wait_until("the turn", |_| api.prompts().len() > earlier_turns);
        assert_delivered_once(&api, &sandbox, command);
    }
}
