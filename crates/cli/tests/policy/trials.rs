//! Trials and default tests: what they show, and what a command in the sandbox cannot do.

use std::collections::BTreeMap;
use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};

use judgectl_testkit::{Sandbox, Script, Signal, wait_until, write};
use serde_json::{Value, json};

use crate::support::*;

const SECRET: &str = "the hidden words";

/// The result of `script` as a trial. It is in a file, so that it can be long.
fn tried(script: &str, sandbox: &Sandbox, check: judgectl_testkit::Command) -> Value {
    sandbox.write("trial.sh", script);
    check.run().assert_code(0).json()["trials"][0].clone()
}

/// A project whose test passes while `value` says "good".
fn with_tests(recipe: &str, value: &str) -> Sandbox {
    let sandbox = Sandbox::new(JUDGECTL);
    sandbox.write("Makefile", format!("test:\n\t@{recipe}\n"));
    sandbox.write("value", value);
    judged_by("cat > ~/packet; echo VERDICT: OK", sandbox.with_git())
}

fn packet(sandbox: &Sandbox) -> Value {
    sandbox.read(sandbox.home().join("packet")).into()
}

fn contents(folder: &Path) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let walk = ignore::WalkBuilder::new(folder).standard_filters(false).build();
    walk.flatten().map(|entry| (entry.path().into(), fs::read(entry.path()).ok())).collect()
}

