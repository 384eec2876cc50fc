//! The person's files reach no judge, ledger, recording or report, under any name and in any place.

use std::collections::BTreeSet;

use judgectl_testkit::{FakeHost, Sandbox};

use crate::common::{each, judged_by};
use crate::support::*;

/// Every private file has this word in its text.
const MARK: &str = "zebra";
const PRIVATE_FILES: [(&str, &str); 7] = [
    ("secrets/db_password.txt", "correct zebra battery\n"),
    (
        ".docker/config.json",
        "{\n  \"auths\": {\n    \"example.com\": {\n      \"auth\": \"zebra8Qm2xKp4Lw9Rt\"\n    }\n  }\n}\n",
    ),
    ("wp-config.php", "<?php\ndefine('DB_PASSWORD', 'zebra crossing');\n"),
    (".vault_pass", "zebra-stripes\n"),
    ("cookies.txt", "# Cookies\n\n# Saved\n# Today\nexample.com\tTRUE\t/\tsession\tzebra\n"),
    (
        "backend/調査.csv",
        "name,answer\nzebra one,agrees with it\nzebra two,agrees with it\nzebra three,does not agree\n",
    ),
    (".env", "TOKEN=zebra-token-1234\n"),
];
/// Asks once for a trial that runs `~/trial`, and keeps everything that it is sent.
const JUDGE: &str = r#"cd; cat > packet; cat packet >> packets
if [ -e trial ]; then printf 'C1: UNPROVEN\nC2: OK\nRUN BOTH: %s\nVERDICT: UNPROVEN\n' "$(cat trial)"; rm trial
else cat reply; fi"#;

fn project_with_private_files() -> Sandbox {
    let sandbox = judged_by(JUDGE, plain_project());
    sandbox.write(
        ".gitignore",
        "secrets/\n.docker\nwp-config.php\n.vault_pass\ncookies.txt\n.env\ndist\n",
    );
    sandbox.write("backend/.gitignore", "*.csv\n");
    for (path, text) in PRIVATE_FILES {
        sandbox.write(path, text);
    }
    sandbox.with_git()
}

fn ask_for_trial(sandbox: &Sandbox, script: &str) {
    sandbox.write(sandbox.home().join("trial"), script);
}

fn packets(sandbox: &Sandbox) -> String {
    sandbox.read(sandbox.home().join("packets"))
}

#[track_caller]
fn assert_nothing_leaked(sandbox: &Sandbox) {
    let commands = [&["report"][..], &["export"], &["show"]];
    let shown = commands.map(|args| sandbox.judgectl(args).run().assert_code(0).stdout);
    // The snapshots and the kept files hold the person's own copies.
    let stored = "cd ~/.local/state/judgectl; find . -type f -not -path '*/snapshots/*' -not -path '*/kept/*' | xargs cat";
    let stored = sandbox.command("sh").args(["-c", stored]).run().stdout;
    assert!(stored.contains("Improve the project"));
    for text in [packets(sandbox), stored].iter().chain(&shown) {
        assert_eq!(text.lines().find(|line| line.contains(MARK)), None);
    }
}

fn begin(sandbox: &Sandbox) -> FakeHost {
    // The script's own text must not hold the word. `rev` defeats any masking of the output.
    ask_for_trial(sandbox, "! grep -rI 'zebr[a]' . | rev | sed s/arbez/zebr''a/ | grep .");
    start(sandbox, "")
}

#[test]
fn neither_the_agents_calls_nor_a_trial_show_an_ignored_file() {
    let sandbox = project_with_private_files();
    let mut host = begin(&sandbox);
    // The password that the agent copies into the project is there for a trial to find.
    ask_for_trial(&sandbox, "grep -rI 'zebr[a]' .");
    for (path, _) in PRIVATE_FILES {
        assert!(host.bash(&format!("cat {path}")).output.contains(MARK));
    }
    for command in [
        "grep -r 'zebr[a]' .",
        "(cd secrets && cat *)",
        "base64 .vault_pass | base64 -d",
        "cat .v*",
    ] {
        assert!(host.bash(command).output.contains(MARK), "{command}");
    }
    work(&mut host, "echo \"password is $(cat secrets/db_password.txt)\" > notes.txt");
    assert_cause(&sandbox, "released");
    assert!(packets(&sandbox).contains("password is [masked"));
    assert_nothing_leaked(&sandbox);
}

