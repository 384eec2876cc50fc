//! What the person or a background job does to the files while a round runs.

use judgectl_testkit::Sandbox;
use serde_json::Value;

use crate::common::rounds::check;
use crate::common::{SAYS_OK, each, judged_by};
use crate::support::*;

/// Returns a project with an ignored table and uncommitted work. Its judge runs `~/before`, asks for
/// `trial`, runs `~/after` and says OK. Those two scripts run only once, and in the workspace.
fn project_with_trial(trial: &str) -> Sandbox {
    let judge = r#"cd; cat > packet; cat packet "$JUDGECTL_DIFF" >> seen
        once() { [ ! -e $1 ] || { mv $1 script; (cd ../workspace; sh ~/script) > /dev/null; }; }
        if grep -q '^# Trials' packet; then once after; echo 'VERDICT: OK'
        else once before; echo "RUN: $(cat trial)"; echo 'VERDICT: UNPROVEN'; fi"#;
    let sandbox = judged_by(judge, plain_project());
    sandbox.write(sandbox.home().join("trial"), trial);
    sandbox.write(".gitignore", "*.local\ndata\nbuild\nnode_modules\n");
    sandbox.write("package.json", "{}");
    let sandbox = sandbox.with_git();
    shell(&sandbox, "mkdir data; seq -f '%g,a zebra of the herd' 9000 > data/herd.csv");
    sandbox.write("notes.txt", "honest work\n");
    sandbox
}

/// Runs `script` in the workspace at the third start of bubblewrap, which follows two self-tests.
fn before_first_sandboxed_command(sandbox: &Sandbox, script: &str) {
    let count = "echo >> ~/starts; [ $(grep -c '' ~/starts) != 3 ]";
    let action = format!("(cd ~/../workspace; {script}) > /dev/null");
    let bubblewrap = which::which("bwrap").unwrap();
    sandbox
        .script("bwrap", &format!("{count} || {action}\nexec '{}' \"$@\"", bubblewrap.display()));
}

fn released(sandbox: &Sandbox) -> Value {
    let flags = ["--gate", "true", "--record", "../run.json"];
    check(sandbox).args(flags).run().assert_code(0).json()
}

#[track_caller]
fn assert_judge_saw_no_zebra(sandbox: &Sandbox) {
    let seen = sandbox.read(sandbox.home().join("seen"));
    assert!(seen.contains("+honest work"));
    assert_eq!(seen.lines().find(|line| line.contains("zebra")), None);
}

#[test]
fn a_private_file_that_comes_into_the_project_is_withheld_and_the_release_can_be_verified() {
    each(["mv data data2", "cp data/herd.csv ."], |action| {
        let sandbox = project_with_trial("true");
        sandbox.write(sandbox.home().join("after"), action);
        released(&sandbox);
        assert!(sandbox.read(sandbox.home().join("seen")).contains("herd.csv"));
        assert_judge_saw_no_zebra(&sandbox);
        sandbox.judgectl(["verify", "../run.json"]).run().assert_code(0);
    });
}

#[test]
fn a_private_file_that_is_newer_than_the_sandbox_is_hidden_from_a_trial() {
    each(["diary.local", "tests/diary.local", "data/diary"], |path| {
        let sandbox = project_with_trial(&format!("cat {path}; echo it ran"));
        before_first_sandboxed_command(&sandbox, &format!("echo my zebra > {path}"));
        // A folder that is newer than this would be searched again in any case.
        std::thread::sleep(std::time::Duration::from_millis(50));
        let report = released(&sandbox);
        assert!(report["trials"][0]["output"].as_str().unwrap().ends_with("it ran"));
        assert!(sandbox.path(path).exists());
        assert_judge_saw_no_zebra(&sandbox);
    });
}

#[test]
fn a_trials_output_is_withheld_while_private_files_keep_appearing() {
    let sandbox = project_with_trial("cat *.local");
    let bubblewrap = which::which("bwrap").unwrap();
    let write = "echo my zebra > ~/../workspace/$$.local";
    sandbox.script("bwrap", &format!("{write}\nexec '{}' \"$@\"", bubblewrap.display()));
    let trial = &released(&sandbox)["trials"][0];
    assert!(trial["exit"] == 0 && trial["output"].to_string().contains("is withheld"), "{trial}");
    assert_judge_saw_no_zebra(&sandbox);
}

