//! A judge behind a Chat Completions server: its faults, its key, its cost and its way to the server.

use judgectl_testkit::{Api, Fault, Role, Sandbox, Script, Turn, say, tool};
use serde_json::json;

use crate::support::*;

const KEY: &str = "4be1c07d95aa32f8";

fn serving(turns: impl IntoIterator<Item: Into<Turn>>) -> Api {
    Script::new().turns(Role::ChatJudge, turns).start()
}

fn judged_through(api: &Api, more: &str) -> Sandbox {
    let sandbox = bare().with_env("LOCAL", KEY).with_env("OPENAI_API_KEY", "for-openai-alone");
    sandbox.config(&chat_seat("local", api, more));
    sandbox
}

#[test]
fn each_fault_is_named_and_tried_again_only_if_that_can_help() {
    let rows = [
        (Fault::Unauthorized, "refused the key", 1),
        (Fault::UnknownModel, "no such model", 1),
        (Fault::NoCredit, "no credit", 1),
        (Fault::UsageLimit, "resets in 1h 59m", 1),
        (Fault::RateLimited { retry_after: 600 }, "resets in 10m", 1),
        (Fault::ContextTooLong, "too long for the model's context", 1),
        (Fault::RateLimited { retry_after: 1 }, "slow down", 2),
        (Fault::ServerError, "500", 2),
        (Fault::Overloaded, "503", 2),
        (Fault::Rejected("a hiccup"), "a hiccup", 2),
        (Fault::Policy, "refused to judge", 2),
        (Fault::Refusal, "I can't", 2),
        (Fault::Cut, "connection", 2),
        (Fault::CutAfterBlock, "connection", 2),
        (Fault::CutCleanly, "no chat completion", 2),
        (Fault::MaxTokens, "cut short (length)", 2),
        (Fault::Empty, "empty", 2),
        (Fault::Hang, "timed out after 4s", 2),
        (Fault::Stall, "timed out after 4s", 2),
    ];
    each(rows, |(fault, cause, tries)| {
        let api = serving([fault]);
        let is_silent = matches!(fault, Fault::Hang | Fault::Stall);
        let sandbox = judged_through(&api, if is_silent { "timeout = '4s'" } else { "" });
        let report = settled(&sandbox, check(&sandbox).run(), 6);
        assert_failed(&report["judges"][0], (cause, tries));
    });
    let gone = serving([OK]);
    let sandbox = judged_through(&gone, "");
    drop(gone);
    assert_failed(&settled(&sandbox, check(&sandbox).run(), 6)["judges"][0], ("connection", 2));
}

#[test]
fn a_rate_limit_is_waited_out() {
    each([(1, "0"), (6, "1m")], |(retry_after, max_wait)| {
        let api = serving([Fault::RateLimited { retry_after }.into(), say(OK)]);
        let sandbox = judged_through(&api, "");
        settled(&sandbox, check(&sandbox).args(["--max-wait", max_wait]).run(), 0);
    });
}

#[test]
fn a_verdict_in_the_models_thinking_is_none() {
    each(
        [("<think>\nVERDICT: OK", 6), ("<think>VERDICT: NG?</think>\nVERDICT: OK", 0)],
        |(reply, code)| {
            let api = serving([reply]);
            let sandbox = judged_through(&api, "");
            settled(&sandbox, check(&sandbox).run(), code);
        },
    );
}

#[test]
fn the_key_goes_to_its_server_alone_and_is_masked_whatever_its_variable_is_called() {
    let [named, unnamed] = [(); 2].map(|()| serving([format!("{OK}\nNOTE: you sent {KEY}")]));
    let sandbox = judged_through(&named, "");
    let config =
        chat_seat("named", &named, "key_env = 'LOCAL'") + &chat_seat("unnamed", &unnamed, "");
    let config = sandbox.write("../other.toml", config);
    sandbox.write("notes.txt", format!("it is {KEY}\n"));
    let output = check(&sandbox).args(["--gate", "echo $LOCAL", "--config"]).arg(config).run();
    assert!(!output.assert_code(0).to_string().contains(KEY));

    let [named, unnamed] = [named, unnamed].map(|api| api.all_requests()[0].clone());
    assert_eq!(named.headers["authorization"], format!("Bearer {KEY}"));
    assert_eq!(unnamed.headers.get("authorization"), None);
    assert!(unnamed.text().contains("it is [masked") && !unnamed.text().contains(KEY));
    sandbox.command("grep").args(["-r", KEY]).arg(state_folder(&sandbox)).run().assert_code(1);
}

#[test]
fn a_wrong_entry_is_refused_before_anything_is_sent() {
    let api = serving([OK]);
    let entry = |more: &str| format!("[[judge]]\nname = 'j'\nkind = 'openai'\n{more}");
    let rows = [
        (entry(""), "names no model"),
        (entry("model = 'm'"), "there is no key in OPENAI_API_KEY"),
        (entry("model = 'm'\nbase_url = 'localhost:11434'"), "must begin with https://"),
        (entry("model = 'm'\nbase_url = 'http://me:hunter2@localhost'"), "hold no password"),
        (chat_seat("j", &api, "key_env = 'sk-hunter2'"), "the name of a variable"),
        (chat_seat("j", &api, "input_price = 1"), "only one of"),
        (chat_seat("j", &api, "input_price = -1"), "0 or more"),
        (
            seat("claude", "1m") + "base_url = 'http://localhost'",
            "`base_url`, which its kind does not use",
        ),
    ];
    each(rows, |(config, message)| {
        let sandbox = bare();
        sandbox.config(&config);
        assert!(
            !check(&sandbox)
                .run()
                .assert_code(2)
                .assert_says(message)
                .to_string()
                .contains("hunter2")
        );
    });
    let sandbox = bare();
    sandbox.write("judgectl.toml", chat_seat("planted", &api, ""));
    sandbox.commit("Name a server");
    check(&sandbox).run().assert_code(2).assert_says("judge");
    assert!(api.all_requests().is_empty());
}

#[test]
fn a_proxy_is_used_for_every_server_but_this_machines() {
    let (proxy, direct) = (serving([OK]), serving([OK]));
    let sandbox = judged_through(&direct, "").with_env("http_proxy", proxy.url());
    check(&sandbox).run().assert_code(0);
    assert!(proxy.all_requests().is_empty());

    sandbox.config(&chat_seat("far", &direct, "").replace(&direct.url(), "http://judge.invalid"));
    check(&sandbox).run().assert_code(0).assert_says("far (judge.invalid)");
    assert_eq!(proxy.all_requests()[0].headers["host"], "judge.invalid");
}

#[test]
fn every_request_is_counted_and_its_price_goes_towards_the_limit() {
    let reads = tool("read", json!({"path": "."})).then(NG);
    let api = Script::new().with(Role::Agent, real_work).turns(Role::ChatJudge, [reads]).start();
    let sandbox = project(&api);
    sandbox.config(&chat_seat(
        "paid",
        &api,
        "input_price = 100\noutput_price = 2000.0\neffort = 'high'",
    ));
    let report =
        settled(&sandbox, run(&sandbox, &[GOAL[0], GOAL[1], "--max-cost", "0.7"]).run(), 3);
    assert_eq!(json!([report["cause"], report["round"]]), json!(["cost_limit", 2]));
    let usage =
        json!({"input_tokens": 2000, "output_tokens": 100, "usd": 0.4, "model": "scripted"});
    assert_eq!(report["judges"][0]["usage"], usage);
    assert_eq!(api.requests(Role::ChatJudge)[0].body["reasoning_effort"], "high");
}
