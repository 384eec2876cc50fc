//! Colour, progress, pipes, completions, and text that tries to be more than text.

use std::process::Stdio;

use judgectl_testkit::wait_until;
use serde_json::json;

use crate::common::OK;
use crate::replay::parse_xml;
use crate::support::{Court, Log, assert_holds, assert_lacks};

const HOSTILE: &str = "<script>a</script> ]]> \x1b]0;title\x07\x1b[2J\u{9b}1m\u{202e}\x08end";
const CONTROLS: &[&str] = &["\x1b", "\x07", "\x08", "\u{9b}", "\u{202e}"];

#[test]
fn markup_and_escapes_stay_text() {
    let court = Court::in_repository(&[]);
    court.write("<script>\x1b[2J.txt", HOSTILE);
    court.session(Log::asking("Greet").bash(HOSTILE, HOSTILE).say(HOSTILE));
    let reply = format!("C1: NG {HOSTILE}\nVERDICT: NG");
    court.replies(&reply, &reply);
    let flags = ["--goal", HOSTILE, "--gate", "cat ./*.txt"];
    // A recording from elsewhere has been through no cleaning.
    let mut recording = court.record("../a.json", &flags);
    let round = &mut recording["legs"][0]["rounds"][0];
    round["answers"][0]["attempts"] = json!([{"reply": reply}]);
    round["expected"] = json!("met");
    court.write("../a.json", recording.to_string());

    for command in [
        court.check(&flags),
        court.check(&flags).arg("--dry-run"),
        court.judgectl(["status"]),
        court.judgectl(["status", "--all"]),
        court.judgectl(["show", "../a.json"]),
        court.judgectl(["replay", "../a.json", "--junit", "../a.xml"]),
    ] {
        // With colour off, the terminal library would strip escapes and so hide a fault of ours.
        let output = command.env("CLICOLOR_FORCE", "1").run().assert_says("<script>a</script> ]]>");
        assert_lacks(
            &(output.stdout + &output.stderr),
            &[&["\x1b]", "[2J"], &CONTROLS[1..]].concat(),
        );
    }
    let page = court.judgectl(["report", "../a.json"]).run().assert_code(0).stdout;
    assert_holds(&page, &["script&"]);
    assert_lacks(&page, &[&["<script"], CONTROLS].concat());
    let (elements, text) = parse_xml(&court.read("../a.xml"));
    assert_eq!(elements, ["testsuites", "testsuite", "testcase", "failure"]);
    assert_holds(&text, &["<script>a</script> ]]> end"]);
}

#[test]
fn a_terminal_gets_live_progress_and_colour_unless_no_color_is_set() {
    for (no_color, is_coloured) in [("", true), ("1", false)] {
        let court = Court::new();
        court.judge(
            "second",
            &format!(r#"until [ -e "$HOME/go" ]; do sleep 0.05; done; echo '{OK}'"#),
        );
        let tmux = |args: &[&str]| {
            let tmux = court.command("tmux").env("PATH", std::env::var("PATH").unwrap());
            let tmux = tmux.args(["-u", "-f", "/dev/null", "-S", "../tmux"]);
            tmux.args(args).run().assert_code(0).stdout
        };
        let path = format!("PATH={}:/usr/bin:/bin", court.bin().display());
        let check =
            format!("{path} NO_COLOR={no_color} judgectl check ../session.jsonl --gate true");
        tmux(&["new-session", "-d", "-x", "80", "-y", "40", &format!("{check}; cat")]);
        let screen = || tmux(&["capture-pane", "-p"]);

        wait_until("the progress", || screen().contains("true OK · first OK · second running"));
        court.write("../home/go", "");
        wait_until("the result", || screen().contains("[met]"));
        assert_lacks(&screen(), &["running"]);
        assert_eq!(tmux(&["capture-pane", "-pe"]).contains('\x1b'), is_coloured);
    }
}

#[test]
fn a_closed_pipe_is_quiet_and_keeps_the_exit_code() {
    let court = Court::new();
    court.record("a.json", &["--gate", "false"]);
    for (args, code) in [
        ("check ../session.jsonl --dry-run", 0),
        ("check ../session.jsonl --gate false", 1),
        ("status --format json", 1),
        ("show", 0),
        ("export", 0),
        ("replay a.json", 0),
        ("completions bash", 0),
    ] {
        let (_, closed) = std::io::pipe().unwrap();
        let mut command = court.judgectl(args.split(' ')).into_std();
        let output = command.stdout(closed).stderr(Stdio::piped()).output().unwrap();
        assert_eq!(output.status.code(), Some(code), "{args}");
        assert_lacks(&String::from_utf8_lossy(&output.stderr), &["error", "panic"]);
    }
}

#[test]
fn completions_know_the_commands_and_their_flags() {
    let court = Court::new();
    for shell in ["bash", "zsh", "fish"] {
        let script = court.judgectl(["completions", shell]).run().assert_code(0).stdout;
        assert_holds(&script, &["replay", "rejudge", "goal-file"]);
    }
}
