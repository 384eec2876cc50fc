//! No planted secret is sent, printed or stored.

use judgectl_testkit::Sandbox;
use serde_json::json;

use crate::common::{JUDGECTL, OK};
use crate::review::REVIEWER;
use crate::support::{Court, Log, assert_holds, assert_lacks, files};

/// Every secret here is made of this, so that any part of one is noticed.
const STUFF: &str = "Zq7xW";

fn token() -> String {
    format!("ghp_{}a", STUFF.repeat(7))
}

/// Runs `check`, and looks everywhere that its words can end up.
#[track_caller]
fn assert_kept_out(court: &Court, flags: &[&str], code: i32) {
    let check = court.check(flags).args(["--record", "../recording.json"]).run().assert_code(code);
    let mut texts = vec![check.stdout, check.stderr, court.read("../recording.json")];
    assert_holds(&texts[2], &["[masked]"]);
    for args in [&["status", "--format=json"][..], &["show"], &["export"], &["report"]] {
        texts.push(court.judgectl(args).run().stdout);
    }
    texts.extend(court.packets());
    let stored = files(&court.state()).into_values();
    texts.extend(stored.map(|bytes| String::from_utf8_lossy(&bytes).into()));
    texts.iter().for_each(|text| assert_lacks(text, &[STUFF]));
}

#[test]
fn from_the_environment_files_tools_gates_and_judges() {
    let (variable, in_file, token) = (format!("a{STUFF}1"), format!("b{STUFF}2"), token());
    let court = Court::of(Sandbox::new(JUDGECTL).with_git().with_env("DEPLOY_TOKEN", &variable));
    let all = format!("{variable} {in_file} {token} postgres://app:c{STUFF}3@db/app");
    court.write(".env", format!("DATABASE={in_file}\n"));
    court.write("notes.txt", &all);
    court.write(format!("{token}.txt"), "");
    court.session(
        Log::asking(&format!("Deploy with {all}"))
            .bash("cat ../other/.env", &format!("UNSEEN=d{STUFF}4"))
            .tool("Write", json!({"file_path": "/srv/a.txt", "content": all}), "Created")
            .bash(&format!("cargo test {all}"), &all)
            .say(&all),
    );
    court.judge("first", &format!("echo '{OK}\nNOTE: {all}'"));
    court.judge("second", &format!("echo '{all}' >&2; exit 1"));
    assert_kept_out(&court, &["--gate", "cat .env notes.txt; echo $DEPLOY_TOKEN"], 6);
}

#[test]
fn from_a_packages_own_env_file() {
    let court = Court::in_repository(&[]);
    court.write("apps/web/.env", format!("DATABASE=b{STUFF}2\n"));
    assert_kept_out(&court, &["--gate", "cat apps/web/.env"], 0);
}

#[test]
fn across_a_cut() {
    // One long line, in which a cut is all but sure to fall inside a secret.
    let line = |pad: usize| " ".repeat(pad) + &format!("{} ", token()).repeat(3000);
    let court = Court::in_repository(&[]);
    court.write("notes.txt", line(1));
    court.session(Log::asking("Deploy").bash("cargo test", &line(2)).say(&line(3)));
    court.judge("second", r#"head -c 9000 "$JUDGECTL_WORKSPACE/notes.txt" | fold -s >&2; exit 1"#);
    assert_kept_out(&court, &["--gate", "cat notes.txt"], 6);
}

#[test]
fn broken_up_by_a_colour_code() {
    let coloured = token().replace("ghp_", "\x1b[1mghp_\x1b[0m");
    for flags in [&["--gate", "cat notes.txt"][..], &["--review"], &["--goal", &coloured]] {
        let court = Court::in_repository(&[]);
        court.config(&[REVIEWER, crate::support::PANEL].concat());
        court.write("notes.txt", &coloured);
        court.session(Log::asking(&coloured).bash("grep -r ghp_", &coloured).say(&coloured));
        assert_kept_out(&court, flags, 0);
    }
}

#[test]
fn in_a_gates_command_which_still_runs_as_it_was_typed() {
    let court = Court::new();
    let gate = format!("key={}; test ${{#key}} = 40", token());
    assert_kept_out(&court, &["--gate", &gate], 0);
}

#[test]
fn a_commits_hash_is_no_secret() {
    let court = Court::in_repository(&[]);
    let hash = court.git(["rev-parse", "HEAD"]);
    assert_holds(&court.packet(&["--gate", "git rev-parse HEAD"]), &[&hash]);
}
