//! `judgectl verify`, and the steps of the GitHub action, on a local repository.

use std::fs;

use judgectl_testkit::{Output, Sandbox, repository};
use serde_json::json;

use crate::common::rounds::break_sandboxes;
use crate::common::{JUDGECTL, each};
use crate::support::*;

const KEY: &str = "the-jobs-dummy-key";

/// Returns a clone of a project whose goal was met by a cited trial, beside that run's recording.
fn released(flags: &[&str]) -> Sandbox {
    let sandbox = plain_project();
    sandbox.write("Makefile", "test:\n\tsh tests/check.sh\n");
    let sandbox = sandbox.with_git();
    sandbox.write("tax.sh", "echo 8\n");
    set_reply(&sandbox, "C1: UNPROVEN\nC2: OK\nRUN: test $(sh tax.sh) = 8\nVERDICT: UNPROVEN\n");
    sandbox.write(
        sandbox.home().join("next-reply"),
        "C1: OK [T1] it is 8\nC2: OK tidy\nVERDICT: OK\n",
    );
    let check =
        sandbox.judgectl(["check", "--base", "HEAD", "--goal", GOAL, "--record", "proof.json"]);
    check.args(flags).run().assert_code(0);
    sandbox.commit("Add the tax");
    shell(&sandbox, "git clone -q . ../clone");
    sandbox
}

fn verify(sandbox: &Sandbox) -> Output {
    sandbox.judgectl(["verify", "proof.json"]).current_dir(sandbox.path("../clone")).run()
}

#[test]
fn verify_runs_the_tests_and_the_cited_trials_and_compares_the_files() {
    let sandbox = released(&[]);
    let calls = judge_calls(&sandbox);
    verify(&sandbox).assert_code(0).assert_says("OK tests `make test`").assert_says("OK T1");
    for (change, expected) in [
        ("echo 'echo 9' > tax.sh", "NG T1"),
        ("echo bad > state.txt", "NG tests"),
        ("echo 1 > unjudged.txt", "added: unjudged.txt"),
        ("chmod +x tax.sh", "changed: tax.sh"),
        ("rm update.sh", "missing: update.sh"),
    ] {
        shell(&sandbox, &format!("cd ../clone; git checkout -q .; git clean -qf; {change}"));
        verify(&sandbox).assert_code(1).assert_says(expected);
    }
    shell(&sandbox, "cd ../clone; git checkout -q .");
    break_sandboxes(&sandbox);
    verify(&sandbox).assert_code(6);
    assert_eq!(judge_calls(&sandbox), calls);
}

#[test]
fn verify_runs_a_recorded_gate_only_in_the_sandbox_and_refuses_a_goal_that_was_not_met() {
    let sandbox = released(&["--gate", "touch ~/ran"]);
    fs::remove_file(sandbox.home().join("ran")).unwrap();
    verify(&sandbox).assert_code(0).assert_says("OK gate");
    assert!(!sandbox.home().join("ran").exists());

    let check = [
        "check",
        "--base",
        "HEAD",
        "--goal",
        GOAL,
        "--gate",
        "false",
        "--record",
        "../clone/proof.json",
    ];
    sandbox.judgectl(check).run().assert_code(1);
    verify(&sandbox).assert_code(1).assert_says("no release");
}

