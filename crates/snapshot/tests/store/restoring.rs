//! Going back to an earlier snapshot, and forward again.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use judgectl_snapshot::{Restored, TreeId, Untouched};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::{Run, sh};

#[derive(Clone, Debug, PartialEq)]
enum Thing {
    File { bytes: Vec<u8>, runs: bool },
    Link(PathBuf),
}

/// Reads every file under `folder` directly, so that the test does not rely on the store.
fn things(folder: &Path) -> BTreeMap<PathBuf, Thing> {
    let mut found = BTreeMap::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let about = path.symlink_metadata().unwrap();
        if about.is_dir() {
            found.extend(things(&path));
        } else if about.is_symlink() {
            found.insert(path.clone(), Thing::Link(path.read_link().unwrap()));
        } else {
            let bytes = fs::read(&path).unwrap();
            let runs = about.permissions().mode() & 0o100 != 0;
            found.insert(path, Thing::File { bytes, runs });
        }
    }
    found
}

/// Puts `thing` at `path`, or nothing, in place of whatever is in the way.
fn set(workspace: &Path, path: &Path, thing: &Option<Thing>) {
    let mut at = workspace.to_owned();
    for part in path {
        at.push(part);
        if !at.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
            let _ = fs::remove_file(&at);
        }
    }
    let _ = fs::remove_dir_all(&at);
    fs::create_dir_all(at.parent().unwrap()).unwrap();
    match thing {
        None => {}
        Some(Thing::Link(target)) => symlink(target, at).unwrap(),
        Some(Thing::File { bytes, runs }) => {
            fs::write(&at, bytes).unwrap();
            fs::set_permissions(at, Permissions::from_mode(if *runs { 0o755 } else { 0o644 }))
                .unwrap();
        }
    }
}

/// Generates one edit. It uses few names, so that files, folders and links often replace each
/// other.
fn edit() -> impl Strategy<Value = (PathBuf, Option<Thing>)> {
    let names = vec![&b"a"[..], b"b", "資料 1".as_bytes(), b"-\"*\n\xff"];
    let path = prop::collection::vec(select(names), 1..3)
        .prop_map(|parts| parts.into_iter().map(OsStr::from_bytes).collect());
    let texts: &[&[u8]] = &[b"", b"one\n", b"\xef\xbb\xbfone\r\ntwo"];
    let bytes =
        prop_oneof![select(texts).prop_map(Vec::from), prop::collection::vec(any::<u8>(), 0..300)];
    let thing = prop_oneof![
        3 => (bytes, any::<bool>()).prop_map(|(bytes, runs)| Thing::File { bytes, runs }),
        1 => select(&["a", "..", "nowhere", "kept"][..]).prop_map(|target| Thing::Link(target.into())),
    ];
    (path, prop::option::weighted(0.75, thing))
}

