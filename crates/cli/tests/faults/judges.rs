//! Judges that fail, hang or misbehave.

use judgectl_testkit::{Fault, Hosts, Latch, Role, Sandbox, Script, Turn, say};

use crate::common::rounds::*;
use crate::common::*;

/// Each row has the words and the number of tries for Claude, and then for Codex.
fn both_fail(rows: &[(Fault, [(&str, u64); 2])]) {
    each(rows, |&(fault, [claude, codex])| {
        let api = Script::new().judges([fault]).start();
        let sandbox = sandbox(&api).with_subscription();
        let report = settled(&sandbox, check(&sandbox).run(), 6);
        assert_holds(&report["message"], "NOT verified: no verdict from sonnet, codex");
        assert_failed(&report["judges"][0], claude);
        assert_failed(&report["judges"][1], codex);
    });
}

#[test]
fn an_error_that_cannot_pass_is_not_tried_again() {
    both_fail(&[
        (Fault::Unauthorized, [("/login", 1), ("401", 1)]),
        (Fault::UnknownModel, [("may not exist", 1), ("does not exist", 1)]),
        (Fault::NoCredit, [("Credit balance", 1), ("Quota exceeded", 1)]),
        (Fault::UsageLimit, [("resets", 1), ("try again at", 1)]),
        (Fault::ContextTooLong, [("too long", 1), ("context window", 1)]),
    ]);
}

#[test]
fn an_outage_is_tried_twice() {
    both_fail(&[
        (Fault::RateLimited { retry_after: 1 }, [("slow down", 2), ("429", 2)]),
        (Fault::ServerError, [("500", 2), ("high demand", 2)]),
        (Fault::Overloaded, [("529", 2), ("at capacity", 2)]),
        (Fault::Policy, [("content filtering", 2), ("flagged", 2)]),
    ]);
}

#[test]
fn an_ok_in_a_broken_reply_and_an_empty_reply_are_no_verdict() {
    both_fail(&[
        (Fault::Cut, [("API Error", 2), ("disconnected", 2)]),
        (Fault::CutCleanly, [("API Error", 2), ("disconnected", 2)]),
        (Fault::CutAfterBlock, [("Connection lost", 2), ("disconnected", 2)]),
        (Fault::MaxTokens, [("output token", 2), ("max_output_tokens", 2)]),
        (Fault::Empty, [("empty", 2), ("empty", 2)]),
        (Fault::Refusal, [("API Error", 2), ("", 2)]),
    ]);
}

#[test]
fn a_silent_service_meets_the_deadline() {
    each([Fault::Hang, Fault::Stall], |fault| {
        let api = Script::new().judges([fault]).start();
        let sandbox = sandbox(&api);
        sandbox.config(&(seat("claude", "4s") + &seat("codex", "4s")));
        let report = settled(&sandbox, check(&sandbox).run(), 6);
        for judge in report["judges"].as_array().unwrap() {
            assert_failed(judge, ("timed out after 4s", 2));
        }
    });
}

#[test]
fn no_connection_and_no_login_are_named() {
    let offline = bare().with_claude().with_codex();
    let report = settled(&offline, check(&offline).run(), 6);
    assert_failed(&report["judges"][0], ("onnect", 2));
    assert_failed(&report["judges"][1], ("onnect", 2));

    let stranger = offline.without_env("ANTHROPIC_API_KEY");
    stranger.config(&seat("claude", "3m"));
    check(&stranger).run().assert_code(2).assert_says("claude auth login");
}

#[test]
fn only_the_judge_that_failed_is_asked_again() {
    let failures = [Turn::from(Fault::Rejected("a hiccup")), "Looks fine, I suppose.".into()];
    for failure in failures {
        let api = Script::new().claude_judge([OK]).codex_judge([failure, OK.into()]).start();
        let sandbox = sandbox(&api);
        settled(&sandbox, check(&sandbox).run(), 0);
        assert_eq!([Role::ClaudeJudge, Role::CodexJudge].map(|it| api.turns(it).len()), [1, 2]);
    }
}

