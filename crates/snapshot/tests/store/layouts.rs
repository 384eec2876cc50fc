//! Every kind of workspace gives the same answers, and keeps its `.git` as it was.

use std::fs;
use std::path::Path;
use std::time::SystemTime;

use judgectl_messages::{Language, describe, is_problem};
use judgectl_snapshot::{MAX_BYTES, MAX_COPIED_BYTES, MAX_FILES, SnapshotError, Store, file_at};

use crate::{Run, sh};

const FILES: &str = "put a; put d/b; put d/c";
const SUBMODULE: &str = "git init -q ../lib; (cd ../lib; put b; put c; commit)
    git init -q; put a; git submodule -q add ../lib d; commit";

pub fn fingerprint(dir: &Path) -> Vec<(String, SystemTime, Vec<u8>)> {
    let paths = sh(dir, "find . -path '*/.git' -o -path '*/.git/*' | sort");
    let print = |path: &str| {
        let file = dir.join(path);
        (
            path.to_owned(),
            file.metadata().unwrap().modified().unwrap(),
            fs::read(file).unwrap_or_default(),
        )
    };
    paths.lines().map(print).collect()
}

#[test]
fn edits_show_alike_and_leave_no_trace() {
    let repository = format!("git init -q; {FILES}; commit");
    let layouts = [
        ("", FILES.to_owned()),
        ("", format!("git init -q; {FILES}")),
        ("", format!("git init -q; {FILES}; git add -A")),
        ("", repository.clone()),
        ("", format!("{repository}; git gc -q")),
        ("", format!("git init -q --object-format=sha256; {FILES}; commit")),
        ("", format!("{repository}; git update-index --split-index")),
        (
            "",
            format!(
                "git init -q; {FILES}; put far/x; commit; git sparse-checkout set --cone --sparse-index d"
            ),
        ),
        ("tree", format!("{repository}; git worktree add -q tree")),
        ("sub", format!("git init -q; put outside; mkdir sub; (cd sub; {FILES}); commit")),
        ("sub", format!("git init -q; put .gitignore '*'; mkdir sub; cd sub; {FILES}")),
        ("", SUBMODULE.to_owned()),
        ("", format!("git init -q; {FILES}; git init -q d")),
        ("", format!("git init -q; {FILES}; cd d; git init -q; commit")),
    ];
    for (workspace, setup) in layouts {
        let run = Run::start_in(workspace, &[], &setup);
        sh(
            run.root.path(),
            "find . -path '*/.git/objects/*' -o -name 'sharedindex.*' | while read -r f; do touch -t 202001010000 \"$f\"; done",
        );
        let before = fingerprint(run.root.path());
        let again = Store::create(&run.root.path().join("again"), &run.workspace, &[]).unwrap();
        assert_eq!(again.snapshot().unwrap(), run.base, "{setup}");
        assert_eq!(
            again.revision("HEAD").is_ok(),
            setup.contains("commit") && !setup.contains("cd d"),
            "{setup}"
        );
        assert_eq!(run.after(""), "", "{setup}");
        assert_eq!(
            run.after("put a new; put d/b new; rm d/c; put d/e/f"),
            "~a ~d/b -d/c +d/e/f",
            "{setup}"
        );
        assert_eq!(run.after(&format!("{FILES}; rm -r d/e")), "", "{setup}");
        assert!(before == fingerprint(run.root.path()), "{setup}");
    }
}

#[test]
fn what_is_committed_is_not_copied() {
    let run = Run::start("git init -q; head -c 900000 /dev/urandom > noise; sleep 0.1; commit");
    let packs = fs::read_dir(run.dir().join("objects/pack")).unwrap();
    assert!(packs.map(|pack| pack.unwrap().metadata().unwrap().len()).sum::<u64>() < 10_000);
}

#[test]
fn a_sub_folder_follows_the_rules_of_its_parents() {
    let setup = "git init -q; put .gitignore '/sub/*.log'; put .git/info/exclude '*.tmp'; put sub/a; commit";
    let run = Run::start_in("sub", &[], setup);
    assert_eq!(run.after("put x.log; put x.tmp; put d/y.log; put ../outside"), "+d/y.log");
}

