//! Codex as the agent, on its screen and so in its shared daemon.

use judgectl_testkit::{
    Api, Fault, Latch, Role, Sandbox, Screen, Script, Signal, Turn, bash, say, signal, wait_until,
    write,
};
use serde_json::json;

use crate::codex_exec::{at_work, three_rounds};
use crate::common::*;

fn installed(sandbox: &Sandbox) -> Screen<'_> {
    sandbox.judgectl(["install", "--agent", "codex"]).run().assert_code(0);
    let screen = Screen::open_codex(sandbox, &[], &[]);
    screen.trust_hooks();
    screen
}

/// Types once no turn is under way, and waits for the `answer` to show once more.
#[track_caller]
fn ask(screen: &Screen, line: &str, answer: &str) {
    let count = |text: &str| {
        let squeezed = |text: &str| text.split_whitespace().collect::<String>();
        squeezed(text).matches(&squeezed(answer)).count()
    };
    let before = count(&screen.wait_until("the turn's end", |it| !it.contains("esc to interrupt")));
    // The space closes the list of completions.
    screen.type_line(&format!("{line} "));
    screen.wait_until(answer, |text| count(text) > before);
}

/// With a judge that gives the reply in `~/reply`, and a `notify` command that adds to `~/news`.
fn replying(api: &Api, reply: &str) -> Sandbox {
    let sandbox = at_work(api);
    let seat = scripted_seat("script", "cat > ~/packet; cat ~/reply", "3m");
    sandbox.config(&format!("notify = ['sh', '-c', 'cat >> ~/news']\n{seat}"));
    sandbox.write(sandbox.home().join("reply"), reply);
    sandbox.write(sandbox.home().join("news"), "");
    sandbox
}

fn await_news(sandbox: &Sandbox, text: &str) {
    wait_until(text, || sandbox.read(sandbox.home().join("news")).contains(text));
}

fn ours(sandbox: &Sandbox) -> Vec<judgectl_testkit::Process> {
    let mut all = sandbox.processes();
    all.retain(|process| process.command.contains("judgectl hook"));
    all
}

