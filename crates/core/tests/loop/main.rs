//! The loop's policy: decisions, the run's state, packets and prompts.

mod checkpoints;
mod decisions;
mod limits;
mod packets;
mod repeats;
mod rounds;
mod sessions;
mod trials;

use judgectl_core::goal::Goal;
use judgectl_core::goal::terms::{Limits, Mode, Seat, Terms};
use judgectl_core::round::record::{Answer, Attempt, CheckRun, RoundRecord};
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
        panel: ["a", "b"].map(|name| Seat { name: name.into(), vendor: "test".into() }).into(),
        limits: Limits {
            rounds: Some(6),
            seconds: Some(3600),
            usd: Some(5.0),
            packet_bytes: Limits::DEFAULT_PACKET_BYTES,
        },
        language: Default::default(),
        trials: Default::default(),
        tests: Vec::new(),
    }
}

fn gate(passed: bool, output: &str) -> CheckRun {
    let (command, ending) = ("make test".into(), if passed { "exit 0" } else { "exit 1" }.into());
    CheckRun { command, passed, ending, ran_no_tests: false, output: remask(output), millis: 1 }
}

/// A round with a green gate, in which the agent's `files` got these replies.
fn round(files: &str, replies: &[&str]) -> RoundRecord {
    let answer = |(judge, reply): (&str, &&str)| Answer {
        judge: judge.into(),
        attempts: vec![Attempt::Reply(remask(reply))],
        millis: 1,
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
