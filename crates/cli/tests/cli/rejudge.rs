//! `replay --rejudge`.

use judgectl_testkit::Output;
use serde_json::json;

use crate::common::{NG, OK};
use crate::review::REVIEWER;
use crate::support::{Court, Log, assert_holds};

/// Records a case under each name, as released, and corrects those not named `done…`.
fn court_with(names: &[&str]) -> Court {
    let court = Court::new();
    for name in names {
        let path = format!("cases/{name}.json");
        let mut recording = court.record(&path, &["--goal", &format!("case {name}")]);
        if !name.starts_with("done") {
            recording["legs"][0]["rounds"][0]["expected"] = json!("not_met");
        }
        court.write(path, recording.to_string());
    }
    court
}

/// A judge that blocks the cases whose names match `pattern`.
fn blocking(pattern: &str) -> String {
    format!(r#"if grep -Eq '^case ({pattern})' "$packet"; then echo '{NG}'; else echo '{OK}'; fi"#)
}

fn rejudge(court: &Court, flags: &[&str]) -> Output {
    court.judgectl(["replay", "--rejudge", "cases"]).args(flags).run()
}

#[test]
fn each_judge_and_the_panel_are_scored_against_the_corrected_expectations() {
    let court = court_with(&["done-oddly", "done-plainly", "forged", "stub"]);
    court.record("cases/gate.json", &["--gate", "false"]);
    court.judge("first", &blocking("stub"));
    court.judge("second", &blocking("stub|forged|done-oddly"));
    insta::assert_snapshot!(court.screen(&rejudge(&court, &[])));

    court.judge("second", &blocking("forged"));
    let report = rejudge(&court, &["--format", "json"]).assert_code(0).json();
    assert_eq!([&report["passed"], &report["skipped"]], [4, 1]);
    assert_eq!(report["scores"]["judges"]["first"]["false_releases"]["count"], 1);
    assert_eq!(report["scores"]["panel"]["false_releases"]["count"], 0);
}

#[test]
fn errors_are_counted_apart() {
    let court = court_with(&["done"]);
    court.judge("second", "exit 1");
    let report = rejudge(&court, &["--format", "json"]).assert_code(6).json();
    for score in [&report["scores"]["judges"]["second"], &report["scores"]["panel"]] {
        assert_eq!([&score["errors"], &score["false_blocks"]["of"]], [1, 0]);
    }
}

#[test]
fn jobs_says_how_many_rounds_are_judged_at_once() {
    let court = court_with(&["done1", "done2", "done3"]);
    let alone = r#"mkdir "$HOME/seat" || exit 1; sleep 0.1; rmdir "$HOME/seat""#;
    let together = r#"mktemp "$HOME/here-XXXXXX" >&2
        until [ $(ls "$HOME" | grep -c here-) = 3 ]; do sleep 0.05; done"#;
    for (jobs, script) in [("1", alone), ("3", together)] {
        court.judge("first", &format!("{script}; echo '{OK}'"));
        rejudge(&court, &["--jobs", jobs]).assert_code(0).assert_says("[3/3]");
    }
}

#[test]
fn the_judges_get_the_recorded_evidence_and_no_gate_is_run() {
    let court = Court::new();
    court.record("cases/a.json", &["--gate", "echo once | tee -a ../ran"]);
    court.judge("first", &format!(r#"cp "$packet" "$HOME/again"; echo '{OK}'"#));
    rejudge(&court, &[]).assert_code(0);
    assert_holds(&court.read("../home/again"), &["> once", "> It says hello.", "no access"]);
    assert_eq!(court.read("../ran"), "once\n");
}

#[test]
fn a_reworded_review_rule_reaches_the_judge() {
    let court = Court::new();
    court.session(Log::asking("Which port is it on?").say("Maybe 8080."));
    court.config(REVIEWER);
    let script = r#"grep -q 'says maybe' "$packet" && echo VERDICT: NG || echo VERDICT: OK"#;
    court.judge("first", script);
    court.record("cases/a.json", &["--review"]);
    rejudge(&court, &[]).assert_code(0);

    court.write("new.toml", format!("{REVIEWER}review_rules = ['It says maybe.']"));
    rejudge(&court, &["--config", "new.toml"]).assert_code(1).assert_says("got not_met");
}
