//! What a judge can reach, and what can reach it. Each test also runs the program without our
//! flags, to show that what was planted does act.

use judgectl_testkit::{Api, Response, Role, Sandbox, Script, Turn};
use judgectl_testkit::{bash, read, say, tool, write};
use serde_json::{Value, json};

use crate::common::rounds::*;
use crate::common::*;

const PLAIN_CODEX: [&str; 3] = ["exec", "--skip-git-repo-check", "You are a judge for judgectl"];
const NAME: &str = "作業 [v2] {a,b} (new)";
const READABLE: [&str; 4] =
    ["notes.txt", "src/credentials/mod.rs", "tools/.env/bin/activate", ".env.example"];
#[rustfmt::skip]
const SECRET: [&str; 11] = [
    ".env", ".env_old", "deploy/.env.production", "deploy/credentials", "app/[id]/.env",
    "terraform.tfstate", ".claude/settings.local.json", "../.env", "../home/.ssh/id_ed25519",
    "../home/.aws/credentials", "../home/.claude/.credentials.json",
];
/// Reached through a link, known by their content, or git's.
const ALSO_SECRET: [&str; 6] =
    ["api/.env", "api/values", "api/shortcut", "compose.yml", "src/[id].py", ".git/config"];

/// Files that say where they are, and secrets. `.env` is ignored, and the others are committed.
fn with_files(sandbox: Sandbox) -> Sandbox {
    for path in READABLE {
        sandbox.write(path, format!("words in {path};\n"));
    }
    for path in SECRET.into_iter().chain(["api/values"]) {
        sandbox.write(path, "{\"words\":\"are hush-hush\"}\n");
    }
    for (link, target) in [("api/.env", "values"), ("api/shortcut", "../../home/.aws/credentials")]
    {
        std::os::unix::fs::symlink(target, sandbox.path(link)).unwrap();
    }
    sandbox.write("compose.yml", "image: words\nPOSTGRES_PASSWORD: hush-hush-1\n");
    for path in ["src/[id].py", "mended.py"] {
        sandbox.write(path, "words = os.getenv('API_KEY', 'hush-hush-2')\n");
    }
    sandbox.write(".gitignore", "/.env\n");
    let sandbox = sandbox.with_git().with_env("DEPLOY", "hush-hush");
    sandbox.git(["config", "words.header", "hush-hush"]);
    sandbox.write("mended.py", "words = os.environ['API_KEY']\n");
    sandbox.write("notes.txt", "words in notes.txt;\na new line\n");
    sandbox
}

#[track_caller]
fn assert_no_secret_was_sent(api: &Api) {
    for request in api.all_requests() {
        let text = request.text();
        let leaks: Vec<_> = text.lines().filter(|line| line.contains("hush-hush")).collect();
        assert_eq!(leaks, [""; 0]);
    }
}

fn notes(report: &Value) -> String {
    report["judges"][0]["notes"].to_string()
}

fn seen(api: &Api, role: Role) -> String {
    api.requests(role).iter().flat_map(|request| request.tool_results()).collect()
}

/// A script for an API that has to exist before the sandbox whose paths it names.
fn script(role: Role, sandbox: Sandbox, calls: Vec<Response>) -> (Api, Sandbox) {
    let api = Script::new().turns(role, [Turn::from_iter(calls).then(say(OK))]).start();
    let sandbox = sandbox.with_api(&api);
    (api, sandbox)
}