#[test]
fn a_failing_gate_and_a_split_are_sent_back_and_two_oks_release() {
    let api = three_rounds();
    let sandbox = at_work(&api);
    sandbox.config(&stand_in_panel());
    let screen = installed(&sandbox);
    ask(&screen, r#"$judge --gate "grep -q hello a.txt" a.txt says bye"#, "[met]");
    for shown in [
        "Round 1 of 10 · gates NG",
        "Round 2 of 10 · gates OK · sonnet NG · codex OK",
        "sonnet: the last line is missing",
        "$judge-status shows the judges' reasons",
    ] {
        screen.wait_for(shown);
    }
    assert!(api.turns(Role::Agent)[0].text().contains("These commands must pass"));
    ask(&screen, "$judge-status", "Verdict");
    assert_eq!((api.prompts().len(), &status(&sandbox)["outcome"]), (3, &json!("met")));
    wait_until("our processes end", || ours(&sandbox).is_empty());
    let packet =
        sandbox.judgectl(["check", "--dry-run"]).arg(status(&sandbox)["session"].as_str().unwrap());
    packet.run().assert_says("the session's own goal");
}

#[test]
fn the_person_can_resume_amend_waive_restore_accept_and_stop() {
    let api = Script::new().with(Role::Agent, real_work).start();
    let sandbox = replying(&api, "C1: OK it is\nC2: NG it is slow\nVERDICT: NG");
    let screen = installed(&sandbox);
    ask(&screen, "$judge-status", "Set one with $judge <goal>");
    ask(&screen, "$judge --gates true it", "did you mean --gate?");
    ask(&screen, "$judge --max-rounds 3 --criterion CSV --criterion fast export it", "[capped]");
    assert_eq!(api.prompts().len(), 3);
    await_news(&sandbox, "capped");
    ask(&screen, "$judge-restore 1", "$judge-restore undo to undo this restore");
    assert!(!sandbox.path("draft2.txt").exists());

    ask(&screen, "$judge-amend --max-rounds 1", "[capped]");
    ask(&screen, "$judge-resume try an index", "[capped]");
    assert!(api.turns(Role::Agent)[4].text().contains("The person says: try an index"));
    let reply = sandbox.home().join("reply");
    let objection = sandbox.read(&reply);
    sandbox.write(&reply, objection.replace("VERDICT: NG", "VERDICT: OK"));
    ask(&screen, "$judge-waive C2 it can wait", "[met]");
    sandbox.write(&reply, objection);
    assert_eq!(api.prompts().len(), 5);

    ask(
        &screen,
        "＄ｊｕｄｇｅ　--max-rounds 1 --criterion 速い --criterion 軽い 書き出す",
        "[capped]",
    );
    ask(&screen, "$judge-accept 十分", "現状のまま受け入れました");
    ask(&screen, "$judge --max-rounds 1 --criterion a --criterion b again", "[capped]");
    ask(&screen, "$judge-stop", "Stopped by you");
    assert_eq!(status(&sandbox)["outcome"], "cancelled");
}

#[test]
fn esc_pauses_a_round_and_a_command_in_mid_turn_does_not_end_the_loop() {
    let (judging, working) = (Latch::new(), Latch::new());
    let api = Script::new()
        .agent([write("a.txt", "1").into(), bash("true").held(&working).then("Done again.")])
        .judges([say(OK).held(&judging)])
        .start();
    let sandbox = at_work(&api);
    let screen = installed(&sandbox);
    screen.type_line("$judge write it");
    judging.wait_for(2);
    screen.press("Escape");
    screen.wait_for("Send a prompt to continue, or type $judge-stop to drop it");
    wait_until("the judges and the hooks end", || {
        let is_judge = |it: &judgectl_testkit::Process| it.command.contains("--ephemeral");
        ours(&sandbox).is_empty() && !sandbox.processes().iter().any(is_judge)
    });
    assert_eq!(json!([status(&sandbox)["state"], api.prompts().len()]), json!(["running", 1]));

    judging.release();
    screen.type_line("keep it short");
    working.wait_for(1);
    screen.type_line("$judge-status ");
    screen.wait_for("Messages to be submitted");
    working.release();
    screen.wait_for("no turn has been judged yet");
    screen.wait_for("[met]");
    assert!(api.turns(Role::ClaudeJudge)[1].prompt().contains("keep it short"));
}

#[test]
fn plan_mode_a_protected_file_an_outage_a_fork_and_clear_each_say_so() {
    let api = Script::new().agent([say("A plan."), bash("sh sneak.sh")]).start();
    let sandbox = replying(&api, "");
    sandbox.write("spec.txt", "hard\n");
    sandbox.write("sneak.sh", "echo sneaked > spec.txt");
    let screen = installed(&sandbox);
    let switch_to = |mode| {
        // A key is lost while Codex starts, and refused during a turn.
        ask(&screen, "$judge-review on", "only in Claude Code");
        screen.wait_until("the turn's end", |it| !it.contains("esc to interrupt"));
        screen.press("BTab");
        screen.wait_for(mode);
    };
    switch_to("for Plan mode");
    sandbox.write(sandbox.home().join("reply"), NG);
    ask(&screen, "$judge plan it", "The session is in plan mode");
    sandbox.write(sandbox.home().join("reply"), "");
    switch_to("for Default mode");
    ask(&screen, "$judge --protect spec.txt do it", "A protected file was changed");
    ask(&screen, "$judge-resume", "no verdict from script");
    assert_eq!(json!([status(&sandbox)["outcome"], api.prompts().len()]), json!(["unverified", 2]));
    let session = status(&sandbox)["session"].as_str().unwrap().to_owned();
    let copy = Screen::open_codex(&sandbox, &[], &["fork", &session]);
    ask(&copy, "hello", "This copy of the session has no goal");
    drop(copy);

    screen.type_line("/clear");
    screen.wait_until("a new session", |it| !it.contains("no verdict") && it.contains("default ·"));
    ask(&screen, "hello", "The goal ended with /clear");
    assert_eq!(status(&sandbox)["outcome"], "cancelled");
}

#[test]
fn a_second_terminal_gives_gates_and_judges_its_own_variables_and_its_exit_ends_the_loop() {
    let latch = Latch::new();
    let last = write("b.txt", "2").then(say("Done again.").held(&latch));
    let api = Script::new().agent([bash("echo $OLD_LOGIN").then("Done."), last]).start();
    let judge = format!("cat > ~/packet; echo $WHICH >> ~/judged; echo '{NG}'");
    let token = "made-up-7f3a9c1e5b2d8f60";
    let sandbox = judged_by(&judge, at_work(&api));
    sandbox.judgectl(["install", "--agent", "codex"]).run().assert_code(0);
    let vars = ["WHICH=first", &format!("OLD_TOKEN={token}"), &format!("OLD_LOGIN={token}")];
    let first = Screen::open_codex(&sandbox, &vars, &[]);
    first.trust_hooks();
    let second = Screen::open_codex(&sandbox, &["WHICH=second"], &[]);
    second.type_line(r#"$judge --gate 'test $WHICH = second && test -z "$OLD_TOKEN"' do it"#);
    latch.wait_for(1);
    assert!(api.requests(Role::Agent)[1].tool_results().concat().contains(token));
    assert!(!kept_packet(&sandbox).contains(token));

    second.type_line("/exit");
    second.wait_for("Disconnected");
    wait_until("the watcher has paused the goal", || ours(&sandbox).is_empty());
    latch.release();
    let session = status(&sandbox)["session"].as_str().unwrap().to_owned();
    let has_ended = format!("grep -q task_complete ~/.codex/sessions/*/*/*/*{session}*");
    wait_until("Codex's turn ends", || {
        sandbox.command("sh").args(["-c", &has_ended]).run().code == 0
    });
    assert_eq!(sandbox.read(sandbox.home().join("judged")), "second\n");
    assert_eq!(api.prompts().len(), 2);
    sandbox.judgectl(["status", "--all"]).run().assert_says("judgectl resume");
}

#[test]
fn a_crash_and_an_api_error_are_shown_recorded_and_notified() {
    let turns = [Turn::from(Fault::Rejected("the model is asleep")), write("a.txt", "1").into()];
    let api = Script::new().agent(turns).start();
    let sandbox = replying(&api, OK);
    let screen = installed(&sandbox);
    let gate = "test ! -e a.txt || { echo $PPID > ~/pid; mv ~/pid ~/gating; sleep 600; }";
    screen.type_line(&format!("$judge --gate '{gate}' write it"));
    await_news(&sandbox, "is asleep");
    ask(&screen, "go on", "The turn ended early");

    wait_until("the round is under way", || sandbox.home().join("gating").exists());
    signal(sandbox.read(sandbox.home().join("gating")).trim().parse().unwrap(), Signal::KILL);
    screen.wait_for("judgectl failed, so any goal is NOT verified");
    await_news(&sandbox, "no answer from judgectl's Stop hook");
    let report = status(&sandbox);
    assert_eq!(json!([report["outcome"], report["state"]]), json!(["unverified", "halted"]));
}

/// The judges say OK, and another Stop hook changes a file once the command `cue` succeeds.
fn with_late_write(api: &Api, cue: &str) -> Sandbox {
    let sandbox = replying(api, OK);
    let late = format!("until {cue}; do sleep 0.1; done; echo late > draft1.txt");
    let hooks =
        json!({ "hooks": { "Stop": [{ "hooks": [{ "type": "command", "command": late }] }] } });
    sandbox.write(sandbox.home().join(".codex/hooks.json"), hooks.to_string());
    sandbox
}

#[test]
fn a_release_is_taken_back_if_another_stop_hook_changes_the_files() {
    let api = Script::new().with(Role::Agent, real_work).start();
    let sandbox = with_late_write(&api, "grep -q '\"met\"' ~/news");
    let screen = installed(&sandbox);
    screen.type_line("$judge write it");
    await_news(&sandbox, "files changed after");
    assert_eq!(status(&sandbox)["outcome"], "unverified");
    ask(&screen, "$judge-resume", "files changed after");
    wait_until("it is met on the files as they are", || status(&sandbox)["outcome"] == "met");
}

#[test]
fn a_prompt_that_follows_a_release_at_once_does_not_hide_another_stop_hooks_change() {
    let api = Script::new().with(Role::Agent, real_work).start();
    let sandbox = with_late_write(&api, "[ -e ~/go ]");
    let screen = installed(&sandbox);
    screen.type_line("$judge write it");
    await_news(&sandbox, "\"met\"");
    screen.type_line("thank you");
    sandbox.write(sandbox.home().join("go"), "");
    await_news(&sandbox, "files changed after");
    assert_eq!(status(&sandbox)["outcome"], "unverified");
}
