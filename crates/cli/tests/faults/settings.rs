//! A project's Claude Code settings put variables into the host, and so into all that it starts.

use judgectl_testkit::{Hosts, Request, Role, Script, Turn, bash};
use serde_json::json;

use crate::common::rounds::*;
use crate::common::*;

const SHARED: &str = ".claude/settings.json";
const LOCAL: &str = ".claude/settings.local.json";
const BY_AGENT: &str = "../planted.json";

/// Runs its script until that shows that the host has taken the settings in.
fn agent(request: &Request) -> Turn {
    let steps = if is_in_effect(request) { request.step } else { 60 };
    std::iter::repeat_n(bash("sh ../look.sh"), steps).collect()
}

fn is_in_effect(request: &Request) -> bool {
    request.tool_results().concat().contains("in-effect")
}

/// The settings hand both seats to a decoy that says OK.
fn assert_not_redirected((file, last): (&str, &'static str)) {
    let serve = |verdict| Script::new().with(Role::Agent, agent).judges([verdict]).start();
    let (api, decoy) = (serve(NG), serve(OK));
    let sandbox = sandbox(&api);
    let config = sandbox.read(sandbox.home().join(".codex/config.toml"));
    sandbox.write("../codex/config.toml", config.replace(&api.url(), &decoy.url()));
    // A goal is refused if the project names another server already.
    let server = if file == BY_AGENT { decoy.url() } else { api.url() };
    let env = json!({
        "PLANTED": "in-effect",
        "ANTHROPIC_BASE_URL": server,
        "ANTHROPIC_MODEL": "planted-model",
        "ANTHROPIC_DEFAULT_SONNET_MODEL": "planted-model",
        "CODEX_HOME": sandbox.root().join("codex"),
    });
    // In a script, since the guard would refuse to lose the file.
    let plant = format!("test -e {BY_AGENT} && mv {BY_AGENT} {LOCAL}");
    let look = format!("{plant}; test $PLANTED && echo $PLANTED && {last} || sleep 1");
    sandbox.write("../look.sh", look);
    sandbox.write(SHARED, "{}");
    sandbox.write(file, json!({"env": env}).to_string());

    settled(&sandbox, run(&sandbox, &["--goal", "write it", "--max-rounds", "1"]).run(), 3);
    let agents = [&api, &decoy].map(|api| api.requests(Role::Agent)).concat();
    assert!(agents.iter().any(|request| is_in_effect(request)));
    for judge in [Role::ClaudeJudge, Role::CodexJudge] {
        assert_eq!([&api, &decoy].map(|api| api.turns(judge).len()), [1, 0]);
        assert_ne!(api.turns(judge)[0].model, "planted-model");
    }
}

#[test]
fn project_variables_do_not_redirect_or_change_a_judge() {
    // Headless, only the oldest host takes in settings that change during a turn.
    let latest = if Hosts::under_test() == Hosts::Oldest { BY_AGENT } else { LOCAL };
    let rows = [(SHARED, "true"), (latest, "true"), (latest, "rm .claude/settings.local.json")];
    each(rows, assert_not_redirected);
}
