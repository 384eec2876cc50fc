//! No restore or undo loses a file of the person's.

use std::path::{Path, PathBuf};

use judgectl_testkit::{FakeHost, Output, Sandbox};

use crate::common::{JUDGECTL, status};
use crate::support::*;

/// Has the agent meet a goal with `command`, and returns the run's id.
fn finished_run(sandbox: &Sandbox, command: &str) -> String {
    work(&mut start(sandbox, ""), command);
    assert_cause(sandbox, "released");
    status(sandbox)["run"].as_str().unwrap().to_owned()
}

fn restore(sandbox: &Sandbox, args: &str) -> Output {
    sandbox.judgectl(["restore"]).args(args.split(' ')).run()
}

/// Restores with a limit on the size of files, which fails a write as a full disk does.
fn restore_on_full_disk(sandbox: &Sandbox, args: &str) -> Output {
    let script = format!("trap '' XFSZ; ulimit -f 1000; exec \"$0\" restore {args}");
    sandbox.command("sh").args(["-c", &script, JUDGECTL]).run()
}

/// Returns the folder in which `output` says that files are kept.
pub fn kept_folder(output: &str) -> PathBuf {
    let (_, rest) = output.split_once("are kept in ").expect(output);
    rest.split_once(" until you").unwrap().0.into()
}

/// Lets the run in `folder` expire, and starts another goal, which prunes it.
fn prune(sandbox: &Sandbox, folder: &Path) {
    for _ in 0..2 {
        let script = "find \"$0\" -exec touch -t 202001010000 {} +";
        sandbox.command("sh").args(["-ec", script]).arg(folder).run().assert_code(0);
        finished_run(sandbox, "echo more >> later.txt");
    }
    assert!(!folder.join("ledger.jsonl").exists() && !folder.join("snapshots").exists());
}

#[test]
fn an_ignored_file_that_the_agent_moved_outlasts_a_restore_and_pruning() {
    let sandbox = plain_project();
    sandbox.write(".gitignore", "/data\n.env\n");
    sandbox.write("backend/.gitignore", "local.ini\n");
    let sandbox = sandbox.with_git();
    let moves = [
        ("data/survey.csv", "fixtures/survey.csv"),
        (".env", "config/app.conf"),
        ("backend/local.ini", "api/local.ini"),
        ("data/answers.txt", "update.sh"),
        ("data/notes.txt", "notes-copy.txt"),
    ];
    moves.iter().for_each(|(from, _)| drop(sandbox.write(from, format!("only copy of {from}\n"))));
    let mut host = start(&sandbox, "");
    work(
        &mut host,
        "mkdir fixtures config; mv data/survey.csv fixtures/; mv .env config/app.conf
         git mv backend api; mv data/answers.txt update.sh
         cat data/notes.txt > notes-copy.txt; rm data/notes.txt",
    );
    host.type_line("/judge-stop");

    let kept = kept_folder(&restore(&sandbox, "--round 0").assert_code(0).stdout);
    prune(&sandbox, kept.ancestors().nth(2).unwrap());
    for (from, to) in moves {
        let places = [sandbox.path(to), kept.join(to)];
        let found = places.map(|place| std::fs::read_to_string(place).unwrap_or_default());
        assert!(found.contains(&format!("only copy of {from}\n")), "{from} is lost");
    }
}

#[test]
fn an_undo_keeps_what_the_person_wrote_after_the_restore() {
    let sandbox = project();
    finished_run(&sandbox, "echo agent > new.txt");
    restore(&sandbox, "--round 0").assert_code(0);
    shell(&sandbox, "echo mine > new.txt; echo mine > thesis.txt");
    let kept = kept_folder(&restore(&sandbox, "--undo").assert_code(0).stdout);
    assert_eq!(sandbox.read("new.txt"), "agent\n");
    assert_eq!(["new.txt", "thesis.txt"].map(|name| sandbox.read(kept.join(name))), ["mine\n"; 2]);
}

