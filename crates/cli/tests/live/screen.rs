//! The interactive screen, and the person at it.

use judgectl_testkit::{
    ALLOW_TOOLS, Api, Latch, Role, Sandbox, Screen, Script, Turn, background_bash, bash,
    repository, say, wait_until,
};

use crate::common::*;

/// Holds the first round's judges at the latch, where they will say NG. Later rounds are OK.
fn with_held_judges() -> (Latch, Api, Sandbox) {
    let latch = Latch::new();
    let api = Script::new().with(Role::Agent, real_work).judges([say(NG).held(&latch), say(OK)]);
    let api = api.start();
    let sandbox = sandbox_with_stand_ins(&api);
    (latch, api, sandbox)
}

/// Sets a goal, and waits until both judges are at `latch`.
fn while_judging<'s>(sandbox: &'s Sandbox, latch: &Latch) -> Screen<'s> {
    let screen = sandbox.screen();
    screen.type_line("/judge write the draft");
    latch.wait_for(2);
    screen
}

/// A command that tells when it has begun, and ends once the file `go` exists in the home folder.
const UNTIL_GO: &str = "touch ~/begun; until [ -e ~/go ]; do sleep 0.1; done";

fn wait_until_begun(sandbox: &Sandbox) {
    wait_until("the command to begin", || sandbox.home().join("begun").exists());
}

#[test]
fn the_screen_tells_a_split_and_a_release() {
    let (working, latch) = (Latch::new(), Latch::new());
    let api = Script::new()
        .agent([bash("echo more >> draft.txt").then(say("Done.").held(&working))])
        .claude_judge([say(NG).held(&latch), say(OK)])
        .codex_judge([OK])
        .start();
    let sandbox = sandbox(&api);
    let screen = sandbox.screen();
    screen.resize(80, 100);
    screen.type_line("/judge --gate true --max-rounds 4 write the draft");
    for text in ["Goal frozen", "sonnet (127.0.0.1, API key), codex (127.0.0.1)", "tool calls: 1"] {
        screen.wait_for(text);
    }
    working.release();
    screen.wait_for("Round 1 of 4 · true OK · sonnet running · codex OK");
    latch.release();
    for text in [
        "sonnet NG · codex OK",
        "sonnet: the last line is missing",
        "codex: it is all there",
        "[met] Goal met",
    ] {
        screen.wait_for(text);
    }
    screen.type_line("/judge-status");
    screen.wait_for("C1 write the draft OK OK");
}

#[test]
fn a_japanese_goal_is_answered_in_japanese() {
    let api = Script::new()
        .with(Role::Agent, real_work)
        .judges(["C1: NG 4行目がありません\nVERDICT: NG"])
        .start();
    let sandbox = sandbox_with_stand_ins(&api);
    let screen = sandbox.screen();
    screen.type_line("/judge --max-rounds 1 感想を4行で書く");
    for text in [
        "ゴールを固定しました",
        "ラウンド 1/1",
        "4行目がありません",
        "人の目で確認してください",
        "/judge-resume",
    ] {
        screen.wait_for(text);
    }
    assert!(api.turns(Role::CodexJudge)[0].prompt().contains("reasons in Japanese"));
}

#[test]
fn esc_while_judging_leaves_no_process_and_keeps_the_goal() {
    let (latch, api, sandbox) = with_held_judges();
    // The default judges are the real programs, whose processes must end too.
    sandbox.config("");
    let screen = while_judging(&sandbox, &latch);
    screen.press("Escape");
    screen.wait_for("The goal is still active");
    screen.assert_only_host_left();
    latch.release();

    screen.type_line("please go on");
    screen.wait_for("[met]");
    assert_eq!(api.prompts()[1..], ["please go on"]);
    assert_eq!(status(&sandbox)["round"], 1);
}

#[test]
fn a_prompt_typed_while_judging_goes_first_and_is_judged() {
    let (latch, api, sandbox) = with_held_judges();
    let screen = while_judging(&sandbox, &latch);
    screen.type_line("use a friendly tone");
    screen.wait_for("queued");
    latch.release();
    screen.wait_for("[met]");
    assert_eq!(api.prompts()[1..], ["use a friendly tone"]);
    assert!(api.turns(Role::CodexJudge)[1].prompt().contains("> use a friendly tone"));
}

#[test]
fn a_command_typed_while_judging_does_not_stop_the_loop() {
    let (latch, _api, sandbox) = with_held_judges();
    let screen = while_judging(&sandbox, &latch);
    screen.type_line("/compact");
    screen.wait_for("queued");
    latch.release();
    screen.wait_for("[met]");
    assert_eq!(status(&sandbox)["round"], 2);
}

