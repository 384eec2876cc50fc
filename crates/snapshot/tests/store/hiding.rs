//! No edit can be hidden, and no output floods the snapshot.

use std::fs;

use crate::Run;

const REPOSITORY: &str = "git init -q; put .gitignore '*.log'; put a; put d/b; commit";
const FILL: &str = "fill() { mkdir -p $1; for n in $(seq 150); do : > $1/$n.js; done; }";

#[test]
fn nothing_done_to_git_hides_an_edit() {
    for (script, expected) in [
        ("put a new; commit", "~a"),
        ("git update-index --assume-unchanged a; put a new", "~a"),
        ("git update-index --skip-worktree a; put a new", "~a"),
        ("git rm -q --cached a; put .gitignore a; put a new; commit", "~.gitignore ~a"),
        ("put .gitignore new; put new", "~.gitignore +new"),
        ("put .git/info/exclude hidden; put hidden/new", "+hidden/new"),
        ("put e/.gitignore '*'; put e/new", "+e/.gitignore +e/new"),
        ("git init -q e; put e/new", "+e/new"),
        ("cp -p a ../old; put a txet; touch -r ../old a", "~a"),
    ] {
        assert_eq!(Run::start(REPOSITORY).after(script), expected, "{script}");
    }
}

#[test]
fn the_base_holds_edits_that_git_was_told_to_overlook() {
    let run =
        Run::start(&format!("{REPOSITORY}; git update-index --assume-unchanged a; put a mine"));
    assert_eq!(
        run.changes_after("put a new")[0].patch.as_deref(),
        Some("@@ -1 +1 @@\n-mine\n+new\n")
    );
}

#[test]
fn an_edit_of_the_same_size_in_the_same_instant_is_seen() {
    let run = Run::start(REPOSITORY);
    let store = run.store();
    let trees = (10..40).map(|number| {
        fs::write(run.workspace.join("a"), number.to_string()).unwrap();
        store.snapshot().unwrap()
    });
    assert_eq!(trees.collect::<std::collections::HashSet<_>>().len(), 30);
}

#[test]
fn touching_a_converted_file_is_no_edit() {
    let run = Run::start(
        "git init -q; put .gitattributes '* eol=crlf'; printf 'a\\r\\n' > a; sleep 0.1; commit",
    );
    assert_eq!(run.after("touch a"), "");
}

#[test]
fn a_tracked_file_is_seen_whatever_the_rules_say() {
    let run =
        Run::start(&format!("{REPOSITORY}; put x.log; put target/y; git add -f x.log; commit"));
    assert_eq!(run.after("rm -r x.log target; put other.log"), "-target/y -x.log");
    assert_eq!(run.after("put x.log new; put target/y new"), "~target/y ~x.log");
}

#[test]
fn a_protected_file_is_seen_though_ignored() {
    let setup = "git init -q; put .gitignore gold; put gold/a.snap; put gold/b; put gold/node_modules/c.snap";
    let run = Run::start_in("", &["*.snap"], setup);
    assert_eq!(run.after("rm -r gold"), "-gold/a.snap");
    assert_eq!(
        run.after("put gold/a.snap; put gold/e/CACHEDIR.TAG; put gold/e/d.snap"),
        "+gold/e/d.snap"
    );
}

#[test]
fn a_large_new_folder_is_kept_whatever_its_name() {
    for folder in ["pages", "target", "dist", "web/coverage"] {
        let changes = Run::start(REPOSITORY).changes_after(&format!("{FILL}; fill {folder}"));
        assert_eq!(changes.len(), 150, "{folder}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn names_that_differ_only_in_unicode_form_are_two_files() {
    let (nfc, nfd) = ("\u{30ac}.md", "カ\u{3099}.md");
    let run = Run::start(&format!("git init -q; put {nfc}; commit"));
    assert_eq!(run.after(&format!("ln {nfc} {nfd}")), format!("+{nfd}"));
    assert_eq!(
        run.after(&format!("rm {nfd}; put {nfd} other; put {nfc} new")),
        format!("+{nfd} ~{nfc}")
    );
    assert_eq!(run.after(&format!("rm {nfc}")), format!("+{nfd} -{nfc}"));
    assert_eq!(run.since("HEAD"), format!("+{nfd} -{nfc}"));
}

#[test]
fn what_git_tracks_is_never_build_output() {
    let run = Run::start(&format!("{REPOSITORY}; put billing/target/core.py; commit"));
    assert_eq!(run.after("put billing/target/core.py new"), "~billing/target/core.py");

    for folder in ["src/build", "target", "node_modules"] {
        let changes =
            Run::start(REPOSITORY).changes_after(&format!("{FILL}; fill {folder}; commit"));
        assert_eq!(changes.len(), 150, "{folder}");
    }
}

#[test]
fn a_worktree_inside_the_workspace_is_left_out() {
    let script = "git worktree add -q .claude/worktrees/x; put .claude/worktrees/x/a new; put c";
    assert_eq!(Run::start(REPOSITORY).after(script), "+c");
}
