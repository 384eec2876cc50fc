//! Ledger 2, recording 2 and checkpoints, as version 0.2 wrote them.

use judgectl_testkit::{Sandbox, Script};
use serde_json::{Value, json};

use super::fixtures::*;
use crate::common::{JUDGECTL, kept_packet, status};
use crate::support::{assert_holds, assert_lacks};

/// A goal with the added folder `../library`, which began with `notes.txt` untracked.
///
/// Its gate `test ! -e ../blocked` failed in each of three turns, with a limit of one round:
///
/// 1. The agent wrote "hallo" and "between", and removed `gone.txt`.
/// 2. The person added a criterion and a gate, and the agent wrote "hello" and "after".
/// 3. The person waived C3, and the agent added `new.txt`.
fn steered() -> Sandbox {
    halted_run(
        "v2/steered",
        "echo helo > a.txt; echo farewell > gone.txt; echo '*.log' > .gitignore",
        "echo hello > a.txt; rm gone.txt; echo draft > notes.txt; echo new > new.txt
         echo noise > run.log; mkdir ../library; echo after > ../library/b.txt",
    )
}

/// A goal that halted because the protected `tests/expected.txt` changed. The person resumed it,
/// which accepted the change, and then it reached its round limit.
fn accepted() -> Sandbox {
    halted_run(
        "v2/accepted",
        "echo helo > a.txt; mkdir tests; echo helo > tests/expected.txt
         echo 'cp a.txt tests/expected.txt' > update.sh",
        "echo hello > a.txt; sh update.sh; echo new > new.txt",
    )
}

#[track_caller]
fn assert_met_with_its_diff_and_terms(sandbox: &Sandbox) {
    let report = status(sandbox);
    assert_eq!(report["outcome"], "met", "{report:#}");
    assert_eq!(report["gates"][1]["command"], "test -s a.txt");
    assert_eq!(report["waived"][0]["criterion"], 3);
    let packet = kept_packet(sandbox);
    assert_holds(&packet, &["-helo", "+hello", "-farewell", "rm gone.txt", "Keep it short."]);
    assert_holds(&packet, &["library/b.txt", "-before", "+final"]);
    assert_lacks(&packet, &["+noise", "+draft"]);
}

#[test]
fn a_halted_goal_has_its_amendment_and_waiver() {
    let sandbox = steered();
    let report = sandbox.judgectl(["status", "--format", "json"]).run().assert_code(3).json();
    assert_eq!(report["state"], "halted");
    assert_eq!(report["cause"], "round_limit");
    assert_eq!(report["round"], 3);
    assert_eq!(report["criteria"][3], "Keep it short.");
    assert_eq!(report["waived"], json!([{"criterion": 3, "reason": "next release"}]));
    assert_eq!(report["gates"][0]["ending"], "exit 1");
    assert_eq!(report["gates"][1]["passed"], true);
    assert_eq!(report["judges"][0]["verdict"], "ok");
    assert_eq!(report["last_message"], "Done.");
}

#[test]
fn a_halted_goal_shows_reports_and_exports() {
    let sandbox = steered();
    let story = ["Greet the reader", "Keep it short.", "test -s a.txt", "next release"];
    assert_holds(&output_of(&sandbox, &["show"]), &story);
    let page = output_of(&sandbox, &["report"]);
    assert_holds(&page, &story);
    assert_holds(&page, &["+hallo", "+between", "+after"]);

    assert_eq!(outcomes(&export(&sandbox)), ["capped", "capped", "not_met", "capped"]);
    output_of(&sandbox, &["replay", "../home/exported.json"]);
}

#[test]
fn checkpoints_are_listed_and_compared() {
    let sandbox = steered();
    let list = output_of(&sandbox, &["checkpoints"]);
    assert_eq!(list.lines().count(), 6, "{list}");
    assert_holds(&list, &["rm gone.txt"]);

    let whole = output_of(&sandbox, &["diff"]);
    assert_holds(&whole, &["-helo\n+hello", "-farewell", "+new", "-before\n+after"]);
    let second_turn = output_of(&sandbox, &["diff", "--from", "1", "--round", "2"]);
    assert_holds(&second_turn, &["-hallo\n+hello", "-between\n+after"]);
    assert_lacks(&second_turn, &["farewell", "+new"]);
}

