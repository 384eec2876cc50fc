//! A queued goal that is met has on its branch what was judged.

use judgectl_testkit::{Api, Command, Role, Sandbox, Script, bash};
use serde_json::Value;

use crate::common::{each, status};
use crate::support::*;

/// Returns an agent that runs one of these commands in each turn.
fn agent(commands: &[&str]) -> Api {
    Script::new().agent(commands.iter().map(|command| bash(*command).then("Done."))).start()
}

fn queue(sandbox: &Sandbox, api: &Api, goal: &str, flags: &[&str]) -> Command {
    let file = sandbox.write(sandbox.home().join("tax.md"), goal);
    sandbox
        .judgectl(["queue", "--format", "json"])
        .arg(file)
        .args(flags)
        .env("ANTHROPIC_BASE_URL", api.url())
}

fn row(command: Command) -> Value {
    command.run().json()["runs"][0].clone()
}

fn on_branch(sandbox: &Sandbox) -> String {
    sandbox.git(["diff", "--name-only", "main", "judgectl/tax"]).trim().replace('\n', " ")
}

fn with_setup(sandbox: &Sandbox, command: &str) {
    sandbox.write("judgectl.toml", format!("worktree_setup = '{command}'"));
    sandbox.commit("Set up worktrees");
}

#[test]
fn a_file_that_the_commit_would_lack_is_work_for_the_agent_and_then_a_halt() {
    let rows = [
        ("mkdir lib; echo true > lib/tax.sh", "sh lib/tax.sh", "git add -f lib", "lib/tax.sh"),
        ("mkdir lib; echo 8 > lib/rates", "cat lib/rates", "git add -f lib", "lib/rates"),
        (
            "git init -q sub; echo true > sub/tax.sh",
            "sh sub/tax.sh",
            "rm -rf sub/.git",
            "sub/tax.sh",
        ),
        ("echo PRIVATE > ca.key; ln -s ca.key ca", "cat ca", "rm ca*; echo 1 > ca", "ca"),
    ];
    each(rows, |(work, gate, fix, expected)| {
        for second_turn in [fix, "true"] {
            let sandbox = plain_project();
            sandbox.write(".gitignore", "lib/\n");
            let sandbox = sandbox.with_git();
            let api = agent(&[work, second_turn]);
            let row = row(queue(&sandbox, &api, GOAL, &["--gate", gate]));
            assert!(api.prompts()[1].contains("differs from the files that were judged"));
            if second_turn == fix {
                assert_eq!(row["cause"], "released", "{row:#}");
                assert_eq!(on_branch(&sandbox), expected);
                shell(
                    &sandbox,
                    &format!("git clone -qb judgectl/tax . ../clone; cd ../clone; {gate}"),
                );
            } else {
                assert_eq!(row["cause"], "branch_differs", "{row:#}");
                assert!(!sandbox.git(["log", "judgectl/tax"]).contains("judgectl: met"));
            }
        }
    });
}

#[test]
fn a_certificate_is_committed_and_an_unseen_cache_is_not() {
    let sandbox = project();
    let work = "mkdir fixtures .cache; echo 'BEGIN CERTIFICATE' > fixtures/ca.pem
        cd .cache; seq 3000 | xargs touch";
    assert_eq!(
        row(queue(&sandbox, &agent(&[work]), GOAL, &["--gate", "cat fixtures/ca.pem"]))["cause"],
        "released"
    );
    assert_eq!(on_branch(&sandbox), "fixtures/ca.pem");
}

#[test]
fn what_a_commit_hook_rewrites_is_judged_again() {
    let sandbox = project();
    let hook = sandbox.script("hook", "echo bad > state.txt; git add state.txt; rm \"$0\"");
    std::fs::rename(hook, sandbox.path(".git/hooks/pre-commit")).unwrap();
    let api = agent(&["echo 1 > note.txt", "true", "echo good again > state.txt"]);
    let row = row(queue(&sandbox, &api, GOAL, &["--gate", "sh tests/check.sh"]));
    assert_eq!([&row["cause"], &row["round"]], [&Value::from("released"), &Value::from(3)]);
    assert_eq!(sandbox.git(["show", "judgectl/tax:state.txt"]).trim(), "good again");
}

