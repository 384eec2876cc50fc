//! What another process writes while the gates run is not the gates' output.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{fs, thread};

use judgectl_testkit::{FakeHost, Sandbox};

use crate::support::*;

/// After its check, the gate waits for the writer, so that each write falls inside one pass.
const WAIT_FOR_WRITER: &str = "if [ -e ~/writer ]; then
    touch ~/waiting
    while [ -e ~/waiting ]; do sleep 0.02; done
fi";

/// Sets a goal whose gate passes unless `path` contains "bad".
fn start_with_gate_on(sandbox: &Sandbox, path: &str) -> FakeHost {
    sandbox.script("gate", &format!("grep -qs bad {path} && exit 1\n{WAIT_FOR_WRITER}"));
    start(sandbox, "--gate gate")
}

/// Stops the agent. At the end of each pass of the gate, the next of `contents` goes into `path`.
fn stop_while_writing(sandbox: &Sandbox, host: &mut FakeHost, path: &str, contents: &[&str]) {
    let waiting = sandbox.home().join("waiting");
    let is_round_over = AtomicBool::new(false);
    sandbox.write(sandbox.home().join("writer"), "");
    thread::scope(|scope| {
        scope.spawn(|| {
            let mut contents = contents.iter();
            while !is_round_over.load(Ordering::SeqCst) {
                if waiting.exists() {
                    if let Some(content) = contents.next() {
                        sandbox.write(path, content);
                    }
                    fs::remove_file(&waiting).unwrap();
                }
                thread::sleep(Duration::from_millis(10));
            }
        });
        host.stop("Done.");
        is_round_over.store(true, Ordering::SeqCst);
    });
}

#[test]
fn a_tracked_file_that_is_written_in_every_pass_is_not_released_unchecked() {
    let sandbox = project();
    let mut host = start_with_gate_on(&sandbox, "state.txt");
    stop_while_writing(&sandbox, &mut host, "state.txt", &["one\n", "two\n", "bad\n"]);
    assert_not_met(&sandbox);
}

#[test]
fn a_new_source_file_that_is_written_in_every_pass_is_not_released_unchecked() {
    let sandbox = project();
    let mut host = start_with_gate_on(&sandbox, "src/main.py");
    stop_while_writing(&sandbox, &mut host, "src/main.py", &["one\n", "two\n", "bad\n"]);
    assert_not_met(&sandbox);
}

#[test]
fn such_a_file_is_not_taken_for_output_in_a_later_round() {
    let sandbox = project();
    let mut host = start_with_gate_on(&sandbox, "state.txt");
    set_reply(&sandbox, "C1: OK it works\nC2: NG it is untidy\nVERDICT: NG");
    stop_while_writing(&sandbox, &mut host, "state.txt", &["one\n", "two\n", "three\n"]);

    approve_criteria(&sandbox, 2);
    agent_runs(&mut host, "echo tidy > note.txt");
    stop_while_writing(&sandbox, &mut host, "state.txt", &["bad\n"]);
    assert_not_met(&sandbox);
}

#[test]
fn a_file_that_is_saved_once_during_the_gates_is_checked_and_released() {
    let sandbox = project();
    let mut host = start_with_gate_on(&sandbox, "state.txt");
    stop_while_writing(&sandbox, &mut host, "state.txt", &["saved\n"]);
    assert_cause(&sandbox, "released");
    assert_packet_has(&sandbox, &["+saved"]);
}

#[test]
fn a_tracked_stamp_that_the_gate_rewrites_allows_a_release() {
    let sandbox = project();
    sandbox.write("stamp.txt", "never\n");
    sandbox.commit("Add the stamp");
    let mut host = start(&sandbox, "--gate 'sh tests/check.sh && date +%s%N > stamp.txt'");
    work(&mut host, "echo note > note.txt");
    assert_cause(&sandbox, "released");
}
