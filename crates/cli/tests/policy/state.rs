//! The state folder: full, torn, newer than we are, private, and pruned.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use judgectl_testkit::{Api, Role, Sandbox, Script, bash};
use serde_json::Value;

use crate::support::*;

/// A goal that stopped at its cap after one round, and would be met now. With its ledger.
fn capped() -> (Api, Sandbox, Value, PathBuf) {
    let api = Script::new().with(Role::Agent, real_work).start();
    let sandbox = judged_by(SAYS_OK, project(&api));
    let flags = ["--goal", "write it", "--max-rounds", "1", "--gate", "test -e ../mended"];
    let report = settled(&sandbox, run(&sandbox, &flags).run(), 3);
    sandbox.write("../mended", "");
    let ledger = runs(&sandbox)[0].join("ledger.jsonl");
    (api, sandbox, report, ledger)
}

#[test]
fn a_goal_that_cannot_be_stored_is_refused_before_any_turn() {
    let api = Script::new().start();
    let sandbox = judged_by(SAYS_OK, project(&api));
    let in_the_way = sandbox.write(state_folder(&sandbox), "a file");
    for command in [run(&sandbox, &GOAL), check(&sandbox), headless(&sandbox, "/judge write it")] {
        command.run().assert_code(2).assert_says("XDG_STATE_HOME");
    }

    fs::remove_file(in_the_way).unwrap();
    fillable(&sandbox);
    sandbox.write("../full", "");
    headless(&sandbox, "/judge write it").run().assert_code(2).assert_says("File too large");
    assert!(api.prompts().is_empty() && runs(&sandbox).is_empty());
}

#[test]
fn a_journal_that_cannot_be_written_leaves_run_unverified_with_the_cause() {
    let api = Script::new().agent([bash("sh ../block.sh").then("Done.")]).start();
    let sandbox = judged_by(SAYS_OK, project(&api));
    let block = r#"j=$(find "$HOME" -name journal.jsonl); rm "$j"; mkdir "$j""#;
    sandbox.write("../block.sh", block);
    let report = settled(&sandbox, run(&sandbox, &GOAL).run(), 6);
    assert_holds(&report["message"], "journal.jsonl");
    assert_eq!(api.prompts().len(), 1);
}

#[test]
fn a_torn_line_never_took_effect() {
    let (_api, sandbox, report, ledger) = capped();
    for file in [ledger.with_file_name("journal.jsonl"), ledger] {
        sandbox.write(&file, sandbox.read(&file) + r#"{"version":1,"hash":"12"#);
    }
    assert_eq!(status(&sandbox)["outcome"], "capped");
    resumed(&sandbox, &report, "/judge-resume").run().assert_code(0);
    assert_eq!(status(&sandbox)["outcome"], "met");
}

#[test]
fn a_newer_ledger_is_refused_and_left_as_it_is() {
    let (api, sandbox, report, ledger) = capped();
    let newer = sandbox.read(&ledger) + "{\"version\":99,\"unheard_of\":true}\n";
    sandbox.write(&ledger, &newer);
    for command in [sandbox.judgectl(["status"]), resumed(&sandbox, &report, "/judge-resume")] {
        command.run().assert_code(2).assert_says("Upgrade judgectl");
    }
    assert_eq!((sandbox.read(&ledger), api.prompts().len()), (newer, 1));
}

#[test]
fn an_entry_that_is_not_known_asks_for_an_upgrade() {
    let (_api, sandbox, _, ledger) = capped();
    let last: Value = serde_json::from_str(sandbox.read(&ledger).lines().last().unwrap()).unwrap();
    let record = r#"{"at":1,"entry":"unheard_of"}"#;
    let hash = judgectl_evidence::hash([last["hash"].as_str().unwrap(), record]);
    let line = format!(r#"{{"version":2,"hash":"{hash}","record":{record}}}"#);
    sandbox.write(&ledger, sandbox.read(&ledger) + &line + "\n");
    sandbox.judgectl(["status"]).run().assert_code(2).assert_says("Upgrade judgectl");
}

#[test]
fn state_is_its_owners_alone_whatever_the_umask() {
    let sandbox = judged_by(SAYS_OK, bare());
    sandbox.script("judgectl", &format!("umask 0; exec '{JUDGECTL}' \"$@\""));
    check(&sandbox).run().assert_code(0);
    let (state, run) = (state_folder(&sandbox), runs(&sandbox).remove(0));
    for folder in run.ancestors().skip(1).take_while(|folder| folder.starts_with(&state)) {
        let mode = folder.metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o700, "{}", folder.display());
    }
}

fn age(run: &Path, days: u64) {
    let then = SystemTime::now() - Duration::from_secs(days * 24 * 60 * 60);
    for file in [run.join("ledger.jsonl"), run.into()].iter().flat_map(File::open) {
        file.set_modified(then).unwrap();
    }
}

#[test]
fn pruning_spares_the_recent_the_resumable_the_unreadable_and_exports() {
    let (_api, sandbox, report, ledger) = capped();
    let resumable = ledger.parent().unwrap().to_owned();
    let [recent, old, exported, newer] = [(); 4].map(|()| {
        check(&sandbox).run().assert_code(0);
        runs(&sandbox).pop().unwrap()
    });
    let export = exported.join("kept.json");
    sandbox.judgectl(["export", "--output"]).arg(&export).run().assert_code(0);
    sandbox.write(newer.join("ledger.jsonl"), "{\"version\":3}\n");
    // What a judgectl that was killed during a snapshot leaves, and one that is at it now.
    let [abandoned, busy] = ["0-abandoned", "0-busy"].map(|name| old.with_file_name(name));
    for folder in [&abandoned, &busy] {
        sandbox.write(folder.join("snapshots/HEAD"), "");
    }
    age(&recent, 29);
    for run in [&resumable, &old, &exported, &newer, &abandoned] {
        age(run, 31);
    }

    check(&sandbox).run().assert_code(0);
    let kept = [busy, resumable, recent, exported.clone(), newer];
    assert_eq!(runs(&sandbox).split_last().unwrap().1, kept);
    assert!(export.exists() && !exported.join("ledger.jsonl").exists());

    assert!(ledger.with_file_name("snapshots").exists());
    resumed(&sandbox, &report, "/judge-resume").run().assert_code(0);
    let setups = sandbox.command("grep").args(["-r", "gate_timeout"]).arg(ledger.parent().unwrap());
    setups.run().assert_code(1);
}

#[test]
fn checkpoints_outlive_their_run_for_two_weeks_and_within_two_gigabytes() {
    let api = Script::new().with(Role::Agent, real_work).start();
    let sandbox = judged_by(SAYS_OK, project(&api));
    let met = || {
        run(&sandbox, &["--goal", "write"]).run().assert_code(0);
        runs(&sandbox).pop().unwrap()
    };
    let [old, crowded_out, large, small] = [(); 4].map(|()| met());
    for (run, days) in [(&old, 15), (&small, 13), (&crowded_out, 12), (&large, 11)] {
        age(run, days);
    }
    for run in [&crowded_out, &large] {
        File::create(run.join("snapshots/sparse")).unwrap().set_len(1_100_000_000).unwrap();
    }
    met();
    for (run, code) in [(old, 2), (crowded_out, 2), (large, 0), (small, 0)] {
        let id = run.file_name().unwrap();
        sandbox.judgectl(["diff"]).arg(id).run().assert_code(code);
        sandbox.judgectl(["show"]).arg(id).run().assert_code(0);
    }
}
