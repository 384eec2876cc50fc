//! A git that is old or hangs, and a folder that git and the host spell differently.

use judgectl_testkit::{Command, Sandbox, Signal, wait_until};
use serde_json::json;

use crate::common::JUDGECTL;
use crate::support::{Court, assert_holds};

/// A changed repository, whose `git` runs `script` before the real one.
fn with_git_that(script: &str) -> Court {
    let court = Court::in_repository(&[("d/a.txt", "old\n"), ("far/b.txt", "b\n")]);
    court.git(["sparse-checkout", "init", "--cone"]);
    court.git(["sparse-checkout", "set", "d"]);
    court.write("d/a.txt", "new\n");
    let real = which::which("git").unwrap();
    court.script("git", &format!("{script}\nexec '{}' \"$@\"", real.display()));
    court
}

fn check(court: &Court) -> Command {
    court.check(&["--base", "HEAD", "--dry-run"])
}

#[test]
fn git_2_34_needs_no_ls_files_sparse() {
    let court = with_git_that(
        r#"case "$*" in *ls-files*--sparse*) echo "error: unknown option" >&2; exit 129; esac"#,
    );
    let packet = check(&court).run().assert_code(0).stdout;
    assert_holds(&packet, &["-old", "+new"]);
    assert!(!packet.contains("far/b.txt"), "{packet}");

    court.git(["config", "index.sparse", "true"]);
    check(&court).run().assert_code(2).assert_says("--no-sparse-index");
}

#[test]
fn an_older_git_is_refused_by_name() {
    let court = with_git_that(r#"case "$*" in *--path-format*) echo --path-format=absolute; esac"#);
    check(&court).run().assert_code(2).assert_says("Install git 2.34 or later");
}

#[test]
fn a_git_that_hangs_ends_with_judgectl() {
    let court = with_git_that("trap '' TERM; sleep 600");
    let running = check(&court).spawn();
    wait_until("git hangs", || court.processes().iter().any(|it| it.command == "sleep 600"));
    running.signal(Signal::KILL);
    running.wait();
    court.assert_no_process_left();
}

#[test]
fn a_session_is_found_whichever_way_its_folder_is_spelled() {
    let (nfc, nfd) = ("\u{30ac}イ\u{30c9}", "カ\u{3099}イト\u{3099}");
    for (on_disk, in_host) in [(nfd, nfc), (nfc, nfd)] {
        let court = Court::of(Sandbox::new(JUDGECTL));
        court.write(format!("{on_disk}/a.txt"), "");
        let cwd = court.workspace().join(in_host).to_str().unwrap().to_owned();
        let project = cwd.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let log = format!("{}\n{}", json!({"type": "system", "cwd": cwd}), court.read(court.log()));
        court.write(court.home().join(format!(".claude/projects/{project}/found.jsonl")), log);
        let check =
            court.judgectl(["check", "--dry-run"]).current_dir(court.workspace().join(on_disk));
        check.run().assert_code(0).assert_says("Make a.txt say hello");
    }
}
