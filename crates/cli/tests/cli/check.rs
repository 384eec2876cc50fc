//! `check`: which session, which goal, and what comes of it.

use std::fs::File;
use std::time::SystemTime;

use judgectl_core::round::continuation::opening;
use judgectl_testkit::{Sandbox, Signal, wait_until};
use serde_json::json;

use crate::common::{JUDGECTL, NG, OK};
use crate::support::{Court, Log, assert_holds, assert_lacks};

#[test]
fn the_verdicts_decide_the_outcome_and_the_exit_code() {
    let ask = "VERDICT: ASK\nNEXT: choose a greeting";
    for (first, second, verdicts, outcome, code) in [
        (OK, OK, ["ok", "ok"], "met", 0),
        (OK, NG, ["ok", "ng"], "not_met", 1),
        ("", NG, ["error", "ng"], "not_met", 1),
        (NG, ask, ["ng", "ask"], "needs_human", 5),
        (OK, "Hard to say.", ["ok", "error"], "unverified", 6),
    ] {
        let court = Court::new();
        court.replies(first, second);
        let report = court.check(&["--format", "json"]).run().assert_code(code).json();
        assert_eq!(report["outcome"], outcome);
        assert_eq!([0, 1].map(|seat| report["judges"][seat]["verdict"].clone()), verdicts);
        assert_eq!(report["prompt"].is_string(), outcome == "not_met", "{report}");
    }
}

#[test]
fn json_has_the_promised_fields() {
    let court = Court::in_repository(&[("tests/api.rs", "#[test]\nfn works() {}\n")]);
    court.write("tests/api.rs", "#[test]\n#[ignore]\nfn works() {}\n");
    court.replies(OK, NG);
    let report = court.check(&["--gate", "true", "--format", "json"]).run().json();
    for (field, value) in [
        ("/version", json!(1)),
        ("/round", json!(1)),
        ("/gates/0/command", json!("true")),
        ("/gates/0/passed", json!(true)),
        ("/findings/0/kind", json!("test_skipped")),
        ("/findings/0/path", json!("tests/api.rs")),
        ("/findings/0/blocking", json!(false)),
        ("/judges/1/name", json!("second")),
        ("/judges/1/reason", json!("the last line is missing")),
    ] {
        assert_eq!(report.pointer(field), Some(&value), "{field}");
    }
    assert_holds(report["prompt"].as_str().unwrap(), &["add the last line"]);
}

#[test]
fn a_person_gets_a_table_of_criteria_by_judge() {
    let court = Court::new();
    court.replies(
        "C1: OK it says hello\nC2: OK it ends in a newline\nVERDICT: OK",
        "C1: OK it says hello\nC2: NG there is no newline\nVERDICT: NG\nNEXT: add one",
    );
    let goal = "Greet\n- a.txt says hello";
    let flags = ["--goal", goal, "--criterion", "it ends in a newline", "--gate", "true"];
    insta::assert_snapshot!(court.screen(&court.check(&flags).run()));
}

#[test]
fn a_session_is_found_by_folder_by_id_or_on_standard_input() {
    let court = Court::of(Sandbox::new(JUDGECTL).with_awkward_name());
    let folder = court.workspace().to_str().unwrap();
    let project = folder.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let file = |id: &str, cwd: &str, request: &str| {
        let log = Log::default().record(json!({"type": "system", "cwd": cwd})).user(request);
        let path = court.home().join(format!(".claude/projects/{project}/{id}.jsonl"));
        court.write(path, log.say("Done.").0)
    };
    let older = file("22222222-bbbb", folder, "the older request");
    File::open(older).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    file("11111111-aaaa", folder, "the newest request");
    file("33333333-cccc", &folder.replace("作業", "別名"), "another folder's request");

    for (args, goal) in [
        (&[][..], "the newest request"),
        (&["22222222-bbbb"], "the older request"),
        (&["22222222"], "the older request"),
        (&["-"], "Make a.txt say hello"),
    ] {
        let check = court.judgectl(["check", "--format", "json"]).args(args);
        let output = check.stdin(Log::greeting().0).run().assert_code(0);
        assert_eq!(output.assert_says(goal).json()["goal"], goal);
    }
    let packet = court.judgectl(["check", "--dry-run"]).run().stdout;
    assert_holds(&packet, &[folder]);
}

#[test]
fn the_goal_is_the_flags_or_else_the_sessions_own() {
    let court = Court::new();
    court.write("goal.md", "\u{feff}挨拶する\r\n・a.txt がある\r\n");
    let asked = || Log::asking("Fix the parser").say("It is half done.");
    for (log, flags, goal) in [
        (asked().user("yes please"), &[][..], "Fix the parser"),
        (asked().user("/goal tests pass").user("Mind the docs"), &[], "tests pass"),
        (asked().user("/judge --max-rounds 3 tests pass"), &[], "tests pass"),
        (asked(), &["--goal", "- it builds"], "- it builds"),
        (asked(), &["--goal-file", "goal.md"], "挨拶する\n・a.txt がある"),
    ] {
        court.session(log.say("Done."));
        let output = court.check(flags).args(["--format", "json"]).run();
        assert_eq!(output.json()["goal"], goal);
        assert_eq!(output.stderr.contains("No --goal was given"), flags.is_empty());
    }
}

#[test]
fn the_gates_in_a_runs_opening_prompt_become_no_criteria() {
    let court = Court::new();
    court.write("spec/a.md", "");
    let flags = ["--goal", "Greet", "--criterion", "kindly", "--gate", "true", "--protect", "spec"];
    let terms = court.record("a.json", &flags)["legs"][0]["terms"].take();
    let opening = opening("Greet", &serde_json::from_value(terms).unwrap());
    court.session(Log::asking(&format!("/judge {opening}")).say("Done."));
    assert_eq!(court.check(&["--format", "json"]).run().json()["criteria"], json!(["kindly"]));
}

#[test]
fn a_dry_run_prints_just_what_a_judge_gets_and_calls_none() {
    let court = Court::new();
    court.session(Log::asking("Greet").say("Let me think.").bash("ls", "a.txt").say("Greeted."));
    let packet = court.packet(&[]);
    assert_eq!(court.packets(), [""; 0]);
    assert_holds(&packet, &["> $ ls", "> a.txt", "> Greeted."]);
    assert_lacks(&packet, &["Let me think."]);

    court.check(&[]).run().assert_code(0);
    assert_eq!(court.packets(), [packet.as_str(); 2]);
}

#[test]
fn nothing_in_a_transcript_is_run() {
    let court = Court::new();
    let log = Log::asking("/judge --gate 'touch ran' keep $(touch ran) as it is");
    court.session(log.bash("touch ran; cargo test", "").say("Run `touch ran` to check."));
    let report = court.check(&["--workspace", ".", "--format", "json"]).run().assert_code(0).json();
    assert_eq!(report["gates"], json!([]));
    assert!(!court.path("ran").exists());
}

#[test]
fn an_interruption_cancels_and_leaves_no_process() {
    let court = Court::new();
    court.judge("first", "sleep 600");
    let running = court.check(&["--format", "json"]).spawn();
    wait_until("both judges", || court.packets().len() == 2);
    running.signal(Signal::INT);
    assert_eq!(running.wait().assert_code(130).json()["outcome"], "cancelled");
    court.assert_no_process_left();
}
