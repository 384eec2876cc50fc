//! A real git that never ends, because a file that it reads is a pipe with no writer.

use std::path::Path;
use std::time::Duration;
use std::{fs, thread};

use judgectl_snapshot::{GIT_DEADLINE, SnapshotError, Store, cancellable};

use crate::{Run, sh};

const HANG: &str = "mv config config.kept; mkfifo config";
const MEND: &str = "mv config.kept config";
const SHORT: Duration = Duration::from_millis(200);

fn is_any_process_in(folder: &Path) -> bool {
    let folder = folder.canonicalize().unwrap();
    let mut processes = fs::read_dir("/proc").unwrap().flatten();
    processes
        .any(|process| fs::read_link(process.path().join("cwd")).is_ok_and(|cwd| cwd == folder))
}

#[test]
fn the_deadline_ends_git_and_the_store_goes_on() {
    let run = Run::start("put a");
    let store = run.store();
    sh(&run.workspace, "put b");
    sh(&run.dir(), HANG);
    let (_wanted, snapshot) = cancellable(SHORT, || store.snapshot());
    let error = snapshot().unwrap_err();
    assert!(
        error.to_string().starts_with("`git fast-import` did not finish within 200ms"),
        "{error}"
    );
    assert!(!error.is_damaged() && !is_any_process_in(&run.dir()));

    sh(&run.dir(), MEND);
    assert_eq!(store.paths(&store.snapshot().unwrap()).unwrap(), ["a", "b"]);
}

#[test]
fn giving_up_ends_git_and_the_store_goes_on() {
    let run = Run::start("put a");
    let store = run.store();
    sh(&run.workspace, "put b");
    sh(&run.dir(), HANG);
    let (wanted, snapshot) = cancellable(GIT_DEADLINE, || store.snapshot());
    thread::scope(|scope| {
        let worker = scope.spawn(snapshot);
        while !is_any_process_in(&run.dir()) && !worker.is_finished() {
            thread::sleep(Duration::from_millis(5));
        }
        drop(wanted);
        assert!(matches!(worker.join().unwrap(), Err(SnapshotError::Cancelled)));
    });
    assert!(!is_any_process_in(&run.dir()));

    sh(&run.dir(), MEND);
    assert_eq!(run.after(""), "+b");
}

#[test]
fn a_repository_that_hangs_is_not_taken_for_a_plain_folder() {
    let run = Run::start("git init -q; put a; commit");
    sh(&run.workspace.join(".git"), HANG);
    let again = run.root.path().join("again");
    let (_wanted, create) = cancellable(SHORT, || Store::create(&again, &run.workspace, &[]));
    assert!(matches!(create(), Err(SnapshotError::TimedOut { .. })));
}
