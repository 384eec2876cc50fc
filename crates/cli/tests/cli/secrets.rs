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
    assert_holds(&texts[2], &["[masked#"]);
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
fn from_env_files_at_any_depth_and_above() {
    let court = Court::in_repository(&[]);
    (0..600).for_each(|n| drop(court.write(format!("apps/{n}"), "")));
    let files = ["apps/api/config/deep/.env", "../.env", ".env_old"];
    for (n, file) in files.iter().enumerate() {
        // A comment in Shift_JIS.
        court.write(
            file,
            [b"# \x93\xfa\r\n", format!("DATABASE=b{STUFF}{n}\r\n").as_bytes()].concat(),
        );
    }
    assert_kept_out(&court, &["--gate", &format!("cat {}", files.join(" "))], 0);
}

#[test]
fn two_secrets_read_differently_and_alike_in_every_process() {
    let court = Court::in_repository(&[]);
    court.write(".env", format!("MODEL=claude-haiku-4-5\nA=a{STUFF}1\nB=b{STUFF}2\n"));
    let shown = || {
        let packet = court.packet(&["--gate", "cat .env"]);
        assert_holds(&packet, &["MODEL=claude-haiku-4-5"]);
        ["> A=", "> B="].map(|name| packet.split_once(name).unwrap().1[..15].to_owned())
    };
    let [a, b] = shown();
    assert!(a.starts_with("[masked#") && a != b, "{a} {b}");
    assert_eq!(shown(), [a, b]);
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