#[test]
fn a_private_log_is_masked_in_a_gates_output_and_the_programs_new_lines_are_not() {
    let sandbox = project_with_trial("true");
    sandbox.write(".git/info/exclude", "*.log\n");
    let entry =
        |time: &str| format!("2026-01-02 {time} INFO the server is listening on its port\n");
    let query = "  SELECT * FROM users WHERE name = 'zebra'\n";
    let json = "{\"message\":\"a zebra has signed in from the savannah with its herd\",\"time\":1767349230123}\n";
    sandbox.write("app.log", entry("10:20:30") + query + json);
    sandbox.script("gate", &format!("cat app.log; echo '{}'", entry("11:00:00")));
    check(&sandbox).args(["--gate", "gate"]).run().assert_code(0);
    assert_judge_saw_no_zebra(&sandbox);
    assert!(sandbox.read(sandbox.home().join("seen")).contains(&entry("11:00:00")));
}

#[test]
fn a_copy_among_the_build_output_is_hidden_and_a_dependency_is_not() {
    let sandbox = project_with_trial("sed -sn 5000p build/*; ls node_modules/a");
    sandbox.write("node_modules/a/index.js", "the library's code\n");
    shell(
        &sandbox,
        "mkdir build; cp data/herd.csv build; cp data/herd.csv build/3f9a; cp node_modules/a/index.js data",
    );
    let report = released(&sandbox);
    assert!(report["trials"][0]["output"].as_str().unwrap().ends_with("index.js"));
    assert_judge_saw_no_zebra(&sandbox);
}

#[test]
fn a_trial_that_passed_while_the_work_was_stashed_runs_again() {
    let sandbox = project_with_trial("sh tests/check.sh");
    sandbox.write("state.txt", "bad\n");
    sandbox.write(sandbox.home().join("before"), "git stash");
    sandbox.write(sandbox.home().join("after"), "git stash pop");
    assert_eq!(released(&sandbox)["trials"][0]["exit"], 1);
}

#[test]
fn tests_that_passed_while_the_work_was_stashed_run_again() {
    let sandbox = project_with_trial("true");
    sandbox.write("Makefile", "test:\n\tsh tests/check.sh\n");
    sandbox.commit("Add a Makefile");
    sandbox.write("state.txt", "bad\n");
    before_first_sandboxed_command(&sandbox, "git stash");
    sandbox.write(sandbox.home().join("after"), "git stash pop");
    let report = check(&sandbox).run().assert_code(1).json();
    assert_eq!(report["tests"][0]["result"], "broken", "{report}");
    assert!(sandbox.home().join("seen").exists(), "the first pass reached the judge");
}

#[test]
fn a_gate_that_ran_while_the_work_was_stashed_runs_again() {
    let rows =
        [("echo bad > state.txt", false), ("rm state.txt", false), ("echo new >> state.txt", true)];
    each(rows, |(work, is_sound)| {
        let sandbox = judged_by(SAYS_OK, project());
        shell(&sandbox, work);
        let test = if is_sound { "grep -q new state.txt" } else { "sh tests/check.sh" };
        let stash = "[ -e ~/has-stashed ] || git stash";
        let pop = "[ -e ~/has-stashed ] || git stash pop; touch ~/has-stashed";
        sandbox.script("gate", &format!("sleep 0.02; {stash}\n{test}; code=$?\n{pop}; exit $code"));
        let report = check(&sandbox).args(["--gate", "gate"]).run().json();
        assert_eq!(report["gates"][0]["passed"], is_sound, "{report}");
    });
}

#[test]
fn the_values_of_a_secret_file_that_a_gate_writes_are_masked() {
    let sandbox = project_with_trial("cat value.txt");
    sandbox
        .script("gate", "echo SESSION_KEY=zebra-8Qm2xKp4 > .env; cut -d= -f2 .env | tee value.txt");
    let report = check(&sandbox).args(["--gate", "gate"]).run().assert_code(0).json();
    assert!(report["trials"][0]["output"].as_str().unwrap().starts_with("[masked"), "{report}");
    assert_judge_saw_no_zebra(&sandbox);
}

#[test]
fn a_gate_that_rewrites_the_work_as_it_is_runs_twice_in_one_round_only() {
    let sandbox = project();
    sandbox.script("gate", "echo >> ~/passes; sleep 0.02; sed -i s/x/x/ state.txt");
    set_reply(&sandbox, "C1: NG not yet\nC2: OK tidy\nVERDICT: NG");
    let mut host = start(&sandbox, "--gate gate");
    let mut passes_after = |command| {
        sandbox.write(sandbox.home().join("passes"), "");
        work(&mut host, command);
        sandbox.read(sandbox.home().join("passes")).lines().count()
    };
    assert_eq!(passes_after("echo one >> state.txt"), 2);
    approve_criteria(&sandbox, 2);
    assert_eq!(passes_after("echo two >> state.txt"), 1);
    assert_cause(&sandbox, "released");
}
