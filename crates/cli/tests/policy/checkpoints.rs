//! The way back to a round's files.

use judgectl_testkit::{Api, Role, Sandbox, Script, bash, write};

use crate::support::*;

const NEARLY: &str = "C1: OK it adds\nC2: NG it does not subtract\nVERDICT: NG";
const RUINED: &str = "C1: NG it is gone\nC2: NG it is gone\nVERDICT: NG";

/// Round 1 is nearly right. Round 2 destroys the file, and the person's uncommitted notes.
fn ruined() -> (Api, Sandbox, String) {
    let turns = [write("calc.py", "add\n"), bash(": > calc.py; echo x > notes.txt; echo x > junk")];
    let api = Script::new()
        .agent(turns)
        .judges([NEARLY, RUINED, "C1: OK yes\nC2: OK yes\nVERDICT: OK"])
        .start();
    let sandbox = project(&api);
    sandbox.write("notes.txt", "mine\n");
    let goal = ["run", "--goal", "a calculator", "--criterion", "adds", "--criterion", "subtracts"];
    let command = sandbox.judgectl(goal).args(["--max-rounds", "2", "--"]);
    let output = command.args(judgectl_testkit::ALLOW_TOOLS).run().assert_code(3);
    output.assert_says("judgectl restore --round 1 2");
    let session = status(&sandbox)["session"].as_str().unwrap().to_owned();
    (api, sandbox, session)
}

fn files(sandbox: &Sandbox) -> [Option<String>; 3] {
    ["calc.py", "notes.txt", "junk"].map(|name| std::fs::read_to_string(sandbox.path(name)).ok())
}

#[test]
fn a_ruined_round_is_shown_restored_and_brought_back_at_the_shell() {
    let (_api, sandbox, _) = ruined();
    let judgectl = |args: &str| sandbox.judgectl(args.split(' ')).run();
    let ruins = files(&sandbox);
    judgectl("diff").assert_says("-mine");
    judgectl("diff --from 1").assert_says("-add");
    judgectl("diff --round 3").assert_code(2).assert_says("rounds 0, the start, to 2");
    judgectl("restore --undo").assert_code(2).assert_says("nothing to undo");

    judgectl("restore --round １").assert_code(0).assert_says("--undo");
    let nearly = files(&sandbox);
    assert_eq!(nearly, [Some("add\n".into()), Some("mine\n".into()), None]);
    judgectl("restore --round 1").assert_says("Nothing to restore");
    judgectl("restore --undo").assert_code(0);
    assert_eq!(files(&sandbox), ruins);

    judgectl("restore --round 0").assert_code(0);
    assert_eq!(files(&sandbox), [None, Some("mine\n".into()), None]);
    let patch = judgectl("diff --round 1").stdout;
    sandbox.command("git").arg("apply").stdin(patch).run().assert_code(0);
    assert_eq!(files(&sandbox), nearly);
}

#[test]
fn a_session_restores_a_round_and_can_still_once_the_goal_is_met() {
    let (_api, sandbox, session) = ruined();
    let typed = |line: &str| headless(&sandbox, line).args(["--resume", &session]).run();
    let ruins = files(&sandbox);
    headless(&sandbox, "/judge-restore").run().assert_code(2).assert_says("round 2");
    typed("/judge-restore １").assert_code(0).assert_says("/judge-restore undo");
    assert_eq!(sandbox.read("calc.py"), "add\n");
    typed("/judge-resume").assert_code(0);
    typed("/judge-restore undo").assert_code(0);
    assert_eq!(files(&sandbox), ruins);
}

#[test]
fn the_agent_discards_its_own_work_behind_a_checkpoint_and_never_the_persons() {
    let turn = bash("mkdir scratch; echo idea > scratch/a; echo more | tee -a clean.py mine.py")
        .then(bash("git checkout -- mine.py"))
        .then(bash("judgectl restore --round 0"))
        .then(bash("rm -rf scratch && git checkout -- clean.py"));
    let api = Script::new().agent([turn]).start();
    let sandbox = judged_by(SAYS_OK, project(&api));
    sandbox.write("clean.py", "old\n");
    sandbox.write("mine.py", "old\n");
    sandbox.commit("two files");
    sandbox.write("mine.py", "mine\n");
    run(&sandbox, &["--goal", "try things"]).run().assert_code(0);

    let results: Vec<_> =
        api.requests(Role::Agent).iter().flat_map(|it| it.tool_results()).collect();
    assert!(
        results[1].contains("such as mine.py") && results[2].contains("at work"),
        "{results:?}"
    );
    assert_eq!([sandbox.read("clean.py"), sandbox.read("mine.py")], ["old\n", "mine\nmore\n"]);
    assert!(!sandbox.path("scratch").exists());

    let list = sandbox.judgectl(["checkpoints"]).run().stdout;
    let id = &list.lines().find(|line| line.contains("before `rm -rf scratch")).expect(&list)[..8];
    sandbox.judgectl(["restore", "--checkpoint", id]).run().assert_code(0);
    assert_eq!([sandbox.read("scratch/a"), sandbox.read("clean.py")], ["idea\n", "old\nmore\n"]);
}