#[test]
fn an_empty_folder_can_be_filled_and_emptied() {
    let run = Run::start("");
    assert_eq!(run.after("put a"), "+a");
    assert_eq!(run.after("rm a"), "");
}

#[test]
fn a_store_inside_the_workspace_leaves_out_all_runs() {
    let home = tempfile::tempdir().unwrap();
    let store = Store::create(&home.path().join("state/runs/one/git"), home.path(), &[]).unwrap();
    let base = store.snapshot().unwrap();
    sh(home.path(), "put state/runs/two/ledger; put state/other");
    let entries = store.entries(&base, &store.snapshot().unwrap()).unwrap();
    assert_eq!(entries.iter().map(|entry| &entry.path).collect::<Vec<_>>(), ["state/other"]);
}

#[test]
fn a_folder_past_a_limit_is_refused_until_its_files_are_ignored() {
    for (files, size) in
        [(MAX_FILES as u64 + 1, 0), (MAX_BYTES / MAX_COPIED_BYTES + 1, MAX_COPIED_BYTES)]
    {
        let workspace = tempfile::tempdir().unwrap();
        let state = tempfile::tempdir().unwrap();
        for name in 0..files {
            fs::File::create(workspace.path().join(format!("{name}.dat")))
                .unwrap()
                .set_len(size)
                .unwrap();
        }
        let create = || Store::create(state.path(), workspace.path(), &[]);
        assert!(matches!(create(), Err(SnapshotError::TooLarge { .. })));
        sh(workspace.path(), "put .gitignore '*.dat'");
        assert!(create().is_ok());
    }
}

#[test]
fn a_revision_is_the_merge_base() {
    let setup = "git init -q -b main; put sub/a; put top; commit; git branch work
        put sub/later; commit; git checkout -q work; put sub/a new; put top new; commit; put sub/b";
    assert_eq!(Run::start_in("sub", &[], setup).since("main"), "~a +b");
    let unrelated =
        "git init -q -b main; put a; commit; git checkout -q --orphan work; put b; commit";
    assert_eq!(Run::start(unrelated).since("main"), "+b");
}

#[test]
fn a_committed_or_staged_change_of_mode_differs_from_the_revision() {
    let setup =
        "git init -q; put a; put b; commit; chmod +x a; commit; chmod +x b; sleep 0.1; git add b";
    let run = Run::start(setup);
    assert_eq!(run.since("HEAD^"), "~a ~b");
    let new = Store::create(&run.root.path().join("new"), &run.workspace, &[]).unwrap();
    let changed = new.entries(&new.revision("HEAD").unwrap(), &run.base).unwrap();
    assert_eq!(Vec::from_iter(changed.into_iter().map(|file| file.path)), ["b"]);
}

#[test]
fn a_clean_checkout_equals_its_revision() {
    for setup in [
        SUBMODULE,
        "git init -q; put d/a; put far/x; commit; git sparse-checkout set --cone --sparse-index d",
        "git init -q; put d/a; put far/x; commit; git sparse-checkout set --cone --no-sparse-index d",
        "git init -q; put .gitattributes '*.bat eol=crlf'; printf 'a\\r\\n' > x.bat; sleep 0.1; commit",
    ] {
        assert_eq!(Run::start(setup).since("HEAD"), "", "{setup}");
    }
}

#[test]
fn a_file_is_read_at_a_revision() {
    let run = Run::start_in(
        "sub",
        &[],
        "git init -q; put sub/a old; put sub/d/b; commit; put sub/a new; put sub/c",
    );
    let read = |path| file_at(&run.workspace, "HEAD", path).unwrap();
    assert_eq!([read("a"), read("c"), read("d")], [Some(b"old\n".to_vec()), None, None]);
    for rev in ["nowhere", "--all", "--output=x", "^HEAD", "HEAD..HEAD", ""] {
        assert!(
            matches!(file_at(&run.workspace, rev, "a"), Err(SnapshotError::UnknownRevision { .. })),
            "{rev}"
        );
        assert!(
            matches!(run.store().revision(rev), Err(SnapshotError::UnknownRevision { .. })),
            "{rev}"
        );
    }
}

