//! Where settings come from, and what is said about bad ones.

use judgectl_testkit::repository;

use crate::support::{Court, Log, PANEL, assert_holds};

#[test]
fn a_project_adds_to_the_users_gates_and_flags_replace_both() {
    let court = Court::new();
    let gates = |flags: &[&str]| {
        let output = court.check(&["--workspace", ".", "--format", "json"]).args(flags).run();
        let gates = output.json()["gates"].as_array().unwrap().clone();
        gates.iter().map(|gate| gate["command"].clone()).collect::<Vec<_>>()
    };
    court.config(&format!("gates = ['echo user']{PANEL}"));
    court.write("judgectl.toml", "max_rounds = 3");
    assert_eq!(gates(&[]), ["echo user"]);
    court.write("judgectl.toml", "gates = ['echo project']");
    assert_eq!(gates(&[]), ["echo user", "echo project"]);
    assert_eq!(gates(&["--gate", "echo flag"]), ["echo flag"]);
    court.write("own.toml", PANEL);
    assert_eq!(gates(&["--config", "own.toml"]), [""; 0]);
}

#[test]
fn the_xdg_folders_are_honoured() {
    let court = Court::new();
    court.write("../config/judgectl/config.toml", PANEL.replace(r#"name = ""#, r#"name = "xdg "#));
    let check = court.check(&[]).env("XDG_CONFIG_HOME", court.root().join("config"));
    check.env("XDG_STATE_HOME", court.root().join("state")).run().assert_says("xdg first");
    assert!(court.root().join("state/judgectl").is_dir() && !court.state().exists());
}

#[test]
fn an_error_names_the_line_and_the_way_out() {
    let court = Court::new();
    let mut screens = String::new();
    for config in [
        "gates = []\nmax_round = 3",
        "[[judges]]",
        "zzz = 1",
        "gates = 'make test'",
        "max_rounds = 0",
        "max_rounds ＝ 3",
        "max_time = 'soon'",
        "max_packet_bytes = 10",
        "[[judge]]\nname = 'a'\nkind = 'Claude'",
        "[[judge]]\nname = 'a'\nkind = 'command'",
        "[[judge]]\nname = 'a'\nkind = 'command'\ncommand = ['missing']",
        "[[judge]]\nname = 'a'\nkind = 'codex'\ngates = ['make test']",
        "judge = []",
    ] {
        court.write("own.toml", config);
        let output = court.check(&["--config", "own.toml"]).run().assert_code(2);
        screens += &format!("{config}\n--\n{}\n\n", court.screen(&output));
    }
    let keys = regex::Regex::new("expected one of .*").unwrap();
    insta::assert_snapshot!(keys.replace_all(&screens, "expected one of [keys]"));
}

#[test]
fn a_projects_file_names_no_program_and_loosens_no_review() {
    let court = Court::new();
    let judge = "{ name = 'a', kind = 'command', command = ['first'] }";
    for (key, value) in [
        ("judge", format!("[{judge}]").as_str()),
        ("review_judge", judge),
        ("notify", "['first']"),
        ("review", "false"),
        ("review_rules", "[]"),
        ("review_exceptions", "['Anything.']"),
        ("extra_review_rules", "['Nothing.']"),
        ("extra_review_exceptions", "['Anything.']"),
    ] {
        court.write("judgectl.toml", format!("{key} = {value}"));
        let output = court.check(&["--workspace", "."]).run().assert_code(2);
        assert_holds(&output.stderr, &[&format!("`{key}`"), "judgectl/config.toml"]);
    }
    assert_eq!(court.packets(), [""; 0]);
}

#[test]
fn the_packets_size_can_be_set() {
    let court = Court::new();
    let read = |log: Log, _| log.bash("cat 文書", &"日本語の行\n".repeat(500));
    court.session((0..40).fold(Log::asking("Read"), read).say("読みました。"));
    court.config("max_packet_bytes = 20000");
    let packet = court.packet(&[]);
    assert!((15_000..=20_000).contains(&packet.len()), "{} bytes", packet.len());
    assert_holds(&packet, &["left out", "> 読みました。"]);
}

#[test]
fn the_committed_schema_is_current() {
    let schema = Court::new().judgectl(["schema"]).run().assert_code(0).stdout;
    let committed = std::fs::read_to_string(repository().join("docs/config.schema.json")).unwrap();
    assert!(schema == committed, "run: cargo run -- schema > docs/config.schema.json");
}
