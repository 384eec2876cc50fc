//! The real judges' conversation: the `trial` tool, second tries, deadlines, effort and the packet.

use judgectl_testkit::{
    Api, Fault, Request, Role, Sandbox, Script, Turn, bash, read, say, trial, write,
};
use serde_json::json;

use crate::common::rounds::*;
use crate::common::*;

const JUDGES: [Role; 2] = [Role::ClaudeJudge, Role::CodexJudge];
const CITES: &str = "C1: OK [T1] it ran\nVERDICT: OK";

fn both_judges(script: Script, judge: fn(&Request) -> Turn) -> Api {
    JUDGES.into_iter().fold(script, |script, role| script.with(role, judge)).start()
}

#[test]
fn both_judges_find_a_regression_with_the_tool_and_the_release_cites_the_trial() {
    const SCRIPT: &str =
        "python3 - <<'END'\nfrom shop import total\nassert total([None, 2]) == 2\nEND";
    let judge = |request: &Request| -> Turn {
        let results = request.tool_results().join("\n");
        if request.prompt().contains("T1 after the work (exit 0)") {
            CITES.into()
        } else if results.contains("T1 before the work (exit 0)") && results.contains("TypeError") {
            trial(SCRIPT, "both")
                .then("C1: NG [T1] None worked before, and raises now\nVERDICT: NG")
        } else {
            trial(SCRIPT, "both").then("The tool gave no regression.")
        }
    };
    let total = |items: &str| format!("def total(items):\n    return sum({items})\n");
    let turns = ["items", "item or 0 for item in items"]
        .map(|items| bash("rm shop.py").then(write("shop.py", total(items))));
    let api = both_judges(Script::new().agent(turns), judge);
    let sandbox = Sandbox::new(JUDGECTL).with_hosts(&api);
    sandbox.write("shop.py", total("filter(None, items), items[0] or 0"));
    let sandbox = sandbox.with_git();
    let output = run(&sandbox, &["--goal", "total([]) is 0", "--record", "../run.json"]).run();
    let output = output.assert_says("[T1] Trial for codex (exit 0 before, exit 1 now, ");
    let report = settled(&sandbox, output, 0);

    assert_eq!(report["round"], 2);
    assert!(api.prompts()[1].contains("> assert total([None, 2]) == 2"), "{}", api.prompts()[1]);
    // Each judge was sent one packet in each round.
    assert_eq!(JUDGES.map(|role| api.turns(role).len()), [2, 2]);
    let cited = report["proof"][0]["trials"].as_array().unwrap().iter();
    let cited =
        cited.map(|trial| json!([trial["judge"], trial["id"], trial["before"], trial["exit"]]));
    assert_eq!(
        json!(Vec::from_iter(cited)),
        json!([["sonnet", "T1", 0, 0], ["codex", "T1", 0, 0]])
    );
    assert_eq!(
        json!([report["judges"][0]["notes"], report["judges"][1]["notes"]]),
        json!([[], []])
    );
    for (view, label) in [
        (&["status"][..], "[T1] Trial for codex"),
        (&["show"], "[T1] Trial for codex"),
        (&["report", "../run.json"], "s trial T1"),
    ] {
        sandbox.judgectl(view).run().assert_says(label).assert_says("from shop");
    }
    sandbox.judgectl(["replay", "../run.json"]).env("PATH", "").run().assert_code(0);
}

#[test]
fn a_claude_judges_second_try_continues_its_conversation() {
    let replies = ["Looks good.".into(), OK.into(), asks("RUN", "echo it ran"), CITES.into()];
    let api = Script::new().claude_judge(replies).start();
    let sandbox = sandbox(&api);
    sandbox.config(&seat("claude", "3m"));
    sandbox.write("app.py", "print(1)\n");
    let report = settled(&sandbox, check(&sandbox).run(), 0);

    let requests = api.requests(Role::ClaudeJudge);
    let news = ["independent judge", "could not be read", "you ran nothing", "> it ran"];
    assert_eq!(requests.len(), news.len());
    for (index, (request, news)) in requests.iter().zip(news).enumerate() {
        assert!(request.prompt().contains(news), "{}", request.prompt());
        assert_eq!(request.prompt().contains("<goal>"), index == 0);
        assert_eq!(request.text().matches("<goal>").count(), 1);
    }
    // The program reports running totals, and each request is counted once.
    assert_eq!(report["judges"][0]["usage"]["input_tokens"], 4000);
}

#[test]
fn a_trials_time_does_not_count_against_its_judge() {
    let api = Script::new().judges([trial("sleep 21", "after").then(OK)]).start();
    let sandbox = sandbox(&api);
    sandbox.config(&(seat("claude", "20s") + &seat("codex", "20s")));
    let report = settled(&sandbox, check(&sandbox).run(), 0);
    assert_eq!(json!([report["trials"][0]["exit"], report["trials"][1]["exit"]]), json!([0, 0]));
    assert_eq!(JUDGES.map(|role| api.turns(role).len()), [1, 1]);
}

