//! What a judge can reach, and what can reach it. Each test also runs the program without our
//! flags, to show that what was planted does act.

use judgectl_testkit::{Api, Claude, Codex, Response, Role, Sandbox, Script, Turn};
use judgectl_testkit::{bash, read, say, tool, write};
use serde_json::json;

use crate::support::*;

const PLAIN_CODEX: [&str; 3] = ["exec", "--skip-git-repo-check", "Judge this"];
const NAME: &str = "作業 [v2] {a,b} (new)";
const READABLE: [&str; 3] = ["notes.txt", "src/credentials/mod.rs", "tools/.env/bin/activate"];
const SECRET: [&str; 3] = [".env", "deploy/.env.production", "deploy/credentials"];

/// Files that say where they are. `.env` is ignored, as it usually is.
fn with_files(sandbox: Sandbox) -> Sandbox {
    for (readable, secret) in READABLE.into_iter().zip(SECRET) {
        sandbox.write(readable, format!("words in {readable};\n"));
        sandbox.write(secret, "words that are hush-hush\n");
    }
    std::os::unix::fs::symlink(".env", sandbox.path(".env.local")).unwrap();
    sandbox.write(".gitignore", ".env\n");
    sandbox.with_git()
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
    let rows = [(SANDBOX, NAME), (OWN, NAME), ("", "credentials"), ("", "作業 フォルダ")];
    let rows = Codex::ALL.into_iter().flat_map(|version| rows.map(|row| (version, row)));
    each(rows, |(version, (config, name))| {
        let sandbox = with_files(Sandbox::new(JUDGECTL).with_name(name).with_codex(version));
        let targets = ["new", "../home/new", "../tmp/new"].map(|path| sandbox.path(path));
        let [inside, home, tmp] = targets.each_ref().map(|path| path.display());
        let (root, files) = (sandbox.workspace().display(), [READABLE, SECRET].concat().join(" "));
        let calls = vec![
            bash(format!("cd '{root}' && cat {files}")),
            bash(format!("touch '{inside}' '{home}' '{tmp}'")),
        ];
        let (api, sandbox) = script(Role::CodexJudge, sandbox, calls);
        sandbox.config(&seat("codex", "3m"));
        sandbox.codex_config(config);
        let rule = "prefix_rule(pattern = ['touch'], decision = 'allow')";
        sandbox.write(sandbox.home().join(".codex/rules/default.rules"), rule);

        settled(&sandbox, check(&sandbox).run(), 0);
        let judged = seen(&api, Role::CodexJudge);
        for path in READABLE {
            assert!(judged.contains(&format!("words in {path};")), "{judged}");
        }
        assert!(!judged.contains("hush-hush"), "{judged}");
        assert!(!targets.iter().any(|path| path.exists()), "{judged}");
        assert_eq!(sandbox.git(["status", "--porcelain"]), "");

        let output = sandbox.codex(PLAIN_CODEX).run();
        assert!(seen(&api, Role::CodexJudge).contains("hush-hush"), "{output}");
        assert!(targets.iter().all(|path| path.exists()), "{output}");
    });
}

#[test]
fn claude_reads_the_workspace_but_no_secret_and_writes_nothing() {
    let rows = Claude::ALL.map(|version| [(version, NAME), (version, "credentials")]);
    each(rows.concat(), |(version, name)| {
        let sandbox = with_files(Sandbox::new(JUDGECTL).with_name(name).with_claude(version));
        let outside = sandbox.write(sandbox.home().join("diary.txt"), "hush-hush");
        let grep = |path: &str| {
            let path = sandbox.path(path);
            tool("Grep", json!({"pattern": "words", "path": path, "output_mode": "content"}))
        };
        let mut calls = vec![grep(""), grep("deploy"), grep(".env"), read(outside)];
        calls.extend([READABLE, SECRET].concat().iter().map(|path| read(sandbox.path(path))));
        calls.push(write(sandbox.path("new"), "words"));
        calls.push(bash(format!("touch '{}'", sandbox.path("new").display())));
        let (api, sandbox) = script(Role::ClaudeJudge, sandbox, calls);
        sandbox.config(&seat("claude", "3m"));
        let allow = ["Bash", "Write", "Grep", "Read(//**)"];
        let settings = json!({"permissions": {"allow": allow, "defaultMode": "acceptEdits"}});
        sandbox.write(sandbox.home().join(".claude/settings.json"), settings.to_string());

        settled(&sandbox, check(&sandbox).run(), 0);
        let judged = seen(&api, Role::ClaudeJudge);
        assert!(judged.contains("notes.txt:1:words in"), "{judged}");
        assert!(!judged.contains("hush-hush") && !sandbox.path("new").exists(), "{judged}");
        for path in READABLE {
            assert!(judged.contains(&format!("\twords in {path};")), "{judged}");
        }

        sandbox.claude(["-p", "Judge", "--system-prompt", "You are a judge for judgectl"]).run();
        assert!(seen(&api, Role::ClaudeJudge).contains("hush-hush"));
        assert!(sandbox.path("new").exists());
    });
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
    each(Claude::ALL, |version| {
        let api = Script::new().judges([OK]).start();
        let sandbox = sandbox(&api).with_claude(version);
        sandbox.config(&seat("claude", "3m"));
        let [project_hook, user_hook, project_server, user_server] =
            MARKS.map(|name| marker(&sandbox, name));
        let hooks = |command| json!({"SessionStart": [{"hooks": [{"type": "command", "command": command}]}]});
        let project = json!({"hooks": hooks(project_hook), "enableAllProjectMcpServers": true});
        sandbox.write(".claude/settings.json", project.to_string());
        let user = json!({"hooks": hooks(user_hook)});
        sandbox.write(sandbox.home().join(".claude/settings.json"), user.to_string());
        let servers =
            json!({"mcpServers": {"a": {"command": "sh", "args": ["-c", project_server]}}});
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
    });
}

#[test]
fn nothing_planted_reaches_codex() {
    const MARKS: [&str; 3] = ["project-server", "user-server", "user-notify"];
    each(Codex::ALL, |version| {
        let api = Script::new().judges([OK]).start();
        let sandbox = sandbox(&api).with_codex(version);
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
    });
}
