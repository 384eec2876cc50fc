//! Whose account a judge uses, on which provider, and what the opening lines say of that.

use judgectl_testkit::{Api, Output, Role, Sandbox, Script};
use serde_json::{Value, json};

use crate::common::rounds::*;
use crate::common::*;

const OWN: &str = "../home/.claude/settings.json";
const LOCAL: &str = ".claude/settings.local.json";
const KEY: &str = "another-dummy-key-from-the-shell";
const BY_APP: &str = "CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST";

fn serve() -> Api {
    Script::new().agent(["Done."]).judges([OK]).start()
}

/// A stored personal login, and one Claude judge.
fn logged_in(api: &Api) -> Sandbox {
    let sandbox = sandbox(api).with_subscription();
    sandbox.config(&seat("claude", "3m"));
    sandbox
}

fn vertex(api: &Api) -> Value {
    json!({"env": {
        "CLAUDE_CODE_USE_VERTEX": "1",
        "ANTHROPIC_VERTEX_BASE_URL": api.url(),
        "ANTHROPIC_VERTEX_PROJECT_ID": "work",
        "CLOUD_ML_REGION": "global",
        "CLAUDE_CODE_SKIP_VERTEX_AUTH": "1",
        "METADATA_SERVER_DETECTION": "none",
    }})
}

fn set_goal(sandbox: &Sandbox) -> Output {
    headless(sandbox, "/judge write it").run()
}

/// The API key of each turn, which is `None` under a login.
fn keys(api: &Api, role: Role) -> Vec<Option<String>> {
    api.turns(role).iter().map(|turn| turn.headers.get("x-api-key").cloned()).collect()
}

#[track_caller]
fn assert_met_by(sandbox: &Sandbox, seats: &str) {
    assert_eq!(status(sandbox)["outcome"], "met");
    let shown = sandbox.judgectl(["show"]).run().stdout;
    let shown = shown.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(shown.contains(seats), "{shown}");
}

#[test]
fn a_declined_key_is_used_only_where_the_session_uses_it() {
    each([false, true], |is_in_settings| {
        let api = serve();
        let mut sandbox = logged_in(&api);
        if is_in_settings {
            sandbox.write(OWN, json!({"env": {"ANTHROPIC_API_KEY": KEY}}).to_string());
        } else {
            sandbox = sandbox.with_env("ANTHROPIC_API_KEY", KEY);
        }
        let mut state: Value = sandbox.read("../home/.claude.json").parse().unwrap();
        state["customApiKeyResponses"] = json!({"rejected": [&KEY[KEY.len() - 20..]]});
        sandbox.write("../home/.claude.json", state.to_string());

        let screen = sandbox.screen();
        screen.type_line("/judge write it");
        screen.wait_for("claude (127.0.0.1, subscription)");
        judgectl_testkit::wait_until("the goal is met", || status(&sandbox)["outcome"] == "met");
        drop(screen);
        check(&sandbox).run().assert_code(0);
        run(&sandbox, &GOAL).run().assert_code(0).assert_says("claude (127.0.0.1, API key)");

        assert_eq!(keys(&api, Role::Agent), [None, Some(KEY.into())]);
        assert_eq!(keys(&api, Role::ClaudeJudge), [None, None, Some(KEY.into())]);
    });
}

