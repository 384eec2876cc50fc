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
fn a_private_log_is_masked_in_a_gates_output_and_a_programs_saved_output_is_not() {
    let sandbox = project_with_trial("true");
    sandbox.write(".git/info/exclude", "*.log\n");
    let times = ["1/2/2027 9:11:01 AM", "2026-12-01 10:01", "10時11分01秒", "time=1767349230123"];
    for (number, time) in times.into_iter().enumerate() {
        let entry =
            format!("{time} zebra {number} signed in\n  ValueError: zebra {number} has no card\n");
        sandbox.write(format!("{number}.log"), entry.repeat(2));
    }
    let summary = "src/shop.rs:12:34 has a warning\n42 tests passed in 0.52s\n";
    sandbox.write("tests.log", summary);
    sandbox.script("gate", "cat *.log; tail -n 1 0.log; echo '2026-12-02 11:00 a user signed in'");
    check(&sandbox).args(["--gate", "gate"]).run().assert_code(0);
    assert_judge_saw_no_zebra(&sandbox);
    let seen = sandbox.read(sandbox.home().join("seen"));
    assert!(summary.lines().chain(["11:00 a user"]).all(|line| seen.contains(line)), "{seen}");
}

#[test]
fn a_copy_among_the_build_output_is_hidden_and_a_dependency_is_not() {
    let sandbox =
        project_with_trial("sed -sn 5000p build/* node_modules/herd.csv; ls node_modules/a");
    sandbox.write("node_modules/a/index.js", "the library's code\n");
    shell(&sandbox, "mkdir build; cp data/herd.csv build; cp data/herd.csv build/3f9a");
    shell(&sandbox, "cp data/herd.csv node_modules; cp node_modules/a/index.js data");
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
fn a_gate_that_stashes_the_work_itself_releases_nothing() {
    let sandbox = judged_by(SAYS_OK, project());
    sandbox.write("state.txt", "bad\n");
    let gate =
        "sleep 0.02; git stash --keep-index; sh tests/check.sh; code=$?; git stash pop; exit $code";
    sandbox.script("gate", gate);
    let output = check(&sandbox).args(["--gate", "gate"]).run().assert_code(6);
    assert_eq!(output.assert_says("stashes them").json()["cause"], "files_moving");
    assert_eq!(sandbox.read("state.txt"), "bad\n");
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