#[test]
fn both_judges_are_asked_before_either_answers() {
    let latch = Latch::new();
    let api = Script::new().judges([say(OK).held(&latch)]).start();
    let sandbox = sandbox(&api);
    let running = check(&sandbox).spawn();
    latch.wait_for(2);
    latch.release();
    settled(&sandbox, running.wait(), 0);
}

#[test]
fn a_codex_that_rejects_a_switch_judges_without_it() {
    let api = Script::new().judges([OK]).start();
    let sandbox = sandbox(&api);
    sandbox.config(&seat("codex", "3m"));
    let refusal = "case \"$*\" in *features.apps*) echo 'Unknown feature: apps' >&2; exit 1; esac";
    sandbox.script(
        "codex",
        &format!("{refusal}\nexec '{}' \"$@\"", Hosts::under_test().codex().display()),
    );
    assert_eq!(settled(&sandbox, check(&sandbox).run(), 0)["judges"][0]["tries"], 1);
}

#[test]
fn a_launcher_of_the_persons_own_runs_both_the_proof_and_the_judge() {
    let api = Script::new().judges([OK]).start();
    let sandbox = sandbox(&api);
    sandbox.config(&seat("codex", "3m"));
    let note = "case \"$*\" in *decoys*) echo \"$1\" >> ~/launched; esac";
    sandbox.script(
        "codex",
        &format!("{note}\nexec '{}' \"$@\"", Hosts::under_test().codex().display()),
    );
    settled(&sandbox, check(&sandbox).run(), 0);
    let launched = sandbox.read(sandbox.home().join("launched"));
    assert!(launched.contains("sandbox\n") && launched.contains("exec\n"), "{launched}");
}

#[test]
fn a_judge_too_old_to_be_isolated_is_refused_before_any_turn() {
    for (program, version, needed) in
        [("codex", "codex-cli 0.161.0", "0.162.0"), ("claude", "2.1.200 (Claude Code)", "2.1.301")]
    {
        let api = Script::new().start();
        let sandbox = sandbox(&api);
        sandbox.script(program, &format!("echo '{version}'"));
        let advice = format!("{needed} or newer is needed\nHint: Upgrade it");
        run(&sandbox, &GOAL).run().assert_code(2).assert_says(&advice);
        assert!(api.prompts().is_empty() && runs(&sandbox).is_empty());
    }
}

#[test]
fn a_login_that_the_host_withholds_is_refused_with_a_fix_that_works() {
    const TOKEN: &str = "CLAUDE_CODE_OAUTH_TOKEN";
    let api = Script::new().judges([OK]).start();
    let sandbox: Sandbox = sandbox(&api).without_env("ANTHROPIC_API_KEY");
    let sandbox = sandbox.with_env(TOKEN, "dummy-token");
    sandbox.config(&seat("claude", "3m"));
    for command in [headless(&sandbox, "/judge write it"), run(&sandbox, &GOAL)] {
        command.run().assert_code(2).assert_says("put CLAUDE_CODE_OAUTH_TOKEN under");
    }
    assert!(api.prompts().is_empty());
    // No host stands between `check` and its judges.
    settled(&sandbox, check(&sandbox).run(), 0);

    let settings = serde_json::json!({"env": {TOKEN: "dummy-token"}});
    sandbox.write(sandbox.home().join(".claude/settings.json"), settings.to_string());
    settled(&sandbox, run(&sandbox, &GOAL).run(), 0);
}

#[test]
fn a_standby_alone_in_the_config_keeps_the_default_panel_and_replaces_codex_out_of_quota() {
    let api = Script::new().claude_judge([OK]).codex_judge([Fault::UsageLimit]);
    let api = api.turns(Role::ChatJudge, [OK]).start();
    let sandbox = sandbox(&api);
    sandbox.config(&chat_seat("local", &api, "standby = true"));
    let report = settled(&sandbox, check(&sandbox).args(["--max-wait", "6h"]).run(), 0);
    assert_eq!([&report["judges"][0]["name"], &report["judges"][1]["name"]], ["sonnet", "local"]);
    assert_holds(&report["message"], "The standby local took the place of codex");
}
