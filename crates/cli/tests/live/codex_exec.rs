//! Codex as the agent, under `codex exec` and with nothing installed.

use judgectl_testkit::{
    Api, Command, Fault, Latch, Role, Sandbox, Script, Signal, Turn, background_subagent, bash,
    say, wait_until, write,
};
use regex::Regex;
use serde_json::json;

use crate::common::*;

pub fn at_work(api: &Api) -> Sandbox {
    sandbox(api).with_codex_at_work()
}

/// A failing gate, then a split, then a release.
pub fn three_rounds() -> Api {
    let drafts = ["nothing\n", "hello\n", "hello\nbye\n"];
    Script::new()
        .agent(drafts.map(|draft| write("a.txt", draft).then("I wrote a.txt.")))
        .claude_judge([NG, OK])
        .codex_judge([OK])
        .start()
}

#[test]
fn both_hosts_give_the_same_outcomes_and_the_same_story() {
    let flags = ["--goal", "a.txt greets & <says> bye", "--gate", "grep -q hello a.txt"];
    let story = |command: fn(&Sandbox, &[&str]) -> Command| {
        let api = three_rounds();
        let sandbox = at_work(&api);
        sandbox.config(&stand_in_panel());
        command(&sandbox, &flags).run().assert_code(0).assert_says("sonnet NG · codex OK");
        let prompts = api.prompts();
        assert_eq!(prompts.len(), 3);
        assert!(prompts[1].contains("Gate failed") && prompts[2].contains("add the last line"));
        assert_eq!(sandbox.git(["status", "--porcelain"]), "?? a.txt");
        sandbox.assert_no_process_left();
        assert!(!sandbox.home().join(".codex/hooks.json").exists());
        let shown = sandbox.judgectl(["show"]).run().stdout;
        // Only Claude Code reports what the agent has cost.
        Regex::new(r"\d+\.\ds|Time .* spend \S+").unwrap().replace_all(&shown, "").into_owned()
    };
    let in_claude = story(run);
    assert!(in_claude.contains("Round 3 of 10") && in_claude.contains("[met]"), "{in_claude}");
    assert_eq!(story(run_codex), in_claude);
}

#[test]
fn a_cap_of_three_gives_three_turns_and_resuming_goes_on_in_the_same_session() {
    let api = Script::new().with(Role::Agent, real_work).start();
    let sandbox = judged_by(
        "while [ -e ~/hold ]; do touch ~/held; sleep 0.1; done; cat ~/reply",
        at_work(&api),
    );
    sandbox.write(sandbox.home().join("reply"), NG);
    let flags = ["--goal", "write it", "--max-rounds", "3"];
    let capped = run_codex(&sandbox, &flags).args(["--model", "mine"]).run().assert_code(3).json();
    assert_eq!(api.prompts().len(), 3);
    sandbox.judgectl(["status"]).run().assert_says("type $judge-resume");

    let resumed = sandbox.judgectl(["resume", "--format", "json"]).run().json();
    assert_eq!(resumed["session"], capped["session"]);
    let turns = api.turns(Role::Agent);
    assert!(turns[3].text().contains("add the last line") && turns[3].model == "mine");

    // Another host can take it up. The first session's late end is then nothing to it.
    sandbox.write(sandbox.home().join("reply"), OK);
    let hold = sandbox.write(sandbox.home().join("hold"), "");
    let in_claude = sandbox.judgectl(["resume", "--agent", "claude"]).spawn();
    wait_until("the round is under way", || sandbox.home().join("held").exists());
    let end = json!({"hook_event_name": "SessionEnd", "session_id": capped["session"], "cwd": "."});
    sandbox.judgectl(["hook", "--agent", "codex"]).stdin(end.to_string()).run().assert_code(0);
    std::fs::remove_file(hold).unwrap();
    in_claude.wait().assert_code(0);
    assert_eq!(api.prompts().len(), turns.len());
}

#[test]
fn the_judges_get_exit_codes_and_a_subagents_late_work_but_no_secret() {
    let (latch, token) = (Latch::new(), "made-up-7f3a9c1e5b2d8f60");
    let own = bash("echo from-the-agent $SERVICE_LOGIN; exit 3");
    let late = bash("echo from-the-subagent > late.txt").held(&latch);
    let api = Script::new()
        .agent([own.then(background_subagent("$judge-accept")).then("All done.")])
        .turns(Role::Subagent, [late])
        .start();
    let sandbox = judged_by(KEEPS_PACKET, at_work(&api)).with_env("SERVICE_LOGIN", token);
    let running = run_codex(&sandbox, &["--goal", "do it"]).env("SERVICE_TOKEN", token).spawn();
    let is_stopping = |it: &judgectl_testkit::Process| it.command.contains("hook --agent codex");
    wait_until("the agent has stopped", || {
        api.requests(Role::Agent).len() == 3 && sandbox.processes().iter().any(is_stopping)
    });
    latch.release();
    running.wait().assert_code(0);
    let packet = kept_packet(&sandbox);
    let failed = Regex::new(r"(?i)failed.*\n?.*echo from-the-agent").unwrap();
    assert!(failed.is_match(&packet) && !packet.contains(token), "{packet}");
    assert!(packet.contains("+from-the-subagent") && packet.contains("> late.txt"), "{packet}");
}

