//! A standby takes the place of a judge that cannot answer, and never of one that has objected.

use judgectl_testkit::{Fault, Request, Role, Sandbox, Script, say, tool};
use serde_json::{Value, json};

use crate::support::*;

const FAILS: &str = "echo out of quota >&2; exit 1";
const SAYS_NG: &str = "echo 'VERDICT: NG'";

/// Configures judges that are scripts. The names that begin with "spare" are those of standbys.
fn panel(sandbox: &Sandbox, judges: &[(&str, &str)]) {
    let entry = |(name, script): &(&str, &str)| {
        let script = format!("cat > ~/packet-{name}; {script}");
        scripted_seat(name, &script, "3m") + &format!("standby = {}\n", name.starts_with("spare"))
    };
    sandbox.config(&String::from_iter(judges.iter().map(entry)));
}

fn was_asked(sandbox: &Sandbox, name: &str) -> bool {
    sandbox.home().join(format!("packet-{name}")).exists()
}

fn names(report: &Value) -> Vec<&str> {
    report["judges"]
        .as_array()
        .unwrap()
        .iter()
        .map(|judge| judge["name"].as_str().unwrap())
        .collect()
}

#[test]
fn a_standby_is_asked_only_for_a_missing_verdict_that_can_release_the_goal() {
    let ng_and_crash = "echo 'C1: NG it is wrong'; exit 1";
    let rows = [
        (SAYS_OK, SAYS_OK, SAYS_OK, 0, false),
        (SAYS_OK, FAILS, SAYS_OK, 0, true),
        (SAYS_OK, "echo 'Looks fine, I suppose.'", SAYS_OK, 0, true),
        (SAYS_OK, FAILS, SAYS_NG, 1, true),
        (SAYS_OK, FAILS, FAILS, 6, true),
        (FAILS, FAILS, SAYS_OK, 6, true),
        (SAYS_OK, SAYS_NG, SAYS_OK, 1, false),
        (SAYS_NG, FAILS, SAYS_OK, 1, false),
        (SAYS_OK, ng_and_crash, SAYS_OK, 6, false),
        (SAYS_OK, "echo 'これは ＮＧ かもしれません'", SAYS_OK, 6, false),
    ];
    each(rows, |(first, second, spare, code, is_asked)| {
        let sandbox = bare();
        panel(&sandbox, &[("spare", spare), ("first", first), ("second", second)]);
        settled(&sandbox, check(&sandbox).run().assert_says("spare (sh)"), code);
        assert_eq!(was_asked(&sandbox, "spare"), is_asked);
    });
}

#[test]
fn a_release_names_each_standby_and_replays_only_with_different_judges() {
    let sandbox = bare();
    let judges =
        [("a", FAILS), ("b", FAILS), ("spare1", FAILS), ("spare2", SAYS_OK), ("spare3", SAYS_OK)];
    panel(&sandbox, &judges);
    let report = settled(&sandbox, check(&sandbox).args(["--record", "../run.json"]).run(), 0);
    assert_eq!(names(&report), ["spare3", "spare2"]);
    assert_holds(&report["message"], "The standby spare3 took the place of a,");
    assert_holds(&report["judges"][1]["notes"][0], "b could not answer: exit 1: out of quota");
    for view in [&["show"][..], &["report"], &["report", "--format", "markdown"]] {
        sandbox.judgectl(view).run().assert_says("The standby spare2 took the place of b");
    }

    sandbox.judgectl(["replay", "../run.json"]).run().assert_code(0);
    let recording = sandbox.read("../run.json");
    sandbox.write("../run.json", recording.replace(r#""judge": "spare3""#, r#""judge": "spare2""#));
    sandbox.judgectl(["replay", "../run.json"]).run().assert_code(1);
}

#[test]
fn an_ng_stands_until_the_work_changes_and_the_standby_is_then_told_of_it() {
    let objects_once = format!("mkdir ~/once 2>/dev/null || {{ {FAILS}; }}; echo '{NG}'");
    each([(false, 6), (true, 0)], |(works_on, code)| {
        let agent = move |request: &Request| match works_on || request.turn == 1 {
            true => real_work(request),
            false => say("It is fine as it is.").into(),
        };
        let api = Script::new().with(Role::Agent, agent).start();
        let sandbox = project(&api);
        panel(&sandbox, &[("strict", &objects_once), ("spare", SAYS_OK)]);
        assert_eq!(settled(&sandbox, run(&sandbox, &GOAL).run(), code)["round"], 2);
        assert_eq!(was_asked(&sandbox, "spare"), works_on);
        if works_on {
            assert!(
                sandbox
                    .read(sandbox.home().join("packet-spare"))
                    .contains("the last line is missing")
            );
        }
    });
}

#[test]
fn a_usage_limit_is_waited_out_only_if_no_standby_answers() {
    each([(SAYS_OK, "spare"), (FAILS, "limited")], |(spare, judge)| {
        let turns = [Fault::RateLimited { retry_after: 7 }.into(), say(OK)];
        let api = Script::new().turns(Role::ChatJudge, turns).start();
        let sandbox = bare();
        sandbox.config(
            &(chat_seat("limited", &api, "")
                + &scripted_seat("spare", spare, "3m")
                + "standby = true"),
        );
        let report = settled(&sandbox, check(&sandbox).args(["--max-wait", "1m"]).run(), 0);
        assert_eq!(names(&report), [judge]);
    });
}

#[test]
fn an_ng_that_a_failure_interrupts_keeps_the_seat() {
    each([NG.to_owned(), "I looked further. ".repeat(100) + "It is NG."], |words| {
        let turn = tool("read", json!({"path": "result.txt"})).saying(&words).then(Fault::NoCredit);
        let api = Script::new().turns(Role::ChatJudge, [turn]).start();
        let sandbox = bare();
        sandbox.config(
            &(chat_seat("first", &api, "")
                + &scripted_seat("spare", SAYS_OK, "3m")
                + "standby = true"),
        );
        settled(&sandbox, check(&sandbox).run(), 6);
        assert!(!was_asked(&sandbox, "spare"));
    });
}