#[test]
fn a_refused_commit_is_no_release_and_later_edits_are_not_committed_as_met() {
    let sandbox = project();
    let hook = sandbox.script("hook", "echo no commits today; exit 1");
    std::fs::rename(hook, sandbox.path(".git/hooks/pre-commit")).unwrap();
    let api = agent(&["echo 1 > note.txt", "true"]);
    let first = row(queue(&sandbox, &api, GOAL, &[]));
    assert_eq!(first["outcome"], "needs_human");
    sandbox.judgectl(["status", "--all"]).run().assert_says("no commits today");

    shell(
        &sandbox,
        &format!(
            "rm .git/hooks/pre-commit; echo later > '{}/note.txt'",
            first["workspace"].as_str().unwrap()
        ),
    );
    assert_eq!(row(queue(&sandbox, &api, GOAL, &[]))["outcome"], "needs_human");
    assert!(sandbox.git(["log", "judgectl/tax"]).contains("judgectl: needs_human"));
}

#[test]
fn nothing_that_the_setup_wrote_is_committed() {
    each(["true", "git commit -qam work"], |then| {
        let sandbox = plain_project();
        sandbox.write(".env", "KEY=placeholder\n");
        let sandbox = sandbox.with_git();
        with_setup(&sandbox, r#"cp "$JUDGECTL_CHECKOUT/.env" . && echo 1 > generated.txt"#);
        sandbox.write(".env", "KEY=the-real-key-1234\n");
        let api = agent(&[&format!("grep -q real .env && echo good work > state.txt; {then}")]);
        assert_eq!(row(queue(&sandbox, &api, GOAL, &[]))["cause"], "released");
        assert_eq!(on_branch(&sandbox), "state.txt");
    });
}

#[test]
fn a_gate_imports_the_worktrees_code_with_the_checkouts_environment_active() {
    let sandbox = plain_project();
    sandbox.write(".gitignore", ".venv\n__pycache__\n");
    sandbox.write("src/shop.py", "RATE = 8\n");
    let sandbox = sandbox.with_git();
    shell(
        &sandbox,
        r#"python3 -m venv --without-pip .venv; echo "$PWD/src" > "$(echo .venv/lib/*/site-packages)/shop.pth""#,
    );
    let flags = ["--max-rounds", "1", "--gate", "python -c 'import shop; assert shop.RATE == 8'"];
    let api = agent(&["echo 'RATE = 10' > src/shop.py"]);
    let path = format!(
        "{}:{}:/usr/bin:/bin",
        sandbox.path(".venv/bin").display(),
        sandbox.bin().display()
    );
    let row = row(queue(&sandbox, &api, GOAL, &flags)
        .env("VIRTUAL_ENV", sandbox.path(".venv"))
        .env("PATH", path));
    assert!(row["gates"][0]["output"].to_string().contains("AssertionError"), "{row:#}");
}

#[test]
fn a_reworded_goal_starts_where_its_branch_forked() {
    let sandbox = project();
    let flags = ["--max-rounds", "1", "--gate", "sh tests/check.sh"];
    assert_eq!(
        row(queue(&sandbox, &agent(&["rm state.txt update.sh"]), GOAL, &flags))["outcome"],
        "capped"
    );
    let reworded = GOAL.replace("Improve", "Polish");
    assert_eq!(
        row(queue(&sandbox, &agent(&["echo good > state.txt"]), &reworded, &flags))["outcome"],
        "met"
    );
    assert_packet_has(&sandbox, &["update.sh"]);
}

#[test]
fn missing_dependencies_are_found_before_the_first_turn() {
    let sandbox = plain_project();
    sandbox.write(
        "package.json",
        r#"{"scripts": {"test": "jest"}, "devDependencies": {"jest": "29"}}"#,
    );
    sandbox.write("pnpm-lock.yaml", "");
    let (sandbox, api) = (sandbox.with_git(), agent(&["true"]));
    let error = row(queue(&sandbox, &api, GOAL, &[]))["error"].to_string();
    assert!(error.contains("worktree_setup = 'pnpm install --frozen-lockfile'"), "{error}");
    assert!(api.requests(Role::Agent).is_empty());
}

#[test]
fn the_agent_gets_the_text_of_an_uncommitted_file_that_the_goal_names() {
    let (sandbox, api) = (project(), agent(&["echo 1 > note.txt"]));
    sandbox.write("SPEC.md", "Food is taxed at 8%.\n");
    queue(&sandbox, &api, &GOAL.replace("the project", "the project as @SPEC.md says"), &[]).run();
    assert!(api.prompts()[0].contains("Food is taxed at 8%."), "{:?}", api.prompts());
}

#[test]
fn a_question_is_answered_by_the_goals_name_and_the_table_leads_to_the_merge() {
    let sandbox = project();
    set_reply(&sandbox, "C1: ASK\nC2: OK\nVERDICT: ASK\nNEXT: Which rate applies to food?\n");
    queue(&sandbox, &agent(&["echo 1 > note.txt"]), GOAL, &[]).run().assert_code(1);
    let table = sandbox.judgectl(["status"]).run().assert_code(1);
    table
        .assert_says("Which rate applies to food?")
        .assert_says("judgectl resume tax \"YOUR ANSWER\"");

    approve_criteria(&sandbox, 2);
    let api = agent(&["echo 8 > rate.txt"]);
    let resume = sandbox.judgectl(["resume", "tax", "8% for food", "--gate", "test -s rate.txt"]);
    resume.env("ANTHROPIC_BASE_URL", api.url()).run().assert_code(0);
    assert!(api.prompts()[0].contains("8% for food"));
    assert_packet_has(&sandbox, &["8% for food", "test -s rate.txt"]);
    assert_eq!(judge_calls(&sandbox), 2);
    assert_eq!(status(&sandbox)["outcome"], "met");
    sandbox.judgectl(["show", "judgectl/tax"]).run().assert_code(0);

    let table = sandbox
        .judgectl(["status"])
        .run()
        .assert_code(0)
        .assert_says("Judged by reading only")
        .stdout;
    let report = || sandbox.judgectl(["report", "--all", "--format", "markdown"]).run().stdout;
    let judged = sandbox.git(["rev-parse", "judgectl/tax"]);
    let later = sandbox.git(["commit-tree", "-m", "Later", "-p", &judged, "main^{tree}"]);
    for (tip, has_moved) in [(&later, true), (&judged, false)] {
        sandbox.git(["update-ref", "refs/heads/judgectl/tax", tip]);
        assert_eq!(report().contains("The branch has changed since"), has_moved);
    }
    for label in ["merge: ", "clean up: "] {
        shell(&sandbox, table.lines().find_map(|line| line.trim().strip_prefix(label)).unwrap());
        sandbox.judgectl(["status", "--all"]).run().assert_says("judgectl/tax (merged)");
    }
    assert_eq!(sandbox.read("rate.txt"), "8\n");
}

#[test]
fn no_flag_or_setting_of_git_keeps_a_judged_change_off_the_branch() {
    let rows = [
        "git update-index --skip-worktree run.sh; echo true > run.sh; chmod +x run.sh",
        "git update-index --assume-unchanged run.sh; echo true > run.sh; chmod +x run.sh",
        "git config core.fileMode false; chmod +x run.sh; echo 'exit 0' > run.sh",
    ];
    each(rows, |work| {
        let sandbox = plain_project();
        sandbox.write("run.sh", "false\n");
        let sandbox = sandbox.with_git();
        let row = row(queue(&sandbox, &agent(&[work]), GOAL, &["--gate", "./run.sh"]));
        assert_eq!(row["cause"], "released", "{row:#}");
        shell(&sandbox, "git clone -qb judgectl/tax . ../clone; cd ../clone; ./run.sh");
    });
}

#[test]
fn work_that_needs_what_only_the_worktree_has_is_not_met() {
    let filter = "git config filter.cut.clean 'sed 1d'; echo 'run.sh filter=cut' > .gitattributes
        printf 'exit 0\\nexit 1\\n' > run.sh";
    let rows: [(&str, &[&str], &str); 5] = [
        ("mkdir uploads; echo 1 > note.txt", &["--gate", "ls uploads"], "uploads"),
        ("mkdir uploads; echo 1 > note.txt", &[], "uploads/"),
        ("ln -s $PWD/state.txt link", &["--gate", "cat link"], "link"),
        ("mkdir build; echo true > build/tax.sh; echo 1 > note.txt", &[], "build/tax.sh"),
        (filter, &["--gate", "sh run.sh"], "run.sh"),
    ];
    each(rows, |(work, flags, named)| {
        let sandbox = plain_project();
        sandbox.write(".gitignore", "build/\n");
        let api = agent(&[work, "true"]);
        let row = row(queue(&sandbox.with_git(), &api, GOAL, flags));
        assert_eq!(row["cause"], "branch_differs", "{row:#}");
        assert!(api.prompts()[1].contains(named), "{}", api.prompts()[1]);
    });
}

#[test]
fn private_content_is_never_committed_and_a_commit_that_has_it_is_not_met() {
    let hook =
        "printf '#!/bin/sh\\ngit add -f .env' > \"$(git rev-parse --git-path hooks)/pre-commit\"
        chmod +x \"$(git rev-parse --git-path hooks)/pre-commit\"; echo 1 > note.txt";
    let rows = [
        ("head -2 people.csv > fixture.txt", "echo made up > fixture.txt", "released", false),
        (". ./.env; echo \"use $API_KEY\" >> state.txt", "true", "branch_differs", false),
        (hook, "true", "branch_differs", false),
        ("git add -f .env; git commit -qm work", "true", "branch_differs", true),
        (
            "head -2 people.csv > a; git add a; git commit -qm a; echo 1 > a",
            "true",
            "branch_differs",
            true,
        ),
        (
            "git add -f .env; git commit -qm a; echo 1 > a",
            "git reset --soft main",
            "released",
            false,
        ),
    ];
    each(rows, |(work, second_turn, cause, agent_has_committed)| {
        let sandbox = plain_project();
        sandbox.write(".gitignore", ".env\n*.csv\n");
        let sandbox = sandbox.with_git();
        with_setup(&sandbox, r#"cp "$JUDGECTL_CHECKOUT/.env" "$JUDGECTL_CHECKOUT/people.csv" ."#);
        sandbox.write(".env", "API_KEY=zebra81hfka0932jfa\n");
        sandbox.write(
            "people.csv",
            "name,answer\nzebra one,agrees with it\nzebra two,does not agree\n",
        );
        let row = row(queue(&sandbox, &agent(&[work, second_turn]), GOAL, &[]));
        assert_eq!(row["cause"], cause, "{row:#}");
        assert_eq!(
            sandbox.git(["log", "-p", "judgectl/tax"]).contains("zebra"),
            agent_has_committed
        );
    });
}

#[test]
fn the_checkouts_private_files_stay_private_in_a_worktree() {
    let rows = [
        ("head -2 CHECKOUT/people.csv | tee fixture.txt", "branch_differs"),
        ("grep -o 'zebr[a].*' CHECKOUT/.env >> state.txt", "branch_differs"),
        ("cp CHECKOUT/people.csv fixture.txt", "branch_differs"),
        ("head -1 CHECKOUT/people.csv > fixture.txt; echo made,up >> fixture.txt", "released"),
        ("head -1 CHECKOUT/logins.csv | tee fixture.txt", "branch_differs"),
        ("echo 1 >> state.txt; git commit -qam \"$(cat CHECKOUT/.env)\"", "branch_differs"),
    ];
    each(rows, |(work, cause)| {
        let sandbox = plain_project();
        sandbox.write(".gitignore", ".env\n*.csv\n");
        let sandbox = sandbox.with_git();
        sandbox.write(".env", "API_KEY=zebra81hfka0932jfa\n");
        sandbox.write("people.csv", "name,answer\nzebra one,agrees with it\n");
        sandbox.write("logins.csv", "zebra,correct horse battery\nbob,staple\ncarol,x\ndave,y\n");
        let work = work.replace("CHECKOUT", &sandbox.workspace().to_string_lossy());
        let row = row(queue(&sandbox, &agent(&[&work, "true"]), GOAL, &[]));
        assert_eq!(row["cause"], cause, "{row:#}");
        assert!(!sandbox.git(["diff", "main", "judgectl/tax"]).contains("zebra"));
        assert!(!sandbox.judgectl(["export", "tax"]).run().assert_code(0).stdout.contains("zebra"));
    });
}

#[test]
fn a_committed_secret_file_can_be_moved_or_edited_but_is_never_just_dropped() {
    let rows = [
        ("mkdir web; git mv .env.test web", "released"),
        ("echo DEBUG=1 >> .env.test", "released"),
        ("mkdir web; mv .env.test web; echo DEBUG=1 >> web/.env.test", "branch_differs"),
        ("echo save-exact=true > .npmrc", "branch_differs"),
    ];
    each(rows, |(work, cause)| {
        let sandbox = plain_project();
        sandbox.write(".env.test", "API_KEY=test81hfka0932jfa\n");
        let sandbox = sandbox.with_git();
        let row = row(queue(&sandbox, &agent(&[work, "true"]), GOAL, &["--gate", "true"]));
        assert_eq!(row["cause"], cause, "{row:#}");
        if cause == "released" {
            sandbox.git(["grep", "test81", "judgectl/tax"]);
        }
    });
}

#[test]
fn a_change_to_a_lock_file_that_the_setup_rewrote_is_not_dropped_in_silence() {
    let sandbox = plain_project();
    sandbox.write("package-lock.json", "one\n");
    let sandbox = sandbox.with_git();
    with_setup(&sandbox, "echo two > package-lock.json");
    let api = agent(&["echo three >> package-lock.json; echo 1 > note.txt", "true"]);
    assert_eq!(row(queue(&sandbox, &api, GOAL, &[]))["cause"], "branch_differs");
    assert!(api.prompts()[1].contains("worktree_setup"));
}