impl Run {
    /// Restores `target`, and returns the result with the snapshot that undoes the restore.
    fn restore(&self, target: &TreeId) -> (Restored, TreeId) {
        let store = self.store();
        let present = store.snapshot().unwrap();
        let keep_in = tempfile::tempdir_in(self.root.path()).unwrap().keep().join("kept");
        let restored = store.plan_restore(&present, target).unwrap().apply(&keep_in, || false);
        assert_eq!(restored.remaining, 0, "{restored:?}");
        (restored, present)
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    /// `things` also reads `.git` and the ignored files, so the test checks that they stay
    /// unchanged.
    #[test]
    fn any_round_comes_back_byte_for_byte_and_the_restore_can_be_undone(
        rounds in prop::collection::vec(prop::collection::vec(edit(), 1..6), 1..4),
        unjudged in prop::collection::vec(edit(), 0..3),
    ) {
        let run = Run::start(
            "git init -q --template=; put .gitignore kept; put .gitattributes '* text eol=crlf'; put kept/x
             put a/a; put a/b; put b; chmod +x b; sleep 0.02; commit; put a/b mine",
        );
        let mut kept = vec![(run.store().take_start_checkpoint().unwrap(), things(&run.workspace))];
        for edits in &rounds {
            edits.iter().for_each(|(path, thing)| set(&run.workspace, path, thing));
            kept.push((run.store().snapshot().unwrap(), things(&run.workspace)));
        }
        unjudged.iter().for_each(|(path, thing)| set(&run.workspace, path, thing));
        let last = things(&run.workspace);

        for (tree, files) in &kept {
            let (restored, way_back) = run.restore(tree);
            prop_assert_eq!(restored.untouched, []);
            let kept_in = restored.kept_in.unwrap_or_default();
            let kept = if kept_in.exists() { things(&kept_in) } else { BTreeMap::new() };
            for (path, thing) in last.iter().filter(|(path, thing)| files.get(*path) != Some(thing)) {
                let path = kept_in.join(path.strip_prefix(&run.workspace).unwrap());
                prop_assert_eq!(kept.get(&path), Some(thing));
            }
            prop_assert_eq!(&things(&run.workspace), files);
            run.restore(&way_back);
            prop_assert_eq!(&things(&run.workspace), &last);
        }
    }
}

#[test]
fn the_start_comes_back_after_its_commit_is_rebased_away_and_pruned() {
    let published = "git update-ref refs/remotes/origin/HEAD HEAD";
    for remote in ["true", published] {
        let run = Run::start(&format!(
            "git init -qb main; put a one; commit; {remote}; put b two; sleep 0.1; commit"
        ));
        let start = run.store().take_start_checkpoint().unwrap();
        let blob = sh(&run.workspace, "git rev-parse HEAD:b");
        sh(&run.workspace, &format!(
            "git rebase -q --onto HEAD~1 HEAD main; put a new; commit; rm -f .git/ORIG_HEAD
             git reflog expire --expire=now --all; git gc -q --prune=now; if git cat-file -e {}; then false; fi", blob.trim()));
        run.restore(&start);
        assert_eq!(sh(&run.workspace, "cat a b"), "one\ntwo\n", "{remote}");
    }
}

#[test]
fn no_secret_file_is_stored_shown_or_restored() {
    let run =
        Run::start("git init -q; put key.pem hunter1; put a; sleep 0.1; commit; put .env hunter2");
    let start = run.store().take_start_checkpoint().unwrap();
    assert_eq!(run.after("touch key.pem"), "");
    assert_eq!(run.since("HEAD"), "+.env");
    assert_eq!(
        run.after("put .env hunter3; rm key.pem; put sub/.env hunter4; put a new"),
        "~.env ~a -key.pem +sub/.env"
    );

    let (restored, present) = run.restore(&start);
    assert_eq!(restored.changed, [Path::new("a")]);
    assert_eq!(restored.untouched.iter().filter(|(_, why)| *why == Untouched::Secret).count(), 3);
    assert_eq!(sh(&run.workspace, "cat .env sub/.env"), "hunter3\nhunter4\n");
    let patch = run.store().patch(&start, &present).unwrap();
    assert_eq!(patch.secret_files, [".env", "key.pem", "sub/.env"]);
    assert_eq!(String::from_utf8(patch.text).unwrap().matches("diff --git").count(), 1);
    let stored = sh(&run.dir(), "git --git-dir=. cat-file --batch-all-objects --batch");
    assert!(stored.contains("new\n") && !stored.contains("hunter"));
}

#[test]
fn what_could_not_be_brought_back_is_never_replaced() {
    let run = Run::start(
        "git init -q; put .gitignore '*.log'; put d; put grown; put forced.log; truncate -s 40M large",
    );
    let start = run.store().take_start_checkpoint().unwrap();
    sh(&run.workspace, "rm d; put d/x.log; truncate -s 41M large grown; git add -f forced.log");
    let before = sh(&run.workspace, "wc -c d/x.log large grown forced.log");
    let mut untouched = run.restore(&start).0.untouched;
    untouched.sort_by_key(|(path, _)| path.clone());
    let wanted = [
        ("d", Untouched::Ignored),
        ("forced.log", Untouched::Ignored),
        ("grown", Untouched::NotCopied),
        ("large", Untouched::NotCopied),
    ];
    assert_eq!(untouched, wanted.map(|(path, why)| (path.into(), why)));
    assert_eq!(sh(&run.workspace, "wc -c d/x.log large grown forced.log"), before);
}

#[test]
fn a_private_file_stays_private() {
    let run = Run::start("put a one; chmod 700 a");
    sh(&run.workspace, "put a two; chmod 600 a");
    run.restore(&run.base);
    assert_eq!(run.workspace.join("a").metadata().unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn a_deleted_workspace_shows_as_removed_and_comes_back() {
    let files = "mkdir -p x/w; cd x/w; put a one; put d/b two";
    for setup in [
        files.to_owned(),
        format!("git init -q; {files}; sleep 0.1; commit"),
        format!("{files}; git init -q; sleep 0.1; commit"),
    ] {
        let run = Run::start_in("x/w", &[], &setup);
        let start = run.store().take_start_checkpoint().unwrap();
        fs::remove_dir_all(run.workspace.parent().unwrap()).unwrap();
        let store = run.store();
        let empty = store.snapshot().unwrap();
        assert_eq!(store.paths(&empty).unwrap(), [""; 0], "{setup}");
        let changes = store.changes(&start, &empty).unwrap();
        assert_eq!(crate::summary(changes.iter().map(|(change, _)| change)), "-a -d/b", "{setup}");
        assert_eq!(run.restore(&start).0.untouched, [], "{setup}");
        assert_eq!(sh(&run.workspace, "cat a d/b"), "one\ntwo\n", "{setup}");
        assert_eq!(run.after(""), "", "{setup}");
    }
}

#[test]
fn a_deleted_clone_names_the_published_files_that_cannot_come_back() {
    let run = Run::start(
        "git init -q; put published; sleep 0.1; commit; git update-ref refs/remotes/origin/HEAD HEAD; put mine one",
    );
    let start = run.store().take_start_checkpoint().unwrap();
    fs::remove_dir_all(&run.workspace).unwrap();
    let store = run.store();
    let changes = store.changes(&start, &store.snapshot().unwrap()).unwrap();
    let has_patch: Vec<_> =
        changes.iter().map(|(change, _)| (&*change.path, change.patch.is_some())).collect();
    assert_eq!(has_patch, [("mine", true), ("published", false)]);
    assert_eq!(run.restore(&start).0.untouched, [("published".into(), Untouched::NotCopied)]);
    assert_eq!(sh(&run.workspace, "cat mine"), "one\n");
}

#[test]
fn an_interrupted_restore_counts_what_remains_and_can_be_taken_out_of_a_snapshot() {
    let run = Run::start("put a old; put b old; put c old; put d old");
    sh(&run.workspace, "put a mine; put b mine; put c mine; put new mine; rm d");
    let store = run.store();
    let before = store.snapshot().unwrap();
    let calls = Cell::new(0);
    let plan = store.plan_restore(&before, &run.base).unwrap();
    let restored =
        plan.apply(&run.root.path().join("kept"), || calls.replace(calls.get() + 1) == 3);
    assert_eq!(restored.changed, ["a", "b", "new"].map(Path::new));
    assert_eq!(restored.remaining, 2);

    sh(&run.workspace, "put b later; put e later");
    let present = store.snapshot().unwrap();
    let way_back = store.without_partial_restore(&present, &before, &run.base).unwrap();
    run.restore(&run.base);
    run.restore(&way_back);
    assert_eq!(sh(&run.workspace, "grep . *"), "a:mine\nb:later\nc:mine\ne:later\nnew:mine\n");
}