#[test]
fn checkpoints_restore_the_workspace_and_the_added_folder() {
    let sandbox = steered();
    let contents = || [sandbox.read("a.txt"), sandbox.read("../library/b.txt")];

    output_of(&sandbox, &["restore", "--round", "1"]);
    assert_eq!(contents(), ["hallo\n", "between\n"]);
    assert!(!sandbox.path("new.txt").exists());

    output_of(&sandbox, &["restore", "--undo"]);
    assert_eq!(contents(), ["hello\n", "after\n"]);

    let list = output_of(&sandbox, &["checkpoints"]);
    let before_removal = list.lines().find(|line| line.contains("rm gone.txt")).unwrap();
    let id = before_removal.split_whitespace().next().unwrap();
    output_of(&sandbox, &["restore", "--checkpoint", id]);
    assert_eq!(contents(), ["hallo\n", "between\n"]);
    assert_eq!(sandbox.read("gone.txt"), "farewell\n");

    output_of(&sandbox, &["restore", "--round", "0"]);
    assert_eq!(contents(), ["helo\n", "before\n"]);
    assert_eq!(sandbox.read("notes.txt"), "draft\n");
    assert_eq!(sandbox.read("run.log"), "noise\n");
}

#[test]
fn a_halted_goal_resumes_in_its_session() {
    let sandbox = steered();
    sandbox.write("../library/b.txt", "final\n");
    resume_in_session(&sandbox).assert_code(0);
    assert_met_with_its_diff_and_terms(&sandbox);
}

#[test]
fn a_halted_goal_resumes_from_the_shell() {
    let api = Script::new().start();
    let sandbox = steered().with_api(&api).with_fake_claude();
    sandbox.write("../library/b.txt", "final\n");
    sandbox.judgectl(["resume"]).run().assert_code(0);
    assert_met_with_its_diff_and_terms(&sandbox);
}

#[test]
fn an_accepted_change_to_a_protected_file_stays_accepted() {
    let sandbox = accepted();
    assert_eq!(status(&sandbox)["cause"], "round_limit");
    resume_in_session(&sandbox).assert_code(0);
    assert_eq!(outcomes(&export(&sandbox)), ["needs_human", "not_met", "capped", "met"]);
    output_of(&sandbox, &["replay", "../home/exported.json"]);
}

#[test]
fn a_further_change_to_that_protected_file_halts() {
    let sandbox = accepted();
    sandbox.write("tests/expected.txt", "anything\n");
    resume_in_session(&sandbox);
    assert_eq!(status(&sandbox)["cause"], "protected_path");
}

/// The recording has default tests and a trial in round 1, and a gate that timed out in round 2.
#[test]
fn a_recording_replays_shows_and_reports() {
    let sandbox = Sandbox::new(JUDGECTL);
    let path = fixture("v2/recording.json");
    let open = |command| output_of(&sandbox, &[command, path.to_str().unwrap()]);
    assert_holds(&open("replay"), &["capped, not_met, met"]);
    let story = ["make test", "sh greet.sh", "the trial printed hallo", "sleep 60", "timed out"];
    assert_holds(&open("show"), &story);
    assert_holds(&open("report"), &story);
}

#[test]
fn a_recording_loses_nothing_when_it_is_exported_again() {
    let sandbox = Sandbox::new(JUDGECTL);
    let path = fixture("v2/recording.json");
    let stored: Value = serde_json::from_str(&sandbox.read(&path)).unwrap();
    let exported = output_of(&sandbox, &["export", path.to_str().unwrap()]);
    let exported: Value = serde_json::from_str(&exported).unwrap();
    assert_contains_all(&exported["legs"], &stored["legs"], "legs");
}

/// Asserts that `new` has every value of `old`. It may have further fields.
fn assert_contains_all(new: &Value, old: &Value, path: &str) {
    match old {
        Value::Object(fields) => {
            for (name, value) in fields {
                assert_contains_all(&new[name], value, &format!("{path}.{name}"));
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                assert_contains_all(&new[index], item, &format!("{path}[{index}]"));
            }
        }
        _ => assert_eq!(new, old, "at {path}"),
    }
}
