//! What is kept of a long session.

use super::*;

#[test]
fn a_long_session_keeps_its_failure_and_its_last_command() {
    let failure = ran("cargo test -p lost | cat", CARGO.failed);
    let runs = (0..500).map(|n| ran(&format!("cargo test case_{n}"), CARGO.passed));
    let reads = (0..100).map(|_| read("a.rs", &"line\n".repeat(1000)));
    let activity = activity([failure].into_iter().chain(runs).chain(reads));
    assert_eq!((activity.checks.len(), activity.checks_left_out), (40, 461));
    assert_eq!((activity.checks[0].result, &*activity.checks[0].output), (Failed, CARGO.failed));
    assert_eq!((activity.steps.len(), activity.steps_left_out), (40, 561));
    assert_eq!(activity.steps[0].call, "$ cargo test case_499");
    assert_eq!(activity.steps[1].output.len(), 5000);
}

#[test]
fn a_long_session_keeps_the_first_request_and_counts_what_it_drops() {
    let prompts = (0..500).map(|n| LogEvent::Prompt(format!("{n}: {}", "word ".repeat(400))));
    let Activity { prompts, prompts_left_out, .. } = activity(prompts);
    assert!(prompts[0].starts_with("0: ") && prompts.last().unwrap().starts_with("499: "));
    assert!(prompts_left_out > 0 && prompts.len() + prompts_left_out == 500);
}

#[test]
fn the_goal_is_the_one_set_or_the_latest_request() {
    let prompts = ["Old task", "Fix the parser", "Yes, go ahead!", "続けてください"];
    let prompts = prompts.map(|prompt| LogEvent::Prompt(prompt.into()));
    let session = digest([&[LogEvent::Message("Done".into())], &prompts[..]].concat());
    assert_eq!(session.requests.last().unwrap().text, "Fix the parser");
    assert_eq!(session.activity.final_message, "");
    let goal = "長い目標\n".repeat(9000);
    assert_eq!(
        digest([&[LogEvent::Goal(goal.clone())], &prompts[..]].concat()).goal.unwrap(),
        goal
    );
}

#[test]
fn edits_become_bounded_hunks() {
    let steps = [edit("a.rs", "", "x\ny\n"), edit("a.rs", "x\ny", "x\nz"), edit(".env", "", "A=b")];
    let edits = digest(steps).edits;
    assert_eq!((&*edits[0].path, &edits[0].patch), (".env", &None));
    assert_eq!(edits[1].kind, ChangeKind::Added);
    let hunks = "@@ -0,0 +1,2 @@\n+x\n+y\n@@ -1,2 +1,2 @@\n x\n-y\n+z\n";
    assert_eq!(edits[1].patch.as_deref(), Some(hunks));

    let files = (0..300).map(|n| edit(&format!("{n}.rs"), "a", "b"));
    let edits = digest(files.chain((0..3000).map(|n| edit("z.rs", "a", &n.to_string())))).edits;
    let patch = edits[199].patch.as_deref().unwrap();
    assert!(edits.len() == 200 && patch.len() <= 48 * 1024 && patch.ends_with("+2999\n"));
    assert!(patch.starts_with("\\ Some edits to this file are left out\n"));
}