#[test]
fn a_judge_that_runs_out_of_time_is_asked_for_its_verdict_and_its_cost_counts() {
    let judge = |request: &Request| -> Turn {
        let prompt = request.prompt();
        if prompt.contains("are used up") && prompt.contains("> it ran") {
            return CITES.into();
        }
        trial("echo it ran", "after").then(Fault::Hang)
    };
    let api = both_judges(Script::new(), judge);
    let sandbox = sandbox(&api);
    sandbox.config(&(seat("claude", "20s") + &seat("codex", "20s")));
    let report = settled(&sandbox, check(&sandbox).run(), 0);
    assert_eq!(report["judges"][0]["usage"]["input_tokens"], 2000);
    assert_eq!(report["proof"][0]["trials"].as_array().unwrap().len(), 2);
}

#[test]
fn where_policy_forbids_the_tool_a_judge_uses_run_lines_and_the_person_is_told() {
    let rows = [
        ("claude", "managed-settings.json", r#"{"allowedMcpServers": []}"#),
        ("claude", "managed-settings.json", r#"{"permissions": {"deny": ["mcp__judgectl"]}}"#),
        ("claude", "managed-mcp.json", r#"{"mcpServers": {}}"#),
        (
            "codex",
            "../codex/requirements.toml",
            "[mcp_servers.other]\nidentity = { command = 'other' }",
        ),
    ];
    each(rows, |(kind, file, policy)| {
        let api = Script::new().judges([asks("RUN", "true"), CITES.into()]).start();
        let sandbox = sandbox(&api).with_managed(file, policy);
        sandbox.config(&seat(kind, "3m"));
        let report = settled(&sandbox, check(&sandbox).run(), 0);
        assert_eq!(report["proof"][0]["basis"], "trial");
        assert_holds(&report["judges"][0]["notes"][0], "forbids this judge's `trial` tool");
        let requests = JUDGES.into_iter().flat_map(|role| api.requests(role));
        for request in requests {
            assert!(!request.tools().iter().any(|name| name.contains("trial")));
        }
    });
}

#[test]
fn the_effort_is_judgectls_whatever_the_person_has_set_for_themselves() {
    each([("", "medium"), ("effort = 'high'\n", "high")], |(setting, expected)| {
        let api = Script::new().judges([OK]).start();
        let sandbox = sandbox(&api).with_env("CLAUDE_CODE_EFFORT_LEVEL", "low");
        sandbox.codex_config("model_reasoning_effort = 'low'\nservice_tier = 'priority'");
        sandbox.config(&(seat("claude", "3m") + setting + &seat("codex", "3m") + setting));
        let output = check(&sandbox).run().assert_code(0);
        let row = output.stderr.lines().find(|line| line.contains("Reasoning effort"));
        assert!(row.is_some_and(|row| row.ends_with(expected)), "{output}");

        let [claude, codex] = JUDGES.map(|role| api.requests(role)[0].body.clone());
        assert_eq!(
            [&claude["output_config"]["effort"], &codex["reasoning"]["effort"]],
            [expected; 2]
        );
        assert_ne!(codex["service_tier"], "priority");
    });
}

#[test]
fn a_judge_with_the_diff_and_tools_gets_one_line_for_each_call_and_the_rest_in_a_file() {
    let judge = |request: &Request| -> Turn {
        let prompt = request.prompt();
        match prompt.split_once("tool calls are in \"").and_then(|(_, rest)| rest.split_once('"')) {
            Some((file, _)) => read(file).then(say(OK)),
            None => OK.into(),
        }
    };
    each([("echo words > notes.txt; ", true), ("", false)], |(edit, is_lean)| {
        let turn = bash(format!("{edit}echo the-$((6 * 7))-result"));
        let api = Script::new().agent([turn]).with(Role::ClaudeJudge, judge).start();
        let sandbox = sandbox(&api);
        sandbox.config(&(seat("claude", "3m") + &scripted_seat("script", KEEPS_PACKET, "3m")));
        settled(&sandbox, run(&sandbox, &GOAL).run(), 0);

        let requests = api.requests(Role::ClaudeJudge);
        assert!(requests[0].prompt().contains("echo the-$((6 * 7))-result"));
        assert_eq!(requests[0].prompt().contains("the-42-result"), !is_lean);
        assert!(requests.last().unwrap().text().contains("the-42-result"));
        // Nothing says that a command judge can read a file.
        assert!(kept_packet(&sandbox).contains("the-42-result"));
    });
}