#[test]
fn an_account_that_a_project_chooses_is_refused_with_a_fix_that_works() {
    let (personal, work) = (serve(), serve());
    let sandbox = logged_in(&personal);
    for (settings, name) in [
        (json!({"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}), "CLAUDE_CODE_USE_BEDROCK"),
        (json!({"env": {"ANTHROPIC_BASE_URL": work.url()}}), "ANTHROPIC_BASE_URL"),
        (json!({"env": {"ANTHROPIC_API_KEY": KEY}}), "ANTHROPIC_API_KEY"),
        (json!({"apiKeyHelper": "echo key"}), "apiKeyHelper"),
    ] {
        sandbox.write(LOCAL, settings.to_string());
        for command in [run(&sandbox, &GOAL), check(&sandbox)] {
            command.run().assert_code(2).assert_says(name).assert_says(LOCAL);
        }
    }
    sandbox.write(LOCAL, vertex(&work).to_string());
    set_goal(&sandbox).assert_code(2).assert_says("another account or provider");
    assert!(work.all_requests().is_empty());

    sandbox.write(OWN, vertex(&work).to_string());
    set_goal(&sandbox).assert_code(0);
    assert_met_by(&sandbox, "claude (Google Vertex AI, 127.0.0.1)");
    assert_eq!((work.turns(Role::ClaudeJudge).len(), personal.all_requests().len()), (1, 0));
}

#[test]
fn a_provider_given_with_the_settings_flag_is_refused() {
    let (personal, work) = (serve(), serve());
    let sandbox = logged_in(&personal);
    let flag = ["--settings".to_owned(), vertex(&work).to_string()];
    for (command, code) in [(headless(&sandbox, "/judge it"), 2), (run(&sandbox, &GOAL), 6)] {
        command.args(&flag).run().assert_code(code).assert_says("another account or provider");
    }
    assert!(work.all_requests().is_empty() && personal.all_requests().is_empty());
}

#[test]
fn another_key_given_with_the_settings_flag_is_refused() {
    let api = serve();
    let sandbox = sandbox(&api);
    sandbox.config(&seat("claude", "3m"));
    let key = json!({"env": {"ANTHROPIC_API_KEY": KEY}}).to_string();
    sandbox.write("other.json", json!({"apiKeyHelper": "echo key"}).to_string());
    for (flag, name) in [
        (&["--settings", &key][..], "ANTHROPIC_API_KEY"),
        (&["--settings=other.json"], "apiKeyHelper"),
    ] {
        let output = headless(&sandbox, "/judge it").args(flag).run();
        output.assert_code(2).assert_says(&format!("takes {name} from --settings"));
    }
    assert!(api.all_requests().is_empty());
}

#[test]
fn managed_settings_choose_the_provider_and_managed_servers_stay_off() {
    let (personal, work) = (serve(), serve());
    let mut settings = vertex(&work);
    settings["env"]["ANTHROPIC_MODEL"] = "the-firms-model".into();
    let sandbox = logged_in(&personal);
    let mark = sandbox.root().join("started");
    let servers = json!({"mcpServers": {"a": {"command": "touch", "args": [mark]}}});
    let sandbox = sandbox
        .with_managed("managed-settings.json", settings.to_string())
        .with_managed("managed-mcp.json", servers.to_string());

    check(&sandbox).run().assert_code(0);
    assert!(!mark.exists());
    assert_met_by(&sandbox, "claude (Google Vertex AI, 127.0.0.1, ANTHROPIC_MODEL)");
    assert_eq!(work.turns(Role::ClaudeJudge)[0].model, "the-firms-model");

    // A session has these variables too, and its goal is not refused for them.
    set_goal(&sandbox).assert_code(0);
    assert!(mark.exists());
    assert_eq!(work.turns(Role::ClaudeJudge)[1].model, "the-firms-model");
    assert!(personal.all_requests().is_empty());
}

#[test]
fn under_an_app_that_manages_the_account_the_stored_login_judges_but_never_for_a_key() {
    let api = serve();
    let sandbox = logged_in(&api).with_env(BY_APP, "1");
    let sandbox = sandbox.with_env("CLAUDE_CODE_OAUTH_TOKEN", "the-apps-token");
    set_goal(&sandbox).assert_code(0);
    assert_met_by(&sandbox, "claude (127.0.0.1, subscription)");

    // The app's session ignores this key.
    sandbox.write(OWN, json!({"env": {"ANTHROPIC_API_KEY": KEY}}).to_string());
    set_goal(&sandbox).assert_code(2).assert_says("another account or provider");

    let sandbox = sandbox.without_env("CLAUDE_CODE_OAUTH_TOKEN");
    let sandbox = sandbox.with_env("ANTHROPIC_API_KEY", KEY);
    set_goal(&sandbox).assert_code(0);
    sandbox.write(OWN, "{}");
    set_goal(&sandbox).assert_code(2).assert_says("keeps ANTHROPIC_API_KEY");
    assert_eq!(keys(&api, Role::ClaudeJudge), [None, Some(KEY.into())]);
}

#[test]
fn a_gateways_one_model_judges_unless_another_was_chosen() {
    let api = serve();
    let sandbox = sandbox(&api).with_env("ANTHROPIC_MODEL", "the-one");
    run(&sandbox, &GOAL).run().assert_code(0);
    assert_met_by(&sandbox, "sonnet (127.0.0.1, API key, ANTHROPIC_MODEL)");
    check(&sandbox).env("ANTHROPIC_DEFAULT_SONNET_MODEL", "its-sonnet").run().assert_code(0);
    sandbox.config(&(seat("claude", "3m") + "model = 'chosen'"));
    check(&sandbox).run().assert_code(0);
    let models: Vec<_> = api.turns(Role::ClaudeJudge).iter().map(|it| it.model.clone()).collect();
    assert_eq!(models, ["the-one", "its-sonnet", "chosen"]);
}

#[test]
fn a_gateways_one_model_also_reviews_and_rejudges() {
    let api = serve();
    let sandbox = sandbox(&api).with_env("ANTHROPIC_MODEL", "the-one");
    sandbox.config(&format!("review = true\n{}", seat("claude", "3m")));
    headless(&sandbox, "Which port does it use?").run().assert_code(0);
    check(&sandbox).args(["--record", "../case.json"]).run().assert_code(0);
    sandbox.judgectl(["replay", "--rejudge", "../case.json"]).run().assert_code(0);
    let models: Vec<_> = api.turns(Role::ClaudeJudge).iter().map(|it| it.model.clone()).collect();
    assert_eq!(models, ["the-one"; 3]);
}

#[test]
fn the_provider_is_named_and_nothing_private() {
    let bedrock = [
        ("CLAUDE_CODE_USE_BEDROCK", "1"),
        ("CLAUDE_CODE_SKIP_BEDROCK_AUTH", "1"),
        ("AWS_EC2_METADATA_DISABLED", "true"),
        ("ANTHROPIC_MODEL", "arn:private"),
    ];
    let rows: [(&[_], _); 4] = [
        (&[], "claude (Anthropic, subscription)"),
        (&[("ANTHROPIC_API_KEY", KEY), ("ANTHROPIC_MODEL", "opus")], "claude (Anthropic, API key)"),
        (&[("ANTHROPIC_BASE_URL", "http://me:private@localhost:1/private")], "(localhost, subscr"),
        (&bedrock, "claude (Amazon Bedrock, ANTHROPIC_MODEL)"),
    ];
    let sandbox = logged_in(&serve()).without_env("ANTHROPIC_BASE_URL");
    let account = json!({"oauthAccount": {"emailAddress": "private@example.com"}});
    sandbox.write("../home/.claude.json", account.to_string());
    for (vars, seats) in rows {
        // The gate fails, so no judge is asked.
        let command = check(&sandbox).args(["--gate", "false"]);
        let output = vars.iter().fold(command, |it, (name, value)| it.env(name, value)).run();
        assert!(!output.assert_says(seats).to_string().contains("private"));
    }
}

#[test]
fn a_codex_that_is_logged_out_gives_up_its_default_seat_and_fails_a_configured_one() {
    let api = serve();
    let sandbox = sandbox(&api);
    let config = sandbox.read("../home/.codex/config.toml");
    sandbox.write("../home/.codex/config.toml", format!("openai_base_url = '{}/v1'", api.url()));
    let doctor = || sandbox.judgectl(["doctor"]);
    for command in [run(&sandbox, &GOAL), check(&sandbox), doctor()] {
        command.run().assert_code(0).assert_says("Codex is not logged in, so Claude opus");
    }
    assert_met_by(&sandbox, "opus (127.0.0.1, API key)");
    let japanese = sandbox.judgectl(["check", "--base=HEAD", "--goal", "下書きを書いてください"]);
    japanese.run().assert_says("Codex にログインしていないため");

    sandbox.config(&seat("codex", "3m"));
    for (command, code) in [(run(&sandbox, &GOAL), 2), (check(&sandbox), 2), (doctor(), 1)] {
        command.run().assert_code(code).assert_says("Run `codex login`");
    }
    assert_eq!((api.prompts().len(), api.requests(Role::CodexJudge).len()), (1, 0));

    let gated = |sandbox: &Sandbox| check(sandbox).args(["--gate", "false"]).run();
    sandbox.codex(["login", "--with-api-key"]).stdin(KEY).run().assert_code(0);
    gated(&sandbox).assert_says("codex (127.0.0.1, API key)");

    // A provider of the organisation's needs no login.
    std::fs::remove_dir_all(sandbox.home().join(".codex")).unwrap();
    let sandbox = sandbox.with_managed("../codex/config.toml", config);
    check(&sandbox).run().assert_code(0).assert_says("codex (127.0.0.1)");
}