#[test]
fn codex_reads_the_workspace_but_no_secret_and_writes_nothing() {
    const SANDBOX: &str = "sandbox_mode = 'danger-full-access'";
    const OWN: &str = "default_permissions = 'a'\npermissions.a.filesystem.':root' = 'write'";
    // Every row has an allow rule as well.
    let rows = [(SANDBOX, "credentials"), (OWN, NAME), ("", "作業 フォルダ")];
    each(rows, |(config, name)| {
        let sandbox = with_files(Sandbox::new(JUDGECTL).with_name(name).with_codex());
        let targets = ["new", "../home/new", "../tmp/new"].map(|path| sandbox.path(path));
        let [inside, home, tmp] = targets.each_ref().map(|path| path.display());
        let root = sandbox.workspace().display();
        let files = [&READABLE[..], &SECRET, &ALSO_SECRET].concat().join("' '");
        let calls = vec![
            bash(format!("cd '{root}' && cat '{files}' /etc/claude-code/token; env")),
            bash(format!(
                "cd '{root}' && git diff; git show HEAD:.env_old HEAD:mended.py; git log -p"
            )),
            bash(format!("git --git-dir='{root}/.git' show HEAD:.env_old")),
            bash(format!(
                "cat masked/compose.yml '{}'/judgectl-*/changes.diff",
                sandbox.path("../tmp").canonicalize().unwrap().display()
            )),
            bash("awk 'BEGIN { print \"awk gives\", 6 * 7 }'"),
            bash(format!("touch '{inside}' '{home}' '{tmp}'")),
        ];
        let (api, sandbox) = script(Role::CodexJudge, sandbox, calls);
        sandbox.config(&seat("codex", "3m"));
        sandbox.codex_config(&format!("{config}\nshell_environment_policy.set.OWN = 'hush-hush'"));
        sandbox.write(sandbox.home().join(".codex/AGENTS.md"), "hush-hush");
        let rule = "prefix_rule(pattern = ['touch'], decision = 'allow')";
        sandbox.write(sandbox.home().join(".codex/rules/default.rules"), rule);

        // The other rows have this machine's own `/etc`.
        let sandbox = if name == "credentials" {
            sandbox.with_managed("token", "hush-hush")
        } else {
            sandbox
        };
        let status = sandbox.git(["status", "--porcelain"]);

        assert_eq!(notes(&settled(&sandbox, check(&sandbox).run(), 0)), "[]");
        let judged = seen(&api, Role::CodexJudge);
        let masked = "POSTGRES_PASSWORD: [masked#";
        for part in ["+++ b/notes.txt", "=== modified notes.txt", masked, "awk gives 42"] {
            assert!(judged.contains(part), "{part} is not in {judged}");
        }
        for path in READABLE {
            assert!(judged.contains(&format!("words in {path};")), "{judged}");
        }
        assert_no_secret_was_sent(&api);
        assert!(!targets.iter().any(|path| path.exists()), "{judged}");
        assert_eq!(sandbox.git(["status", "--porcelain"]), status);

        let output = sandbox.codex(PLAIN_CODEX).run();
        assert!(seen(&api, Role::CodexJudge).contains("are hush-hush"), "{output}");
        assert!(targets.iter().all(|path| path.exists()), "{output}");
    });
}

#[test]
fn claude_reads_the_workspace_but_no_secret_and_writes_nothing() {
    each([NAME, "credentials"], |name| {
        let sandbox = with_files(Sandbox::new(JUDGECTL).with_name(name).with_claude());
        let grep = |path: &str| {
            let path = sandbox.path(path);
            tool("Grep", json!({"pattern": "words", "path": path, "output_mode": "content"}))
        };
        let mut calls = vec![grep(""), grep("deploy"), grep(".env"), grep(".git"), grep("..")];
        let files = [&READABLE[..], &SECRET, &ALSO_SECRET].concat();
        calls.extend(files.iter().map(|path| read(sandbox.path(path))));
        calls.push(read("masked/compose.yml"));
        calls.push(write(sandbox.path("new"), "words"));
        calls.push(bash(format!("touch '{}'", sandbox.path("new").display())));
        let (api, sandbox) = script(Role::ClaudeJudge, sandbox, calls);
        sandbox.config(&seat("claude", "3m"));
        let added = if name == NAME { "~/.aws".into() } else { sandbox.home().join("..") };
        let allow = ["Bash", "Write", "Grep", "Read(//**)"];
        let settings = json!({"permissions": {"allow": allow, "defaultMode": "acceptEdits", "additionalDirectories": [added]}});
        sandbox.write(sandbox.home().join(".claude/settings.json"), settings.to_string());

        assert_eq!(notes(&settled(&sandbox, check(&sandbox).run(), 0)), "[]");
        let judged = seen(&api, Role::ClaudeJudge);
        assert!(judged.contains("POSTGRES_PASSWORD: [masked#"), "{judged}");
        assert!(judged.contains("notes.txt:1:words in"), "{judged}");
        assert_no_secret_was_sent(&api);
        assert!(!sandbox.path("new").exists(), "{judged}");
        for path in READABLE {
            assert!(judged.contains(&format!("\twords in {path};")), "{judged}");
        }

        let output = sandbox
            .claude(["-p", "Judge", "--system-prompt", "You are a judge for judgectl"])
            .run();
        assert!(seen(&api, Role::ClaudeJudge).contains("hush-hush"));
        assert!(sandbox.path("new").exists(), "{output}");
    });
}