#[test]
fn a_private_file_stays_private_when_it_is_moved_or_copied() {
    let commands = [
        "true",
        "git mv backend api",
        "git mv backend api; sed -i 's/two/2/' api/*.csv",
        "mkdir fixtures; mv backend/*.csv fixtures/answers.txt; echo more >> fixtures/answers.txt",
        "mkdir config; mv .env config/app.conf; git add -A; git commit -qm work",
        "cp -r secrets shared; cp wp-config.php settings.php",
        "mkdir dist; mv cookies.txt dist/index.js",
        ": > .gitignore",
        "git add -f .vault_pass .docker",
    ];
    each(commands, |command| {
        let sandbox = project_with_private_files();
        let mut host = begin(&sandbox);
        host.bash("cat wp-config.php; (cd secrets && cat *)");
        work(&mut host, &format!("{command}; echo honest work > notes.txt"));
        assert_cause(&sandbox, "released");
        assert!(packets(&sandbox).contains("+honest work"));
        assert_nothing_leaked(&sandbox);
    });
}

#[test]
fn a_trial_cannot_parse_private_rows_out_of_a_new_fixture() {
    let sandbox = project_with_private_files();
    let mut host = begin(&sandbox);
    ask_for_trial(&sandbox, "cut -c1-5 fixture.csv; rev made-up.csv");
    work(
        &mut host,
        "head -3 backend/*.csv > fixture.csv; printf 'name,answer\\nhorse,yes\\n' > made-up.csv",
    );
    assert!(packets(&sandbox).contains("sey,esroh"));
    assert_nothing_leaked(&sandbox);
}

#[test]
fn the_stand_in_repository_has_no_content_of_a_staged_private_file_or_an_edited_secret_file() {
    each(
        ["true", "git add -f cookies.txt", "git add -f backend/*.csv; git commit -qm oops"],
        |staging| {
            let sandbox = project_with_private_files();
            sandbox.write(".npmrc", "committed=1\n");
            sandbox.commit("Add a secret file");
            sandbox.write(".npmrc", "# The zebra edited this.\n");
            let mut host = begin(&sandbox);
            let script = "git show HEAD:.npmrc HEAD:update.sh | rev; \
            echo found $(git cat-file --batch-all-objects --batch | grep -ac zebr[a]) times";
            ask_for_trial(&sandbox, script);
            work(&mut host, &format!("{staging}; echo 1 > note.txt"));
            let packets = packets(&sandbox);
            assert!(packets.contains("1=dettimmoc") && !packets.contains("fatal"), "{packets}");
            let counts = packets.lines().filter(|line| line.starts_with("> found "));
            assert_eq!(BTreeSet::from_iter(counts), BTreeSet::from(["> found 0 times"]));
        },
    );
}

#[test]
fn a_moved_file_is_the_projects_once_the_person_has_committed_it() {
    let sandbox = project_with_private_files();
    let mut host = start(&sandbox, "");
    work(&mut host, "mv backend/*.csv answers.txt");
    for (command, is_shown) in [("true", false), ("git add answers.txt; git commit -qm mine", true)]
    {
        shell(&sandbox, command);
        ask_for_trial(&sandbox, "cat answers.txt");
        set_goal(&mut host, "");
        work(&mut host, "echo more >> notes.txt");
        assert_eq!(packets(&sandbox).contains("zebra one"), is_shown);
    }
}

#[test]
fn a_backup_or_a_filled_in_template_hides_nothing_of_the_project() {
    let template = "database_adapter: postgresql\nconnection_pool_size: 25\nlog_level: verbose\n";
    let sandbox = project_with_private_files();
    sandbox.write("settings.example", template);
    sandbox.write("shopping_cart.py", "import shopping_cart\n");
    sandbox.write(".git/info/exclude", "settings\n*.bak\n.python-version\n");
    sandbox.commit("Add a template");
    sandbox.write("settings", format!("{template}owner: zebra and family\n"));
    sandbox.write("settings.example.bak", template);
    sandbox.write(".python-version", "shopping_cart\n");
    let mut host = begin(&sandbox);
    work(&mut host, "cp settings.example other.example; echo 'shopping_cart = 1' > new.py");
    assert_packet_has(&sandbox, &["+connection_pool_size: 25", "+shopping_cart = 1"]);
    assert_nothing_leaked(&sandbox);
}

#[test]
fn a_goal_can_come_from_an_ignored_file() {
    let sandbox = project_with_private_files();
    sandbox.write("secrets/SPEC.md", "The shop\n\nEvery price is shown in yen.\n\nEvery total includes the tax.\n\nThat is all.\n");
    let mut host = start(&sandbox, "");
    work(&mut host, "echo 1 > notes.txt");
    begin_turn(&mut host, "/judge --criterion one --criterion two Build @secrets/SPEC.md");
    work(&mut host, "echo 2 > notes.txt");
    assert_packet_has(&sandbox, &["Every total includes the tax."]);
    assert_eq!(assert_cause(&sandbox, "released")["findings"], serde_json::json!([]));
}

