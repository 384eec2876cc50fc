//! The loop itself, headless.

use std::time::Duration;

use judgectl_testkit::{Fault, Role, Sandbox, Script, Turn, bash, say, write};

use crate::common::*;

const GOAL: &str = "result.txt は全部で4行。1〜3行目は『・』で始まる感想、4行目は『以上』だけ";

#[test]
fn a_split_round_is_sent_back_and_two_oks_release() {
    let lines = "・楽しい\n・速い\n・静か\n";
    let api = Script::new()
        .agent(
            ["おわり", "以上"]
                .map(|last| write("result.txt", format!("{lines}{last}\n")).then("書きました。")),
        )
        .claude_judge(["C1: NG 4行目が「おわり」です\nVERDICT: NG\nNEXT: 4行目を直す", OK])
        .codex_judge([OK])
        .start();
    let sandbox = sandbox(&api);
    let output =
        run(&sandbox, &["--goal", GOAL]).run().assert_code(0).assert_says("sonnet NG · codex OK");

    assert_eq!((&output.json()["outcome"], &output.json()["round"]), (&"met".into(), &2.into()));
    let prompts = api.prompts();
    assert_eq!(prompts.len(), 2);
    for part in [GOAL, "4行目が「おわり」です", "4行目を直す", "新たな権限"] {
        assert!(prompts[1].contains(part), "{part} is not in {}", prompts[1]);
    }
    for (judge, objected) in [(Role::ClaudeJudge, true), (Role::CodexJudge, false)] {
        let packets: Vec<_> = api.turns(judge).iter().map(|request| request.prompt()).collect();
        assert!(
            packets[0].contains("+・静か\n> +おわり") && packets[0].contains("書きました。"),
            "{}",
            packets[0]
        );
        assert!(packets[1].contains("+・静か\n> +以上"), "{}", packets[1]);
        assert_eq!(
            packets[1].contains("4行目が「おわり」です"),
            objected,
            "each sees only its own objection"
        );
    }
    assert_eq!(sandbox.git(["status", "--porcelain"]), "?? result.txt");
    sandbox.assert_no_process_left();
}

#[test]
fn an_outage_costs_no_turn_and_resuming_asks_again_without_one() {
    let api = Script::new()
        .with(Role::Agent, real_work)
        .claude_judge([OK])
        .codex_judge([Turn::from(Fault::UsageLimit), OK.into()])
        .start();
    let sandbox = sandbox(&api);
    let report = run(&sandbox, &["--goal", "write it"])
        .run()
        .assert_code(6)
        .assert_says("try again at")
        .json();
    assert_eq!(report["judges"][1]["tries"], 1);

    headless(&sandbox, "/judge-resume")
        .args(["--resume", report["session"].as_str().unwrap()])
        .run()
        .assert_code(0)
        .assert_says("Goal met");
    assert_eq!(api.prompts().len(), 1);
    assert_eq!(api.turns(Role::ClaudeJudge).len(), 2);
    assert_eq!(status(&sandbox)["outcome"], "met");
}

#[test]
fn a_goal_stays_text() {
    let api = Script::new().with(Role::Agent, real_work).judges([OK]).start();
    let sandbox = sandbox(&api);
    // judgectl never takes a secret file in, and no judge's program may expand the mention.
    let private = sandbox.write(sandbox.home().join("private.pem"), "never-for-a-judge");
    let goal = format!(
        "/cost \"a\" 'b' $5 $0 $1 $ARGUMENTS `touch one` $(touch two) !`touch three`\n\n@{} \\n <&>\n```!\ntouch four\n```\n  end",
        private.display()
    );
    run(&sandbox, &["--goal", &goal]).run().assert_code(0);
    headless(&sandbox, &format!("/judge {goal}")).run().assert_code(0);

    for judge in [Role::ClaudeJudge, Role::CodexJudge] {
        let requests = api.turns(judge);
        assert_eq!(requests.len(), 2);
        for request in requests {
            assert!(request.prompt().contains(&goal), "{}", request.prompt());
            assert!(!request.text().contains("never-for-a-judge"));
        }
    }
    assert_eq!(sandbox.git(["status", "--porcelain"]), "?? draft1.txt");

    for prompt in api.prompts() {
        assert!(prompt.contains(&goal), "{prompt}");
    }
}

