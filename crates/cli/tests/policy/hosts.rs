//! What goes on around the host while a goal runs.

use judgectl_testkit::{Latch, Role, Script, say, stand_in_judge};

use crate::support::*;

#[test]
fn a_secret_in_a_failing_hosts_output_is_masked_before_that_is_cut() {
    let token = "Zq7Kx2Vw9Rb4Nm6Tc1Yh8Jd3Lf5Gp0SaE";
    let sandbox = judged_by(SAYS_OK, bare()).with_env("DEPLOY_TOKEN", token);
    sandbox.script("claude", r#"for _ in $(seq 200); do printf '%s,' "$DEPLOY_TOKEN"; done"#);
    let report = settled(&sandbox, run(&sandbox, &GOAL).run(), 6);
    assert_holds(&report["message"], "bytes left out");
    let ledger = sandbox.read(runs(&sandbox)[0].join("ledger.jsonl"));
    let [head, tail] = [&token[..5], &token[token.len() - 5..]];
    assert!(!ledger.contains(head) && !ledger.contains(tail), "{ledger}");
}

#[test]
fn a_file_saved_during_judging_is_judged_too_or_nothing_is_released() {
    for (saves, code) in [(1, 0), (2, 6)] {
        let latches = [Latch::new(), Latch::new()];
        let api = Script::new()
            .with(Role::Agent, real_work)
            .codex_judge(latches.each_ref().map(|it| say(OK).held(it)))
            .start();
        let sandbox = project(&api);
        sandbox.config(&stand_in_judge(Role::CodexJudge));
        let running = run(&sandbox, &GOAL).spawn();
        for (count, latch) in latches.iter().enumerate() {
            latch.wait_for(1);
            if count < saves {
                sandbox.write("edited.txt", format!("save {count}\n"));
            }
            latch.release();
        }
        let report = settled(&sandbox, running.wait(), code);
        assert_holds(&report["message"], if code == 0 { "Goal met" } else { "edited.txt" });
        assert!(api.turns(Role::CodexJudge)[1].prompt().contains("+save 0"));
        assert_eq!((api.prompts().len(), api.turns(Role::CodexJudge).len()), (1, 2));
    }
}
