//! The kit's hold on processes.

#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "this code starts processes and makes folders independently of the code under test"
)]

use std::time::Duration;

use judgectl_testkit::{Sandbox, wait_until};

#[test]
fn a_sandbox_finds_and_ends_its_own_orphans_only() {
    let [first, second] = [(); 2].map(|()| {
        let sandbox = Sandbox::new("/bin/false");
        sandbox.script("judgectl", "sleep 600 &");
        sandbox.judgectl(["run"]).run().assert_code(0);
        wait_until(
            "the orphan sleeps",
            || matches!(&sandbox.processes()[..], [only] if only.command == "sleep 600"),
        );
        sandbox
    });
    let orphan = first.processes()[0].pid;

    drop(first);

    assert!(std::fs::read(format!("/proc/{orphan}/cmdline")).unwrap_or_default().is_empty());
    assert_eq!(second.processes().len(), 1);
}

#[test]
#[should_panic = "the program hung"]
fn a_hang_fails_the_test() {
    let sandbox = Sandbox::new("/bin/sleep");
    sandbox.command("sleep").arg("600").watchdog(Duration::from_millis(50)).run();
}

#[test]
fn a_program_can_be_interrupted() {
    let sandbox = Sandbox::new("/bin/false");
    sandbox.command("sh").args(["-c", "kill -INT $$"]).run().assert_code(130);
}

#[test]
fn it_can_even_when_the_tests_run_in_the_background() {
    let sandbox = Sandbox::new("/bin/false");
    let job = sandbox.command("sh").args(["-c", r#""$0" a_program_can_be_interrupted & wait $!"#]);
    job.arg(std::env::current_exe().unwrap()).run().assert_code(0).assert_says("1 passed");
}