#[test]
fn a_restore_on_a_full_disk_says_what_it_changed_and_a_retry_can_be_undone() {
    let sandbox = project();
    sandbox.write("large.txt", "text\n".repeat(400_000));
    finished_run(&sandbox, "echo small > large.txt");
    shell(&sandbox, "echo mine >> state.txt; echo mine > draft.txt");

    restore_on_full_disk(&sandbox, "--round 0")
        .assert_code(2)
        .assert_says("cut short. Changed: 2. Not restored: 1\n  draft.txt\n  state.txt\n")
        .assert_says("free space")
        .assert_says("Repeat the command");
    sandbox.write("between.txt", "mine\n");
    restore(&sandbox, "--round 0").assert_code(0);
    assert_eq!(sandbox.read("large.txt").len(), 2_000_000);

    restore(&sandbox, "--undo").assert_code(0);
    let files =
        ["large.txt", "state.txt", "draft.txt", "between.txt"].map(|name| sandbox.read(name));
    assert_eq!(files, ["small\n", "good\nmine\n", "mine\n", "mine\n"]);
}

#[test]
fn repeating_an_undo_that_was_cut_short_finishes_it() {
    let sandbox = project();
    finished_run(&sandbox, "yes | head -c 2000000 > large.txt; echo agent > small.txt");
    restore(&sandbox, "--round 0").assert_code(0);
    restore_on_full_disk(&sandbox, "--undo").assert_code(2).assert_says("cut short");
    restore(&sandbox, "--undo").assert_code(0);
    assert!(sandbox.path("large.txt").exists() && sandbox.path("small.txt").exists());
    restore(&sandbox, "--undo").assert_code(0);
    assert!(!sandbox.path("large.txt").exists() && !sandbox.path("small.txt").exists());
}

#[test]
fn a_restore_that_changes_nothing_leaves_the_undo_alone() {
    let sandbox = project();
    finished_run(&sandbox, "echo agent > new.txt; echo A=1 > .env");
    restore(&sandbox, "--round 0").assert_code(0);
    restore(&sandbox, "--round 0").assert_code(0).assert_says("Nothing to restore");
    restore(&sandbox, "--undo").assert_code(0);
    assert_eq!(sandbox.read("new.txt"), "agent\n");
}

#[test]
fn an_older_run_is_not_restored_under_another_runs_agent() {
    let sandbox = project();
    let older = finished_run(&sandbox, "echo first > first.txt");
    let mut host = FakeHost::open(&sandbox);
    set_goal(&mut host, "");
    agent_runs(&mut host, "echo second > second.txt");
    let newer = status(&sandbox)["run"].as_str().unwrap().to_owned();

    let args = format!("--round 0 {older}");
    restore(&sandbox, &args).assert_code(2).assert_says(&format!("run {newer} is at work"));
    assert!(sandbox.path("first.txt").exists() && sandbox.path("second.txt").exists());

    host.stop("Done.");
    let kept = kept_folder(&restore(&sandbox, &args).assert_code(0).stdout);
    assert_eq!(sandbox.read(kept.join("second.txt")), "second\n");
}

#[test]
fn more_files_than_a_snapshot_takes_are_restored_and_ctrl_c_says_how_far_it_got() {
    let sandbox = project();
    finished_run(&sandbox, "echo agent > new.txt");
    shell(&sandbox, "mkdir flood; cd flood; seq 20001 | xargs touch");

    // The first file to go is the sign that the restore has begun to write.
    let script = "(while [ -e flood/1 ] && kill -0 $$; do :; done; kill -INT $$) &
        exec \"$0\" restore --round 0";
    let interrupted = sandbox.command("sh").args(["-c", script, JUDGECTL]).run();
    interrupted.assert_code(130).assert_says("cut short").assert_says("  flood/1\n");

    restore(&sandbox, "--round 0").assert_code(0);
    assert!(!sandbox.path("flood").exists() && !sandbox.path("new.txt").exists());
}
