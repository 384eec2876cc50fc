//! How a judge's script runs, and what a release says that it rests on.

use std::fs;
use std::io::Cursor;

use judgectl_testkit::Sandbox;
use serde_json::json;

use crate::support::*;

const CITES: &str = "C1: OK [T1] it ran\nVERDICT: OK";

/// A repository in which `value` was "old", and now is "new".
fn changed(replies: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new(JUDGECTL);
    sandbox.write("value", "old");
    let sandbox = replying(replies, sandbox.with_git());
    sandbox.write("value", "new");
    sandbox
}

#[test]
fn a_release_says_how_each_cited_trial_did_before_the_work() {
    let rows = [
        (
            "grep -q new value",
            json!([0, 1]),
            "trial",
            "Shown by a trial: the goal (failed before, passes now).",
        ),
        (
            "test -s value",
            json!([0, 0]),
            "trial",
            "Shown by a trial: the goal (passed before too).",
        ),
        ("no-such-program", json!([127, null]), "reading", "Judged by reading only: the goal."),
        ("grep -q old value | cat", json!([1, null]), "reading", "Judged by reading only"),
        ("cat <<END\nit never ends", json!([2, null]), "reading", "Judged by reading only"),
    ];
    each(rows, |(script, exits, basis, told)| {
        let sandbox = changed(&[&asks("RUN", script), CITES]);
        let report = settled(&sandbox, check(&sandbox).run(), 0);
        let trial = &report["trials"][0];
        assert_eq!((&trial["id"], json!([trial["exit"], trial["before"]])), (&json!("T1"), exits));
        let cited = if basis == "trial" { vec![trial] } else { Vec::new() };
        assert_eq!(report["proof"], json!([{"criterion": 1, "basis": basis, "trials": cited}]));
        assert_holds(&report["message"], told);
    });
}

#[test]
fn a_trial_that_no_verdict_cites_proves_nothing() {
    let sandbox = changed(&[&asks("RUN BOTH", "grep new value"), OK]);
    let report = settled(&sandbox, check(&sandbox).run(), 0);
    assert_eq!(report["proof"][0]["basis"], "reading");
    let second = &packets(&sandbox)[1];
    assert!(second.contains("T1 before the work (exit 1), with no output."), "{second}");
    assert!(second.contains("T1 after the work (exit 0):\n> new"), "{second}");
}

#[test]
fn a_script_runs_exactly_as_written_and_is_stored_masked() {
    let script = "python3 - <<'END'\npassword=\"correct-horse-9\"\nassert password == 'correct-' + 'horse-9'\nEND";
    let sandbox = changed(&[&asks("RUN", script), CITES]);
    let output = check(&sandbox).args(["--record", "../run.json"]).run();
    assert_eq!(settled(&sandbox, output, 0)["trials"][0]["exit"], 0);
    let search = sandbox.command("grep").args(["-rl", "correct-horse-9", "../run.json"]);
    assert_eq!(search.arg(state_folder(&sandbox)).run().stdout, "");
}

#[test]
fn an_ok_on_changed_code_is_sent_back_once_and_one_on_writing_is_not() {
    each([("app.py", 2), ("index.html", 2), ("letter.md", 1)], |(file, times_asked)| {
        let sandbox = replying(&[OK], bare());
        sandbox.write(file, "words\n");
        let report = settled(&sandbox, check(&sandbox).run(), 0);
        let packets = packets(&sandbox);
        assert_eq!(packets.len(), times_asked);
        assert_eq!(packets.last().unwrap().contains("you ran nothing"), times_asked == 2);
        assert_holds(&report["message"], "Judged by reading only");
    });
}

#[test]
fn a_conditional_ok_releases_nothing_and_an_old_recording_still_shows_its_release() {
    let sandbox = changed(&["VERDICT: OK once the migration is added"]);
    let output = check(&sandbox).args(["--record", "../run.json"]).run();
    assert_eq!(settled(&sandbox, output, 6)["cause"], "no_verdict");

    // Format 2 does not say which form of reply was asked for.
    let old = (sandbox.read("../run.json").replace(r#""format": "verdict_alone","#, ""))
        .replace(r#""judgectl_recording": 3"#, r#""judgectl_recording": 2"#)
        .replace("unverified", "met")
        .replace("no_verdict", "released");
    sandbox.write("../old.json", old);
    let shown = sandbox.judgectl(["show", "../old.json"]).run().assert_says("[met]");
    assert!(!shown.stdout.contains("ERROR"), "{shown}");
    sandbox.judgectl(["replay", "../old.json"]).run().assert_code(1);
}

#[test]
fn a_trials_pictures_reach_the_judge_and_the_report_in_legible_parts() {
    let script = r#"cp tall.bin "$JUDGECTL_OUT/page.png"; echo text > "$JUDGECTL_OUT/fake.png"
        ln -s "$HOME/private.png" "$JUDGECTL_OUT/link.png"; mkfifo "$JUDGECTL_OUT/pipe.png""#;
    let sandbox = changed(&[&asks("RUN", script), OK]);
    let png = |height| {
        let mut bytes = Cursor::new(Vec::new());
        image::GrayImage::new(200, height).write_to(&mut bytes, image::ImageFormat::Png).unwrap();
        bytes.into_inner()
    };
    sandbox.write("tall.bin", png(2500));
    sandbox.write(sandbox.home().join("private.png"), png(7));
    settled(&sandbox, check(&sandbox).run(), 0);

    let mut files =
        Vec::from_iter(fs::read_dir(sandbox.home().join("pictures-2")).unwrap().flatten());
    files.sort_by_key(fs::DirEntry::path);
    let heights = files.iter().map(|file| image::image_dimensions(file.path()).unwrap().1);
    assert_eq!(Vec::from_iter(heights), [1000, 1000, 580]);
    assert!(packets(&sandbox)[1].contains("> T1 after the work: page.png, part 3 of 3"));
    let page = sandbox.judgectl(["report"]).run().stdout;
    assert_eq!(page.matches("src=\"data:image/png;base64,iVBOR").count(), 3);
}
