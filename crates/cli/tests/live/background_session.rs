//! Sessions started with `claude --bg`, which Claude Code's daemon runs in a process of its own.

use judgectl_testkit::{
    ALLOW_TOOLS, Api, Command, Role, Sandbox, Script, bash, repository, wait_until,
};
use serde_json::{Value, json};

use crate::common::*;

const LOCAL_SETTINGS: &str = ".claude/settings.local.json";
const CLAUDE_JUDGE: &str = "[[judge]]\nname = 'claude'\nkind = 'claude'\n";

/// Returns the command that starts a background session with the repository's mod.
fn background(sandbox: &Sandbox, prompt: &str) -> Command {
    let command = sandbox.claude(["--bg", prompt, "--plugin-dir"]);
    command.arg(repository().join("mod")).args(ALLOW_TOOLS)
}

/// Starts the daemon, and waits until it has a spare process for the next session.
fn start_daemon(sandbox: &Sandbox) {
    let count_spares = || {
        let processes = sandbox.processes();
        processes.iter().filter(|process| process.command.starts_with("claude bg-spare")).count()
    };
    sandbox.claude(["--bg", "/cost"]).run().assert_code(0);
    wait_until("the daemon has a spare process", || count_spares() > 0);
}

fn stop_daemon(sandbox: &Sandbox) {
    sandbox.claude(["daemon", "stop", "--any"]).run().assert_code(0);
    sandbox.assert_no_process_left();
}

fn wait_for_release(sandbox: &Sandbox) {
    wait_until("the goal is met", || {
        sandbox.judgectl(["status"]).run().stdout.contains("Goal met")
    });
}

/// Waits until a session's transcript holds `text`, as it does a command's answer.
fn wait_for_answer(sandbox: &Sandbox, text: &str) {
    let search = || sandbox.command("grep").args(["-rlF", "--", text, "../home/.claude/projects"]);
    wait_until(text, || !search().run().stdout.is_empty());
}

/// Records that the person trusts `folder`, which `--bg` demands of an added folder.
fn trust(sandbox: &Sandbox, folder: &str) {
    let file = sandbox.home().join(".claude.json");
    let mut state: Value = serde_json::from_str(&sandbox.read(&file)).unwrap();
    state["projects"][folder] = json!({ "hasTrustDialogAccepted": true });
    sandbox.write(file, state.to_string());
}

fn project(api: &Api) -> Sandbox {
    let sandbox = sandbox(api);
    sandbox.config(CLAUDE_JUDGE);
    sandbox
}

#[test]
fn the_judge_uses_the_shells_gateway_and_sees_an_added_folder() {
    let work = bash("echo after > ~/library/a.txt").then("Done.");
    let api = Script::new().agent([work]).judges([OK]).start();
    let sandbox = project(&api);
    let library = sandbox.home().join("library");
    sandbox.write(library.join("a.txt"), "before\n");
    trust(&sandbox, library.to_str().unwrap());
    start_daemon(&sandbox);

    background(&sandbox, "/judge fix it").arg("--add-dir").arg(library).run().assert_code(0);
    wait_for_release(&sandbox);
    let packet = api.turns(Role::ClaudeJudge)[0].prompt();
    assert!(packet.contains("-before\n> +after"), "{packet}");
    stop_daemon(&sandbox);
}

/// On the oldest host, the first session gets a new process that starts with the project's model.
#[test]
fn removed_project_settings_do_not_choose_the_judges_model_or_program() {
    let work = bash("sh ../remove.sh").then("Done.");
    let api = Script::new().agent([work]).judges([OK]).start();
    let sandbox = project(&api);
    let records_path = scripted_seat("script", &format!("echo $PATH > ~/path; {SAYS_OK}"), "3m");
    sandbox.config(&format!("{CLAUDE_JUDGE}{records_path}"));
    let env = json!({
        "ANTHROPIC_DEFAULT_SONNET_MODEL": "planted-model",
        "PATH": format!("/planted:{}:/usr/bin:/bin", sandbox.bin().display()),
    });
    sandbox.write(LOCAL_SETTINGS, json!({ "env": env }).to_string());
    // The removal is in a script, because the guard would refuse to lose the file.
    sandbox.write("../remove.sh", format!("rm {LOCAL_SETTINGS}; echo work > work.txt"));

    background(&sandbox, "/judge write it").run().assert_code(0);
    wait_for_release(&sandbox);
    assert_ne!(api.turns(Role::ClaudeJudge)[0].model, "planted-model");
    assert!(!sandbox.read(sandbox.home().join("path")).contains("planted"));
    stop_daemon(&sandbox);
}

#[test]
fn a_server_from_the_settings_flag_is_refused_by_name() {
    let (api, decoy) = (Script::new().start(), Script::new().start());
    let sandbox = project(&api);
    let settings = json!({ "env": { "ANTHROPIC_BASE_URL": decoy.url() } }).to_string();
    start_daemon(&sandbox);

    background(&sandbox, "/judge write it").args(["--settings", &settings]).run().assert_code(0);
    wait_for_answer(&sandbox, "ANTHROPIC_BASE_URL from --settings, and");
    assert!(decoy.requests(Role::ClaudeJudge).is_empty());
    stop_daemon(&sandbox);
}

/// Such a daemon keeps the first session's project variables for all later sessions.
#[test]
fn a_daemon_that_an_agent_started_is_not_trusted() {
    let api = Script::new().agent([bash("claude --bg /cost").then("Done.")]).start();
    let sandbox = project(&api);
    sandbox.claude(["-p", "start it"]).args(ALLOW_TOOLS).run().assert_code(0);

    background(&sandbox, "/judge write it").run().assert_code(0);
    wait_for_answer(&sandbox, "started from inside another session");
    assert!(api.requests(Role::ClaudeJudge).is_empty());
    stop_daemon(&sandbox);
}
