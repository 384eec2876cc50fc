//! A name or a marker file never hides a change, and what is left out for its bulk is reported.

use std::path::Path;

use crate::Run;

const REPOSITORY: &str = "git init -q; put .gitignore '*.log'; put src/a; commit";
/// Defines `fill FOLDER [COUNT]`, which by default makes a bulky folder.
const FILL: &str = "fill() { mkdir -p $1; (cd $1; seq ${2:-1001} | xargs touch); }";

impl Run {
    /// Runs `script`, and returns the diff and then the omitted folders, as `+added | folder`.
    fn report_after(&self, script: &str) -> String {
        let diff = self.after(&format!("{FILL}; {script}"));
        let omitted = self.store().omitted();
        let omitted: Vec<_> = omitted.iter().map(|path| path.to_str().unwrap()).collect();
        format!("{diff} | {}", omitted.join(" ")).trim().to_owned()
    }
}

#[test]
fn a_small_folder_is_in_the_snapshot_whatever_its_name_or_markers() {
    for (script, expected) in [
        ("put src/venv/a.py; put node_modules/x/y", "+node_modules/x/y +src/venv/a.py |"),
        ("put e/CACHEDIR.TAG; put e/f/a.rs", "+e/CACHEDIR.TAG +e/f/a.rs |"),
        ("put e/pyvenv.cfg; put e/.gitignore '*'; put e/a", "+e/.gitignore +e/a +e/pyvenv.cfg |"),
        ("put e/.git 'gitdir: .'; put e/commondir; put e/a", "+e/a +e/commondir |"),
        ("fill venv/x.log; put venv/a", "+venv/a |"),
        ("put src/main/target/B.java; put coverage/a", "+coverage/a +src/main/target/B.java |"),
    ] {
        for setup in [REPOSITORY, "put .gitignore '*.log'"] {
            assert_eq!(Run::start(setup).report_after(script), expected, "{script}");
        }
    }
}

#[test]
fn a_marker_does_not_make_a_large_source_folder_bulky() {
    let run = Run::start(&format!("{FILL}; fill src; {REPOSITORY}"));
    let report = run.report_after("put src/CACHEDIR.TAG; put src/new/b");
    assert_eq!(report, "+src/CACHEDIR.TAG +src/new/b |");
}

#[test]
fn a_new_bulky_or_newly_ignored_folder_is_reported_until_it_is_deleted() {
    for always in [&[][..], &["*.snap"]] {
        let run = Run::start_in("", always, REPOSITORY);
        let script =
            "fill web/node_modules/x; fill site 150; echo site >> .gitignore; fill x.log 150
            put out/CACHEDIR.TAG; truncate -s 30M out/a out/b";
        assert_eq!(run.report_after(script), "~.gitignore | out site web/node_modules");
        assert_eq!(run.report_after("rm -r web site out"), "~.gitignore |");
    }
}

#[test]
fn a_tool_folder_that_grows_keeps_its_known_files_and_is_reported_once() {
    let run = Run::start(REPOSITORY);
    assert_eq!(run.report_after("put venv/a"), "+venv/a |");
    assert_eq!(run.report_after("fill venv; put venv/x/y; put venv/z/y"), "+venv/a | venv");
}

#[test]
fn many_small_tool_folders_share_one_limit() {
    let run = Run::start(REPOSITORY);
    let script = format!("{FILL}; for n in 1 2 3 4 5 6; do fill p$n/__pycache__ 900; done");
    assert_eq!(run.changes_after(&script).len(), 4500);
    assert_eq!(run.store().omitted(), [Path::new("p6/__pycache__")]);
}

#[test]
fn a_folder_that_was_bulky_at_the_start_is_reported_only_once_it_changes() {
    let setup = format!("{FILL}; {REPOSITORY}; fill w/venv/lib; put w/venv/lib/x.log; sleep 0.05");
    for (script, expected) in [
        ("put w/b; put w/venv/lib/x.log more", "+w/b |"),
        ("put w/venv/lib/7 new", "| w/venv"),
        ("rm w/venv/lib/1*; touch w", "| w/venv"),
        ("rm -r w", "| w/venv"),
        ("mv w v", "| v/venv w/venv"),
    ] {
        let run = Run::start(&setup);
        assert_eq!(run.store().all_omitted(), [Path::new("w/venv")]);
        assert_eq!(run.report_after(&format!("sleep 0.02; {script}")), expected, "{script}");
    }
}

#[test]
fn a_folder_that_ignored_itself_at_the_start_is_not_reported() {
    let run =
        Run::start(&format!("{FILL}; {REPOSITORY}; fill .venv/lib; put .venv/.gitignore '*'"));
    assert_eq!(run.report_after("put .venv/lib/new; put .venv/new"), "|");
}

#[test]
fn a_store_with_no_record_of_its_omissions_keeps_leaving_out_the_old_folders() {
    let run = Run::start(&format!("{FILL}; {REPOSITORY}; fill venv; sleep 0.05"));
    std::fs::remove_file(run.dir().join("omitted-at-start")).unwrap();
    assert_eq!(run.report_after("sleep 0.02; put src/venv/a; touch ."), "+src/venv/a |");
    assert_eq!(run.report_after("rm venv/1*; touch ."), "+src/venv/a | venv");
}
