//! `status`, `show`, `export` and `report`.

use crate::common::{NG, OK, status};
use crate::support::{Court, assert_holds, assert_lacks, files};

const COMMANDS: [&str; 4] = ["status", "show", "export", "report"];

#[test]
fn without_a_run_they_say_how_to_start_one() {
    let court = Court::new();
    for command in COMMANDS {
        court.judgectl([command]).run().assert_code(2).assert_says("no run yet");
    }
    court.judgectl(["show", "missing.json"]).run().assert_code(2).assert_says("missing.json");
}

#[test]
fn they_take_the_newest_run_or_the_one_named_from_anywhere_in_the_project() {
    let court = Court::in_repository(&[("src/a.txt", "")]);
    court.check(&["--goal", "the older goal"]).run().assert_code(0);
    let older = status(&court)["run"].as_str().unwrap().to_owned();
    court.replies(OK, NG);
    court.check(&["--goal", "the newer goal"]).run().assert_code(1);

    for command in COMMANDS {
        let newest = court.judgectl([command]).current_dir(court.path("src")).run();
        newest.assert_code((command == "status").into()).assert_says("the newer goal");
        court.judgectl([command, &older]).run().assert_code(0).assert_says("the older goal");
        court.judgectl([command, "unknown"]).run().assert_code(2).assert_says("status --all");
        court.judgectl([command]).current_dir(court.home()).run().assert_code(2);
    }
    let all = court.judgectl(["status", "--all", "--format", "json"]).run().json();
    assert_eq!([0, 1].map(|run| all["runs"][run]["outcome"].clone()), ["not_met", "met"]);
}

#[test]
fn an_export_is_the_recording_and_shows_as_the_run_does() {
    let court = Court::in_repository(&[]);
    court.write("a.txt", "hello\n");
    court.replies(OK, NG);
    court.record("recorded.json", &["--gate", "true"]);
    court.judgectl(["export", "--output", "new/exported.json"]).run().assert_code(0);
    assert_eq!(court.read("new/exported.json"), court.read("recorded.json"));
    for command in ["show", "report"] {
        let of_the_file = court.judgectl([command, "recorded.json"]).run().assert_code(0);
        assert_eq!(court.judgectl([command]).run().stdout, of_the_file.stdout);
    }

    let page = court.judgectl(["report"]).run().stdout;
    assert_holds(&page, &["<table", "first", "second", "+hello", "the last line is missing"]);
    assert_lacks(&page, &["<script", "<link", "src=", "url(", "://"]);
}

#[test]
fn an_edited_ledger_is_never_met() {
    let court = Court::new();
    court.replies(NG, NG);
    court.check(&[]).run().assert_code(1);
    let stored = files(&court.state());
    let ledger =
        court.state().join(stored.keys().find(|path| path.ends_with("ledger.jsonl")).unwrap());
    court.write(&ledger, court.read(&ledger).replace("work_remains", "released"));
    assert_eq!(status(&court)["outcome"], "needs_human");
    court.judgectl(["export"]).run().assert_code(2).assert_says("ledger.jsonl");
}
