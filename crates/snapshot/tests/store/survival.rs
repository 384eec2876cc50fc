//! A store survives changes to the repository and killed processes, and reports damage as damage.

use std::process::Command;

use judgectl_snapshot::Store;

use crate::{Run, sh};

#[test]
fn the_base_outlasts_rewritten_history() {
    let run =
        Run::start("git init -q; put a one; sleep 0.1; commit; put b two; git add b; git gc -q");
    let changes = run.changes_after(
        "put a new; put b new; git commit -qa --amend -m again; git gc -q --prune=now",
    );
    let patches: Vec<_> = changes.into_iter().map(|change| change.patch.unwrap()).collect();
    assert_eq!(patches, ["@@ -1 +1 @@\n-one\n+new\n", "@@ -1 +1 @@\n-two\n+new\n"]);
}

#[test]
fn the_base_outlasts_a_nested_clone() {
    let run = Run::start("git init -q; git init -q d; cd d; put a; sleep 0.1; commit");
    assert_eq!(run.after("rm -rf d"), "-d/a");
}

#[test]
fn none_of_the_persons_programs_run() {
    let run = Run::start(
        r#"git init -q; put a; put .gitattributes '* filter=x diff=x'; commit
        printf '#!/bin/sh\n: > "%s/ran"\n' "$PWD" > ../spy; chmod +x ../spy
        mkdir ../hooks; for hook in post-index-change reference-transaction; do cp ../spy ../hooks/$hook; done
        git config core.hooksPath ../hooks
        for key in core.fsmonitor filter.x.clean filter.x.smudge diff.external diff.x.textconv; do
            git config $key ../spy
        done"#,
    );
    assert_eq!(run.after("put a new"), "~a");
    assert_eq!(run.since("HEAD"), "~a");
    assert!(!run.workspace.join("ran").exists());
}

#[test]
fn inherited_variables_redirect_nothing() {
    let elsewhere = tempfile::tempdir().unwrap();
    let names =
        ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_EXTERNAL_DIFF"];
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "survival::none_of_the_persons_programs_run"])
        .envs(names.map(|name| (name, elsewhere.path())))
        .output()
        .unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"), "{output:?}");
    assert_eq!(elsewhere.path().read_dir().unwrap().count(), 0);
}

#[test]
fn what_cannot_be_read_fails_nothing() {
    let run = Run::start("git init -q; put a");
    let _socket = std::os::unix::net::UnixListener::bind(run.workspace.join("socket")).unwrap();
    let script = "mkfifo pipe; ln -s nowhere link; put locked; mkdir shut; chmod 0 locked shut";
    assert_eq!(run.after(script), "+link +locked");
}

#[test]
fn the_leavings_of_a_killed_process_are_no_obstacle() {
    let run = Run::start("put a");
    sh(
        &run.dir(),
        "touch index.lock HEAD.lock refs/draft.lock packed-refs.lock manifest.new objects/pack/tmp_pack_x",
    );
    assert_eq!(run.after("put a new"), "~a");
}

#[test]
fn damage_is_called_damage() {
    for damage in [
        "rm -r ../store",
        "rm manifest",
        "head -c -1 manifest > torn; mv torn manifest",
        "rm HEAD",
        "rm -r objects",
        "rm -f objects/pack/*.pack",
    ] {
        let run = Run::start("put a");
        sh(&run.dir(), damage);
        sh(&run.workspace, "put a new");
        let error =
            Store::open(&run.dir(), &run.workspace).and_then(|store| store.snapshot()).unwrap_err();
        assert!(error.is_damaged(), "{damage}: {error}");
    }
}
