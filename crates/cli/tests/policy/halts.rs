//! No turn is wasted, and a halt names its real cause.

use judgectl_testkit::{Role, Script, background_bash, write};

use crate::support::*;

#[test]
fn the_cap_is_exact() {
    let api = Script::new().with(Role::Agent, real_work).judges([NG]).start();
    let sandbox = project(&api);
    run(&sandbox, &["--goal", "write it", "--max-rounds", "3"])
        .run()
        .assert_code(3)
        .assert_says("A person needs");
    assert_eq!(api.prompts().len(), 3);
}

#[test]
fn a_job_that_never_ends_holds_up_no_release() {
    let turn = background_bash("sleep 600").then(write("a.txt", "a")).then("It is served.");
    let api = Script::new().agent([turn]).start();
    let sandbox = judged_by(SAYS_OK, project(&api));
    run(&sandbox, &["--goal", "serve it"]).run().assert_code(0);
    sandbox.assert_no_process_left();
}

#[test]
fn a_gate_that_cannot_start_is_told_at_once_and_halts_after_one_turn() {
    let api = Script::new().agent(["I see no such program."]).start();
    let sandbox = judged_by(SAYS_OK, project(&api));
    let output = sandbox.judgectl(["run", "--goal", "do it", "--gate", "pytset -q"]).run();
    let output = output.assert_code(5).assert_says("`pytset -q` cannot start");
    output.assert_says("/judge-amend --gate").assert_says("I see no such program.");
    assert_eq!(api.prompts().len(), 1);
}

#[test]
fn a_question_behind_a_red_gate_reaches_the_person() {
    let question = "Postgres or SQLite? Only you can decide.";
    let ask = "C1: NG no database is chosen\nVERDICT: ASK\nNEXT: choose a database";
    let api = Script::new().agent([question]).judges([ask]).start();
    let sandbox = project(&api);
    let output = sandbox.judgectl(["run", "--goal", "store it", "--gate", "test -f db"]).run();
    let output = output.assert_code(5).assert_says("`test -f db` already fails");
    output.assert_says("choose a database").assert_says(question);
    assert_eq!(api.prompts().len(), 2);
    assert!(api.turns(Role::CodexJudge)[0].prompt().contains("already failed before the agent"));
}
