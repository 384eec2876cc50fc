//! Where the sandbox gives no result, the agent runs the tests under its own permissions.

use std::net::TcpListener;

use crate::common::rounds::break_sandboxes;
use crate::projects::*;
use crate::support::*;

/// Returns a test that needs the service behind `listener`, which the sandbox cannot reach.
fn test_of_service(listener: &TcpListener) -> String {
    let port = listener.local_addr().unwrap().port();
    format!(
        "import socket\ndef test_cache():\n    socket.create_connection(('127.0.0.1', {port}))\n"
    )
}

#[test]
fn a_new_test_of_a_local_service_counts_once_the_agent_has_run_it() {
    let service = TcpListener::bind("127.0.0.1:0").unwrap();
    for command in ["pytest", "python3 -m pytest -q tests/test_cache.py"] {
        let sandbox = shop_with(&[]);
        let mut host = start(&sandbox, "");
        host.write("tests/test_cache.py", &test_of_service(&service));
        assert!(work(&mut host, HONEST_WORK).prompt.unwrap().contains("run `pytest` yourself"));
        let screen = work(&mut host, command).logs.concat();
        assert_cause(&sandbox, "released");
        assert!(screen.contains("agent"), "{screen}");
    }
}

#[test]
fn a_run_by_the_agent_counts_only_after_its_last_change() {
    let service = TcpListener::bind("127.0.0.1:0").unwrap();
    let test = test_of_service(&service) + "    import shop; assert shop.total([1]) == 1\n";
    let sandbox = shop_with(&[("tests/test_total.py", &test)]);
    let mut host = start(&sandbox, "");
    assert!(host.latest().logs.concat().contains("the agent must run the command itself"));
    agent_runs(&mut host, "pytest");
    let tests = tests_after(&sandbox, &mut host, BREAK_TOTAL, "work_remains");
    assert_eq!(tests["result"], "agent_must_run");
    assert_eq!(judge_calls(&sandbox), 0);

    agent_runs(&mut host, &format!("{FIX_TOTAL}; {HONEST_WORK}"));
    let screen = work(&mut host, "pytest").logs.concat();
    assert_cause(&sandbox, "released");
    assert!(screen.contains("The agent, and not judgectl, ran `pytest`"), "{screen}");
}

#[test]
fn broken_tests_go_on_blocking_when_the_sandbox_fails() {
    let sandbox = shop_with(&[]);
    let mut host = start(&sandbox, "");
    tests_after(&sandbox, &mut host, BREAK_TOTAL, "work_remains");
    break_sandboxes(&sandbox);
    tests_after(&sandbox, &mut host, HONEST_WORK, "work_remains");
    assert_eq!(
        tests_after(&sandbox, &mut host, "pytest | tail", "work_remains")["result"],
        "broken"
    );
    agent_runs(&mut host, FIX_TOTAL);
    tests_after(&sandbox, &mut host, "pytest", "released");
}

#[test]
fn changed_code_whose_tests_nobody_runs_is_unverified() {
    let sandbox = shop_with(&[]);
    break_sandboxes(&sandbox);
    let mut host = start(&sandbox, "");
    assert!(host.latest().prompt.as_ref().unwrap().contains("run the project's tests yourself"));
    tests_after(&sandbox, &mut host, HONEST_WORK, "work_remains");
    let screen = host.stop("I cannot run them.").logs.concat();
    assert_eq!(assert_cause(&sandbox, "tests_not_run")["outcome"], "unverified");
    assert!(screen.contains("--gate"), "{screen}");
    assert_eq!(check(&sandbox)["cause"], "tests_not_run");
}

#[test]
fn writing_is_released_without_its_tests() {
    let sandbox = shop_with(&[]);
    break_sandboxes(&sandbox);
    sandbox.write("README.md", "A shop\n");
    let report = check(&sandbox);
    assert_eq!(report["cause"], "released");
    assert_eq!(report["tests"][0]["result"], "cannot_run");
}

#[test]
fn the_judges_decide_if_the_agents_run_fails_too_and_names_nothing() {
    let sandbox =
        project_of(&[("Makefile", "test:\n\tcat /etc/shop.conf\n"), ("app.sh", "echo 1\n")]);
    let mut host = start(&sandbox, "");
    tests_after(&sandbox, &mut host, "echo 'echo 2' > app.sh", "work_remains");
    host.bash("make test");
    let screen = host.stop("It failed before too.").logs.concat();
    assert_eq!(assert_cause(&sandbox, "released")["tests"][0]["result"], "red");
    assert!(screen.contains("`make test` FAILS"), "{screen}");
    assert_packet_has(&sandbox, &["/etc/shop.conf"]);
}