#[test]
fn a_goal_typed_while_judging_gets_no_continuation_of_the_old_one() {
    let (latch, api, sandbox) = with_held_judges();
    let screen = while_judging(&sandbox, &latch);
    screen.type_line("/judge write another");
    screen.wait_for("queued");
    latch.release();
    screen.wait_for("[met]");
    screen.type_line("goodbye");
    wait_until("the next prompt", || api.prompts().len() > 2);
    assert_eq!(api.prompts()[2], "goodbye");
    assert_eq!(status(&sandbox)["goal"], "write another");
}

#[test]
fn a_resume_typed_during_an_unjudged_turn_is_carried_out_after_it() {
    let chatting = Latch::new();
    let turns =
        [bash("echo more >> draft.txt").then(say("Done.")), say("Hi.").held(&chatting).into()];
    let api = Script::new().agent(turns).judges([NG, OK]).start();
    let sandbox = sandbox_with_stand_ins(&api);
    let screen = sandbox.screen();
    screen.type_line("/judge --max-rounds 1 write the draft");
    screen.wait_for("[capped]");
    screen.type_line("hello");
    chatting.wait_for(1);
    screen.type_line("/judge-resume");
    screen.wait_for("queued");
    chatting.release();
    assert!(!screen.wait_for("[met]").contains("[unverified]"));
}

#[test]
fn clearing_while_judging_sends_no_stale_continuation() {
    let (latch, api, sandbox) = with_held_judges();
    let screen = while_judging(&sandbox, &latch);
    screen.type_line("/clear");
    screen.wait_for("queued");
    latch.release();
    wait_until("the goal to end", || status(&sandbox)["cause"] == "cleared");

    // A continuation that the host still held would go in as soon as either turn ends.
    for (count, prompt) in [(2, "hello"), (3, "goodbye")] {
        screen.type_line(prompt);
        wait_until("the next prompt", || api.prompts().len() >= count);
        screen.wait_until("the turn's end", |text| !text.contains("esc to interrupt"));
    }
    let prompts = api.prompts();
    assert!(
        matches!(&prompts[1..], [first, second] if first.ends_with("hello") && second == "goodbye"),
        "{prompts:#?}\n{}",
        screen.text()
    );
    assert_eq!(api.turns(Role::CodexJudge).len(), 1);
}

#[test]
fn what_arrives_during_a_turn_does_not_stop_the_loop() {
    let typed = (bash(UNTIL_GO).then("Done."), true);
    let background_ends =
        (background_bash("true").then(bash(UNTIL_GO)).then(bash("sleep 1")).then("Done."), false);
    for (turn, types) in [typed, background_ends] {
        let api = Script::new().agent([turn, Turn::from("Mended.")]).judges([NG, OK]).start();
        let sandbox = sandbox_with_stand_ins(&api);
        let screen = sandbox.screen();
        screen.type_line("/judge write the draft");
        wait_until_begun(&sandbox);
        if types {
            screen.type_line("use a friendly tone");
            screen.wait_for("queued");
        }
        sandbox.write(sandbox.home().join("go"), "");
        screen.wait_for("[met]");
        assert!(api.prompts().last().unwrap().contains("the last line is missing"));
    }
}

#[test]
fn stopping_while_judging_is_the_persons_decision_and_never_met() {
    let latch = Latch::new();
    let api = Script::new().with(Role::Agent, real_work).judges([say(OK).held(&latch)]).start();
    let sandbox = sandbox_with_stand_ins(&api);
    let screen = while_judging(&sandbox, &latch);
    screen.type_line("/judge-stop");
    screen.wait_for("Stopped by you");
    screen.assert_only_host_left();
    latch.release();
    sandbox.judgectl(["status"]).run().assert_code(130);
    screen.wait_until("the band to go", |text| !text.contains("sonnet running"));
}

