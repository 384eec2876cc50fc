//! Trials on a machine that refuses user namespaces, where they run on a copy of the project.

use std::fs;
use std::net::{TcpListener, UdpSocket};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;

use judgectl_testkit::{Command, Sandbox};
use serde_json::{Value, json};

use crate::support::*;

/// Returns `check`, as an ordinary user who cannot create a user namespace.
fn check_without_namespaces(sandbox: &Sandbox) -> Command {
    // Another user cannot reach the build folder.
    let judgectl = sandbox.root().join("judgectl");
    sandbox.command("cp").arg(JUDGECTL).arg(&judgectl).run().assert_code(0);
    let ordinary = ["--unshare-user", "--uid", "1000", "--gid", "1000", "--cap-drop", "ALL"];
    let command = sandbox.command("bwrap").args(ordinary).arg("--disable-userns");
    let command = command.args(["--dev-bind", "/", "/", "--"]).arg(judgectl);
    command.args(["check", "--base", "HEAD", "--format", "json"]).args(GOAL)
}

fn trying_both(script: &str, sandbox: Sandbox) -> Sandbox {
    replying(&[&asks("RUN BOTH", script), "C1: OK [T1]\nVERDICT: OK"], sandbox)
}

#[test]
fn rust_python_and_node_projects_run_their_tests_before_and_after_the_work() {
    let rust = r#"cargo init -q --lib --name app --vcs none && cargo add -q memchr
        echo 'pub const ANSWER: u8 = 41;' > src/lib.rs; mkdir tests
        echo '#[test] fn finds() { assert!(memchr::memchr(app::ANSWER, &[42]).is_some()); }' > tests/a.rs
        cargo test -q --no-run"#;
    // What `pip install -e` writes names the workspace by its full path.
    let python = r##"python3 -m venv --without-pip .venv && mkdir src && echo 'ANSWER = 41' > src/app.py
        echo "$PWD/src" > "$(echo .venv/lib/python*/site-packages)/app.pth"
        printf '#!%s\nimport app\nassert app.ANSWER == 42\n' "$PWD/.venv/bin/python" > .venv/bin/test-app
        chmod +x .venv/bin/test-app"##;
    let node = r#"mkdir -p node_modules src; ln -s "$PWD/src" node_modules/app
        echo 'exports.answer = 41' > src/index.js
        echo 'require("node:test")("it", () => require("assert").equal(require("app").answer, 42))' > a.test.js"#;
    let rows =
        [(rust, "cargo test", 101), (python, ".venv/bin/test-app", 1), (node, "node --test", 1)];
    each(rows, |(install, tests, failure)| {
        let sandbox = with_own_rust(bare()).with_program("node", which::which("node").unwrap());
        let sandbox = trying_both(tests, sandbox);
        sandbox.write(".gitignore", "target\n.venv\nnode_modules\n");
        sandbox.command("sh").args(["-ec", install]).run().assert_code(0);
        sandbox.commit("Add the project");
        sandbox.command("sh").args(["-ec", "sed -i s/41/42/ src/*.*"]).run().assert_code(0);

        let output =
            check_without_namespaces(&sandbox).run().assert_says("on a copy of the project");
        let trial = &output.assert_code(0).json()["trials"][0];
        assert_eq!(json!([trial["before"], trial["exit"]]), json!([failure, 0]), "{trial}");
        assert!(!trial.to_string().contains("Compiling memchr"), "the build was not warm: {trial}");
        assert!(packets(&sandbox)[0].contains("loopback"));
    });
}

#[test]
fn a_trial_on_a_copy_reaches_nothing_of_the_persons() {
    const SECRET: &str = "the hidden words";
    let sandbox = bare().with_env("DEPLOY", SECRET);
    let root = sandbox.root().display().to_string();
    sandbox.write("kept", "kept\n");
    sandbox.write(".gitignore", "notes\n");
    sandbox.commit("Keep a file");
    for path in
        [".env", "notes", "../.env", "../home/.ssh/id_rsa", "../home/.cargo/credentials.toml"]
    {
        sandbox.write(path, SECRET);
    }
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
    let unix = UnixListener::bind(sandbox.path("socket")).unwrap();
    let [tcp_port, udp_port] =
        [tcp.local_addr(), udp.local_addr()].map(|address| address.unwrap().port());
    let (mark, bystander) = (own_mark(5), own_mark(6));
    let person = sandbox.command("sleep").arg(&bystander).spawn();
    judgectl_testkit::wait_until("the person's program runs", || running(&bystander) == 1);
    let pid = sandbox
        .processes()
        .iter()
        .find(|process| process.command.contains(&bystander))
        .unwrap()
        .pid;
    let script = format!(
        r#"exec 2>/dev/null
        grep -Rsl 'the hidde[n]' . ~ {root}; env | grep hidden; cat /proc/{pid}/environ
        cat {root}/workspace/kept {root}/workspace/.env {root}/home/.ssh/id_rsa
        echo > /dev/tcp/127.0.0.1/{tcp_port}; echo > /dev/udp/127.0.0.1/{udp_port}
        perl -MIO::Socket::UNIX -e 'IO::Socket::UNIX->new("{root}/workspace/socket"); print "perl ran\n"'
        kill -KILL {pid}; chmod 777 {root}/workspace/kept; touch -d 2001-02-03 {root}/workspace/kept
        ln {root}/workspace/kept linked; echo > linked; echo > {root}/workspace/kept; echo > {root}/new
        setsid sleep {mark} &
        cat kept; chmod 700 kept; stat -c %a kept; rm kept; sleep 9 & kill $! && echo its own"#
    );
    let sandbox = replying(&[&asks("RUN", &script), OK], sandbox);
    let kept = || {
        let file = fs::metadata(sandbox.path("kept")).unwrap();
        (sandbox.read("kept"), file.permissions().mode(), file.modified().unwrap())
    };
    let before = kept();
    let report: Value = check_without_namespaces(&sandbox).run().assert_code(0).json();

    assert_eq!(report["trials"][0]["output"], "perl ran\nkept\n700\nits own");
    assert!(kept() == before && !sandbox.root().join("new").exists());
    tcp.set_nonblocking(true)
        .and(udp.set_nonblocking(true))
        .and(unix.set_nonblocking(true))
        .unwrap();
    assert!(tcp.accept().is_err() && udp.recv(&mut [0]).is_err() && unix.accept().is_err());
    assert_eq!([running(&mark), running(&bystander)], [0, 1]);
    assert_eq!(sandbox.root().join("tmp").read_dir().unwrap().count(), 0, "a copy is left");
    drop(person);
}

#[test]
fn doctor_reports_each_candidate_and_the_profile_that_apparmor_needs() {
    let sandbox = judged_by(SAYS_OK, bare());
    let bubblewrap =
        sandbox.script("bwrap", "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1");
    let profile = format!("\"{}\" flags=(unconfined) {{ userns, }}", bubblewrap.display());
    let output =
        sandbox.judgectl(["doctor"]).run().assert_says("WARN  sandbox").assert_says("AppArmor");
    let output = output
        .assert_says("ok    sandbox  Landlock is used, on a copy")
        .assert_says("apparmor_parser");
    assert!(output.stdout.replace('\\', "").contains(&profile), "{output}");

    let in_japanese = sandbox.judgectl(["doctor"]).env("LANG", "ja_JP.UTF-8").run();
    in_japanese.assert_says("プロジェクトのコピー上で Landlock を使います");
}
