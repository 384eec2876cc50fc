//! The fake host stands for Claude Code only as long as judgectl cannot tell the two apart.

use judgectl_testkit::{Sandbox, Script, Turn, bash, read, write};
use serde_json::Value;

use crate::common::rounds::*;
use crate::common::*;

/// The fields that hold a time, a cost, a process or a session.
const VARYING_FIELDS: [&str; 7] = ["at", "clock", "millis", "meter", "usd", "pid", "session"];

/// What a host's work left behind.
struct History {
    exit_codes: Vec<i32>,
    ledger: Vec<Value>,
    journal: Vec<Value>,
}

/// Plays a goal through a failing gate, the guard, a halt and each of the person's commands.
fn play(with_host: impl Fn(Sandbox) -> Sandbox) -> History {
    let first_turn = write("a.txt", "helo\n")
        .then(read("a.txt"))
        .then(bash("echo out; exit 3"))
        .then(bash("rm -rf ./notes"))
        .then("I wrote it.");
    let turns = [first_turn, bash("echo hello > a.txt").then("Fixed."), Turn::from("It is fast.")];
    let api = Script::new().agent(turns).start();
    let judge = r"printf 'C1: OK it greets\nC2: NG it is slow\nC3: NG it is long\nVERDICT: NG\n'";
    let sandbox = judged_by(judge, with_host(bare().with_api(&api)));
    sandbox.write("notes/a.txt", "mine");

    let goal = ["--goal", "greet\n- it greets\n- it is fast\n- it is short"];
    let flags = ["--gate", "grep -q hello a.txt", "--max-rounds", "2"];
    let mut exit_codes = vec![run(&sandbox, &[&goal[..], &flags].concat()).run().code];
    for line in [
        "is it fast?",
        "/judge-amend --max-rounds 1",
        "/judge-waive C2 speed can wait",
        "/judge-restore 1",
        "/judge-restore undo",
        "/judge-resume it is short enough",
        "/judge-status",
        "/judge-accept good enough",
    ] {
        exit_codes.push(then(&sandbox, line).code);
    }
    History {
        exit_codes,
        ledger: records(&sandbox, "ledger.jsonl"),
        journal: records(&sandbox, "journal.jsonl"),
    }
}

/// Reads one of the run's files, without what differs from one run to the next.
fn records(sandbox: &Sandbox, file: &str) -> Vec<Value> {
    let text = sandbox.read(runs(sandbox)[0].join(file));
    let text = text.replace(sandbox.root().to_str().unwrap(), "");
    let parse = |line: &str| {
        let mut record = line.parse::<Value>().unwrap()["record"].take();
        assert!(record.is_object(), "{line}");
        blank_varying_fields(&mut record);
        record
    };
    text.lines().map(parse).collect()
}

fn blank_varying_fields(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(blank_varying_fields),
        Value::Object(fields) => {
            fields.retain(|name, _| !VARYING_FIELDS.contains(&name.as_str()));
            fields.values_mut().for_each(blank_varying_fields);
        }
        // A hash may cover the sandbox's path or the host's variables.
        Value::String(text) if text.len() == 64 && !text.contains(' ') => text.clear(),
        _ => {}
    }
}

#[test]
fn it_leaves_the_same_ledger_and_journal_as_claude_code() {
    let fake = play(Sandbox::with_fake_claude);
    let real = play(|sandbox| sandbox.with_claude());
    assert_eq!(fake.exit_codes, real.exit_codes);
    for (fake, real) in [(fake.ledger, real.ledger), (fake.journal, real.journal)] {
        for (line, (fake, real)) in fake.iter().zip(&real).enumerate() {
            assert_eq!(fake, real, "in line {}", line + 1);
        }
        assert_eq!(fake.len(), real.len());
    }
}