#[test]
fn the_count_survives_a_hot_reload_and_a_restart() {
    let latch = Latch::new();
    let api = Script::new()
        .with(Role::Agent, real_work)
        .judges([say(NG), say(NG).held(&latch), say(NG)])
        .start();
    let sandbox = sandbox_with_stand_ins(&api);
    let plugin = sandbox.root().join("mod");
    sandbox.command("cp").arg("-R").args([&repository().join("mod"), &plugin]).run().assert_code(0);
    let args = || ["--plugin-dir", plugin.to_str().unwrap()].into_iter().chain(ALLOW_TOOLS);

    let screen = Screen::open(&sandbox, args());
    screen.type_line("/judge --max-rounds 3 write the draft");
    latch.wait_for(2);
    screen.press("Escape");
    screen.wait_for("The goal is still active");
    let register = plugin.join("register.tsx");
    sandbox.write(
        &register,
        sandbox.read(&register).replace(
            "headless = !e.isInteractive;",
            "headless = !e.isInteractive; $.ui.log('again');",
        ),
    );
    screen.wait_for("judgectl: again");
    screen.wait_for("Round 2 of 3 · Paused");
    screen.type_line("/exit");
    sandbox.assert_no_process_left();
    drop(screen);

    let screen = Screen::open(&sandbox, args().chain(["--continue"]));
    screen.wait_for("Round 2 of 3 · Paused");
    screen.type_line("go on");
    screen.wait_for("[capped]");
    assert_eq!(api.prompts().len(), 4);
}

#[test]
fn two_sessions_in_one_folder_keep_apart() {
    let (latch, api, sandbox) = with_held_judges();
    let screen = while_judging(&sandbox, &latch);

    headless(&sandbox, "hello").run().assert_code(0);
    for command in ["/judge-status", "/judge-stop"] {
        headless(&sandbox, command).run().assert_code(2).assert_says("no goal");
    }
    assert_eq!(api.turns(Role::CodexJudge).len(), 1);
    latch.release();
    screen.wait_for("[met]");
}

#[test]
fn a_missing_or_crashing_judgectl_is_not_verified() {
    let api = Script::new().with(Role::Agent, real_work).judges([OK]).start();
    let sandbox = sandbox_with_stand_ins(&api);
    let screen = sandbox.screen();
    std::fs::remove_file(sandbox.bin().join("judgectl")).unwrap();
    screen.type_line("/judge write the draft");
    screen.wait_for("NOT verified");
    assert!(api.prompts().is_empty());

    screen.type_line("/clear");
    let crash_at_stop = format!(
        "input=$(cat)\ncase $input in *'\"Stop\"'*) kill -SEGV $$;; esac\nexec {JUDGECTL} \"$@\" <<END\n$input\nEND"
    );
    sandbox.script("judgectl", &crash_at_stop);
    screen.type_line("/judge write the draft");
    screen.wait_for("[unverified] The goal is NOT verified");
    assert_eq!(api.prompts().len(), 1);
}

#[test]
fn a_draft_is_offered_and_frozen_only_on_enter() {
    let proposal = "Here it is.\n```\n/judge --gate \"true\" Export CSV.\n- has a header\n- quotes commas\n```";
    let api =
        Script::new().agent([proposal, "Done."]).judges(["C1: OK\nC2: OK\nVERDICT: OK"]).start();
    let sandbox = sandbox_with_stand_ins(&api);
    sandbox.write("go.mod", "module example\n");
    let screen = sandbox.screen();
    screen.type_line("/judge-draft some csv thing");
    screen.wait_for("No goal is set until you press Enter");
    assert!(["some csv thing", "go test ./..."].iter().all(|part| api.prompts()[0].contains(part)));
    sandbox.judgectl(["status"]).run().assert_code(2);

    screen.wait_for_input("- quotes commas");
    screen.press("Enter");
    screen.wait_for("[met]");
    assert_eq!(status(&sandbox)["criteria"], serde_json::json!(["has a header", "quotes commas"]));
}

#[test]
fn the_status_pane_keeps_both_verdicts_at_every_width_and_esc_shows_as_paused() {
    let ng = "C1: OK it is\nC2: NG it is slow\nVERDICT: NG";
    let latch = Latch::new();
    let script = Script::new().agent(["Done.".into(), say("Soon.").held(&latch)]);
    let api = script
        .claude_judge([OK.replace("VERDICT", "C2: OK so it is\nVERDICT")])
        .codex_judge([ng])
        .start();
    let sandbox = sandbox_with_stand_ins(&api);
    let screen = sandbox.screen();
    let long =
        "every row of a very long report is exported in well under a second, even on a slow disk";
    screen.type_line(&format!("/judge --criterion CSV --criterion \"{long}\" export it"));
    latch.wait_for(1);
    screen.press("Escape");
    screen.wait_for("Paused. Send a prompt");
    let row = regex::Regex::new(r"C2 every.* OK +NG").unwrap();
    for columns in [80, 120, 160] {
        screen.resize(columns, 50);
        screen.type_line("/judge-status");
        screen.wait_until("both verdicts stand in one row", |text| row.is_match(text));
        screen.press("Escape");
        screen.wait_until("the pane closes", |text| !text.contains("Esc closes"));
    }
}