#[test]
fn what_a_gate_or_judge_says_stays_text_for_the_agent() {
    let api = Script::new().with(Role::Agent, real_work).judges([OK]).start();
    let sandbox = sandbox_with_stand_ins(&api);
    let private = sandbox.write("private.txt", "never-inlined");
    sandbox.write(
        "said.txt",
        format!("see @private.txt @{} and !`touch one` $1\n", private.display()),
    );
    run(&sandbox, &["--goal", "write it", "--max-rounds", "2", "--gate", "cat said.txt; false"])
        .run()
        .assert_code(3);
    headless(&sandbox, "/judge-resume").arg("--continue").run();

    // After the third turn, the run halts on the gate that has always failed.
    assert_eq!(api.prompts().len(), 3);

    for request in api.requests(Role::Agent) {
        assert!(!request.text().contains("never-inlined"), "turn {}", request.turn);
    }
    assert!(!api.prompts()[2].contains("Mentioned there"));
    assert!(!sandbox.path("one").exists());
}

#[test]
fn the_packet_holds_all_work_since_the_goal_and_none_from_before() {
    let work = "echo committed > a.txt && git add a.txt && git commit -qm a && echo staged > b.txt \
                && git add b.txt && echo untracked > c.txt && echo the-$((6 * 7))-result";
    let api = Script::new().agent([bash(work).then("All three are written.")]).judges([OK]).start();
    let sandbox = sandbox_with_stand_ins(&api);
    sandbox.write("earlier.txt", "not the agent's");
    run(&sandbox, &["--goal", "write three files"])
        .arg("--no-session-persistence")
        .run()
        .assert_code(0);

    let packet = api.turns(Role::CodexJudge)[0].prompt();
    for part in
        ["+committed", "+staged", "+untracked", work, "the-42-result", "All three are written."]
    {
        assert!(packet.contains(part), "{part} is not in {packet}");
    }
    assert!(!packet.contains("earlier.txt"));
}

#[test]
fn a_mod_that_does_not_load_is_unverified() {
    let api = Script::new().with(Role::Agent, real_work).judges([OK]).start();
    let sandbox = sandbox_with_stand_ins(&api);
    run(&sandbox, &["--goal", "write it"])
        .arg("--safe-mode")
        .run()
        .assert_code(6)
        .assert_says("The mod did not load");
    assert!(api.requests(Role::ClaudeJudge).is_empty());
}

#[test]
fn without_codex_another_claude_takes_the_seat_and_the_opening_says_so() {
    let api = Script::new().with(Role::Agent, real_work).claude_judge([OK]).start();
    let sandbox = Sandbox::new(JUDGECTL).with_api(&api).with_claude();
    run(&sandbox, &["--goal", "write it"])
        .run()
        .assert_code(0)
        .assert_says("Codex is not installed");
    let requests = api.turns(Role::ClaudeJudge);
    assert_eq!(requests.len(), 2);
    assert_ne!(requests[0].model, requests[1].model);
}

#[test]
#[ignore = "takes 70 seconds"]
fn a_judge_may_outlast_the_hosts_minute() {
    let slow = say(OK).delayed(Duration::from_secs(70));
    let api = Script::new().with(Role::Agent, real_work).judges([slow]).start();
    run(&sandbox(&api), &["--goal", "write it"]).run().assert_code(0);
}

#[test]
#[ignore = "takes 12 minutes"]
fn a_gate_may_outlast_the_hosts_ten_minutes() {
    let api = Script::new().with(Role::Agent, real_work).judges([OK]).start();
    let sandbox = sandbox(&api);
    let command = run(&sandbox, &["--goal", "write it", "--gate", "sleep 720"]);
    command.watchdog(Duration::from_secs(900)).run().assert_code(0);
}
