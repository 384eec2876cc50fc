//! Gates that hang or misbehave.

use crate::support::*;

#[test]
fn a_gate_that_does_not_end_well_fails_and_no_judge_is_asked() {
    let rows = [
        ("yes", "1s", "timed out after 1s"),
        ("trap '' TERM; while :; do sleep 1; done", "1s", "timed out after 1s"),
        ("trap 'exit 0' TERM; sleep 600 & wait", "1s", "timed out after 1s"),
        ("kill -STOP $$", "1s", "timed out after 1s"),
        ("kill -KILL 0", "1h", "SIGKILL"),
        ("no-such-program", "1h", "exit 127"),
        ("read answer", "1h", "exit 1"),
    ];
    each(rows, |(gate, timeout, ending)| {
        let sandbox = judged_by(SAYS_OK, bare());
        sandbox.write("judgectl.toml", format!("gate_timeout = '{timeout}'"));
        sandbox.commit("Limit the gates");
        let report = settled(&sandbox, check(&sandbox).args(["--gate", gate]).run(), 1);
        assert_holds(&report["gates"][0]["ending"], ending);
        assert_holds(&report["prompt"], ending);
        assert_eq!(report["judges"], serde_json::json!([]));
    });
}

#[test]
fn what_a_passing_gate_leaves_behind_is_ended() {
    let rows = [
        "sleep 600 &",
        "setsid sleep 600 &",
        "setsid sh -c \"trap '' TERM; yes\" &",
        "(setsid sh -c 'setsid sleep 600 & sleep 600' &)",
    ];
    each(rows, |gate| {
        let sandbox = judged_by(SAYS_OK, bare());
        settled(&sandbox, check(&sandbox).args(["--gate", gate]).run(), 0);
    });
}

#[test]
fn the_end_of_a_flood_reaches_the_agent() {
    let sandbox = judged_by(SAYS_OK, bare());
    let gate =
        r"yes 'so far so good' | head -c 9000000; printf '\n\377 the %s error\n' real; false";
    let report = settled(&sandbox, check(&sandbox).args(["--gate", gate]).run(), 1);
    assert_holds(&report["prompt"], "the real error");
    assert!(report["prompt"].as_str().unwrap().len() < 16 << 10);
}

#[test]
fn a_pipeline_fails_with_any_of_its_commands_unless_it_asks_a_question() {
    let rows = [
        ("false | tail -5", false),
        ("true && false 2>&1 | tee /dev/null | tail -5", false),
        ("false | cat > /dev/null; exit $?", false),
        ("cd . && (false | cat) && true", false),
        ("for n in 1; do false | cat; done", false),
        ("{ seq 200000; false; } | head -1", false),
        ("! seq 200000 | grep -q 1", false),
        ("echo a | grep -q b", false),
        ("bash -c 'exit 141' && true | cat", false),
        ("seq 200000 | grep -q 1", true),
        ("{ echo usage; false; } | grep -q usage", true),
        ("seq 200000 | head -1", true),
        ("yes | head -1", true),
        ("yes | true", true),
        ("if false | cat; then true; else false; fi", true),
        ("test $(grep x /dev/null | wc -l) = 0", true),
        ("false | cat || echo 'a | b' | cat", true),
    ];
    let sandbox = judged_by(SAYS_OK, bare());
    sandbox.write("judgectl.toml", "gate_timeout = '20s'");
    let gates = rows.iter().flat_map(|(gate, _)| ["--gate", gate]);
    let report = settled(&sandbox, check(&sandbox).args(gates).run(), 1);
    for (place, (gate, passes)) in rows.into_iter().enumerate() {
        assert_eq!(report["gates"][place]["passed"], passes, "{gate}");
    }
}