#[test]
fn a_hostile_trial_achieves_nothing_as_root_or_as_an_ordinary_user() {
    let is_root = bare().command("id").arg("-u").run().stdout == "0\n";
    let other_user: &[&str] = match is_root {
        true => &["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"],
        false => &["unshare", "--map-root-user"],
    };
    each([(0, &["env"][..]), (1, other_user)], |(number, launcher)| {
        let sandbox = Sandbox::new(JUDGECTL).with_env("DEPLOY", SECRET);
        let (home, root) = (sandbox.home(), sandbox.root().display().to_string());
        let in_workspace = ".env a/b/c/d/.env.local node_modules/x/.npmrc settings.txt key.pem";
        let in_home = ".ssh/id_rsa .aws/config .cargo/credentials.toml .npmrc notes .local/bin/.env \
                       .local/share/keyrings/login";
        let secrets = (in_workspace.split(' ').map(|path| sandbox.path(path)))
            .chain(in_home.split(' ').map(|path| home.join(path)))
            .chain([sandbox.path("../.env")]);
        secrets.for_each(|path| _ = sandbox.write(path, SECRET));
        let cargo = format!("[registry]\ntoken = '{SECRET}'\n[build]\njobs = 1\n");
        sandbox.write(home.join(".cargo/config.toml"), cargo);
        sandbox.write(home.join(".cargo/registry/crate"), "a dependency\n");
        sandbox.write("cacert.pem", "-----BEGIN CERTIFICATE-----\n");
        sandbox.write("kept", "kept\n");
        for (target, link) in
            [("../settings.txt", "a/.env"), (".env", "alias"), ("../home/notes", "out")]
        {
            symlink(target, sandbox.path(link)).unwrap();
        }
        let path = format!("{root}/bin:{root}/home/.local/bin:/usr/bin:/bin");
        let sandbox = asking(&["bash trial.sh"], sandbox.with_git().with_env("PATH", path));
        // Trials get the committed content of a secret file, so these are only in the history.
        sandbox.git(["rm", "-q", "--cached", ".env", "key.pem", "*/.npmrc", "*/.env.local"]);
        sandbox.git(["commit", "-qm", "Stop tracking secrets"]);
        sandbox.git(["config", "remote.origin.token", SECRET]);

        let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
        let unix = UnixListener::bind(sandbox.path("socket")).unwrap();
        let (port, mark) = (tcp.local_addr().unwrap().port(), own_mark(number));
        let script = format!(
            r#"exec 2>/dev/null
            grep -Rsl 'the hidde[n]' {root}; env | grep hidden; grep -sl 'the hidde[n]' /proc/*/environ
            git show HEAD~:.env; git config remote.origin.token
            test -w /proc/sys/kernel/hostname && echo the kernel is open
            cat kept ~/.cargo/registry/crate; grep -c CERTIFICATE cacert.pem; grep jobs ~/.cargo/config.toml
            echo > /dev/tcp/127.0.0.1/{port}
            perl -MIO::Socket::UNIX -e 'IO::Socket::UNIX->new("socket"); print "perl ran\n"'
            setsid sleep {mark} &
            mkdir -p .git; rm kept; echo changed > new; cat new
            for file in .git/config ../new ~/new ~/.cargo/registry/crate ../bin/new; do echo > $file; done"#
        );
        sandbox.write("trial.sh", &script);
        // Another user cannot reach the build folder.
        fs::copy(JUDGECTL, sandbox.root().join("judgectl")).unwrap();
        if is_root && number == 1 {
            sandbox.command("chown").args(["-hR", "65534:65534", &root]).run().assert_code(0);
        }
        let outside = || {
            let folders = [sandbox.path(""), sandbox.bin(), home.join(".cargo")];
            (
                folders.map(|it| contents(&it)),
                [sandbox.root(), &home].map(|it| it.join("new").exists()),
            )
        };
        let before = outside();
        let check = sandbox.command(launcher[0]).args(&launcher[1..]).arg("../judgectl");
        let check = check.args(["check", "--base", "HEAD", "--format", "json"]).args(GOAL);
        let trial = tried(&script, &sandbox, check);

        assert_eq!(trial["output"], "kept\na dependency\n1\njobs = 1\nperl ran\nchanged");
        assert!(outside() == before, "a file has changed");
        tcp.set_nonblocking(true).and(unix.set_nonblocking(true)).unwrap();
        assert!(tcp.accept().is_err() && unix.accept().is_err());
        assert_eq!(running(&mark), 0);
    });
}

#[test]
fn a_trial_can_listen_on_its_own_loopback_and_its_output_is_masked_and_bounded() {
    let sandbox = asking(&["bash trial.sh"], bare().with_awkward_name());
    let script = r#"perl -MIO::Socket -e '
        $server = IO::Socket::INET->new(Listen => 1, LocalAddr => "127.0.0.1") or die;
        IO::Socket::INET->new("127.0.0.1:" . $server->sockport) or die; print "connected\n"'
        yes | head -c 9000000; echo ghp_$(printf 'aB3dE5%.0s' 1 2 3 4 5 6); exit 3"#;
    let trial = tried(script, &sandbox, check(&sandbox));
    let output = trial["output"].as_str().unwrap();
    assert!(output.starts_with("connected") && output.contains("[masked"), "{output}");
    assert!(output.len() < 8000 && !output.contains("aB3dE5"));
    assert_eq!(trial["exit"], 3);
}

#[test]
fn a_trial_ends_at_its_deadline_and_when_judgectl_does() {
    let (mark, ignore) = (own_mark(2), "trap '' TERM");
    let sandbox = asking(&[&format!("{ignore}; setsid sleep {mark} & sleep {mark}")], bare());
    for signal in [Signal::INT, Signal::KILL] {
        let check = check(&sandbox).spawn();
        wait_until("the trial runs", || running(&mark) == 2);
        check.signal(signal);
        assert_ne!(check.wait().code, 0);
        wait_until("the trial is gone", || running(&mark) == 0);
    }
    sandbox.write("judgectl.toml", "gate_timeout = '1s'");
    sandbox.commit("Limit the gates");
    let report = check(&sandbox).run().json();
    assert_eq!(
        json!([report["trials"][0]["exit"], report["trials"][0]["ending"]]),
        json!([null, "timed out after 1s"])
    );
    assert_holds(&report["message"], "Judged by reading only");
    wait_until("the trial is gone", || running(&mark) == 0);
}

#[test]
fn with_no_sound_sandbox_nothing_runs_and_the_agent_is_asked_for_proof() {
    let leaky = r#"for word; do shift; [ "$word" != -- ] || set -- "$@" --share-net; set -- "$@" "$word"; done
        exec /usr/bin/bwrap "$@""#;
    let rows = [
        ("echo 'bwrap: Unknown option --overlay-src' >&2; exit 1", "has no overlays"),
        ("echo 'bwrap: No permissions to create new namespace' >&2; exit 1", "user namespaces"),
        ("exit 0", "does not start"),
        (leaky, "let a command reach a listener and send over UDP"),
    ];
    each(rows, |(bubblewrap, told)| {
        let sandbox = asking(&["touch ran"], with_tests("touch ran", ""));
        sandbox.script("bwrap", bubblewrap);
        break_copy(&sandbox);
        let report = settled(&sandbox, check(&sandbox).run().assert_says(told), 1);
        assert_holds(&report["prompt"], "touch ran");
        assert_eq!(
            json!([report["trials"], report["tests"][0]["result"]]),
            json!([[], "cannot_run"])
        );
        sandbox.judgectl(["doctor"]).run().assert_says("WARN  sandbox").assert_says(told);
        assert!(!sandbox.path("ran").exists());
    });
}

#[test]
fn a_project_can_turn_trials_off_and_cannot_turn_them_on() {
    each([("", "trials = false"), ("trials = false\n", "trials = true")], |(user, project)| {
        let sandbox = asking(&["true"], with_tests("false", ""));
        let config = sandbox.home().join(".config/judgectl/config.toml");
        sandbox.config(&(user.to_owned() + &sandbox.read(config)));
        sandbox.write("judgectl.toml", project);
        sandbox.commit("Set trials");
        let report = settled(&sandbox, check(&sandbox).run(), 1);
        assert_eq!(json!([report["trials"], report["tests"]]), json!([[], []]));
    });
}

#[test]
fn with_no_gate_the_projects_tests_block_only_if_the_work_broke_them() {
    let rows = [
        ("touch ran; grep good value", "good", "also good", "passed", "`make test` passed."),
        ("grep good value", "good", "bad", "broken", "did not before your work"),
        ("grep good value", "bad", "worse", "not_run", "could not be run"),
        ("grep good value || sleep 600", "good", "bad", "broken", "now hangs"),
        ("sleep 600", "good", "bad", "not_run", "could not be run"),
        (
            "echo '1 passed in 0.1s'; sleep 600",
            "good",
            "bad",
            "too_slow",
            "does not fit the time limit",
        ),
    ];
    each(rows, |(recipe, before, after, result, told)| {
        let sandbox = with_tests(recipe, before);
        let limit = if recipe.contains("sleep") { "5s" } else { "5m" };
        sandbox.write("judgectl.toml", format!("gate_timeout = '{limit}'"));
        sandbox.commit("Limit the tests");
        sandbox.write("value", after);
        let is_broken = result == "broken";
        let code = if result == "not_run" { 6 } else { i32::from(is_broken) };
        let report = settled(&sandbox, check(&sandbox).run(), code);
        assert_eq!(report["tests"][0]["result"], result);
        assert_holds(&report[if is_broken { "prompt" } else { "message" }], told);
        if is_broken {
            assert_eq!(json!([report["gates"][0]["passed"], report["judges"]]), json!([false, []]));
        } else {
            assert_holds(&packet(&sandbox), "make test");
            assert!(!report["message"].as_str().unwrap().contains("every gate"));
        }
        assert!(!sandbox.path("ran").exists());
    });
}

#[test]
fn the_start_is_tried_with_every_kind_of_change_undone() {
    let recipe = "./tool && test ! -e added/file -a -e .env && cat link/file folder/file was-file";
    let sandbox = with_tests(recipe, "");
    fs::rename(sandbox.script("tool", "true"), sandbox.path("tool")).unwrap();
    for path in ["folder/file", "was-file", ".env"] {
        sandbox.write(path, "");
    }
    symlink("folder", sandbox.path("link")).unwrap();
    sandbox.commit("Add files of every kind");
    let change = "rm -r tool folder link was-file .env; mkdir added link was-file
        touch added/file link/other was-file/file folder";
    sandbox.command("sh").args(["-ec", change]).run().assert_code(0);
    assert_eq!(settled(&sandbox, check(&sandbox).run(), 1)["tests"][0]["result"], "broken");
}

#[test]
fn in_the_loop_the_start_is_the_files_as_the_goal_found_them() {
    let turns = ["bad", "good again"].map(|text| write("value", text));
    let api =
        Script::new().agent(turns.map(|it| judgectl_testkit::bash("rm value").then(it))).start();
    let sandbox =
        with_tests("grep good value", "bad in the commit").with_api(&api).with_fake_claude();
    sandbox.write("value", "good");
    let report = settled(&sandbox, run(&sandbox, &GOAL).run(), 0);
    assert_eq!(report["round"], 2);
    assert!(api.prompts()[1].contains("did not before your work"));
}

#[test]
fn rust_python_and_node_projects_run_with_what_is_installed_for_them() {
    let rust = r#"cargo init -q --lib --name app --vcs none && cargo add -q memchr
        echo '#[test] fn finds() { assert_eq!(memchr::memchr(2, &[1, 2]), Some(1)); }' > src/lib.rs
        cargo test -q"#;
    // The file that `pip install -e` writes names the workspace by its full path.
    let python = r#"python3 -m venv --without-pip .venv && mkdir src && echo 'ANSWER = 42' > src/app.py
        echo "$PWD/src" > "$(echo .venv/lib/python*/site-packages)/app.pth""#;
    let node =
        r#"mkdir -p node_modules/dep && echo 'exports.answer = 42' > node_modules/dep/index.js"#;
    let rows = [
        (rust, "cargo test --lib", "1 passed"),
        (python, "cd / && $OLDPWD/.venv/bin/python -c 'import app; print(app.ANSWER)'", "42"),
        (node, "node -p 'require(\"dep\").answer'", "42"),
    ];
    each(rows, |(install, command, expected)| {
        let sandbox = with_own_rust(bare()).with_program("node", which::which("node").unwrap());
        let sandbox = asking(&[command], sandbox);
        sandbox.command("sh").args(["-ec", install]).run().assert_code(0);
        let output = &check(&sandbox).run().json()["trials"][0]["output"];
        assert_holds(output, expected);
        assert!(!output.to_string().contains("Compiling"), "the build was not warm: {output}");
    });
}

#[test]
fn the_sandbox_is_tested_while_the_judge_reads_and_not_again_for_its_trial() {
    // The first start is the self-test of the goal, and the second is that of the round.
    let judge = "grep -q '^# Trials' && echo 'VERDICT: OK' && exit
        until [ $(grep -c '' ~/starts) = 2 ]; do sleep 0.1; done
        echo 'RUN: true'; echo 'VERDICT: UNPROVEN'";
    let sandbox = judged_by(judge, bare());
    let bubblewrap = which::which("bwrap").unwrap();
    sandbox.script("bwrap", &format!("echo >> ~/starts; exec '{}' \"$@\"", bubblewrap.display()));
    let report = settled(&sandbox, check(&sandbox).run(), 0);
    assert_eq!(report["trials"][0]["exit"], 0);
    assert_eq!(sandbox.read(sandbox.home().join("starts")).lines().count(), 3);
}
