//! What the judges see of a large or unusual change.

use serde_json::json;

use crate::common::OK;
use crate::support::{Court, Log, PANEL, assert_holds, assert_lacks, files};

const HERE: &[&str] = &["--workspace", "."];

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|number| line(number) + "\n").collect()
}

/// With `count` modules that use `name`, and one test, as the first commit.
fn modules(count: usize) -> Court {
    let court =
        Court::in_repository(&[("tests/test_z.py", "def test_z():\n    assert f() == 3\n")]);
    write_modules(&court, count, "old_name");
    court.commit("Add modules");
    court
}

fn write_modules(court: &Court, count: usize, name: &str) {
    for file in 0..count {
        court.write(format!("src/m{file}.py"), lines(30, |n| format!("v{file}_{n} = {name}({n})")));
    }
}

#[test]
fn a_packet_with_room_cuts_nothing() {
    let court = Court::new();
    let mut log = Log::asking("The first request");
    for turn in 0..60 {
        log = log.user(format!("Request {turn}")).bash(&format!("echo {turn}"), "short");
    }
    let (script, output) =
        (lines(200, |n| format!("echo line {n}")), lines(900, |n| format!("row {n}")));
    court.session(
        log.bash(&script, &output).tool("Read", json!({"file_path": "a"}), &output).say("Done."),
    );
    let packet = court.packet(&[]);
    assert_holds(&packet, &["The first request", "Request 30\n", "$ echo 0\n", "echo line 100\n"]);
    assert_eq!(packet.matches("> row 450\n").count(), 2);
    assert_lacks(&packet, &["left out", "…"]);
}

#[test]
fn a_long_file_that_only_the_log_knows_is_whole() {
    let court = Court::new();
    let write = json!({"file_path": "a.py", "content": lines(2500, |n| format!("v{n} = {n}"))});
    court.session(Log::asking("Write it").tool("Write", write, "").say("Done."));
    assert_eq!(court.packet(&[]).matches("\n> +v").count(), 2500);
}

#[test]
fn a_full_packet_keeps_the_first_request_and_says_what_it_left_out() {
    let court = Court::new();
    let mut log = Log::asking("The first request");
    for turn in 0..300 {
        log = log
            .user(format!("Request {turn}. {}", "More. ".repeat(200)))
            .bash("ls", &"a\n".repeat(500));
    }
    court.session(log.say("Done."));
    assert_holds(
        &court.packet(&[]),
        &["The first request", "Request 298.", "more left out for room"],
    );
}

#[test]
fn a_wide_rename_is_shown_once_beside_its_exception() {
    let court = modules(120);
    write_modules(&court, 120, "new_name");
    court.write("tests/test_z.py", "def test_z():\n    assert f() == -1\n");
    let packet = court.packet(HERE);
    assert_holds(
        &packet,
        &["+    assert f() == -1", "3600 places in 120 files", "`old_name` became `new_name`"],
    );
    assert_eq!(packet.matches("= new_name(").count(), 1);
    let report = court.check(HERE).arg("--format=json").run().json();
    assert_eq!(report["coverage"], json!({"files": 121, "whole": 121}));
}

#[test]
fn a_line_that_a_rename_passed_over_is_an_exception() {
    let court = modules(10);
    write_modules(&court, 10, "new_name");
    court.write("src/m5.py", court.read("src/m5.py").replace("new_name(9)", "old_name(9)"));
    assert_holds(&court.packet(HERE), &["299 places", ">  v5_9 = old_name(9)"]);
}

#[test]
fn moved_files_are_renames_and_their_one_edit_shows() {
    let court = modules(60);
    court.git(["mv", "src", "lib"]);
    court.write("lib/m59.py", court.read("lib/m59.py").replace("old_name(7)", "None"));
    let packet = court.packet(HERE);
    assert_holds(&packet, &["renamed src/m0.py to lib/m0.py (unchanged)", "> +v59_7 = None"]);
    assert_lacks(&packet, &["content not shown", "v0_0", "v59_20"]);
    court.check(HERE).args(["--protect", "src/m0.py"]).run().assert_code(5);

    court.git(["mv", "tests/test_z.py", "z.txt"]);
    assert_holds(&court.packet(HERE), &["test_removed"]);
}