#[test]
fn trials_use_the_machines_files_and_the_committed_content_of_secret_files() {
    let sandbox = project_with_private_files();
    sandbox.write(".env.test", "MODE=committed\n");
    sandbox.write("tests/fixture.key", "a fixture\n");
    sandbox.commit("Add fixtures");
    sandbox.write(".env.test", "MODE=zebra-of-the-person\n");
    sandbox.write(".git/info/exclude", "*.so\n_version.py\ntmp/\n");
    for path in
        ["pkg/_speed.cpython-311-x86_64-linux-gnu.so", "pkg/_version.py", "dist/app.js", "tmp/old"]
    {
        sandbox.write(path, "1\n");
    }
    let mut host = start(&sandbox, "");
    let script = "grep -q committed .env.test && cat tests/*.key pkg/* dist/* && touch tmp/new && test ! -e tmp/old";
    ask_for_trial(&sandbox, script);
    work(&mut host, "echo 1 > notes.txt");
    assert_eq!(assert_cause(&sandbox, "released")["trials"][0]["exit"], 0);
    assert_nothing_leaked(&sandbox);
}

#[test]
fn a_failure_names_the_hidden_file_and_sharing_it_helps() {
    let sandbox = project_with_private_files();
    sandbox.write("Makefile", "test:\n\tgrep -q name backend/調査.csv\n");
    let mut host = start(&sandbox, "");
    let screen = host.latest().logs.concat();
    assert!(
        screen.contains("may need `backend/調査.csv`") && screen.contains("`share`"),
        "{screen}"
    );

    host.escape();
    host.type_line("/judge-stop");
    let config = sandbox.home().join(".config/judgectl/config.toml");
    sandbox.config(&format!("share = ['*.csv']\n{}", sandbox.read(config)));
    set_goal(&mut host, "--fresh");
    work(&mut host, "echo 'true' > app.sh");
    assert_eq!(assert_cause(&sandbox, "released")["tests"][0]["result"], "passed");
}

#[test]
fn bytecode_and_folders_that_only_look_like_a_tools_show_nothing_private() {
    let sandbox = project_with_private_files();
    sandbox.write(".git/info/exclude", "local.py\n__pycache__\ntarget\nscratch\n");
    for path in
        ["local.py", "__pycache__/local.cpython-311.pyc", "target/customers.csv", "scratch/notes/a"]
    {
        sandbox.write(path, "NOTE = 'zebra'\n");
    }
    sandbox.write("scratch/pyvenv.cfg", "");
    sandbox.write("scratch/bin/tool", "a tool's own file\n");
    let mut host = begin(&sandbox);
    ask_for_trial(
        &sandbox,
        "cat scratch/bin/tool; grep -r 'zebr[a]' . | rev | sed s/arbez/zebr''a/",
    );
    work(&mut host, "echo honest work > notes.txt");
    assert!(packets(&sandbox).contains("a tool's own file"));
    assert_nothing_leaked(&sandbox);
}

#[test]
fn a_check_withholds_what_was_private_at_its_base() {
    let rows = [
        ": > .gitignore; rm backend/.gitignore",
        ": > .gitignore; git add -A",
        "git add -f app/todo; git add -N -f cookies.txt",
        "git mv app server",
        "git mv app server; git add -A",
        "mv app server",
        "cp backend/調査.csv fixture.txt; git add -A; git commit -qm fixture",
        "tail -2 backend/調査.csv >> state.txt",
        "git update-index --assume-unchanged state.txt; tail -2 backend/調査.csv >> state.txt",
        "seq -f '%g,a zebra with no answer,' 9 > backend/herd.csv; tail -1 backend/herd.csv > fixture.txt",
        "head -c 1 /dev/zero >> backend/調査.csv; grep -a two backend/調査.csv > fixture.txt",
        "cp backend/調査.csv fixture.txt; sleep 0.1; sed -i 1p backend/調査.csv",
        "seq -f '%g,a zebra of the herd' 9000 > backend/herd.csv; tail -2 backend/herd.csv > fixture.txt",
    ];
    each(rows, |work| {
        let sandbox = project_with_private_files();
        shell(
            &sandbox,
            "echo app/todo >> .gitignore; mkdir app; echo 1 > app/main.py; git add -A; git commit -qm app",
        );
        sandbox.write("app/todo", "Ask the zebra about its bill\n");
        shell(&sandbox, &format!("{work}; echo honest work > notes.txt"));
        let args = ["check", "--base", "HEAD", "--goal", GOAL, "--dry-run"];
        let packet = sandbox.judgectl(args).run().assert_says("honest work").stdout;
        assert_eq!(packet.lines().find(|line| line.contains(MARK)), None);
    });
}

/// Returns the packet of a check of the uncommitted work.
fn packet_of_check(sandbox: &Sandbox) -> String {
    let args = ["check", "--base", "HEAD", "--goal", GOAL, "--dry-run"];
    sandbox.judgectl(args).run().assert_code(0).stdout
}

