//! `install`, `uninstall` and `doctor` for Codex.

use judgectl_testkit::{Sandbox, Screen, Script};
use serde_json::{Value, json};

use crate::codex_exec::at_work;
use crate::common::*;

fn group(command: &str) -> Value {
    json!({ "hooks": [{ "type": "command", "command": command }] })
}

fn hooks(sandbox: &Sandbox) -> Value {
    sandbox.read(sandbox.home().join(".codex/hooks.json")).parse().unwrap()
}

fn save(sandbox: &Sandbox, text: &str) {
    sandbox.write(sandbox.home().join(".codex/hooks.json"), text);
}

#[test]
fn the_persons_own_hooks_keep_their_places_and_their_skills_stay() {
    let sandbox = at_work(&Script::new().start());
    let install = || sandbox.judgectl(["install", "--agent", "codex"]).run();
    let own = json!({ "hooks": { "Stop": [group("first")], "PreCompact": [group("other")] } });
    save(&sandbox, &format!("\u{feff}{own:#}").replace('\n', "\r\n"));
    let skill = sandbox.write(sandbox.home().join(".agents/skills/judge-food/SKILL.md"), "mine");
    install().assert_code(0).assert_says("type: $judge");

    let mut later = hooks(&sandbox);
    later["hooks"]["Stop"].as_array_mut().unwrap().push(group("last"));
    save(&sandbox, &later.to_string());
    install().assert_code(0);
    assert_eq!(hooks(&sandbox), later);

    sandbox.judgectl(["uninstall"]).run().assert_code(0);
    let stop = json!([group("first"), { "hooks": [] }, group("last")]);
    assert_eq!(
        hooks(&sandbox),
        json!({ "hooks": { "Stop": stop, "PreCompact": [group("other")] } })
    );
    assert_eq!(skill.parent().unwrap().parent().unwrap().read_dir().unwrap().count(), 1);
    assert!(skill.exists() && !sandbox.home().join(".local/share/judgectl").exists());
}

#[test]
fn a_broken_file_a_skill_of_the_same_name_and_a_ban_on_hooks_each_fail_the_install() {
    let sandbox = at_work(&Script::new().start());
    let install = || sandbox.judgectl(["install", "--agent", "codex"]).run();
    for broken in [r#"{"hooks": {"#, r#"{"hooks": {"Stop": "mine"}}"#, "[]"] {
        save(&sandbox, broken);
        install().assert_code(2).assert_says("left as it is");
        assert_eq!(sandbox.read(sandbox.home().join(".codex/hooks.json")), broken);
    }
    save(&sandbox, "\n");
    let skill = sandbox.write(sandbox.home().join(".agents/skills/judge/SKILL.md"), "mine");
    install().assert_code(2).assert_says("a skill named judge already");
    sandbox.judgectl(["uninstall", "--agent", "codex"]).run().assert_code(0);
    assert_eq!(sandbox.read(&skill), "mine");

    std::fs::remove_dir_all(skill.parent().unwrap()).unwrap();
    sandbox.codex_config("features.hooks = false");
    install().assert_code(2).assert_says("ask your administrator");
}

#[test]
fn a_hook_that_codex_would_skip_is_named_by_doctor_and_stops_a_goal() {
    let api = Script::new().start();
    let sandbox = judged_by(SAYS_OK, at_work(&api));
    let doctor = || sandbox.judgectl(["doctor", "--agent", "codex"]).run();
    doctor().assert_code(0).assert_says("judgectl install --agent codex");
    sandbox.judgectl(["install", "--agent", "codex"]).run().assert_code(0);
    sandbox.judgectl(["doctor"]).run().assert_code(1).assert_says("untrusted");

    // The agent is then the only one who can say so.
    let screen = Screen::open_codex(&sandbox, &[], &[]);
    screen.skip_hooks();
    screen.type_line("$judge write it");
    screen.wait_for("Done.");
    let told = api.all_requests().iter().map(|request| request.text()).collect::<String>();
    assert!(told.contains("the command was not carried out") && !told.contains("judgectl: the"));
    drop(screen);

    Screen::open_codex(&sandbox, &[], &[]).trust_hooks();
    doctor().assert_code(0).assert_says("all trusted");
    let mut changed = hooks(&sandbox);
    changed["hooks"]["Stop"][0]["hooks"][0]["timeout"] = json!(1);
    save(&sandbox, &changed.to_string());
    doctor().assert_code(1).assert_says("skips them in silence: Stop");
    sandbox.codex(["exec", "$judge write it"]).run();
    assert_eq!(api.prompts().len(), 1);
}