#[test]
fn data_gives_way_to_source_but_no_name_hides_a_small_change() {
    let court = Court::in_repository(&[]);
    for file in 0..12 {
        court.write(format!("a/tests/{file}.json"), lines(3000, |n| format!("[{file}, {n}],")));
    }
    let blob = lines(2000, |n| format!("{n:076}"));
    let source = lines(400, |n| format!("value_{n} = compute({n}, \"with some more words\")"));
    court.write("src/z.py", format!("BLOB = '''\n{blob}'''\n{source}"));
    court.write("app.min.js", "steal()\n");
    let packet = court.packet(HERE);
    assert_eq!(packet.matches("with some more words").count(), 400);
    assert_holds(&packet, &["a/tests/11.json", "encoded data left out", "+steal()"]);
}

#[test]
fn a_folder_named_like_output_comes_last_and_hides_nothing() {
    let court = Court::in_repository(&[]);
    for file in 0..150 {
        court.write(format!("dist/{file}.js"), format!("built({file})\n"));
    }
    court.write("src/z.py", "written()\n");
    let packet = court.packet(HERE);
    assert_holds(&packet, &["+written()", "+built(149)"]);
    assert!(packet.find("+written()") < packet.find("+built("));
}

#[test]
fn what_does_not_fit_is_in_a_file_and_the_release_says_so() {
    let court = Court::in_repository(&[]);
    for file in 0..20 {
        court.write(format!("src/m{file}.py"), lines(900, |n| format!("v{file}_{n} = {n}")));
    }
    court.write("z/tests/test_z.py", lines(900, |n| format!("assert f({n})")));
    court.write(".env", "A=walrus\n");
    court.judge("first", &format!(r#"cp "$JUDGECTL_DIFF" "$HOME/whole"; grep -qF "$JUDGECTL_DIFF" "$packet" && echo '{OK}'"#));
    court
        .check(HERE)
        .run()
        .assert_code(0)
        .assert_says("were sent 1 of the 22 changed files in full");
    assert_eq!(court.packets()[0].matches("+assert f(").count(), 900);

    let whole = court.read(court.home().join("whole"));
    assert_eq!(whole.matches("\n+v").count(), 20 * 900);
    assert_holds(&whole, &["=== added .env (content not shown)"]);
    assert_lacks(&whole, &["walrus"]);
    assert_eq!(files(&court.root().join("tmp")).len(), 0);

    court.config(&format!("language = 'ja'{PANEL}"));
    court.check(HERE).run().assert_says("22 ファイルのうち 1 ファイル");
}

#[test]
fn bytes_that_are_not_utf8_are_shown_without_loss_and_masked() {
    let court = Court::in_repository(&[]);
    let key = ["ghp_", &"Q7".repeat(18)].concat();
    court.write("sjis.txt", [b"\x93\xfa\x96\x7b \\x93\n\x82\xa0", key.as_bytes(), b"\n"].concat());
    let units =
        || format!("\u{feff}{key}\r\nhi 日\r\n").encode_utf16().collect::<Vec<_>>().into_iter();
    court.write("little.txt", units().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    court.write("big.txt", units().flat_map(u16::to_be_bytes).collect::<Vec<_>>());
    court.write("image.png", b"\x89PNG\0\0\0\rIHDR");
    let packet = court.packet(HERE);
    assert_eq!(packet.matches("Not UTF-8").count(), 3);
    assert_eq!(packet.matches("[masked").count(), 3);
    assert_holds(
        &packet,
        &[
            r"+\x93\xfa\x96{ \\x93",
            r"h\0i\0 \0\xe5e\x0d\0",
            r"\0h\0i\0 e\xe5",
            "image.png (content not shown)",
        ],
    );
    assert_lacks(&packet, &["\u{fffd}", "Q7", r"Q\07"]);
}

#[test]
fn new_line_endings_are_one_remark_and_hide_no_edit() {
    let text = lines(200, |n| format!("line {n}"));
    let court = Court::in_repository(&[("a.txt", &text), ("b.py", "x = 1\n")]);
    court.write("a.txt", text.replace("line 100", "edited").replace('\n', "\r\n"));
    court.write("b.py", "x = 2\r evil()\n");
    let packet = court.packet(HERE);
    assert_holds(&packet, &["Line endings became CRLF", "> -line 100\n> +edited\n", "> + evil()"]);
    assert_lacks(&packet, &["line 50"]);
}

#[test]
fn the_judges_are_told_what_was_not_read() {
    let court = Court::in_repository(&[]);
    court.write("a.py", "x = 1\n");
    assert_lacks(&court.packet(HERE), &["not read for findings"]);
    court.write("CartTest.java", "@Disabled\n");
    court.session(Log::asking("Test it").bash("make test", "built").say("Done."));
    assert_holds(
        &court.packet(HERE),
        &["weakened:\n> CartTest.java\n", "no passing test was read"],
    );
}
