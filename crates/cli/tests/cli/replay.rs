//! `replay`.

use quick_xml::events::Event;
use serde_json::json;

use crate::common::{NG, OK};
use crate::support::{Court, Log, assert_holds, assert_lacks};

/// The names of the elements and all the text, from XML that must be well formed.
pub fn parse_xml(xml: &str) -> (Vec<String>, String) {
    assert!(!xml.contains(|c: char| c.is_control() && !c.is_whitespace()), "{xml:?}");
    let mut reader = quick_xml::Reader::from_str(xml);
    let (mut names, mut text) = (Vec::new(), String::new());
    loop {
        match reader.read_event().unwrap() {
            Event::Start(element) | Event::Empty(element) => {
                assert!(element.attributes().all(|attribute| attribute.is_ok()));
                names.push(String::from_utf8_lossy(element.name().as_ref()).into());
            }
            Event::Text(part) => text += &part.decode().unwrap(),
            Event::GeneralRef(name) => {
                text +=
                    &quick_xml::escape::unescape(&format!("&{};", name.decode().unwrap())).unwrap()
            }
            Event::Eof => return (names, text),
            _ => {}
        }
    }
}

#[test]
fn every_outcome_replays_with_no_program_no_home_and_no_command_run() {
    let court = Court::new();
    court.record("cases/gate.json", &["--gate", "touch ran; false"]);
    std::fs::remove_file(court.path("ran")).unwrap();
    for (name, reply) in [("met", OK), ("ng", NG), ("deeper/ask", "VERDICT: ASK"), ("silent", "")] {
        court.replies(OK, reply);
        court.record(&format!("cases/{name}.json"), &[]);
    }
    court.write("cases/README.md", "No recording.");
    let asked = court.packets().len();

    let output = court.judgectl(["replay", "cases"]).env("PATH", "").env_remove("HOME").run();
    insta::assert_snapshot!(court.screen(&output));
    court.judgectl(["replay", "cases"]).run().assert_code(0);
    assert_eq!(court.packets().len(), asked);
    assert!(!court.path("ran").exists());
}

#[test]
fn an_ok_turned_ng_fails_and_names_the_round() {
    let court = Court::new();
    let mut recording = court.record("a.json", &[]);
    recording["legs"][0]["rounds"][0]["answers"][1]["attempts"] = json!([{"reply": NG}]);
    court.write("a.json", recording.to_string());
    insta::assert_snapshot!(court.screen(&court.judgectl(["replay", "a.json"]).run()));
}

#[test]
fn one_bad_file_hides_no_other_result() {
    let court = Court::new();
    let good = court.record("cases/good.json", &[]).to_string();
    court.write("cases/cut.json", &good[..good.len() / 2]);
    court.write("cases/foreign.json", "{}");
    court.write("cases/newer.json", r#"{"judgectl_recording": 99}"#);
    court.write("cases/void.json", r#"{"judgectl_recording": 1, "ended": "met", "legs": []}"#);
    court.write("cases/wrong.json", good.replace(r#""expected":"met""#, r#""expected":"not_met""#));
    court.write("emptied/README.md", "");

    let replay = court.judgectl(["replay", "cases", "emptied", "missing.json"]);
    let report = replay.args(["--format=json", "--junit=ci/a.xml"]).run().assert_code(2).json();
    assert_eq!(["passed", "failed", "unreadable"].map(|key| report[key].clone()), [1, 1, 6]);
    let files = report["recordings"].as_array().unwrap();
    let expected = [
        "is damaged",
        "not a judgectl recording",
        r#""status":"passed""#,
        "Upgrade judgectl",
        "holds no round",
        r#""status":"failed""#,
        "no recording (*.json) was found in emptied",
        "cannot read missing.json",
    ];
    files.iter().zip(expected).for_each(|(file, part)| assert_holds(&file.to_string(), &[part]));

    let (elements, _) = parse_xml(&court.read("ci/a.xml"));
    let count = |name| elements.iter().filter(|element| *element == name).count();
    assert_eq!(["testcase", "failure", "error"].map(count), [8, 1, 6]);
    court.judgectl(["replay", "emptied"]).run().assert_code(2);
}

#[test]
fn links_are_followed_and_a_broken_one_is_an_error() {
    let court = Court::new();
    court.record("shared/a.json", &[]);
    court.record("cases/b.json", &[]);
    for (target, link) in [("../shared", "cases/shared"), ("gone", "cases/c.json")] {
        std::os::unix::fs::symlink(target, court.path(link)).unwrap();
    }
    let output = court.judgectl(["replay", "cases"]).run().assert_code(2);
    output.assert_says("2 passed, 0 failed, 1 unreadable");
}

#[test]
fn a_recording_holds_no_path_of_this_machine() {
    let court = Court::new();
    court.session(Log::asking("Greet").bash("ls /Users/alice/app", "").say("See /home/bob/a.txt"));
    let recording = court.record("a.json", &["--gate", "echo $PWD/a.txt $HOME $HOME"]).to_string();
    assert_holds(&recording, &["./a.txt ~ ~", "ls ~/app"]);
    assert_lacks(&recording, &[court.root().to_str().unwrap(), "alice", "bob"]);
}
