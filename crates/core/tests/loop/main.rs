//! The loop's policy: decisions, the run's state, packets and prompts.

mod checkouts;
mod checkpoints;
mod checks;
mod continuations;
mod decisions;
mod fake_session;
mod fake_workspace;
mod limits;
mod packets;
mod phases;
mod proof;
mod questioning;
mod queue;
mod repeats;
mod round_properties;
mod rounds;
mod sessions;
mod steering;
mod supervisor;
mod waiting;

use std::time::Duration;

use judgectl_core::goal::Goal;
use judgectl_core::goal::terms::{Limits, Mode, PanelJudge, Terms};
use judgectl_core::round::decision::Decision;
use judgectl_core::round::record::{Answer, Attempt, RoundRecord};
use judgectl_core::round::snapshot::SnapshotId;
use judgectl_core::run::{Entry, Frozen, PendingRound, Run, Stamped};
use judgectl_core::time::{Timestamp, Uptime};
use judgectl_evidence::TreeId;
use judgectl_evidence::check::{CheckRun, Exit};
use judgectl_evidence::findings::{Finding, FindingKind};
use judgectl_evidence::secrets::remask;
use proptest::test_runner::{Config, RngSeed};

const OK: &str = "C1: OK\nC2: OK\nVERDICT: OK";
const NG1: &str = "C1: NG no header row\nC2: OK\nVERDICT: NG\nNEXT: add the header";
const NG2: &str = "C1: OK\nC2: NG commas are not quoted\nVERDICT: NG";
const ASK: &str = "VERDICT: ASK\nNEXT: choose a separator";
const UNREADABLE: &str = "Looks good!";

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn terms() -> Terms {
    Terms {
        goal: Goal::new("Export CSV\n- has a header\n- quotes commas", &[]),
        mode: Mode::Goal,
        gates: vec!["make test".into()],
        protect: vec!["tests/**".into()],
        panel: ["a", "b"]
            .map(|name| PanelJudge { name: name.into(), vendor: "test".into(), effort: None })
            .into(),
        limits: Limits {
            rounds: Some(6),
            time: Some(Duration::from_secs(3600)),
            usd: Some(5.0),
            packet_bytes: Limits::DEFAULT_PACKET_BYTES,
        },
        language: Default::default(),
        trials: Default::default(),
        sandbox: None,
        standbys: Vec::new(),
        tests: Vec::new(),
        keeps_tests: false,
    }
}

fn gate(passed: bool, output: &str) -> CheckRun {
    let command = "make test".into();
    let ending = Exit::Code(if passed { 0 } else { 1 });
    CheckRun {
        command,
        passed,
        ending,
        ran_no_tests: false,
        output: remask(output),
        duration: millis(1),
        hidden: Vec::new(),
        pictures: Vec::new(),
    }
}

/// Returns a round with a passing gate, in which the agent's `files` got these replies.
fn round(files: &str, replies: &[&str]) -> RoundRecord {
    let answer = |(judge, reply): (&str, &&str)| Answer {
        judge: judge.into(),
        attempts: vec![Attempt::Reply(remask(reply))],
        duration: millis(1),
        ..Answer::default()
    };
    let mut round = RoundRecord {
        gates: vec![gate(true, "")],
        answers: ["a", "b"].into_iter().zip(replies).map(answer).collect(),
        ..RoundRecord::default()
    };
    round.facts.files = (!files.is_empty()).then(|| files.into());
    round
}

fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}

fn uptime(count: u64) -> Uptime {
    millis(count).into()
}

fn date(count: u64) -> Timestamp {
    Timestamp::from_millis(count)
}

fn snapshot_id(tree: &str) -> SnapshotId {
    SnapshotId(vec![TreeId(tree.into())])
}

fn frozen(terms: Terms) -> Frozen {
    Frozen { terms, setup: Default::default() }
}

fn protected_finding() -> Finding {
    Finding { kind: FindingKind::ProtectedPath, path: "tests/a.rs".into(), evidence: "".into() }
}

/// Returns `entry` as a ledger line that was written when both clocks read `now` milliseconds.
fn stamped(now: u64, entry: Entry) -> Stamped {
    Stamped { at: date(now), uptime: Some(uptime(now)), entry }
}

fn new_run(terms: Terms) -> Run {
    let entry = Entry::Started {
        folder: "/example".into(),
        frozen: frozen(terms),
        base: None,
        continues: None,
    };
    Run::from_first_entry("run".into(), stamped(0, entry)).unwrap()
}

/// Returns a run on the usual terms to which `entries` have been applied.
fn run_after(entries: impl IntoIterator<Item = Entry>) -> Run {
    let mut run = new_run(terms());
    entries.into_iter().for_each(|entry| run.apply(stamped(0, entry)));
    run
}

fn pending(round: RoundRecord) -> PendingRound {
    PendingRound {
        round,
        follows_turn: true,
        stop: Default::default(),
        snapshot: Some(snapshot_id("tree")),
        evidence: Default::default(),
        history: Default::default(),
    }
}

fn turn_began() -> Entry {
    Entry::TurnBegan { session_cost_usd: None, events: 0 }
}

fn halted(decision: Decision) -> Entry {
    Entry::Halted { decision, detail: "".into() }
}

fn decided(decision: Decision) -> Entry {
    Entry::Decided { decision, session_cost_usd: None, late_changes: Vec::new() }
}

/// Returns the entries of one turn whose round ends in `decision`.
fn judged_turn(decision: Decision) -> Vec<Entry> {
    vec![turn_began(), Entry::RoundFinished(pending(round("a", &[OK, OK]))), decided(decision)]
}
