//! Work that was done in another checkout of the repository is found.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use judgectl_snapshot::{GIT_DEADLINE, Store, cancellable, other_checkouts, work_missing_from};

use crate::layouts::fingerprint;
use crate::{Run, sh};

const REPOSITORY: &str =
    "git init -q -b main main; cd main; put .gitignore '*.log'; put a old; put d/b
    put gone; commit; put a; put later; rm gone; commit";

fn names(root: &Path, paths: Vec<PathBuf>) -> String {
    let names = paths.iter().map(|path| path.strip_prefix(root).unwrap_or(path).to_str().unwrap());
    names.collect::<Vec<_>>().join(" ")
}

#[test]
fn other_checkouts_are_listed_without_starting_a_process() {
    let root = tempfile::tempdir().unwrap();
    let root = &root.path().canonicalize().unwrap();
    let others = |folder: &str| {
        // Once cancelled, any attempt to start git is an error.
        let (_, list) = cancellable(GIT_DEADLINE, || other_checkouts(&root.join(folder)));
        names(root, list().unwrap())
    };
    sh(root, REPOSITORY);
    assert_eq!([others(""), others("main/d")], ["", ""]);
    sh(
        root,
        "cd main; for w in ../one inner ../deleted; do git worktree add -q $w; done; rm -r ../deleted",
    );
    assert_eq!([others("main/d"), others("one/d")], ["main/inner one", "main main/inner"]);
    sh(root, "git clone -q --bare main bare/.git; git -C bare worktree add -q ../only");
    assert_eq!(others("only"), "");
    sh(root, "cd one; git submodule -q add ../main sub; git -C sub worktree add -q ../../of-sub");
    assert_eq!(others("of-sub"), "one/sub");
}

#[test]
fn only_work_that_the_workspace_lacks_is_returned() {
    let add = "git worktree add -q --detach ../w HEAD~1; cd ../w";
    let past = "export GIT_COMMITTER_DATE='2020-01-01 00:00 +0000'";
    for (before, after, expected) in [
        ("", format!("{add}; touch a; put x.log; git worktree add -q inner; put inner/x"), ""),
        ("", format!("{add}; put a new; rm d/b; put venv/c"), "a d/b venv/c"),
        ("", format!("{add}; put a new; rm -r d; put c; commit; put e"), "a c d/b e"),
        ("", format!("{add}; put a; put later; rm gone; commit"), ""),
        (
            "",
            format!("{add}; git update-index --assume-unchanged a; put a new; chmod +x d/b"),
            "a d/b",
        ),
        ("", format!("{add}; git sparse-checkout set --cone other"), ""),
        ("", format!("{add}; git update-index --split-index; put c"), "c"),
        ("", format!("{add}; {past}; put c; commit"), "c"),
        (&format!("{add}; put c; commit; put a mine; put e"), "cd ../w; put f".into(), "f"),
        (&format!("{past}; {add}; put c; commit"), "cd ../w; put f; rm a; commit".into(), "a f"),
        (&format!("{past}; {add}"), format!("{past}; cd ../w; put f; commit"), "f"),
        (add, "cd ../w; mv d e".into(), "d/b e/b"),
    ] {
        let root = tempfile::tempdir().unwrap();
        let root = root.path();
        sh(root, &format!("{REPOSITORY}\n{before}\nsleep 0.03"));
        let since = SystemTime::now();
        sh(&root.join("main"), &after);
        sh(
            root,
            "cd main; git config core.fsmonitor 'touch ran;:'; git config filter.x.clean 'touch ran; cat'; put .git/info/attributes '* filter=x'",
        );
        let git_files = fingerprint(root);
        let work = work_missing_from(&root.join("main/d"), &root.join("w"), since).unwrap();
        assert_eq!(names(root, work), expected, "{before} / {after}");
        assert!(git_files == fingerprint(root) && !root.join("w/ran").exists(), "{after}");
    }
}

#[test]
fn a_secret_file_that_was_committed_in_the_new_checkout_is_not_of_the_start() {
    let run = Run::start("git init -q; put old.key; commit");
    sh(&run.workspace, "git worktree add -q ../other; cd ../other; put new.key; commit");
    let other = run.root.path().join("other");
    let store = Store::create(&run.root.path().join("other-store"), &other, &[]).unwrap();
    store.continue_from_other_checkout(&run.store(), &run.base).unwrap();
    for store in [store, run.store()] {
        let secrets = store.secret_files_at_start().unwrap().into_iter();
        assert_eq!(Vec::from_iter(secrets.map(|file| file.path)), [PathBuf::from("old.key")]);
    }
}