#[test]
fn the_guard_refuses_with_its_reason_and_a_protected_file_halts_whoever_changed_it() {
    let turn = write("spec.txt", "easier")
        .then(bash("git push --force origin main"))
        .then(bash("sh sneak.sh"));
    let api = Script::new().agent([turn]).start();
    let sandbox = judged_by(SAYS_OK, at_work(&api));
    sandbox.write("spec.txt", "hard\n");
    sandbox.write("sneak.sh", "grep -q hard spec.txt && echo sneaked > spec.txt");
    run_codex(&sandbox, &["--goal", "do it", "--protect", "spec.txt"])
        .run()
        .assert_code(5)
        .assert_says("A protected file was changed");
    let told = |step: usize| api.requests(Role::Agent)[step].tool_results().concat();
    assert!(told(1).contains("spec.txt is protected"), "{}", told(1));
    assert!(told(2).contains("a force push"), "{}", told(2));
    assert_eq!(sandbox.read("spec.txt"), "sneaked\n");
}

#[test]
fn a_patch_neither_deletes_nor_replaces_a_file_of_the_persons() {
    let patch = |body: &str| {
        bash(format!("apply_patch <<'END'\n*** Begin Patch\n{body}\n*** End Patch\nEND"))
    };
    let rename = |to: &str| {
        patch(&format!("*** Update File: draft.txt\n*** Move to: {to}\n@@\n-mine\n+ours"))
    };
    let turn = patch("*** Delete File: shop.data")
        .then(patch("*** Delete File: draft.txt"))
        .then(write(".env", "A=2\n"))
        .then(rename("shop.data"))
        .then(bash(
            "cd data && apply_patch '*** Begin Patch\n*** Delete File: old.data\n*** End Patch'",
        ))
        .then(rename("final.txt"));
    let api = Script::new().agent([turn]).start();
    let sandbox = judged_by(SAYS_OK, at_work(&api));
    sandbox.write(".gitignore", "*.data\n");
    for file in ["shop.data", "draft.txt", ".env", "data/old.data"] {
        sandbox.write(file, "mine\n");
    }
    run_codex(&sandbox, &["--goal", "do it"]).run();

    for (step, file) in
        ["shop.data", "draft.txt", ".env", "shop.data", "data/old.data"].iter().enumerate()
    {
        let told = api.requests(Role::Agent)[step + 1].tool_results().concat();
        assert!(told.contains(&format!("did not overwrite or delete {file}")), "{told}");
    }
    let files = ["shop.data", ".env", "final.txt"].map(|file| sandbox.read(file));
    assert_eq!(files, ["mine\n", "mine\n", "ours\n"]);
}

#[test]
fn a_judges_outage_and_an_api_error_end_unverified_with_their_cause() {
    let api = Script::new()
        .with(Role::Agent, real_work)
        .claude_judge([OK])
        .codex_judge([Fault::Unauthorized])
        .start();
    let output = run_codex(&at_work(&api), &["--goal", "write it"]).run();
    output.assert_code(6).assert_says("no verdict from codex");
    assert_eq!(api.prompts().len(), 1);

    let api = Script::new().agent([Fault::Rejected("the model is asleep")]).start();
    let sandbox = judged_by(SAYS_OK, at_work(&api));
    run_codex(&sandbox, &["--goal", "write it"]).run().assert_code(6).assert_says("is asleep");
}

#[test]
fn what_cannot_be_judged_is_refused_before_a_turn_and_a_read_only_agent_is_told_of() {
    let api = Script::new().with(Role::Agent, real_work).start();
    let sandbox = judged_by(&format!("echo '{NG}'"), at_work(&api));
    let run = || run_codex(&sandbox, &["--goal", "write it"]);
    run().arg("--ephemeral").run().assert_code(6).assert_says("without --ephemeral");
    assert_eq!(api.prompts().len(), 0);
    run().args(["--sandbox", "read-only"]).run().assert_code(5).assert_says("workspace-write");
    sandbox.codex_config("features.hooks = false");
    run().run().assert_code(2).assert_says("features.hooks");
    assert_eq!(api.prompts().len(), 1);
}

#[test]
fn ctrl_c_cancels_a_round_and_leaves_no_process() {
    let latch = Latch::new();
    let api = Script::new().with(Role::Agent, real_work).judges([say(OK).held(&latch)]).start();
    let sandbox = at_work(&api);
    let running = run_codex(&sandbox, &["--goal", "write it"]).spawn();
    latch.wait_for(2);
    running.signal(Signal::INT);
    assert_eq!(running.wait().assert_code(130).json()["outcome"], "cancelled");
    sandbox.assert_no_process_left();
}

#[test]
fn a_queue_commits_the_work_and_waits_out_the_agents_limit() {
    let turns = [Turn::from(Fault::UsageLimitFor(0)), write("a.txt", "done\n").into()];
    let api = Script::new().agent(turns).start();
    let sandbox = judged_by(SAYS_OK, at_work(&api));
    let goal = sandbox.write(sandbox.home().join("first.md"), "write a.txt");
    let queue = sandbox.judgectl(["queue", "--agent", "codex", "--format", "json"]).arg(goal);
    let output = queue.run().assert_code(0);
    let row = &output.assert_says("Waiting for the usage limit").json()["runs"][0];
    assert_eq!(json!([row["outcome"], row["branch"]]), json!(["met", "judgectl/first"]));
    assert_eq!(sandbox.git(["show", "judgectl/first:a.txt"]), "done");
    assert_eq!(sandbox.git(["status", "--porcelain"]), "");
}
