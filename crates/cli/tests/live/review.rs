//! The review of answers given outside a goal.

use judgectl_testkit::{Fault, Role, Script, Turn, bash};

use crate::common::*;

const GUESS: &str = "VERDICT: NG \"should be\" is a guess\nNEXT: read the config";

#[test]
fn a_guess_is_sent_back_and_the_checked_answer_passes() {
    let turns = [Turn::from("It should be 8080."), bash("cat port.txt").then("It is 9090.")];
    let api = Script::new().agent(turns).claude_judge([GUESS, "VERDICT: OK"]).start();
    let sandbox = sandbox(&api);
    sandbox.config("review = true\ngates = [\"touch gate-ran\"]\nextra_review_rules = [\"It apologises twice.\"]");
    sandbox.write("port.txt", "9090");
    headless(&sandbox, "Which port does it use?").run().assert_says("It is 9090.");

    assert!(api.prompts()[1].contains("\"should be\" is a guess"));
    let requests = api.turns(Role::ClaudeJudge);
    assert!(
        requests.len() == 2
            && requests[0].model.contains("haiku")
            && api.requests(Role::CodexJudge).is_empty()
    );
    for (request, parts) in requests
        .iter()
        .zip([["It should be 8080.", "It made none."], ["It is 9090.", "$ cat port.txt"]])
    {
        let packet = request.prompt();
        assert!(
            parts
                .iter()
                .chain(&["Which port does it use?", "It apologises twice."])
                .all(|part| packet.contains(part)),
            "{packet}"
        );
    }
    assert!(!sandbox.path("gate-ran").exists());

    sandbox.judgectl(["export", "-o", "review.json"]).run().assert_code(0);
    sandbox.judgectl(["replay", "review.json"]).run().assert_code(0).assert_says("not_met, met");
}

#[test]
fn a_judge_that_always_objects_stops_after_two_for_each_request() {
    let api = Script::new().agent(["It should be 8080."]).claude_judge([GUESS]).start();
    let sandbox = sandbox(&api);
    let screen = sandbox.screen();
    screen.type_line("/judge-review on");
    screen.wait_for("reviewed by haiku (127.0.0.1, API key)");
    screen.type_line("Which port?");
    screen.wait_for("sent back twice already");
    assert_eq!(api.prompts().len(), 3);

    screen.type_line("/judge-review off");
    screen.wait_for("Answers are not reviewed");
    screen.type_line("And the host?");
    screen.wait_until("the answer", |text| {
        text.rsplit("And the host?").next().is_some_and(|after| after.contains("8080"))
    });
    screen.assert_only_host_left();
    assert_eq!(api.turns(Role::ClaudeJudge).len(), 3);
}

#[test]
fn if_the_judge_fails_the_answer_stands_and_the_screen_says_so() {
    let api = Script::new().agent(["It should be 8080."]).claude_judge([Fault::NoCredit]).start();
    let sandbox = sandbox(&api);
    sandbox.config("review = true");
    let screen = sandbox.screen();
    screen.type_line("Which port?");
    screen.wait_for("it was NOT reviewed");
    screen.wait_for("Credit balance is too low");
    assert_eq!(api.prompts().len(), 1);
}
