use std::fs;

use judgectl_transcript::read_path;

use super::*;

#[test]
fn their_steps_are_merged_by_time() {
    let ran = |second, command| call(second, command) + &result(second, command);
    let files = [
        ("s.jsonl", call(2, "test") + &result(5, "test") + &say(8, "Done.")),
        ("s/subagents/agent-a.jsonl", ran(1, "a1") + &say(3, "mine") + &ran(4, "a4") + "{\"cut"),
        ("s/subagents/workflows/w/agent-b.jsonl", ran(3, "b3") + &ran(9, "b9")),
        ("s/subagents/agent-empty.jsonl", String::new()),
        ("agent-c.jsonl", ran(6, "c6")),
        ("agent-d.jsonl", ran(7, "stranger").replace(r#":"s""#, r#":"other""#)),
    ];
    let folder = tempfile::tempdir().unwrap();
    for (name, log) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, log).unwrap();
    }

    let mut events = Vec::new();
    let summary = read_path(&folder.path().join("s.jsonl"), |event| events.push(describe(event)));
    assert_eq!(
        events.join(", ").replace(" => Ok", ""),
        "$ a1, $ test, $ b3, $ a4, $ c6, message Done., $ b9"
    );
    assert_eq!(summary.unwrap().skipped.malformed, 1);
}

#[test]
fn a_subagents_own_log_has_its_messages() {
    let sidechain = say(2, "Found it.").replacen('{', r#"{"isSidechain":true,"#, 1);
    for (log, expected) in
        [(sidechain.clone(), "Found it."), (say(1, "Mine.") + &sidechain, "Mine.")]
    {
        let mut events = Vec::new();
        judgectl_transcript::read(log.as_bytes(), |event| events.push(describe(event))).unwrap();
        assert_eq!(events, [format!("message {expected}")]);
    }
}