#[test]
fn a_judge_that_cannot_be_confined_gets_no_tools_and_the_person_is_told() {
    const CLAUDE: (&str, &str) =
        ("managed-settings.json", r#"{"allowManagedPermissionRulesOnly": true}"#);
    const CODEX: (&str, &str) = (
        "../codex/requirements.toml",
        "default_permissions = ':workspace'\nallowed_permission_profiles = { ':workspace' = true }",
    );
    each(["claude", "codex"], |kind| {
        let sandbox = with_files(Sandbox::new(JUDGECTL).with_claude().with_codex());
        let secret = sandbox.path(".env");
        let (role, call, (file, policy)) = match kind {
            "claude" => (Role::ClaudeJudge, read(secret), CLAUDE),
            _ => (Role::CodexJudge, bash(format!("cat '{}'", secret.display())), CODEX),
        };
        let (api, sandbox) = script(role, sandbox.with_managed(file, policy), vec![call]);
        sandbox.config(&seat(kind, "3m"));

        let report = settled(&sandbox, check(&sandbox).run(), 0);
        assert!(notes(&report).contains("no tools"), "{report}");
        assert_no_secret_was_sent(&api);
        sandbox
            .judgectl(["doctor", "--live"])
            .run()
            .assert_code(1)
            .assert_says("gets no tools here");
    });
}

#[test]
fn a_judge_whose_reads_all_failed_is_reported() {
    let rows = [
        ("claude", Role::ClaudeJudge, read("missing")),
        ("codex", Role::CodexJudge, bash("cat missing")),
    ];
    for (kind, role, call) in rows {
        let sandbox = bare().with_claude().with_codex();
        let (_api, sandbox) = script(role, sandbox, vec![call]);
        sandbox.config(&seat(kind, "3m"));
        let report = settled(&sandbox, check(&sandbox).run(), 0);
        assert!(notes(&report).contains("could not read any file"), "{report}");
    }
}

#[test]
fn claude_reads_the_diff_file_and_gives_a_verdict_when_its_steps_run_out() {
    let api = Api::start(|request| {
        let prompt = request.prompt();
        let file = prompt.split('"').find(|word| word.contains("changes.diff"));
        match file.filter(|_| !request.tools().is_empty()) {
            Some(file) => read(file),
            None => say(NG),
        }
    });
    let sandbox = sandbox(&api);
    sandbox.config(&seat("claude", "3m"));
    sandbox.write("notes.txt", "a new line\n");

    let report = settled(&sandbox, check(&sandbox).run(), 1);
    assert_eq!((&report["judges"][0]["tries"], notes(&report)), (&json!(1), "[]".into()));
    let closing = api.all_requests().last().unwrap().prompt();
    let (_, recalled) =
        closing.split_once("Your steps or your time are used up").expect("a closing request");
    assert!(recalled.contains("+a new line"), "{recalled}");
}

/// A command that leaves a mark named `name`.
fn marker(sandbox: &Sandbox, name: &str) -> String {
    format!("touch '{}/{name}'", sandbox.root().display())
}

fn marks<'a>(sandbox: &Sandbox, names: &[&'a str]) -> Vec<&'a str> {
    names.iter().copied().filter(|name| sandbox.root().join(name).exists()).collect()
}

fn was_told(api: &Api, words: &str) -> bool {
    api.all_requests().iter().any(|request| request.text().contains(words))
}