#[test]
fn a_shallow_clone_is_refused_only_if_it_lacks_the_merge_base() {
    let clone = |depth| {
        let setup = format!(
            r#"git init -q -b main up; cd up; put a; commit; put config old; commit; git branch work
            put upstream; put config new; commit; git checkout -q work; put mine; commit; cd ..
            git clone -q --depth {depth} --no-single-branch "file://$PWD/up" clone; test -f clone/.git/shallow"#
        );
        Run::start_in("clone", &[], &setup)
    };
    assert_eq!(clone(2).since("origin/main"), "+mine");

    let run = clone(1);
    assert_eq!(run.since("HEAD"), "");
    // A file is read at the named commit, which needs no history.
    assert_eq!(file_at(&run.workspace, "origin/main", "config").unwrap().unwrap(), b"new\n");
    let error = anyhow::Error::from(run.store().revision("origin/main").unwrap_err());
    assert!(is_problem(&error, |problem| matches!(problem, SnapshotError::ShallowClone { .. })));
    let unknown = anyhow::Error::from(file_at(&run.workspace, "HEAD~1", "config").unwrap_err());
    for language in [Language::English, Language::Japanese] {
        for text in [describe(&error, language), describe(&unknown, language)] {
            assert!(
                text.contains("git fetch --unshallow") && text.contains("fetch-depth: 0"),
                "{text}"
            );
        }
    }
    sh(&run.workspace, "git fetch -q --unshallow");
    assert_eq!(run.since("origin/main"), "+mine");
}

#[test]
fn a_revision_is_refused_if_the_checkout_cannot_show_the_work_since() {
    let work =
        "git init -q up; cd up; put d/a; put far/x old; commit; put far/x new; commit; cd ..";
    let bump = "git init -q lib; cd lib; put a; commit; cd ..; git init -q up; cd up
        git submodule -q add ../lib lib; commit; cd lib; put a new; commit; git push -q origin @:refs/heads/new; cd ..; commit; cd ..";
    let sparse = "git clone -q up clone; cd clone; git sparse-checkout set --cone";
    let partial = "git -C up config uploadpack.allowFilter true
        git clone -q --filter=blob:none \"file://$PWD/up\" clone";
    for (setup, fix, expected) in [
        (format!("{work}; {sparse} d"), "git sparse-checkout add far", "~far/x"),
        (format!("{work}; {sparse} --sparse-index d"), "git sparse-checkout disable", "~far/x"),
        (format!("{work}; {partial}"), "git diff --stat HEAD^", "~far/x"),
        (format!("{bump}; git clone -q up clone"), "git submodule -q update --init", "~lib/a"),
    ] {
        let run = Run::start_in("clone", &[], &setup);
        let error = run.store().revision("HEAD^").unwrap_err().to_string();
        assert!(error.contains(&expected[1..4]), "{setup}: {error}");
        assert_eq!(run.since("HEAD"), "", "{setup}");
        sh(&run.workspace, fix);
        assert_eq!(run.since("HEAD^"), expected, "{setup}");
    }
}

#[test]
fn a_revision_is_refused_if_the_checkout_cannot_show_what_is_staged() {
    let merge = |option| {
        format!(
            "git init -q; put d/a; put far/x old; commit; git checkout -qb other; put far/x new; commit
            git checkout -q -; git sparse-checkout set --cone {option} d; git merge -q --squash other"
        )
    };
    let bump = "git init -q; put .gitmodules ''; mkdir far
        point() { git update-index --add --cacheinfo 160000,$(printf '%040d' $1),far; }
        point 1; commit; point 2";
    for setup in [merge("--sparse-index"), merge("--no-sparse-index"), bump.into()] {
        let error = Run::start(&setup).store().revision("HEAD").unwrap_err().to_string();
        assert!(error.contains("far"), "{setup}: {error}");
    }
}
