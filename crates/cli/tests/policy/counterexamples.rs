//! A judge's counterexample across rounds: the agent gets it, and it spares the judges once.

use judgectl_testkit::{Api, Sandbox, Script, bash};
use serde_json::{Value, json};

use crate::support::*;

/// It holds what looks like a secret, so it passes only if it is run again exactly as written.
const SCRIPT: &str = "password=\"correct-horse-9\"\ntest ${#password} = 15 && grep -q good value";
const OBJECTS: &str = "C1: NG [T2] the value is bad\nVERDICT: NG";

/// Runs a goal on which the agent writes `values` in turn. The judge asks for two trials, and then
/// gives these `verdicts`.
fn play(values: &[&str], verdicts: &[&str], flags: &[&str]) -> (Api, Sandbox, Value) {
    let turns = values.iter().map(|value| bash(format!("echo {value} > value")));
    let api = Script::new().agent(turns).start();
    let request = format!("RUN: echo uncited\n{}", asks("RUN BOTH", SCRIPT));
    let sandbox = replying(&[&[&*request], verdicts].concat(), bare());
    let sandbox = sandbox.with_api(&api).with_fake_claude();
    sandbox.write("value", "good before");
    let report = run(&sandbox, &[&GOAL[..], flags].concat()).run().json();
    (api, sandbox, report)
}

#[test]
fn a_counterexample_that_still_fails_sends_the_agent_back_once_without_a_judge() {
    let cites = "C1: OK [T2] it passes now\nVERDICT: OK";
    let (api, sandbox, report) =
        play(&["bad", "worse", "worst", "good"], &[OBJECTS, OBJECTS, cites], &[]);
    assert_eq!(json!([report["outcome"], report["round"]]), json!(["met", 4]));

    let prompts = api.prompts();
    for prompt in &prompts[1..] {
        assert!(prompt.contains("> test ${#password} = 15 && grep -q good value"), "{prompt}");
        assert!(prompt.contains("add each counterexample to the project's tests"));
        assert!(prompt.contains("Result before your work: exit 0.") && !prompt.contains("uncited"));
    }
    let skipped = prompts.iter().map(|prompt| prompt.contains("No judge was asked"));
    assert_eq!(Vec::from_iter(skipped), [false, false, true, false]);

    // The judge was asked twice in round 1, and once in each of rounds 3 and 4.
    let packets = packets(&sandbox);
    assert_eq!(packets.len(), 4);
    assert!(packets[2].contains("T2 after the work (exit 1)") && !packets[2].contains("uncited"));
    let is_late = packets.iter().map(|packet| packet.contains("A new objection blocks now only"));
    assert_eq!(Vec::from_iter(is_late), [false, false, false, true]);
    assert_eq!(report["proof"][0]["trials"][0]["id"], "T2");
    assert_holds(&report["message"], "passed before too");
    sandbox.judgectl(["export", "-o", "../run.json"]).run().assert_code(0);
    sandbox.judgectl(["replay", "../run.json"]).run().assert_code(0);
}

#[test]
fn a_wrong_script_cannot_keep_sound_work_from_its_judges() {
    let withdraws = "C1: OK my script was wrong\nVERDICT: OK";
    each([(&[][..], 3), (&["--max-rounds", "2"], 2)], |(flags, rounds)| {
        let (_api, _sandbox, report) = play(&["fine"], &[OBJECTS, withdraws], flags);
        assert_eq!(json!([report["outcome"], report["round"]]), json!(["met", rounds]));
    });
}

#[test]
fn a_judges_trials_are_numbered_through_the_run() {
    let verdicts = [OBJECTS, &asks("RUN", "true"), "C1: OK [T3]\nVERDICT: OK"];
    let (_api, _sandbox, report) = play(&["bad", "good"], &verdicts, &[]);
    let ids = report["trials"].as_array().unwrap().iter().map(|trial| &trial["id"]);
    assert_eq!(json!(Vec::from_iter(ids)), json!(["T2", "T3"]));
}
