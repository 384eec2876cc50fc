//! When two failures of a check count as the same failure.

use judgectl_core::round::check::fail_alike;

use crate::*;

#[test]
fn counts_and_names_tell_failures_apart_but_durations_and_addresses_do_not() {
    for (one, other, expected) in [
        ("FAILED test_1", "FAILED test_2", false),
        ("2 failed in 0.31s", "2 failed in 1.02s", true),
        ("took 31 ms", "took 48 ms", true),
        ("at 0x7f01 in /tmp/x1y", "at 0x7fa2 in /tmp/z9", true),
        ("3 errors", "2 errors", false),
        ("FAILED header", "FAILED quoting", false),
        ("FAILED test_1", "FAILED test_1\nFAILED test_2", false),
    ] {
        assert_eq!(fail_alike(&gate(false, one), &gate(false, other)), expected, "{one}");
    }
}

#[test]
fn only_failures_of_one_command_with_one_exit_are_alike() {
    let failed = gate(false, "");
    assert!(!fail_alike(&gate(true, ""), &gate(true, "")));
    assert!(!fail_alike(&failed, &CheckRun { ending: Exit::Code(2), ..failed.clone() }));
    assert!(!fail_alike(&failed, &CheckRun { command: "lint".into(), ..failed.clone() }));
}