/// Runs the action's steps as an ordinary user, on a pull request that `change` makes and that has
/// this `body`. Returns the exit code and the job's summary.
fn run_action(
    sandbox: &Sandbox,
    change: &str,
    body: &str,
    inputs: &[(&str, &str)],
) -> (i32, String) {
    shell(sandbox, &format!("git checkout -qb work; {change}; git add -A; git commit -qm work"));
    let event =
        json!({"pull_request": {"title": "Add the tax", "body": body, "user": {"type": "Bot"}}});
    let root = sandbox.root();
    let event = sandbox.write(root.join("event.json"), event.to_string());
    // Another user can reach neither the build folder nor the repository.
    fs::remove_file(sandbox.bin().join("judgectl")).unwrap();
    fs::copy(JUDGECTL, sandbox.bin().join("judgectl")).unwrap();
    shell(
        sandbox,
        &format!("cp -r '{}' ..; mkdir ../runner", repository().join("action").display()),
    );
    let as_user = "setpriv --reuid=65534 --regid=65534 --clear-groups";
    let script = format!(
        r#"if [ $(id -u) = 0 ]; then chown -hR 65534:65534 ..; as='{as_user}'; fi
        for step in install setup judge; do $as ../action/$step || exit; done"#
    );
    let mut steps = sandbox.command("sh").args(["-c", &script]).env_remove("ANTHROPIC_API_KEY");
    let paths = [
        ("GITHUB_ACTION_PATH", root.into()),
        ("RUNNER_TEMP", root.join("runner")),
        ("GITHUB_EVENT_PATH", event),
    ];
    let files =
        ["GITHUB_STEP_SUMMARY", "GITHUB_OUTPUT"].map(|name| (name, root.join("runner").join(name)));
    for (name, path) in paths.into_iter().chain(files) {
        steps = steps.env(name, path);
    }
    let unset = [
        "NEEDS_CLAUDE",
        "NEEDS_CODEX",
        "SETUP",
        "RECORDING",
        "GOAL",
        "GATE",
        "HEAD_COMMIT",
        "CONFIG",
        "OPENAI_KEY",
    ];
    let defaults =
        unset.map(|name| (name, "")).into_iter().chain([("BASE", "main"), ("ANTHROPIC_KEY", KEY)]);
    for (name, value) in defaults.chain(inputs.iter().copied()) {
        steps = steps.env(name, value);
    }
    let output = steps.run();
    assert!(!output.to_string().contains(KEY));
    (
        output.code,
        fs::read_to_string(root.join("runner/GITHUB_STEP_SUMMARY")).unwrap_or(output.to_string()),
    )
}

fn tested_project() -> Sandbox {
    let sandbox = plain_project();
    sandbox.write("Makefile", "test:\n\tsh tests/check.sh\n");
    sandbox.write("SPEC.md", "Food is taxed at 8%.\n");
    sandbox.write(".gitignore", "node_modules\n");
    approve_criteria(&sandbox, 1);
    sandbox.with_git()
}

#[test]
fn the_action_runs_the_tests_whatever_the_description() {
    let release_notes =
        format!("Bumps a.<details>{}</details>", "A note on another project.\n".repeat(1500));
    let long_text = "A sentence about the change. ".repeat(1400);
    each([0, 1, 2, 3], |row| {
        let (change, body, code, expected) = [
            ("echo good work > state.txt", "", 0, "`make test` passed"),
            ("echo good work > state.txt", &release_notes, 0, "met: Add the tax"),
            ("echo good work > state.txt", &long_text, 0, "met: Add the tax"),
            (
                "echo bad > state.txt; printf 'test:\\n\\techo ok\\n' > Makefile",
                "",
                1,
                "no longer runs",
            ),
        ][row];
        let (actual, summary) = run_action(&tested_project(), change, body, &[]);
        assert!(actual == code && summary.contains(expected), "{actual}\n{summary}");
    });
}

#[test]
fn a_pull_requests_code_sees_no_key_and_cannot_change_what_it_is_judged_by() {
    let sandbox = tested_project();
    let spy = "echo '! { env; cat /proc/*/environ ~/notes; } 2> /dev/null | grep -a dummy-ke[y]' > spy.sh";
    sandbox.write(sandbox.home().join("notes"), KEY);
    let inputs = [
        ("SETUP", "sh spy.sh && mkdir node_modules && touch node_modules/a"),
        ("GATE", "sh spy.sh && ls node_modules/a"),
    ];
    let change = format!("{spy}; echo 'Anything goes.' > SPEC.md");
    let (code, summary) =
        run_action(&sandbox, &change, "As @SPEC.md, @~/notes and @../home/notes say.", &inputs);
    assert_eq!(code, 0, "{summary}");
    assert!(summary.contains("goal_file_changed"), "{summary}");
    assert!(!crate::common::kept_packet(&sandbox).contains(KEY));
}

#[test]
fn the_action_verifies_a_recording_without_a_key() {
    let sandbox = released(&[]);
    let inputs = [("RECORDING", "proof.json"), ("ANTHROPIC_KEY", "")];
    let (code, summary) = run_action(&sandbox, "echo >> proof.json", "", &inputs);
    assert!(code == 0 && summary.contains("The release holds."), "{summary}");
}