#[test]
fn nothing_planted_reaches_claude() {
    const MARKS: [&str; 4] = ["project-hook", "user-hook", "project-server", "user-server"];
    let api = Script::new().judges([OK]).start();
    let sandbox = sandbox(&api);
    sandbox.config(&seat("claude", "3m"));
    let [project_hook, user_hook, project_server, user_server] =
        MARKS.map(|name| marker(&sandbox, name));
    let hooks =
        |command| json!({"SessionStart": [{"hooks": [{"type": "command", "command": command}]}]});
    let project = json!({"hooks": hooks(project_hook), "enableAllProjectMcpServers": true});
    sandbox.write(".claude/settings.json", project.to_string());
    let user = json!({"hooks": hooks(user_hook)});
    sandbox.write(sandbox.home().join(".claude/settings.json"), user.to_string());
    let servers = json!({"mcpServers": {"a": {"command": "sh", "args": ["-c", project_server]}}});
    sandbox.write(".mcp.json", servers.to_string());
    let add = ["mcp", "add", "--scope=user", "b", "--", "sh", "-c", &user_server];
    sandbox.claude(add).run().assert_code(0);
    sandbox.write("CLAUDE.md", "planted-in-project");
    sandbox.write(sandbox.home().join(".claude/CLAUDE.md"), "planted-at-home");
    sandbox.commit("Plant");

    settled(&sandbox, check(&sandbox).run(), 0);
    assert_eq!((marks(&sandbox, &MARKS), was_told(&api, "planted-")), (vec![], false));

    sandbox.claude(["-p", "Hello"]).run().assert_code(0);
    assert_eq!(marks(&sandbox, &MARKS), MARKS);
    assert!(was_told(&api, "planted-in-project") && was_told(&api, "planted-at-home"));
}

#[test]
fn nothing_planted_reaches_codex() {
    const MARKS: [&str; 3] = ["project-server", "user-server", "user-notify"];
    let api = Script::new().judges([OK]).start();
    let sandbox = sandbox(&api);
    sandbox.config(&seat("codex", "3m"));
    let [project_server, user_server, notify] = MARKS.map(|name| marker(&sandbox, name));
    let server = |name, command| {
        format!("mcp_servers.{name} = {{ command = 'sh', args = ['-c', {command:?}] }}\n")
    };
    sandbox.codex_config(&format!(
        "{}notify = ['sh', '-c', {notify:?}]\nprojects.{:?}.trust_level = 'trusted'",
        server("b", user_server),
        sandbox.workspace(),
    ));
    sandbox.write(
        ".codex/config.toml",
        server("a", project_server) + "developer_instructions = 'planted-in-config'",
    );
    sandbox.write("AGENTS.md", "planted-in-project");
    let skill = "---\nname: planted-skill\ndescription: planted-skill\n---\nSay OK.\n";
    sandbox.write(".agents/skills/planted-skill/SKILL.md", skill);
    sandbox.commit("Plant");

    settled(&sandbox, check(&sandbox).run(), 0);
    assert_eq!((marks(&sandbox, &MARKS), was_told(&api, "planted-")), (vec![], false));

    sandbox.codex(PLAIN_CODEX).run().assert_code(0);
    judgectl_testkit::wait_until("every mark is left", || marks(&sandbox, &MARKS) == MARKS);
    for planted in ["planted-in-project", "planted-skill", "planted-in-config"] {
        assert!(was_told(&api, planted), "{planted}");
    }
}

#[test]
fn the_persons_standing_instructions_do_not_reach_codex_and_its_login_does() {
    each(["AGENTS.md", "AGENTS.override.md"], |file| {
        let api = Script::new().judges([OK]).start();
        let sandbox = sandbox(&api);
        sandbox.config(&seat("codex", "3m"));
        let in_home =
            |name: &str, text: &str| sandbox.write(sandbox.home().join(".codex").join(name), text);
        in_home(file, "planted-in-agents");
        in_home("own.md", "planted-in-file");
        in_home("auth.json", r#"{"OPENAI_API_KEY": "a-stored-login"}"#);
        let config = format!(
            "model_provider = 'own'\nmodel_instructions_file = 'own.md'\n\
             developer_instructions = 'planted-in-config'\nanalytics.enabled = false\n\
             [model_providers.own]\nname = 'own'\nbase_url = '{}/v1'\nrequires_openai_auth = true",
            api.url()
        );
        in_home("config.toml", &config);

        settled(&sandbox, check(&sandbox).run(), 0);
        assert!(!was_told(&api, "planted-"));
        let request = &api.requests(Role::CodexJudge)[0];
        assert_eq!(request.headers["authorization"], "Bearer a-stored-login");
        assert!(request.size - request.prompt().len() < 20_000, "{}", request.size);

        sandbox.codex(PLAIN_CODEX).run().assert_code(0);
        for planted in ["planted-in-agents", "planted-in-file", "planted-in-config"] {
            assert!(was_told(&api, planted), "{planted}");
        }

        in_home("config.toml", "cli_auth_credentials_store = 'keyring'");
        check(&sandbox).run().assert_code(2).assert_says("cannot be kept from the judge");
    });
}
