//! `check` sets a goal by the same rules as `run` and `/judge`.

use judgectl_testkit::{Command, Sandbox};

use crate::common::{each, kept_packet};
use crate::support::*;

const DOCUMENT: &str =
    "# The greeting\n\n## Length\n\nIt is one word.\n\n## Content\n\nIt is a poem.";
const REQUIREMENTS: &str = "- The greeting is one word\n- The greeting is a poem\n";

fn check(sandbox: &Sandbox, goal: &str) -> Command {
    sandbox.judgectl(["check", "--format", "json", "--base", "HEAD", "--goal", goal])
}

/// Returns a project whose judge first gives `listing`, and then says OK.
fn project_with_listing(listing: &str) -> Sandbox {
    let sandbox = project();
    shell(&sandbox, "mv ~/reply ~/next-reply; echo hello > greeting.txt");
    set_reply(&sandbox, listing);
    sandbox
}

#[test]
fn a_contradictory_goal_needs_the_person() {
    let conflict = "CONFLICT: one word is no poem\n";
    let sandbox = project_with_listing(&format!("{REQUIREMENTS}{conflict}"));
    let report = check(&sandbox, DOCUMENT).run().assert_code(5).json();
    assert_eq!(report["outcome"], "needs_human");
    assert_eq!(report["cause"], "contradictory");
    assert_eq!(judge_calls(&sandbox), 1, "the work is not judged");
}

#[test]
fn a_document_without_a_conflict_is_judged() {
    let sandbox = project_with_listing(REQUIREMENTS);
    let report = check(&sandbox, DOCUMENT).run().assert_code(0).json();
    assert_eq!(report["criteria"][1], "The greeting is a poem");
}

#[test]
fn the_gate_timeout_flag_ends_a_slow_gate() {
    let sandbox = project();
    let flags = ["--gate", "sleep 120", "--gate-timeout", "1s"];
    let report = check(&sandbox, GOAL).args(flags).run().assert_code(1).json();
    assert_eq!(report["gates"][0]["passed"], false);
}

#[test]
fn the_packet_size_flag_bounds_the_packet() {
    let sandbox = project();
    shell(&sandbox, "seq 100000 106000 > numbers.txt");
    check(&sandbox, GOAL).args(["--max-packet-bytes", "16384"]).run().assert_code(0);
    assert!(kept_packet(&sandbox).len() <= 16384);
}

#[test]
fn the_other_limit_flags_are_taken() {
    each([["--max-rounds", "3"], ["--max-time", "1h"], ["--max-cost", "5"]], |flag| {
        let sandbox = project();
        sandbox.write("note.txt", "note\n");
        check(&sandbox, GOAL).args(flag).run().assert_code(0);
    });
}

#[test]
fn the_values_of_a_committed_secret_file_stay_masked_after_it_is_renamed() {
    let sandbox = plain_project();
    sandbox.write(".env", "CA=-----BEGIN CERTIFICATE-----\nDB_PASSWORD=Zq8vLm2pXw91\n");
    sandbox.write("app.py", "connect('Zq8vLm2pXw91')\n");
    let sandbox = sandbox.with_git();
    shell(&sandbox, "mv .env settings.txt; echo 'connect()' > app.py");
    let output = check(&sandbox, GOAL).arg("--dry-run").run().assert_says("connect()");
    assert!(!output.stdout.contains("Zq8vLm2pXw91"), "{output}");
}