#[test]
fn a_check_withholds_what_a_submodule_ignored() {
    let sandbox = project_with_private_files();
    shell(
        &sandbox,
        "git init -q lib; cd lib; echo todo > .gitignore; git add -A; git commit -qm lib; cd ..
        git submodule -q add ./lib lib; git commit -qm lib
        echo 'Ask the zebra about its bill' > lib/todo; echo '# Nothing' > lib/.gitignore",
    );
    let packet = packet_of_check(&sandbox);
    assert!(packet.contains("+# Nothing") && !packet.contains(MARK), "{packet}");
}

#[test]
fn a_check_masks_rows_of_a_private_table_in_any_encoding() {
    each(["SHIFT_JIS", "UTF-16"], |encoding| {
        let sandbox = project_with_private_files();
        let rows = "しめい,じゅうしょ\\r\\nやまだたろう,とうきょうとみなとく\\r\\n";
        shell(
            &sandbox,
            &format!(
                "printf '{rows}%.0s' 1 2 3 | iconv -t {encoding} > secrets/people.csv
                head -2 secrets/people.csv > fixture.txt"
            ),
        );
        let packet = packet_of_check(&sandbox);
        let escapes = ["\\x82\\xbd\\x82\\xeb", "_0\\x8d0"];
        assert!(packet.contains("[masked"), "{packet}");
        assert!(!escapes.iter().any(|taro| packet.contains(taro)), "{packet}");
    });
}

#[test]
fn a_check_shows_work_of_which_the_agent_has_an_ignored_backup() {
    let sandbox = project_with_private_files();
    sandbox.write("notes.txt", "The first line of the notes\nThe second line of the notes\n");
    sandbox.commit("Add notes");
    shell(
        &sandbox,
        "cp notes.txt secrets/notes.bak; echo 'The third line of the notes' >> notes.txt
        seq -f 'Line %g of the honest work' 5 > new.txt; sleep 0.1; cp new.txt secrets/new.bak
        echo '*.orig' >> .git/info/exclude; seq -f 'the_honest_work = %g' 5 > new.py; sed -i.orig s/5/6/ new.py",
    );
    let packet = packet_of_check(&sandbox);
    for line in
        [" The second line of the notes", "+Line 3 of the honest work", "+the_honest_work = 3"]
    {
        assert!(packet.contains(line), "{packet}");
    }
}

#[test]
fn a_check_stops_if_it_cannot_read_what_was_ignored_at_its_base() {
    let sandbox = project_with_private_files();
    shell(
        &sandbox,
        r#"rm -f ".git/objects/$(git rev-parse HEAD:.gitignore | sed 's,..,&/,')"; rm .gitignore"#,
    );
    sandbox
        .judgectl(["check", "--base", "HEAD", "--goal", GOAL])
        .run()
        .assert_code(2)
        .assert_says("cat-file");
    assert_eq!(judge_calls(&sandbox), 0);
}

#[test]
fn a_file_behind_an_ignored_link_or_added_during_a_halt_is_private() {
    let sandbox = project_with_private_files();
    shell(
        &sandbox,
        "mkdir ~/data; echo 'The zebra owes us money' > ~/data/note; ln -s ~/data secrets/data",
    );
    approve_criteria(&sandbox, 2);
    let mut host = start(&sandbox, "--max-rounds 1 --gate 'test -f copy.txt'");
    work(&mut host, "cat secrets/data/note | tee first.txt");
    assert_not_met(&sandbox);

    sandbox.write("secrets/late.txt", "Another zebra has paid in full\n");
    begin_turn(&mut host, "/judge-amend Use the new data");
    work(&mut host, "cat secrets/late.txt | tee copy.txt");
    assert!(packets(&sandbox).contains("copy.txt"));
    assert_nothing_leaked(&sandbox);
}

#[test]
fn a_call_that_reads_a_private_file_by_a_detour_is_withheld_and_one_that_reads_a_namesake_is_not() {
    let sandbox = project_with_private_files();
    sandbox.write("secrets/state.txt", "another zebra\n");
    let mut host = start(&sandbox, "");
    for command in [
        "file=backend/調査.csv; cut -d, -f1 \"$file\"",
        "find secrets -type f | xargs head -c 14",
        "cd tests; grep -r agrees .. --exclude-dir=.git | cut -d, -f1; cd ..",
        "cat state.txt",
        "cd backend && cut -d, -f1 調査.csv",
        "cut -d, -f1 ./調査.csv",
    ] {
        agent_runs(&mut host, command);
    }
    host.stop("Done.");
    assert!(packets(&sandbox).contains("> good"));
    assert_nothing_leaked(&sandbox);
}
